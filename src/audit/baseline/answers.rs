//! What a snapshot keeps of a read, a rendered prompt and a call, and how two of those differ.
//! A request that failed is kept as `{"error": code, "message": text}`.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::change::{Change, Class};
use super::normalize::sort_list;
use crate::secrets::{MASK, looks_like_token};
use crate::wire::envelope::is_error_result;
use crate::wire::json::Json;

/// An object with more members than this is a table, and its keys are data.
const MAX_FIELDS: usize = 40;
const MAX_DEPTH: usize = 12;
/// Stands beside the digest of a text in which something was masked.
pub const MASKED: &str = "masked";

/// Takes times and secrets out of a text.
type Normalize<'a> = &'a dyn Fn(&str) -> String;

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The type and a digest of each part.
pub fn read(result: &Value, normalize: Normalize) -> Value {
    // The times in the parts are kept in order, which must not be the server's.
    let mut parts = Vec::from_iter(elements(&result["contents"]));
    parts.sort_by_key(|part| part["uri"].as_str());
    let mut parts: Vec<_> = parts.into_iter().map(|it| digest(it, normalize)).collect();
    sort_list(&mut parts);
    json!({ "contents": parts })
}

fn digest(part: &Value, normalize: Normalize) -> Value {
    let encoded = part["blob"].as_str().or(part["data"].as_str()).unwrap_or_default();
    let bytes = match part["text"].as_str() {
        Some(text) => text.into(),
        None => STANDARD.decode(encoded).unwrap_or_else(|_| encoded.into()),
    };
    let Ok(text) = str::from_utf8(&bytes) else {
        return json!({ "mimeType": part["mimeType"], "sha256": sha256(&bytes) });
    };
    let normalized = normalize(text);
    let mut kept = json!({ "mimeType": part["mimeType"], "sha256": sha256(&normalized) });
    if normalized.matches(MASK).count() > text.matches(MASK).count() {
        kept[MASKED] = true.into();
    }
    kept
}

/// In hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Each message's text, or a digest of what it carries in place of text.
pub fn render(result: &Value, normalize: Normalize) -> Value {
    let message = |message: &Value| {
        let content = &message["content"];
        let mut kept = match content["text"].as_str().or(content.as_str()) {
            Some(text) => json!({ "text": normalize(text) }),
            None if content["type"] == "resource_link" => {
                json!({ "link": content["uri"].as_str().map(normalize) })
            }
            None if content.is_array() => json!({ "text": normalize(&content.to_string()) }),
            None => digest(content.get("resource").unwrap_or(content), normalize),
        };
        kept["role"] = message["role"].clone();
        kept
    };
    json!({ "messages": elements(&result["messages"]).iter().map(message).collect::<Value>() })
}

/// The kinds of content, and the names and types in any JSON. No value is kept.
pub fn call(result: &Json) -> Value {
    if is_error_result(result.text()) {
        return json!({ "error": "isError" });
    }
    let result = result.value();
    let content = elements(&result["content"]);
    let kinds: BTreeSet<_> = content.iter().filter_map(|block| block["type"].as_str()).collect();
    let mut kept = json!({ "content": kinds });
    let in_text = || {
        let parsed = |block: &Value| serde_json::from_str::<Value>(block["text"].as_str()?).ok();
        content.iter().filter_map(parsed).find(|it| it.is_object() || it.is_array())
    };
    if let Some(data) = result.get("structuredContent").cloned().or_else(in_text) {
        kept["shape"] = shape(&[&data], 0);
    }
    kept
}

/// One shape for all the values: a type's name, an object of shapes, or a list of one shape.
fn shape(values: &[&Value], depth: usize) -> Value {
    let objects: Vec<_> = values.iter().filter_map(|value| value.as_object()).collect();
    let names: BTreeSet<_> = objects.iter().flat_map(|object| object.keys()).collect();
    let is_table = names.len() > MAX_FIELDS || names.iter().any(|name| is_data(name));
    if !objects.is_empty() && !is_table && depth < MAX_DEPTH {
        let field = |name: &String| {
            let values: Vec<_> = objects.iter().filter_map(|object| object.get(name)).collect();
            (name.clone(), shape(&values, depth + 1))
        };
        return names.into_iter().map(field).collect::<Map<_, _>>().into();
    }
    let inside: Vec<_> = values.iter().flat_map(|value| elements(value)).collect();
    if !inside.is_empty() && depth < MAX_DEPTH {
        return json!([shape(&inside, depth + 1)]);
    }
    let types: BTreeSet<_> =
        values.iter().map(|it| type_of(it)).filter(|it| *it != "null").collect();
    if types.is_empty() { "null".into() } else { Vec::from_iter(types).join(" or ").into() }
}

