//! The value under edit, and its text in the JSON editor.

use serde_json::{Map, Value};

use crate::schema::pointer;
use crate::wire::json::{Json, JsonError};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Line {line}, column {column}: {cause}")]
pub struct SyntaxError {
    pub line: usize,
    /// In characters.
    pub column: usize,
    pub cause: String,
}

/// Reads the editor's text. An empty editor is an empty object.
pub fn parse(text: &str) -> Result<Json, SyntaxError> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(Value::Object(Map::new()).into());
    }
    // Parsing to a tree names a trailing comma as one, which a scan does not.
    let error = match (Json::parse(text), serde_json::from_str::<Value>(text)) {
        (Ok(json), _) => return Ok(json.to_value().into()),
        (Err(JsonError::Syntax(_)), Err(error)) | (Err(JsonError::Syntax(error)), _) => error,
        (Err(other), _) => {
            return Err(SyntaxError { line: 1, column: 1, cause: other.to_string() });
        }
    };
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let column = line.char_indices().take_while(|(at, _)| *at < error.column()).count();
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default().to_owned();
    Err(SyntaxError { line: error.line(), column: column.max(1), cause })
}

pub fn write(value: &Value) -> String {
    format!("{value:#}")
}

/// Sets the value at a pointer, or with `None` removes it. The index after an array's last appends.
pub fn put(root: &mut Value, at: &str, value: Option<Value>) {
    let Some((parent, _)) = at.rsplit_once('/') else {
        *root = value.unwrap_or_else(|| Map::new().into());
        return;
    };
    let key = pointer::segments(at).last().unwrap_or_default();
    match (root.pointer_mut(parent), value) {
        (Some(Value::Object(members)), Some(value)) => drop(members.insert(key, value)),
        (Some(Value::Object(members)), None) => drop(members.shift_remove(&key)),
        (Some(Value::Array(elements)), value) => {
            let index = key.parse().unwrap_or(usize::MAX).min(elements.len());
            elements.splice(index..elements.len().min(index + 1), value);
        }
        _ => {}
    }
}
