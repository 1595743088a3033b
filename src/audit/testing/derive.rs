//! Makes expectations from two answers to the same call, leaving out what differs between them.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::expect::equal;
use super::matcher::{key_for, type_of};
use super::path::{Step, spelled};
use crate::config::placeholder::OPENING;
use crate::schema::pointer;
use crate::wire::json::{Json, is_too_deep};

/// Members of a result that depend on the protocol's revision, and not on what the server answers.
const OF_THE_PROTOCOL: [&str; 4] = ["_meta", "resultType", "ttlMs", "cacheScope"];
/// Members of a content block or a message, which say nothing of the data in it.
const OF_A_BLOCK: [&str; 4] = ["type", "role", "uri", "mimeType"];
/// A longer text that differs is expected only to be a text.
const PATTERN_BYTES: usize = 10_000;

/// An answer in which each text that holds JSON has been replaced by that JSON.
pub struct Opened {
    pub value: Value,
    /// The pointers to those places.
    texts: BTreeSet<String>,
}

impl Opened {
    pub fn of(answer: &Json) -> Self {
        let mut opened = Self { value: answer.to_value(), texts: BTreeSet::new() };
        open(&mut opened.value, "", &mut opened.texts);
        // Together, the two may be deeper than anything else expects.
        if !opened.texts.is_empty() && is_too_deep(&opened.value.to_string()) {
            return Self { value: answer.to_value(), texts: BTreeSet::new() };
        }
        opened
    }

    /// The pointers to the members that make up the whole answer.
    pub fn whole(&self) -> Vec<String> {
        let counts = |(name, value): &(&String, &Value)| {
            !OF_THE_PROTOCOL.contains(&name.as_str()) && (*name != "isError" || **value != false)
        };
        let members = self.value.as_object().into_iter().flatten().filter(counts);
        members.map(|(name, _)| pointer::child("", name)).collect()
    }
}

fn open(value: &mut Value, at: &str, texts: &mut BTreeSet<String>) {
    let mut inside = |key: &str, child: &mut Value| {
        if child.is_string() || child.is_array() || child.is_object() {
            open(child, &pointer::child(at, key), texts);
        }
    };
    match value {
        Value::Array(list) => {
            list.iter_mut().enumerate().for_each(|(at, it)| inside(&at.to_string(), it))
        }
        Value::Object(members) => members.iter_mut().for_each(|(name, it)| inside(name, it)),
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            if let Ok(json) = Json::parse(text) {
                *value = json.to_value();
                texts.insert(at.to_owned());
            }
        }
        _ => {}
    }
}

/// The strings in both answers are as a test writes them, with placeholders.
pub struct Deriving<'a> {
    answers: [&'a Opened; 2],
    /// A word with one of these in it will differ later, as today's date does.
    unsteady: &'a [String],
    way: Vec<Step>,
    pub expect: Map<String, Value>,
    /// The paths whose exact value is not expected.
    pub left_out: Vec<String>,
    /// Some of the server's data is expected, beside types and the members of content blocks.
    pub checks_data: bool,
}

