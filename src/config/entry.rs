//! A server as a configuration file describes it, and the placeholders that it leaves open.

use serde::{Deserialize, Serialize};

use super::command_line::{checked_header, parse_url};
use super::target::{Address, Target};

/// An entry notes only one more than this, which is enough to refuse it.
pub const MAX_PLACEHOLDERS: usize = 200;

/// What a file holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Imported {
    pub entries: Vec<Entry>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// With its placeholders still in it: [`Entry::fill`] gives the one to connect to.
    pub target: Target,
    pub placeholders: Vec<Placeholder>,
    /// The file's own client would not start it.
    pub disabled: bool,
    /// Settings that matter and were not carried over.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placeholder {
    pub name: String,
    pub description: Option<String>,
    pub default: Option<String>,
    pub secret: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FillError {
    #[error("it needs a value for {}", .0.join(", "))]
    Missing(Vec<String>),
    #[error("{0}")]
    Invalid(String),
}

impl Entry {
    pub fn new(name: String, mut target: Target) -> Self {
        let mut placeholders: Vec<Placeholder> = Vec::new();
        for (text, may_be_secret) in texts(&mut target) {
            substitute(text, &mut |name, default| {
                let default = default.map(str::to_owned);
                let secret = may_be_secret && default.is_none();
                let is_full = placeholders.len() > MAX_PLACEHOLDERS;
                match placeholders.iter_mut().find(|known| known.name == name) {
                    Some(known) if default.is_none() => known.default = None,
                    Some(_) => {}
                    None if is_full => {}
                    None => {
                        let name = name.to_owned();
                        placeholders.push(Placeholder { name, description: None, default, secret });
                    }
                }
                String::new()
            });
        }
        Self { name, target, placeholders, disabled: false, notes: Vec::new() }
    }

    /// The target with each placeholder replaced by its value, or else by its default.
    pub fn fill(&self, value_of: &dyn Fn(&str) -> Option<String>) -> Result<Target, FillError> {
        let mut target = self.target.clone();
        let mut missing = Vec::new();
        for (text, _) in texts(&mut target) {
            *text = substitute(text, &mut |name, default| {
                let declared = self.placeholders.iter().find(|known| known.name == name);
                let default = default.or(declared.and_then(|known| known.default.as_deref()));
                let value = value_of(name).filter(|value| !value.is_empty() || default.is_none());
                value.or(default.map(str::to_owned)).unwrap_or_else(|| {
                    if !missing.iter().any(|known| known == name) {
                        missing.push(name.to_owned());
                    }
                    String::new()
                })
            });
        }
        if !missing.is_empty() {
            return Err(FillError::Missing(missing));
        }
        if let Address::Url(endpoint) = &mut target.address {
            let url = parse_url(endpoint.url.trim());
            endpoint.url = url.map_err(|error| FillError::Invalid(error.to_string()))?;
            for header in &mut endpoint.headers.0 {
                *header = checked_header(&header.0, header.1.trim()).map_err(FillError::Invalid)?;
            }
        }
        Ok(target)
    }
}

/// Each text that may hold placeholders, and whether secrets usually go there.
fn texts(target: &mut Target) -> Vec<(&mut String, bool)> {
    let (open, pairs): (Vec<_>, _) = match &mut target.address {
        Address::Url(endpoint) => (vec![&mut endpoint.url], &mut endpoint.headers.0),
        Address::Command(launch) => {
            (launch.argv.iter_mut().chain(&mut launch.cwd).collect(), &mut launch.env)
        }
    };
    let values = pairs.iter_mut().map(|(_, value)| (value, true));
    open.into_iter().map(|text| (text, false)).chain(values).collect()
}

/// Replaces `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `${input:NAME}`, in one pass, so
/// that a value is never read as a placeholder.
fn substitute(text: &str, value: &mut dyn FnMut(&str, Option<&str>) -> String) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        let Some((inside, after)) = after.split_once('}') else { break };
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        let name = name.strip_prefix("env:").or(name.strip_prefix("input:")).unwrap_or(name);
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        filled += before;
        filled += &if is_name { value(name, default) } else { format!("${{{inside}}}") };
        rest = after;
    }
    filled + rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::command_line::{parse, to_text};

    fn filled(text: &str, values: &[(&str, &str)]) -> Result<String, FillError> {
        let entry = Entry::new("s".into(), parse(text).unwrap().into());
        let value_of = |name: &str| Some(values.iter().find(|v| v.0 == name)?.1.to_owned());
        entry.fill(&value_of).map(|target| to_text(&target.address))
    }

    #[test]
    fn every_form_is_filled_and_a_default_covers_an_empty_value() {
        let text = "s ${A} ${env:A}/${input:api-key} ${B:-http://x:1} ${E:-d}";
        let values = [("A", "a"), ("api-key", "k"), ("E", "")];
        assert_eq!(filled(text, &values).unwrap(), "s a a/k http://x:1 d");
    }

    #[test]
    fn a_value_stays_one_argument_and_is_not_filled_again() {
        assert_eq!(filled("s ${A}", &[("A", "x ${B}"), ("B", "b")]).unwrap(), "s 'x ${B}'");
    }

    #[test]
    fn other_dollar_signs_are_left_alone() {
        assert_eq!(filled("s $A ${1} ${a%b} ${open", &[]).unwrap(), "s $A ${1} ${a%b} ${open");
    }

    #[test]
    fn all_missing_values_are_named_once() {
        let missing = FillError::Missing(vec!["A".into(), "B".into()]);
        assert_eq!(filled("s ${A} ${B} ${A}", &[]), Err(missing));
    }
}
