//! Writes a new test from a call and what the server answered, with placeholders for secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::derive::{Deriving, Opened};
use super::syntax::written;
use super::{QUESTIONS, Request, file};
use crate::client::{Error, RequestOutcome};
use crate::config::placeholder::variable_name;
use crate::secrets::{Keep, MASK, Part, Secrets, Sharer, Syntax};
use crate::wire::calendar;
use crate::wire::envelope::is_error_result;
use crate::wire::json::Json;

/// No time zone is further from UTC.
const FURTHEST_ZONE: Duration = Duration::from_secs(14 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Result(Json),
    Error(Json),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expecting {
    /// Pointers into the [`Opened`] answer. With none, the call must only end as it did.
    Values(BTreeSet<String>),
    Whole,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    pub name: String,
    /// As it was sent, with no placeholders.
    pub request: Request,
    /// The method of each question that the server asked, and the result that it got.
    pub answers: Vec<(String, Json)>,
    pub first: Option<Answer>,
    /// To the same call, made again.
    pub second: Option<Answer>,
    pub expecting: Expecting,
    pub secrets: Secrets,
    /// The values that the user wants in the file, though they may be secret.
    pub kept: BTreeSet<String>,
    /// It comes from a recording or an exported log, in which a mask stands for a secret.
    pub is_masked: bool,
    /// The variables that other tests use, whose names no other value may get.
    pub given: BTreeMap<String, String>,
    /// Since the Unix epoch.
    pub now: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drafted {
    pub source: String,
    /// What has become a placeholder, or would have if it were not kept.
    pub parts: Vec<Part>,
    pub left_out: Vec<String>,
}

impl Answer {
    pub fn of(outcome: &RequestOutcome) -> Option<Self> {
        match &outcome.result {
            Ok(result) if result.text().starts_with('{') => Some(Self::Result(result.clone())),
            Err(Error::Rpc(error)) => Some(Self::Error(error.0.clone())),
            _ => None,
        }
    }

    /// Both are results, both a tool's errors, or both JSON-RPC errors.
    pub fn ends_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Result(a), Self::Result(b)) => {
                is_error_result(a.text()) == is_error_result(b.text())
            }
            (Self::Error(_), Self::Error(_)) => true,
            _ => false,
        }
    }

    pub fn json(&self) -> &Json {
        let (Self::Result(json) | Self::Error(json)) = self;
        json
    }
}

impl Draft {
    /// With no answer, and so with no expectations.
    pub fn of(request: Request) -> Self {
        Self {
            name: String::new(),
            request,
            answers: Vec::new(),
            first: None,
            second: None,
            expecting: Expecting::Whole,
            secrets: Secrets::default(),
            kept: BTreeSet::new(),
            is_masked: false,
            given: BTreeMap::new(),
            now: Duration::ZERO,
        }
    }

    /// The error is a clause.
    pub fn write(&self) -> Result<Drafted, String> {
        let secrets = self.with_those_sent();
        let mut sharer = Sharer::new(&secrets, Syntax::Template, Keep::Only(self.kept.clone()));
        sharer.taken.clone_from(&self.given);
        let mut test = Map::new();
        if !self.name.trim().is_empty() {
            test.insert("name".to_owned(), self.name.trim().into());
        }
        test.extend(request(&self.request, &mut sharer));
        for (key, method) in QUESTIONS {
            let given = self.answers.iter().filter(|it| it.0 == method);
            let mut given = Value::from_iter(given.map(|it| it.1.to_value()));
            sharer.rewrite_json("", &mut given);
            if given != json!([]) {
                test.entry("answers").or_insert(json!({}))[key] = given;
            }
        }
        if self.is_masked {
            test.iter_mut()
                .filter(|(key, _)| *key != "bytes")
                .for_each(|(key, value)| unmask(key, value));
        }
        let left_out = self.add_expectations(&mut test, &mut sharer);
        let source = source_of(&test);
        if let Some(secret) =
            self.secrets.credentials_in(&source).find(|it| !self.kept.contains(&it.value))
        {
            return Err(format!(
                "the credential {} is in a name, where no placeholder can stand",
                secret.name
            ));
        }
        file::read_test(&source)?;
        let is_in_test = |part: &&Part| match part.is_kept {
            _ if matches!(self.request, Request::Bytes(_)) => true,
            true => source.contains(Value::from(part.value.as_str()).to_string().trim_matches('"')),
            false => source.contains(&format!("${{{}}}", part.name)),
        };
        let parts = sharer
            .parts()
            .iter()
            .filter(is_in_test)
            .filter(|it| !it.value.contains(MASK))
            .cloned()
            .collect();
        Ok(Drafted { source, parts, left_out })
    }

    /// An argument that only its name shows to be secret may come back under any other.
    fn with_those_sent(&self) -> Secrets {
        let mut sharer = Sharer::new(&self.secrets, Syntax::Template, Keep::Only(BTreeSet::new()));
        request(&self.request, &mut sharer);
        self.answers.iter().for_each(|(_, it)| _ = sharer.rewrite_json("", &mut it.to_value()));
        let mut secrets = self.secrets.clone();
        for part in sharer.parts().iter().filter(|it| it.is_credential && !it.value.contains(MASK))
        {
            secrets.add_credential(&part.name, &part.value);
        }
        secrets
    }