impl<'a> Deriving<'a> {
    pub fn new(answers: [&'a Opened; 2], unsteady: &'a [String]) -> Self {
        Self {
            answers,
            unsteady,
            way: Vec::new(),
            expect: Map::new(),
            left_out: Vec::new(),
            checks_data: false,
        }
    }

    /// Expects the value at a pointer into the first answer.
    pub fn add(&mut self, target: &str) {
        let [first, second] = self.answers;
        let Some(value) = first.value.pointer(target) else { return };
        let mut at = String::new();
        self.way.clear();
        for segment in pointer::segments(target) {
            if first.texts.contains(&at) {
                self.way.push(Step::Json);
            }
            self.way.push(match (first.value.pointer(&at), segment.parse()) {
                (Some(Value::Array(_)), Ok(index)) => Step::Index(index),
                _ => Step::Name(segment.clone()),
            });
            at = pointer::child(&at, &segment);
        }
        let Some(again) = second.value.pointer(target) else { return self.leave_out() };
        // Its place is taken first, so that it stands before the paths into its texts.
        let path = spelled(&self.way);
        self.expect.insert(path.clone(), Value::Null);
        self.expect[&path] = self.expected(target, value, again);
        if first.texts.contains(target) && second.texts.contains(target) {
            self.expect.shift_remove(&path);
        }
    }

    fn leave_out(&mut self) {
        self.left_out.push(spelled(&self.way));
    }

    fn expected(&mut self, at: &str, first: &Value, second: &Value) -> Value {
        match self.answers.map(|answer| answer.texts.contains(at)) {
            [false, false] => return self.shared(at, first, second),
            [true, true] => {
                self.way.push(Step::Json);
                let expected = self.shared(at, first, second);
                self.expect.insert(spelled(&self.way), expected);
                self.way.pop();
            }
            [is_first, _] => {
                self.leave_out();
                return typed("string", type_of(if is_first { second } else { first }));
            }
        }
        typed("string", "string")
    }

    fn inside(&mut self, step: Step, at: &str, first: &Value, second: &Value) -> Value {
        self.way.push(step);
        let expected = self.expected(at, first, second);
        self.way.pop();
        expected
    }

    fn shared(&mut self, at: &str, first: &Value, second: &Value) -> Value {
        match (first, second) {
            (Value::Object(first), Value::Object(second)) => {
                let mut members = Map::new();
                for (name, value) in first {
                    let Some(again) = second.get(name) else { continue };
                    let expected = self.inside(
                        Step::Name(name.clone()),
                        &pointer::child(at, name),
                        value,
                        again,
                    );
                    members.insert(key_for(name), expected);
                }
                if members.len() == first.len().max(second.len()) {
                    return members.into();
                }
                self.leave_out();
                json!({ "$contains": members })
            }
            (Value::Array(first), Value::Array(second)) if first.len() == second.len() => {
                let element = |(index, (value, again)): (usize, _)| {
                    self.inside(Step::Index(index), &format!("{at}/{index}"), value, again)
                };
                first.iter().zip(second).enumerate().map(element).collect()
            }
            (Value::String(text), Value::String(again))
                if text != again || self.is_unsteady(text) =>
            {
                let by_fields =
                    self.pattern(text, again, |it| it.is_whitespace() || ",;|".contains(it));
                let Some(pattern) =
                    by_fields.or_else(|| self.pattern(text, again, char::is_whitespace))
                else {
                    self.leave_out();
                    return typed("string", "string");
                };
                self.checks_data = true;
                self.left_out.push(format!("a part of {}", spelled(&self.way)));
                json!({ "$pattern": pattern })
            }
            _ if equal(first, second) => {
                let is_of_block = !at.starts_with("/structuredContent")
                    && !self.way.iter().any(|step| matches!(step, Step::Json))
                    && OF_A_BLOCK.contains(&at.rsplit('/').next().unwrap_or_default());
                self.checks_data |= !is_of_block;
                first.clone()
            }
            _ => {
                self.leave_out();
                typed(type_of(first), type_of(second))
            }
        }
    }

    fn is_unsteady(&self, text: &str) -> bool {
        self.unsteady.iter().any(|it| text.contains(it))
    }

    /// Keeps the words that stay, so that a total is still checked beside a time.
    fn pattern(&self, text: &str, again: &str, ends_word: fn(char) -> bool) -> Option<String> {
        let [words, others] = [text, again].map(|it| Vec::from_iter(it.split_inclusive(ends_word)));
        if words.len() != others.len() || text.len() > PATTERN_BYTES {
            return None;
        }
        let (mut pattern, mut has_words, mut follows_date) = ("^".to_owned(), false, false);
        for (word, other) in words.into_iter().zip(others) {
            let blank = &word[word.trim_end_matches(ends_word).len()..];
            if other[other.trim_end_matches(ends_word).len()..] != *blank {
                return None;
            }
            let is_time = follows_date && word.contains(':');
            follows_date = self.is_unsteady(word);
            if word != other || follows_date || is_time || word.contains(OPENING) {
                pattern += &format!("\\S*{}", regex::escape(blank));
            } else {
                pattern += &regex::escape(word);
                has_words |= word != blank;
            }
        }
        has_words.then(|| pattern + "$")
    }
}

fn typed(first: &str, second: &str) -> Value {
    if first == second { json!({ "$type": first }) } else { json!({ "$type": [first, second] }) }
}
