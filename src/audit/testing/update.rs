//! Rewrites a test's expected values to what the server now answers.
//!
//! Comments, matchers and placeholders stay, and no secret is written.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde_json::{Map, Value};

use super::expect::Matching;
use super::matcher::{as_matcher, key_for, name_for};
use super::path::Step;
use super::result::{TestOutcome, TestResult};
use super::syntax::{self, indent_at, value_of, written};
use super::variables::{Variables, has_placeholder};
use crate::config::splice::spliced;
use crate::secrets::{Keep, Secrets, Sharer, Syntax};
use crate::wire::json::Json;

/// Only other values can be taken over. A failure of any other kind is no new right answer.
pub fn is_updatable(result: &TestResult) -> bool {
    let is_about_error =
        result.mismatches.first.iter().any(|it| ["$.isError", "$.code"].contains(&&*it.path));
    result.outcome == TestOutcome::Failed && result.reason.is_none() && !is_about_error
}

/// The test's new text, if anything in it can be updated. `answer` is what it was judged on.
pub fn updated(
    source: &str,
    answer: &Json,
    variables: &Variables,
    secrets: &Secrets,
) -> Option<String> {
    let document = syntax::parse(source).ok()?;
    let comments = Vec::from_iter(document.comments.iter().map(|it| it.start..it.end));
    let matching = Matching::default();
    let mut update =
        Update { source, comments, matching: &matching, variables, secrets, changes: Vec::new() };
    for expectation in &document.root.as_object()?.get_object("expect")?.properties {
        let path = matching.path(expectation.name.as_str()).ok()?;
        let selected = path.select(answer.value()).unwrap_or_default();
        let Some((way, first)) = selected.first() else { continue };
        let name = way.iter().rev().find_map(|step| match step {
            Step::Name(name) => Some(name.as_str()),
            _ => None,
        });
        let (node, name) = (&expectation.value, name.unwrap_or_default());
        if !path.is_singular && matches!(node, Node::Array(_)) {
            update.node(node, name, &selected.iter().map(|it| Value::clone(&it.1)).collect());
        } else if selected.iter().all(|(_, value)| value == first)
            && (path.is_singular || !first.is_array())
        {
            update.node(node, name, first);
        }
    }
    spliced(source, update.changes).filter(|new| new != source)
}

struct Update<'a> {
    source: &'a str,
    comments: Vec<Range<usize>>,
    matching: &'a Matching,
    variables: &'a Variables,
    secrets: &'a Secrets,
    changes: Vec<(Range<usize>, String)>,
}

impl Update<'_> {
    fn node(&mut self, node: &Node, name: &str, got: &Value) {
        let Ok(old) = value_of(node) else { return };
        if let Some(new) = self.merged(&old, name, got) {
            self.write(node, &old, &new);
        }
    }

    /// `None` if a secret would have to be written.
    fn merged(&self, old: &Value, name: &str, got: &Value) -> Option<Value> {
        if self.matching.holds(old, Some(got), self.variables) {
            return Some(old.clone());
        }
        let either = |old: Option<&Value>, name: &str, got| match old {
            Some(old) => Some(self.merged(old, name, got).unwrap_or_else(|| old.clone())),
            None => self.literal(name, got),
        };
        match (old, got) {
            _ if is_by_hand(old) => Some(old.clone()),
            (Value::Object(old), Value::Object(got)) => {
                let stays = |(key, it): &(&String, &Value)| {
                    got.contains_key(name_for(key)) || is_by_hand(it)
                };
                let mut new = Map::from_iter(
                    old.iter().filter(stays).map(|(key, it)| (key.clone(), it.clone())),
                );
                for (name, got) in got {
                    new.insert(key_for(name), either(old.get(&key_for(name)), name, got)?);
                }
                Some(new.into())
            }
            (Value::Array(old), Value::Array(got)) => {
                got.iter().enumerate().map(|(at, got)| either(old.get(at), name, got)).collect()
            }
            _ => self.literal(name, got),
        }
        .filter(|new: &Value| self.secrets.credentials_in(&new.to_string()).next().is_none())
    }

    fn literal(&self, name: &str, got: &Value) -> Option<Value> {
        let mut sharer = Sharer::new(self.secrets, Syntax::Template, Keep::default());
        let mut value = got.clone();
        sharer.rewrite_json(name, &mut value);
        sharer.parts().is_empty().then(|| with_keys_escaped(value))
    }

    /// As little of the text as holds the change.
    fn write(&mut self, node: &Node, old: &Value, new: &Value) {
        match (node, old, new) {
            _ if old == new => {}
            (Node::Object(object), Value::Object(old), Value::Object(new))
                if old.keys().eq(new.keys()) =>
            {
                for (property, (old, new)) in
                    object.properties.iter().zip(old.values().zip(new.values()))
                {
                    self.write(&property.value, old, new);
                }
            }
            (Node::Array(array), Value::Array(old), Value::Array(new))
                if old.len() == new.len() =>
            {
                for (element, (old, new)) in array.elements.iter().zip(old.iter().zip(new)) {
                    self.write(element, old, new);
                }
            }
            _ => {
                let (range, indent) =
                    (node.start()..node.end(), indent_at(self.source, node.start()));
                // The comments in a value that is written anew go before it.
                let inside = self.comments.iter().filter(|it| range.contains(&it.start));
                let comments =
                    inside.map(|it| format!("{}\n{indent}", self.source[it.clone()].trim_end()));
                self.changes
                    .push((range.clone(), String::from_iter(comments) + &written(new, indent)));
            }
        }
    }
}

/// A matcher or a placeholder says more than an answer can.
fn is_by_hand(expected: &Value) -> bool {
    as_matcher(expected).is_some() || expected.as_str().is_some_and(has_placeholder)
}

fn with_keys_escaped(value: Value) -> Value {
    match value {
        Value::Array(list) => list.into_iter().map(with_keys_escaped).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(name, it)| (key_for(&name), with_keys_escaped(it))).collect()
        }
        other => other,
    }
}