    /// Returns the paths that are left out.
    fn add_expectations(&self, test: &mut Map<String, Value>, sharer: &mut Sharer) -> Vec<String> {
        let Some(first) = &self.first else { return Vec::new() };
        let [once, again] = [first, self.second.as_ref().unwrap_or(first)].map(|answer| {
            let mut opened = Opened::of(answer.json());
            sharer.rewrite_json("", &mut opened.value);
            opened
        });
        let mut unsteady = Vec::from_iter(self.is_masked.then(|| MASK.to_owned()));
        let mut pointers = match &self.expecting {
            Expecting::Values(pointers) => Vec::from_iter(pointers.iter().cloned()),
            Expecting::Whole => {
                let zones =
                    [self.now.saturating_sub(FURTHEST_ZONE), self.now, self.now + FURTHEST_ZONE];
                unsteady.extend(zones.map(calendar::date));
                once.whole()
            }
        };
        match first {
            Answer::Error(error) => {
                let code = error.value()["code"].as_i64();
                test.insert("expectError".to_owned(), code.map_or(true.into(), Value::from));
                pointers.retain(|pointer| pointer != "/code");
            }
            Answer::Result(result) if result.value()["isError"] == true => {
                pointers.insert(0, "/isError".to_owned())
            }
            Answer::Result(_) => {}
        }
        let mut deriving = Deriving::new([&once, &again], &unsteady);
        pointers.iter().for_each(|pointer| deriving.add(pointer));
        if !deriving.expect.is_empty() {
            test.insert("expect".to_owned(), deriving.expect.into());
        }
        if !deriving.checks_data && !deriving.left_out.is_empty() {
            deriving
                .left_out
                .insert(0, "every value (the test checks only their types)".to_owned());
        }
        deriving.left_out
    }
}

/// Puts a variable, named after its member, in the place of each mask.
fn unmask(name: &str, value: &mut Value) {
    match value {
        Value::String(text) => *text = text.replace(MASK, &format!("${{{}}}", variable_name(name))),
        Value::Array(list) => list.iter_mut().for_each(|it| unmask(name, it)),
        Value::Object(members) => members.iter_mut().for_each(|(name, it)| unmask(name, it)),
        _ => {}
    }
}

/// In the short form, where that sends the same.
fn request(request: &Request, sharer: &mut Sharer) -> Map<String, Value> {
    let only = |key: &str, text: &str| Map::from_iter([(key.to_owned(), text.into())]);
    let (method, sent) = match request {
        Request::Bytes(text) => return only("bytes", &sharer.without_secrets(text)),
        Request::Ask(ask) => {
            let mut question = ask.question.as_str().into();
            sharer.rewrite_json("", &mut question);
            return Map::from_iter([
                ("ask".to_owned(), question),
                ("expectTool".to_owned(), json!(ask.tool)),
            ]);
        }
        Request::Call { method, params } => (method.as_str(), params.value()),
    };
    let mut params = sent.clone();
    sharer.rewrite_json("", &mut params);
    // It is never filled in.
    if let Some(name) = sent.get("name") {
        params["name"] = name.clone();
    }
    let short = match method {
        "tools/call" => Some(("tool", "name", true)),
        "prompts/get" => Some(("prompt", "name", true)),
        "resources/read" => Some(("resource", "uri", false)),
        _ => None,
    };
    if let (Some((kind, key, has_arguments)), Value::Object(members)) = (short, &params)
        && let Some(Value::String(subject)) = members.get(key)
    {
        let rest = members.iter().filter(|(name, _)| *name != key);
        let fits = |(name, value): (&String, &Value)| {
            value.is_object() && (name == "_meta" || has_arguments && name == "arguments")
        };
        if rest.clone().all(fits) {
            let mut test = only(kind, subject);
            test.extend(
                rest.filter(|it| *it.1 != json!({})).map(|(name, it)| (name.clone(), it.clone())),
            );
            return test;
        }
    }
    let mut test = only("method", method);
    if !params.is_null() {
        test.insert("params".to_owned(), params);
    }
    test
}

/// A line for each key and for each expectation, so that a change shows well in a review.
fn source_of(test: &Map<String, Value>) -> String {
    fn lines(members: &Map<String, Value>, indent: &str) -> String {
        let inner = format!("{indent}  ");
        let line = |(key, value): (&String, &Value)| match value {
            Value::Object(paths) if key == "expect" => {
                format!("{inner}\"expect\": {}", lines(paths, &inner))
            }
            _ => format!("{inner}{}: {}", Value::from(key.as_str()), written(value, &inner)),
        };
        format!("{{\n{}\n{indent}}}", Vec::from_iter(members.iter().map(line)).join(",\n"))
    }
    lines(test, "")
}
