//! Lines for a POSIX shell that do what the page does.

use serde::{Deserialize, Serialize};

use super::setup::Setup;
use crate::config::command_line;
use crate::config::target::Address;
use crate::secrets::{MaskLevel, Sharer};
use crate::wire::seam::{HttpRequest, is_token};

/// A server, with the `Authorization` header that a sign-in has earned.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignedInSetup {
    pub setup: Setup,
    pub authorization: Option<String>,
}

impl SignedInSetup {
    /// The words that name it to either program.
    pub fn words(&self, sharer: &mut Sharer) -> Vec<String> {
        let Some(mut target) = self.setup.target().cloned() else { return Vec::new() };
        if let (Address::Url(endpoint), Some(authorization)) =
            (&mut target.address, &self.authorization)
        {
            endpoint.headers.set("Authorization", authorization);
        }
        command_line::to_arguments(&sharer.target(&target, &self.setup.asks))
    }

    /// `mcp-loupe audit`, with flags and their values.
    pub fn audit_line(&self, sharer: &mut Sharer, flags: &[(&str, Option<String>)]) -> String {
        let (server, mut words) = (self.words(sharer), Vec::new());
        for (flag, value) in flags {
            words.push((*flag).to_owned());
            words.extend(value.iter().map(|value| match (*flag, value.split_once('=')) {
                ("--value", Some((name, value))) => {
                    format!("{name}={}", sharer.argument(name, value))
                }
                ("--call", Some((name, json))) => match serde_json::from_str(json) {
                    Ok(mut arguments) => {
                        sharer.rewrite_json("", &mut arguments);
                        format!("{name}={arguments}")
                    }
                    Err(_) => sharer.text(value),
                },
                _ => value.clone(),
            }));
        }
        format!("mcp-loupe audit {}", sharer.shell_line(&[words, server].concat()))
    }
}

/// An opened log may hold anything, so curl gets nothing that it would take for a file's name.
pub fn curl(sharer: &mut Sharer, request: &HttpRequest, body: &[u8]) -> String {
    let url = sharer.url(&request.url);
    let target = sharer.shell_line(&["-X".into(), request.method.clone(), "--url".into(), url]);
    let mut parts =
        vec![format!("curl --include --no-buffer --globoff --proto '=http,https' {target}")];
    for (name, value) in request.headers.0.iter().filter(|(name, _)| is_token(name)) {
        // To curl, a colon with no value means "leave this header out".
        let line = if value.is_empty() {
            format!("{name};")
        } else {
            format!("{name}: {}", sharer.header(name, value))
        };
        parts.push(sharer.shell_line(&["-H".into(), line]));
    }
    if request.headers.get("accept-encoding").is_some() {
        parts[0] += " --compressed";
    }
    match str::from_utf8(body) {
        Ok("") => {}
        Ok(text) if !text.contains('\0') => {
            let text = sharer.text(text);
            parts.push(sharer.shell_line(&["--data-raw".into(), text]));
        }
        _ => {
            let spell = |byte: &u8| match byte {
                b' '..=b'~' if !b"'\\%-".contains(byte) => char::from(*byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            let bytes: String =
                sharer.secrets.mask_bytes(body, MaskLevel::Guessed).iter().map(spell).collect();
            parts[0].insert_str(0, &format!("printf '{bytes}' | "));
            parts.push("--data-binary @-".to_owned());
        }
    }
    parts.join(" \\\n  ")
}
