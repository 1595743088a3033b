//! RFC 9535 paths. Many servers answer with JSON inside a text, so one path may follow another:
//! `$.content[0].text | $.total`.

use std::borrow::Cow;

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use crate::schema::pointer;
use crate::wire::json::Json;

const PIPE: &str = " | ";
const MOST_BYTES: usize = 2_000;
/// The library's time doubles, and more, with each level.
const MOST_LEVELS: usize = 6;
/// The library's filters compare numbers as doubles.
const EXACT_DIGITS: usize = 15;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Name(String),
    Index(usize),
    /// Into the JSON that a text holds.
    Json,
}

pub struct Path {
    outer: JsonPath,
    inner: Option<JsonPath>,
    /// It has only names and indices, so it selects one value at most.
    pub is_singular: bool,
}

/// A value, and the way to it.
pub type Selected<'a> = (Vec<Step>, Cow<'a, Value>);

impl Path {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MOST_BYTES {
            return Err(format!("a path may be {MOST_BYTES} bytes long at most"));
        }
        if !text.starts_with('$') {
            return Err(format!(
                "{text:?} is not a path; one begins with $, as $.content[0].text does"
            ));
        }
        let plain = without_strings(text);
        check_limits(&plain).map_err(|cause| format!("the path {text} {cause}"))?;
        let (outer, inner) = match plain.find(PIPE) {
            Some(at) => (&text[..at], Some(&text[at + PIPE.len()..])),
            None => (text, None),
        };
        let parse = |part: &str| {
            JsonPath::parse(part)
                .map_err(|error| format!("{part} is not an RFC 9535 path: {error}"))
        };
        // The RFC allows only a singular query in a comparison.
        let is_singular = |part: &str| JsonPath::parse(&format!("$[?{part}==0]")).is_ok();
        Ok(Self {
            outer: parse(outer)?,
            inner: inner.map(parse).transpose()?,
            is_singular: is_singular(outer) && inner.is_none_or(is_singular),
        })
    }

    /// The value of a singular path that goes into no text.
    pub fn only<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        (self.is_singular && self.inner.is_none()).then(|| self.outer.query(root).first())?
    }

    /// The error is what the first path selects, where that is no text with JSON in it.
    pub fn select<'a>(&self, root: &'a Value) -> Result<Vec<Selected<'a>>, Selected<'a>> {
        let mut selected = Vec::new();
        for (way, value) in located(&self.outer, root) {
            let Some(inner) = &self.inner else {
                selected.push((way, Cow::Borrowed(value)));
                continue;
            };
            let Some(Ok(json)) = value.as_str().map(Json::parse) else {
                return Err((way, Cow::Borrowed(value)));
            };
            for (rest, value) in located(inner, json.value()) {
                let way = [way.clone(), vec![Step::Json], rest].concat();
                selected.push((way, Cow::Owned(value.clone())));
            }
        }
        Ok(selected)
    }
}

fn located<'a>(path: &JsonPath, root: &'a Value) -> impl Iterator<Item = (Vec<Step>, &'a Value)> {
    let step = |element: &PathElement| match element {
        PathElement::Name(name) => Step::Name((*name).to_owned()),
        PathElement::Index(index) => Step::Index(*index),
    };
    let nodes = path.query_located(root).into_iter();
    nodes.map(move |node| (node.location().iter().map(step).collect(), node.node()))
}

/// With a blank for each byte of a quoted string.
fn without_strings(path: &str) -> String {
    let (mut quote, mut is_escaped, mut plain) = (None, false, String::new());
    for c in path.chars() {
        match quote {
            None if c == '"' || c == '\'' => quote = Some(c),
            Some(open) if c == open && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
        match quote {
            Some(_) => plain += &" ".repeat(c.len_utf8()),
            None => plain.push(c),
        }
    }
    plain
}

fn check_limits(plain: &str) -> Result<(), String> {
    let mut level = 0_usize;
    for c in plain.chars() {
        match c {
            '[' | '(' if level == MOST_LEVELS => {
                return Err(format!("is nested over {MOST_LEVELS} levels deep"));
            }
            '[' | '(' => level += 1,
            ']' | ')' => level = level.saturating_sub(1),
            _ => {}
        }
    }
    let words = plain.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
    let mut numbers = words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    if numbers.any(|it| it.replace('.', "").trim_matches('0').len() > EXACT_DIGITS) {
        return Err(format!(
            "has a number of over {EXACT_DIGITS} digits, which a filter cannot compare exactly; use $contains on the list"
        ));
    }
    Ok(())
}

pub fn spelled(way: &[Step]) -> String {
    let is_plain = |name: &str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let mut text = "$".to_owned();
    for step in way {
        text += &match step {
            Step::Name(name) if is_plain(name) => format!(".{name}"),
            Step::Name(name) => {
                let quoted = Value::from(name.as_str()).to_string();
                let inside = quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace('\'', "\\'");
                format!("['{inside}']")
            }
            Step::Index(index) => format!("[{index}]"),
            Step::Json => format!("{PIPE}$"),
        };
    }
    text
}

/// As far as a JSON pointer can go, which is to the text that holds JSON.
pub fn pointer_to(way: &[Step]) -> String {
    let mut at = String::new();
    for step in way {
        at = match step {
            Step::Name(name) => pointer::child(&at, name),
            Step::Index(index) => pointer::child(&at, &index.to_string()),
            Step::Json => break,
        };
    }
    at
}
