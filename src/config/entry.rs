//! A server as a configuration file describes it, and the placeholders that it leaves open.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::command_line::{checked_header, parse_url};
use super::placeholder::{Given, Placeholder, substitute, variable_name};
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
    /// [`Entry::fill`] gives it its values.
    pub target: Target,
    pub placeholders: Vec<Placeholder>,
    /// The file's own client would not start it.
    pub disabled: bool,
    /// Settings that matter and were not carried over.
    pub notes: Vec<String>,
    /// The path of a file with more variables, as written. Whoever can read it adds them.
    pub env_file: Option<String>,
    /// Its client starts it in the workspace, or in a folder relative to that.
    pub starts_in_workspace: bool,
    /// Variables that it inherits even in a clean environment.
    pub passed_on: Vec<String>,
    /// Variables of its own that its client fills in all the same, if they are set outside.
    pub filled_if_set: BTreeSet<String>,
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
        for text in target.address.texts() {
            substitute(text, &mut |found| {
                let default = found.default.map(str::to_owned);
                let is_full = placeholders.len() > MAX_PLACEHOLDERS;
                match placeholders.iter_mut().find(|known| known.name == found.name) {
                    Some(known) if default.is_none() => known.default = None,
                    None if !is_full => {
                        placeholders.push(Placeholder {
                            name: found.name.to_owned(),
                            default,
                            ..Placeholder::default()
                        });
                    }
                    _ => {}
                }
                None
            });
        }
        Self {
            name,
            target,
            placeholders,
            disabled: false,
            notes: Vec::new(),
            env_file: None,
            starts_in_workspace: false,
            passed_on: Vec::new(),
            filled_if_set: BTreeSet::new(),
        }
    }

    /// Stops asking for the variables that the program expands itself, and returns them.
    pub fn leave_own_variables(&mut self) -> BTreeSet<String> {
        let own = self.target.address.own_variables();
        self.placeholders.retain(|placeholder| !own.contains(&placeholder.name));
        own
    }

    /// Adds to a command's environment. What the entry sets wins, and then the last of a name.
    pub fn add_variables(&mut self, variables: Vec<(String, String)>) {
        let Address::Command(launch) = &mut self.target.address else { return };
        let mut taken: BTreeSet<_> = launch.env.iter().map(|(name, _)| name.clone()).collect();
        let mut added = Vec::new();
        for (name, mut value) in variables.into_iter().rev() {
            if !taken.insert(name.clone()) {
                continue;
            }
            // As the value of a placeholder, it is never read as holding one.
            if value.contains("${") {
                let holder = variable_name(&format!("value of {name}"));
                let value = std::mem::replace(&mut value, format!("${{{holder}}}"));
                self.target.values.insert(holder, Given { value, is_secret: false });
            }
            added.push((name, value));
        }
        launch.env.splice(..0, added.into_iter().rev());
        self.leave_own_variables();
    }

    /// The target with a value for each placeholder: the one given, or else its default.
    pub fn fill(&self, value_of: &dyn Fn(&str) -> Option<String>) -> Result<Target, FillError> {
        let (mut target, mut missing) = (self.target.clone(), Vec::new());
        let in_text = Self::new(String::new(), target.clone()).placeholders;
        for Placeholder { name, default, secret, .. } in &self.placeholders {
            let has_own_default = in_text.iter().any(|it| it.name == *name && it.default.is_some());
            let value = match (value_of(name), default) {
                (Some(value), _) if !value.is_empty() => value,
                _ if has_own_default => String::new(),
                (_, Some(default)) => default.clone(),
                (Some(empty), None) => empty,
                (None, None) => {
                    missing.push(name.clone());
                    continue;
                }
            };
            target.values.insert(name.clone(), Given { value, is_secret: *secret });
        }
        if !missing.is_empty() {
            return Err(FillError::Missing(missing));
        }
        if let Address::Url(endpoint) = target.filled().address {
            parse_url(&endpoint.url).map_err(|error| FillError::Invalid(error.to_string()))?;
            for (name, value) in &endpoint.headers.0 {
                checked_header(name, value).map_err(FillError::Invalid)?;
            }
        }
        Ok(target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::command_line::{parse, to_text};

    fn filled(text: &str, values: &[(&str, &str)]) -> Result<String, FillError> {
        let entry = Entry::new("s".into(), parse(text).unwrap().into());
        let value_of = |name: &str| Some(values.iter().find(|v| v.0 == name)?.1.to_owned());
        entry.fill(&value_of).map(|target| to_text(&target.filled().address))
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
