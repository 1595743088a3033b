//! Targets as another client's configuration file.

use serde_json::{Map, Value, json};

use super::placeholder::{is_predefined, substitute, variable_name};
use super::target::{Address, Endpoint, ProtocolChoice, Target, TransportChoice};
use crate::wire::seam::Launch;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Client {
    /// It passes over members that it does not know, so this is also Loupe's own, whole form.
    #[default]
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    VsCode,
}

impl Client {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::ClaudeDesktop, Self::Cursor, Self::VsCode];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
        }
    }

    /// A whole file with these servers.
    pub fn file(self, servers: &[(String, Target)]) -> String {
        let entries = servers.iter().map(|(name, target)| (name.clone(), self.entry(target)));
        let table = if self == Self::VsCode { "servers" } else { "mcpServers" };
        format!("{:#}\n", json!({ table: entries.collect::<Map<_, _>>() }))
    }

    /// Sentences on where this client will not do with a server what Loupe does.
    pub fn notes(self, target: &Target) -> Vec<String> {
        let (client, mut notes) = (self.name(), Vec::new());
        match &target.address {
            Address::Command(launch) if launch.cwd.is_some() && self != Self::VsCode => {
                notes.push(format!("{client} documents no setting for the working folder."));
            }
            Address::Command(_) => {}
            Address::Url(_) if self == Self::ClaudeDesktop => notes.push(format!(
                "{client}'s file takes only commands, so the entry runs the npm package mcp-remote."
            )),
            Address::Url(endpoint) => {
                if endpoint.transport == TransportChoice::Auto && self != Self::Cursor {
                    let kind = kind(endpoint);
                    notes.push(format!("The type, {kind}, is a guess. Connect to find it out."));
                }
            }
        }
        let mut address = target.address.clone();
        self.respell(&mut address);
        let own = address.own_variables();
        let mut has_placeholder = false;
        for text in address.texts() {
            substitute(text, &mut |found| {
                has_placeholder |= !own.contains(found.name);
                None
            });
        }
        if self == Self::ClaudeDesktop && has_placeholder {
            notes.push(format!("{client} fills in no placeholders: write the values in yourself."));
        }
        notes
    }

    fn entry(self, target: &Target) -> Value {
        let mut address = target.address.clone();
        self.respell(&mut address);
        if let (Self::ClaudeDesktop, Address::Url(endpoint)) = (self, &address) {
            address = Address::Command(through_mcp_remote(endpoint));
        }
        let mut entry = json!({});
        let member = match &address {
            Address::Command(launch) => {
                if self != Self::ClaudeDesktop {
                    entry["type"] = "stdio".into();
                }
                entry["command"] = json!(launch.argv.first());
                entry["args"] = json!(launch.argv.get(1..).unwrap_or_default());
                if let (Some(folder), Self::ClaudeCode | Self::VsCode) = (&launch.cwd, self) {
                    entry["cwd"] = folder.as_str().into();
                }
                if launch.clean_env && self == Self::ClaudeCode {
                    entry["cleanEnv"] = true.into();
                }
                "env"
            }
            Address::Url(endpoint) => {
                // Cursor finds the transport by itself, and has no member for it.
                if self != Self::Cursor {
                    entry["type"] = kind(endpoint).into();
                }
                entry["url"] = endpoint.url.as_str().into();
                "headers"
            }
        };
        for (name, value) in address.pairs() {
            entry[member][&*name] = value.as_str().into();
        }
        match target.protocol {
            _ if self != Self::ClaudeCode => {}
            ProtocolChoice::Auto => {}
            ProtocolChoice::Era(era) => entry["protocolEra"] = json!(era),
            ProtocolChoice::Revision(revision) => entry["protocolVersion"] = revision.name().into(),
        }
        entry
    }

    /// Writes each placeholder as this client does. Only Claude Code has defaults.
    fn respell(self, address: &mut Address) {
        let own = address.own_variables();
        for text in address.texts() {
            *text = substitute(text, &mut |found| {
                let variable = variable_name(found.name);
                let is_variable = variable.eq_ignore_ascii_case(found.name);
                let name = if is_variable { found.name } else { &variable };
                Some(match (self, found.default) {
                    _ if own.contains(found.name) => return None,
                    (Self::ClaudeCode, Some(default)) => format!("${{{name}:-{default}}}"),
                    (Self::ClaudeCode, None) | (Self::ClaudeDesktop, None) => {
                        format!("${{{name}}}")
                    }
                    (Self::Cursor | Self::VsCode, _) if is_predefined(name) => found.bare(),
                    (_, Some(default)) => default.to_owned(),
                    (Self::Cursor | Self::VsCode, None) => format!("${{env:{name}}}"),
                })
            });
        }
    }
}

/// A client that needs a type drops an entry without one, so where none is known this guesses.
fn kind(endpoint: &Endpoint) -> &'static str {
    let path = endpoint.url.split(['?', '#']).next().unwrap_or_default();
    match endpoint.transport {
        TransportChoice::Sse => "sse",
        TransportChoice::Auto if path.trim_end_matches('/').ends_with("/sse") => "sse",
        TransportChoice::Auto | TransportChoice::Http => "http",
    }
}

fn through_mcp_remote(endpoint: &Endpoint) -> Launch {
    let mut words = vec!["npx", "-y", "mcp-remote", &endpoint.url];
    match endpoint.transport {
        TransportChoice::Auto => {}
        TransportChoice::Http => words.extend(["--transport", "http-only"]),
        TransportChoice::Sse => words.extend(["--transport", "sse-only"]),
    }
    words.extend(endpoint.url.starts_with("http://").then_some("--allow-http"));
    let mut launch =
        Launch { argv: words.into_iter().map(String::from).collect(), ..Launch::default() };
    for (name, value) in &endpoint.headers.0 {
        // On Windows, an argument with a space in it does not arrive whole.
        let variable = variable_name(&format!("{name} header"));
        launch.argv.extend(["--header".to_owned(), format!("{name}:${{{variable}}}")]);
        launch.env.push((variable, value.clone()));
    }
    launch
}

#[cfg(test)]
mod tests;