/// A key such as a date, a number, a path or an e-mail address. `@type` is a field.
fn is_data(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_digit())
        || key.trim_start_matches('@').contains(['@', '/'])
        || looks_like_token(key)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The changes between two kept answers to the same request.
pub fn compare(subject: &str, old: &Value, new: &Value) -> Vec<Change> {
    let change = |class, message: &str, old: &Value, new: &Value| {
        vec![Change::new(class, subject, message.to_owned(), old, new)]
    };
    let (was_read, was_rendered) = (old.get("contents").is_some(), old.get("messages").is_some());
    match (old.get("error"), new.get("error")) {
        _ if old == new => Vec::new(),
        (None, Some(_)) => {
            let what =
                if was_read { "It can no longer be read" } else { "It now answers with an error" };
            let said =
                new["message"].as_str().map(|text| format!(": \"{text}\"")).unwrap_or_default();
            change(Class::Breaking, &format!("{what}{said}."), old, new)
        }
        (Some(_), None) => {
            change(Class::Compatible, "It no longer answers with an error.", old, new)
        }
        // The words of an error often hold an id or a time.
        (Some(was), Some(is)) if was == is => Vec::new(),
        (Some(_), Some(_)) => change(Class::Review, "It answers with another error.", old, new),
        _ if was_read => {
            change(Class::Review, "Its content changed.", &old["contents"], &new["contents"])
        }
        _ if was_rendered => {
            change(Class::Wording, "It renders differently.", &dialogue(old), &dialogue(new))
        }
        _ => {
            let mut changes = Vec::new();
            if old["content"] != new["content"] {
                let message = "Its result has other kinds of content.";
                changes = change(Class::Review, message, &old["content"], &new["content"]);
            }
            compare_shapes("", &old["shape"], &new["shape"], &mut |class, message, old, new| {
                changes.extend(change(class, &message, old, new));
            });
            changes
        }
    }
}

fn dialogue(render: &Value) -> Value {
    let turn = |message: &Value| {
        let text = |member| message[member].as_str();
        let said = text("text").or(text("link")).map(str::to_owned).unwrap_or_else(|| {
            format!(
                "({}, sha256 {})",
                text("mimeType").unwrap_or("data"),
                text("sha256").unwrap_or("?")
            )
        });
        format!("{}: {said}", text("role").unwrap_or("?"))
    };
    elements(&render["messages"]).iter().map(turn).collect::<Vec<_>>().join("\n\n").into()
}

type Note<'a> = &'a mut dyn FnMut(Class, String, &Value, &Value);

fn compare_shapes(path: &str, old: &Value, new: &Value, note: Note) {
    let kind = |shape: &Value| shape.as_str().unwrap_or(type_of(shape)).to_owned();
    let (class, words) = match (old, new) {
        _ if old == new => return,
        (Value::Object(before), Value::Object(after)) => {
            for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                compare_shapes(&format!("{path}.{name}"), &old[name], &new[name], note);
            }
            return;
        }
        (Value::Array(_), Value::Array(_)) => {
            return compare_shapes(&format!("{path}[]"), &old[0], &new[0], note);
        }
        (Value::Null, _) => (Class::Compatible, "is new".to_owned()),
        (_, Value::Null) => (Class::Breaking, "is gone".to_owned()),
        // An empty list or a table says nothing of what it may hold.
        _ if kind(old) == kind(new) => return,
        _ => {
            let (was, is) = (kind(old), kind(new));
            let is_certain = ![&was, &is].iter().any(|it| *it == "null" || it.contains(' '));
            (
                if is_certain { Class::Breaking } else { Class::Review },
                format!("was {was} and is {is}"),
            )
        }
    };
    let message = match path.strip_prefix('.').unwrap_or(path) {
        "" => format!("The JSON in its result {words}."),
        path => format!("Result field `{path}` {words}."),
    };
    note(class, message, old, new);
}
