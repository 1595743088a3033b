//! Other clients' configuration files and registry descriptions. Reading one starts nothing.

mod clients;
mod dialect;
mod registry;
mod runner;
#[cfg(not(target_arch = "wasm32"))]
pub mod source;
#[cfg(test)]
mod tests;
mod unused;

use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value;

#[cfg(not(target_arch = "wasm32"))]
pub(super) use self::clients::is_whole_line;
use super::entry::{Entry, FillError, Imported, MAX_PLACEHOLDERS, Skipped};

pub const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImportError {
    #[error("it is over {} MB, which is too large for a configuration file", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {0} is not UTF-8 text; save the file as UTF-8")]
    Encoding(usize),
    #[error("line {line}, column {column}: {cause}")]
    Syntax { line: usize, column: usize, cause: String },
    #[error(
        "it names no server: expected mcpServers, servers, context_servers or mcp_servers, one \
         entry with a command or URL, or a registry's server.json"
    )]
    NoServers,
}

/// Reads JSON, with or without comments, or TOML. `path` is as much of the file's as is known, and
/// helps to tell whose it is.
pub fn read(bytes: &[u8], path: &str) -> Result<Imported, ImportError> {
    if bytes.len() > MAX_BYTES {
        return Err(ImportError::TooLarge);
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        ImportError::Encoding(bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count())
    })?;
    let document = parse(unfenced(text.trim_start_matches('\u{feff}')))?;
    let mut imported = Imported::default();
    let described = registry::entries(&document);
    let found = if described.is_empty() { clients::entries(&document, path) } else { described };
    for (name, entry) in found {
        match entry.and_then(usable) {
            Ok(entry) => imported.entries.push(entry),
            Err(reason) => imported.skipped.push(Skipped { name, reason }),
        }
    }
    if imported == Imported::default() { Err(ImportError::NoServers) } else { Ok(imported) }
}

/// A server's name, and its entry or the reason that it has none.
type Found = (String, Result<Entry, String>);

/// What is wrong whatever the placeholders hold is said now, and not at the first connection.
fn usable(entry: Entry) -> Result<Entry, String> {
    if entry.placeholders.len() > MAX_PLACEHOLDERS {
        return Err(format!("it has over {MAX_PLACEHOLDERS} placeholders"));
    }
    match entry.fill(&|_| None) {
        Err(FillError::Invalid(reason)) if entry.placeholders.is_empty() => Err(reason),
        _ => Ok(entry),
    }
}

/// Text pasted from a README may bring its Markdown fence. Its lines keep their numbers.
fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.and_then(|inside| inside.get(inside.find('\n')?..)).unwrap_or(text)
}

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Json,
    /// READMEs often show just the member to add, without the braces around it.
    JsonMembers,
    Toml,
}

fn notation(text: &str) -> Notation {
    let start = text.trim_start();
    let opens_list = start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
    if start.is_empty() || start.starts_with(['{', '/']) || opens_list {
        Notation::Json
    } else if start.starts_with('"') {
        Notation::JsonMembers
    } else {
        Notation::Toml
    }
}

fn in_braces(members: &str) -> String {
    format!("{{{members}\n}}")
}

fn parse(text: &str) -> Result<Value, ImportError> {
    let json = |text: &str| Ok(parse_json(text)?.map(Value::from).unwrap_or_default());
    match notation(text) {
        Notation::Json => json(text),
        Notation::JsonMembers => json(&in_braces(text)),
        Notation::Toml => toml::from_str(text).map_err(|error| toml_error(text, &error)),
    }
}

fn toml_error(text: &str, error: &toml::de::Error) -> ImportError {
    located(text, error.span().map_or(0, |span| span.start), error.message().to_owned())
}

fn parse_json(text: &str) -> Result<Option<ast::Value<'_>>, ImportError> {
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    };
    match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options) {
        Ok(parsed) => Ok(parsed.value),
        Err(error) => {
            let mut cause = error.kind().to_string();
            if matches!(error.kind(), ParseErrorKind::String(_)) && cause.contains("escape") {
                cause += r" (in JSON, write each backslash of a path as \\)";
            }
            Err(located(text, error.range().start, cause))
        }
    }
}

fn located(text: &str, offset: usize, cause: String) -> ImportError {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    ImportError::Syntax { line: before.matches('\n').count() + 1, column, cause }
}

/// A string, or a number or boolean where someone left out the quotes.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
