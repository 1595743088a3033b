//! Decides whether a client's message is one that was recorded.

use serde_json::{Map, Value, json};

use crate::audit::testing::number;
use crate::protocol::meta;
use crate::secrets::MASK;
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::json::Json;

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const LISTEN: &str = "subscriptions/listen";

/// A request or notification, without what differs from one client or run to the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Asked {
    /// The revision that it names, as every request since 2026-07-28 does.
    pub version: Option<String>,
    pub method: String,
    pub params: Value,
}

impl Asked {
    pub fn of(envelope: &Envelope) -> Self {
        let method = envelope.method.as_deref().unwrap_or_default().to_owned();
        let params = payload(envelope);
        let version = params["_meta"][meta::PROTOCOL_VERSION].as_str().map(str::to_owned);
        let params = match &*method {
            INITIALIZE => json!({ "protocolVersion": params["protocolVersion"] }),
            DISCOVER => json!({}),
            _ => essence(params),
        };
        Self { version: version.filter(|_| method != INITIALIZE), method, params }
    }

    /// Equal for all that are equal by value.
    pub fn key(&self) -> String {
        let mut key = format!("{:?} {:?} ", self.version, self.method);
        write_canonical(&self.params, &mut key);
        key
    }

    pub fn subject(&self) -> &str {
        ["name", "uri", "taskId"].iter().find_map(|it| self.params[it].as_str()).unwrap_or_default()
    }

    /// The task that it asks about.
    pub fn task(&self) -> Option<&str> {
        self.params["taskId"].as_str().filter(|_| self.method.starts_with("tasks/"))
    }

    /// Whether what its task does next depends on it.
    pub fn changes_task(&self) -> bool {
        matches!(&*self.method, "tasks/update" | "tasks/cancel")
    }
}

/// What a client's response says. Clients word their errors differently, so only the code counts.
pub fn reply_of(envelope: &Envelope) -> Value {
    match envelope.shape {
        Shape::Error => json!({ "error": payload(envelope)["code"] }),
        _ => json!({ "result": essence(payload(envelope)) }),
    }
}

pub fn payload(envelope: &Envelope) -> Value {
    let json = envelope.payload.and_then(|text| Json::parse(text).ok());
    json.map(|json| json.to_value()).unwrap_or_default()
}

/// Without `_meta`, and without the members that one SDK writes empty where another writes none.
fn essence(params: Value) -> Value {
    let mut members = match params {
        Value::Object(members) => members,
        Value::Null => Map::new(),
        other => return other,
    };
    members.retain(|name, value| {
        name != "_meta" && !value.is_null() && !(name == "arguments" && *value == json!({}))
    });
    if let Some(Value::Object(answers)) = members.get_mut("inputResponses") {
        answers.values_mut().for_each(|answer| *answer = essence(answer.take()));
    }
    members.into()
}

fn write_canonical(value: &Value, key: &mut String) {
    match value {
        Value::Object(members) => {
            let mut members = Vec::from_iter(members);
            members.sort_by_key(|(name, _)| *name);
            key.push('{');
            for (name, value) in members {
                *key += &format!("{name:?}");
                write_canonical(value, key);
            }
            key.push('}');
        }
        Value::Array(elements) => {
            key.push('[');
            elements.iter().for_each(|element| write_canonical(element, key));
            key.push(']');
        }
        Value::Number(it) => *key += &format!("{:?}", number::parts(it)),
        other => *key += &other.to_string(),
    }
}

pub fn fits(recorded: &Value, given: &Value) -> bool {
    difference(recorded, given).is_none()
}

/// The path to the first place where the two differ, such as `.arguments.ids[0]`.
pub fn difference(recorded: &Value, given: &Value) -> Option<String> {
    let is_same = match (recorded, given) {
        (Value::String(masked), _) if masked == MASK => true,
        (Value::String(masked), Value::String(text)) => could_be(masked, text),
        (Value::Number(a), Value::Number(b)) => number::compare(a, b).is_eq(),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            let inside = |(at, (a, b))| Some(format!("[{at}]{}", difference(a, b)?));
            return a.iter().zip(b).enumerate().find_map(inside);
        }
        (Value::Object(a), Value::Object(b)) => {
            let inside = |name: &String| match (a.get(name), b.get(name)) {
                (Some(a), Some(b)) => Some(format!(".{name}{}", difference(a, b)?)),
                _ => Some(format!(".{name}")),
            };
            let added = b.keys().filter(|name| !a.contains_key(*name));
            return a.keys().chain(added).find_map(inside);
        }
        _ => recorded == given,
    };
    (!is_same).then(String::new)
}

/// Each mask stands for any text.
fn could_be(masked: &str, text: &str) -> bool {
    let Some((start, rest)) = masked.split_once(MASK) else { return masked == text };
    let (middle, end) = rest.rsplit_once(MASK).unwrap_or(("", rest));
    let inside = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let after = |text: &str, part: &str| text.find(part).map(|at| at + part.len());
    inside.is_some_and(|inside| {
        middle
            .split(MASK)
            .try_fold(inside, |text, part| Some(&text[after(text, part)?..]))
            .is_some()
    })
}
