//! The HTTP headers that mirror a 2026-07-28 request's body.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use crate::wire::seam::is_token;

pub const EVENT_STREAM: &str = "text/event-stream";
pub const JSON: &str = "application/json";
pub const SESSION_ID: &str = "Mcp-Session-Id";
pub const PROTOCOL_VERSION: &str = "MCP-Protocol-Version";
pub const METHOD: &str = "Mcp-Method";
pub const NAME: &str = "Mcp-Name";
pub const ANNOTATION: &str = "x-mcp-header";

/// The parameter that says what a request is about, which `Mcp-Name` repeats.
pub fn named_by(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

/// Makes any text safe as a header's value.
pub fn encode_value(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    if is_plain { text.to_owned() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) }
}

/// A tool parameter that is repeated in a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeaderParam {
    header: String,
    path: Vec<String>,
}

impl HeaderParam {
    /// The header for these arguments, unless the parameter is absent or null.
    pub fn header(&self, arguments: &Value) -> Option<(String, String)> {
        let text = match self.path.iter().fold(arguments, |value, key| &value[key]) {
            Value::String(text) => encode_value(text),
            value @ (Value::Bool(_) | Value::Number(_)) => value.to_string(),
            _ => return None,
        };
        Some((format!("Mcp-Param-{}", self.header), text))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the x-mcp-header at {pointer} {reason}")]
pub struct BadAnnotation {
    /// Within the input schema.
    pub pointer: String,
    pub reason: &'static str,
}

pub fn header_params(input_schema: &Value) -> Result<Vec<HeaderParam>, BadAnnotation> {
    let mut found = Vec::new();
    collect(input_schema, "", Some(&[]), &mut found)?;
    Ok(found)
}

/// `path` is the chain of `properties` keys that leads here, if nothing else does.
fn collect(
    schema: &Value,
    pointer: &str,
    path: Option<&[String]>,
    found: &mut Vec<HeaderParam>,
) -> Result<(), BadAnnotation> {
    let below =
        |parent: &str, key: &str| format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"));
    for (index, element) in schema.as_array().into_iter().flatten().enumerate() {
        collect(element, &format!("{pointer}/{index}"), None, found)?;
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let pointer = below(pointer, keyword);
        match keyword.as_str() {
            ANNOTATION => match check(value, schema, path, found) {
                Ok(param) => found.push(param),
                Err(reason) => return Err(BadAnnotation { pointer, reason }),
            },
            "const" | "default" | "enum" | "examples" => {}
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                for (name, child) in value.as_object().into_iter().flatten() {
                    let path = if keyword == "properties" { path } else { None };
                    let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                    collect(child, &below(&pointer, name), path.as_deref(), found)?;
                }
            }
            _ => collect(value, &pointer, None, found)?,
        }
    }
    Ok(())
}

fn check(
    name: &Value,
    schema: &Value,
    path: Option<&[String]>,
    found: &[HeaderParam],
) -> Result<HeaderParam, &'static str> {
    let header = name.as_str().filter(|name| is_token(name)).ok_or("is not a valid header name")?;
    let path = path
        .filter(|path| !path.is_empty())
        .ok_or("is not on a property reached through `properties` alone")?;
    let is_primitive =
        |name: &Value| matches!(name.as_str(), Some("string" | "integer" | "boolean"));
    let has_primitive_type = match &schema["type"] {
        Value::Array(names) => {
            names.iter().any(is_primitive)
                && names.iter().all(|name| is_primitive(name) || name == "null")
        }
        name => is_primitive(name),
    };
    if !has_primitive_type {
        return Err("is on a parameter that is not a string, an integer or a boolean");
    }
    if found.iter().any(|other| other.header.eq_ignore_ascii_case(header)) {
        return Err("repeats the name of another");
    }
    Ok(HeaderParam { header: header.to_owned(), path: path.to_vec() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn unsafe_values_are_encoded() {
        assert_eq!(encode_value("eu west"), "eu west");
        assert_eq!(encode_value("文"), "=?base64?5paH?=");
        for text in [" a", "a\r\nX: y", "a\tb", "=?base64?a?="] {
            assert_eq!(encode_value(text), format!("=?base64?{}?=", BASE64_STANDARD.encode(text)));
        }
    }

    #[test]
    fn nested_parameters_become_headers_unless_null() {
        let schema = json!({ "properties": {
            "db": { "properties": { "shard": { "type": "integer", "x-mcp-header": "Shard" } } },
            "zone": { "type": ["string", "null"], "x-mcp-header": "Zone" },
            "x-mcp-header": { "type": "string", "default": { "x-mcp-header": 1 } },
        } });
        let arguments = json!({ "db": { "shard": 7 }, "zone": null });
        let params = header_params(&schema).unwrap();
        let headers: Vec<_> = params.iter().filter_map(|param| param.header(&arguments)).collect();
        assert_eq!(headers, [("Mcp-Param-Shard".to_owned(), "7".to_owned())]);
    }

    #[test]
    fn each_constraint_is_checked() {
        let string = |name| json!({ "type": "string", "x-mcp-header": name });
        for (properties, pointer) in [
            (json!({ "a": string("") }), "/properties/a"),
            (json!({ "a": string("A B") }), "/properties/a"),
            (json!({ "a": { "type": "number", "x-mcp-header": "A" } }), "/properties/a"),
            (json!({ "a": string("A"), "b/c": string("a") }), "/properties/b~1c"),
            (json!({ "a": { "items": string("A") } }), "/properties/a/items"),
            (json!({ "a": { "anyOf": [string("A")] } }), "/properties/a/anyOf/0"),
        ] {
            let error = header_params(&json!({ "properties": properties })).unwrap_err();
            assert_eq!(error.pointer, format!("{pointer}/x-mcp-header"));
        }
    }
}
