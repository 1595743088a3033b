//! `${NAME}` in a test: a value that the user gave, or that an earlier test captured.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::matcher::as_matcher;
use super::{Request, Test};
use crate::config::placeholder::{self, ESCAPED_OPENING, OPENING, Reference};
use crate::schema::typing;
use crate::wire::json::Json;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variables {
    pub given: BTreeMap<String, String>,
    pub captured: BTreeMap<String, Json>,
}

/// What a string in a test stands for.
pub enum Filled {
    /// A text, or the value that was captured for a string that is one placeholder.
    Exact(Value),
    /// What the user typed for such a string, which may mean a number as well as a text.
    Typed(String),
}

impl Variables {
    pub fn has(&self, name: &str) -> bool {
        self.captured.contains_key(name) || self.given.contains_key(name)
    }

    /// Those that a test uses. A copy of all, for each test, would take quadratic time.
    pub fn only_for(&self, test: &Test) -> Self {
        let mut own = Self::default();
        for (name, _) in &test.variables {
            own.given.extend(self.given.get(name).map(|it| (name.clone(), it.clone())));
            own.captured.extend(self.captured.get(name).map(|it| (name.clone(), it.clone())));
        }
        own
    }

    pub fn fill(&self, template: &str) -> Filled {
        if !template.contains('$') {
            return Filled::Exact(template.into());
        }
        let mut whole = None;
        let text = substitute(template, &mut |it| {
            let captured = self.captured.get(it.name);
            whole = Some(captured);
            let typed = self.given.get(it.name).map(String::as_str).or(it.default);
            captured.map(|json| text_of(json.value())).or(typed.map(str::to_owned))
        });
        let is_whole =
            template.starts_with(OPENING) && template.find('}') == Some(template.len() - 1);
        match whole {
            Some(Some(captured)) if is_whole => Filled::Exact(captured.to_value()),
            Some(None) if is_whole => Filled::Typed(text),
            _ => Filled::Exact(text.into()),
        }
    }

    pub fn filled(&self, template: &Value) -> Value {
        map_strings(template.clone(), &mut |text| match self.fill(text) {
            Filled::Exact(value) => value,
            Filled::Typed(text) => text.into(),
        })
    }

    pub fn text(&self, template: &str) -> String {
        text_of(&self.filled(&template.into()))
    }

    /// `input_schema` is a tool's, and gives a typed argument its type.
    pub fn params(&self, method: &str, template: &Value, input_schema: &Value) -> Value {
        let mut params = self.filled(template);
        // What is called must be what was judged read-only.
        if let Some(name) = template.get("name") {
            params["name"] = name.clone();
        }
        if let Some(uri) = params.get_mut("uri").filter(|_| template["uri"].is_string()) {
            *uri = text_of(uri).into();
        }
        for (name, argument) in template["arguments"].as_object().into_iter().flatten() {
            params["arguments"][name] = match (method, argument.as_str().map(|it| self.fill(it))) {
                ("tools/call", Some(Filled::Typed(text))) => {
                    typing::typed(&text, name, input_schema)
                }
                ("prompts/get", Some(Filled::Exact(value))) => text_of(&value).into(),
                _ => continue,
            };
        }
        params
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn substitute(template: &str, value: &mut dyn FnMut(&Reference) -> Option<String>) -> String {
    let runs = template.split(ESCAPED_OPENING).map(|run| placeholder::substitute(run, value));
    Vec::from_iter(runs).join(OPENING)
}

fn map_strings(value: Value, change: &mut dyn FnMut(&str) -> Value) -> Value {
    match value {
        Value::String(text) => change(&text),
        Value::Array(list) => list.into_iter().map(|it| map_strings(it, change)).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(name, it)| (name, map_strings(it, change))).collect()
        }
        other => other,
    }
}

/// Data as a test writes it, so that nothing in it is taken for a placeholder.
pub fn escaped(value: Value) -> Value {
    map_strings(value, &mut |text| placeholder::escape(text).into())
}

pub fn is_name(name: &str) -> bool {
    let mut found = false;
    placeholder::substitute(&format!("${{{name}}}"), &mut |it| {
        found = it.name == name;
        None
    });
    found
}

pub fn has_placeholder(template: &str) -> bool {
    let mut names = Vec::new();
    note_names(&template.into(), &mut names);
    !names.is_empty()
}

pub(super) fn used_by(test: &Test) -> Vec<(String, bool)> {
    let mut names = Vec::new();
    match &test.request {
        Request::Call { params, .. } => note_names(params.value(), &mut names),
        Request::Ask(ask) => note_names(&ask.question.as_str().into(), &mut names),
        Request::Bytes(_) => {}
    }
    for (_, json) in test.expect.iter().chain(&test.answers) {
        note_names(json.value(), &mut names);
    }
    // Of two uses, the one with no default stays.
    names.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
    names.dedup_by(|a, b| a.0 == b.0);
    names
}

fn note_names(template: &Value, names: &mut Vec<(String, bool)>) {
    match template {
        Value::String(text) if text.contains(OPENING) => {
            substitute(text, &mut |it| {
                names.push((it.name.to_owned(), it.default.is_none()));
                None
            });
        }
        Value::Array(list) => list.iter().for_each(|it| note_names(it, names)),
        Value::Object(members) => {
            let is_matcher = as_matcher(template).is_some();
            for (key, member) in members {
                if !is_matcher || key != "$pattern" {
                    note_names(member, names);
                }
            }
        }
        _ => {}
    }
}
