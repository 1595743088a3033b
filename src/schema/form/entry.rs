//! Typed text to a value, and back.

use serde_json::{Number, Value};

use crate::wire::json::Json;

/// How a text box is read. Text that is not of the kind goes as a string, so that what is shown is
/// what is sent, and validation warns of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Text,
    Number,
    /// Any JSON value.
    Any,
}

impl Entry {
    /// `None` leaves the key out. `needed` is for a required member or an array's element.
    pub fn read(self, text: &str, needed: bool) -> Option<Value> {
        let as_json = || Json::parse(text).ok().map(|json| json.to_value());
        let value = match self {
            Self::Text | Self::Any if text.is_empty() => return needed.then(|| "".into()),
            Self::Number if text.trim().is_empty() => return None,
            Self::Text => None,
            Self::Number => {
                number(text).map(Value::Number).or_else(|| as_json().filter(Value::is_string))
            }
            Self::Any => as_json(),
        };
        value.or_else(|| Some(text.into()))
    }

    /// The text that reads back as this value.
    pub fn show(self, value: &Value) -> String {
        match value {
            Value::String(text) if self.read(text, true).as_ref() == Some(value) => text.clone(),
            _ => value.to_string(),
        }
    }
}

/// A number as people type it (`1.`, `.5`, `+3`, `007`), with its digits kept.
fn number(text: &str) -> Option<Number> {
    let text = text.trim();
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some(rest) => ("-", rest),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    if !unsigned.trim_start_matches('.').starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    let digits = unsigned.strip_suffix('.').unwrap_or(unsigned).trim_start_matches('0');
    let zero = if digits.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "0" };
    format!("{sign}{zero}{digits}").parse().ok()
}
