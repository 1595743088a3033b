//! Where the same text means something else to another client.

use serde_json::Value;

use crate::config::target::{Address, TransportChoice};

const GEMINI_MEMBERS: [&str; 5] =
    ["httpUrl", "trust", "includeTools", "excludeTools", "authProviderType"];
/// Variables whose values only a running editor has.
const EDITOR_VARIABLES: [&str; 3] = ["${config:", "${command:", "${workspaceFolder:"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    VsCode,
    Gemini,
    ClaudeCode,
    Other,
}

impl Dialect {
    /// For `mcpServers`, which many clients share. `path` is as much of the file's as is known.
    pub fn of_shared_layout(path: &str, servers: &[(String, &Value)]) -> Self {
        let mut names = path.rsplit(['/', '\\']);
        let (file, folder) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let has = |member: &&str| servers.iter().any(|(_, server)| server.get(member).is_some());
        if matches!(file, ".mcp.json" | ".claude.json") {
            Self::ClaudeCode
        } else if folder == ".gemini"
            || file == "settings.json"
            || file.starts_with("gemini")
            || GEMINI_MEMBERS.iter().any(has)
        {
            Self::Gemini
        } else {
            Self::Other
        }
    }

    /// Rewrites an address as Loupe spells it, and returns notes on what it could not.
    pub fn translate(self, address: &mut Address) -> Vec<String> {
        address.texts().for_each(|text| *text = with_named_separator(text));
        match (self, &mut *address) {
            (Self::Gemini, address) => address.texts().for_each(|text| *text = with_braces(text)),
            // It tries Streamable HTTP and then HTTP+SSE, whichever `type` says.
            (Self::VsCode, Address::Url(endpoint)) => endpoint.transport = TransportChoice::Auto,
            (Self::VsCode, Address::Command(launch)) => {
                for word in launch.argv.iter_mut().skip(1) {
                    if word == "~" || word.starts_with("~/") || word.starts_with(r"~\") {
                        word.replace_range(..1, "${userHome}");
                    }
                }
            }
            // A snippet for Gemini CLI often has no other sign of it.
            (Self::Other, Address::Command(launch)) => {
                for (_, value) in &mut launch.env {
                    if value.strip_prefix('$').is_some_and(is_variable) {
                        *value = with_braces(value);
                    }
                }
            }
            (Self::Other | Self::ClaudeCode, _) => {}
        }
        let mut notes = Vec::new();
        for start in EDITOR_VARIABLES {
            if address.texts().any(|text| text.contains(start)) {
                notes.push(format!("{start}…}} stays as written: only the editor has its value"));
            }
        }
        let ends_in_variable = |text: &mut String| {
            text.rsplit_once('$').is_some_and(|(before, name)| {
                is_variable(name) && (before.is_empty() || before.ends_with([' ', '=', ':']))
            })
        };
        if address.texts().any(ends_in_variable) {
            notes.push("a $NAME without braces stays as written; ${NAME} is filled in".to_owned());
        }
        notes
    }
}

pub fn with_named_separator(text: &str) -> String {
    text.replace("${/}", "${pathSeparator}")
}

/// Gemini CLI's `$NAME` as a placeholder.
fn with_braces(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut written = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
        let is_in_braces = written.rfind("${") > written.rfind('}');
        written += &if is_in_braces || name.is_empty() || name.starts_with(char::is_numeric) {
            format!("${piece}")
        } else if is_variable(name) && !written.ends_with(char::is_alphanumeric) {
            format!("${{{name}}}{rest}")
        } else {
            // It may be a script's own or part of a password, which stay unless such a one is set.
            format!("${{{name}:-${name}}}{rest}")
        };
    }
    written
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}
