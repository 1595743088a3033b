//! `${NAME}` in a server's address, or in a test.

use serde::{Deserialize, Serialize};

pub const OPENING: &str = "${";
/// How a tests file writes an opening that begins no placeholder.
pub const ESCAPED_OPENING: &str = "$${";

pub fn escape(text: &str) -> String {
    text.replace(OPENING, ESCAPED_OPENING)
}

/// A value that the user is asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placeholder {
    pub name: String,
    pub description: Option<String>,
    pub default: Option<String>,
    pub secret: bool,
}

/// What was given for one. An empty value stands for the default in the text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Given {
    pub value: String,
    pub is_secret: bool,
}

/// One place where a text has a placeholder.
pub struct Reference<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
    /// It is written `${NAME}`, with no prefix and no default.
    pub is_bare: bool,
}

impl Reference<'_> {
    pub fn bare(&self) -> String {
        format!("${{{}}}", self.name)
    }
}

/// Replaces `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `${input:NAME}`, where `value` gives
/// one. It takes one pass, so that a value is never read as a placeholder.
pub fn substitute(text: &str, value: &mut dyn FnMut(&Reference) -> Option<String>) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(OPENING) {
        let Some((inside, after)) = after.split_once('}') else { break };
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        let name = name.strip_prefix("env:").or(name.strip_prefix("input:")).unwrap_or(name);
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let is_bare = name == inside;
        let value = if is_name { value(&Reference { name, default, is_bare }) } else { None };
        filled += before;
        filled += &value.unwrap_or_else(|| format!("${{{inside}}}"));
        rest = after;
    }
    filled + rest
}

/// Whether an editor fills it by itself, with a part of a path.
pub fn is_predefined(name: &str) -> bool {
    matches!(
        name,
        "workspaceFolder"
            | "workspaceRoot"
            | "workspaceFolderBasename"
            | "userHome"
            | "pathSeparator"
    )
}

/// A name that a shell can export: `API_KEY` for `api-key`.
pub fn variable_name(name: &str) -> String {
    let letter = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
    let start = if name.starts_with(|c: char| !c.is_ascii_digit()) { "" } else { "_" };
    start.chars().chain(name.chars().map(letter)).collect()
}
