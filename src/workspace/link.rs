//! The query of a link to a server, a tab, an item and its arguments.
//!
//! `serverUrl`, `transport`, `serverCommand` and `serverArgs` are the official inspector's names.

use std::collections::HashMap;

use url::form_urlencoded;

use super::setup::{Setup, Source};
use crate::config::command_line::{self, AddressError};
use crate::config::entry::Entry;
use crate::config::target::{Address, Endpoint, TransportChoice};
use crate::config::words;
use crate::protocol::item::ItemKind;
use crate::secrets::Sharer;
use crate::wire::seam::Launch;

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub setup: Setup,
    pub tab: String,
    pub item: Option<(ItemKind, String)>,
    /// As JSON.
    pub arguments: Option<String>,
    /// The text of a tests file.
    pub tests: Option<String>,
}

impl Link {
    /// `None` if the query names no server.
    pub fn read(query: &str) -> Option<Result<Self, AddressError>> {
        let pairs = form_urlencoded::parse(query.trim_start_matches('?').as_bytes());
        let params: HashMap<_, _> = Vec::from_iter(pairs).into_iter().rev().collect();
        let get = |name: &str| params.get(name).map(|value| value.to_string());
        let (transport, command) = (get("transport").unwrap_or_default(), get("serverCommand"));
        // Connect then asks for the placeholders.
        let server = |address: Address| Entry::new(String::new(), address.into()).into();
        let setup = match (get("demo"), get("serverUrl")) {
            (Some(demo), _) => Ok(Source::Demo { flawed: demo == "flawed" }.into()),
            (None, Some(url)) if transport != "stdio" || command.is_none() => {
                endpoint(url.trim(), &transport).map(server)
            }
            _ => {
                let clean_env = get("cleanEnv").is_some_and(|value| value == "true");
                launch(command?, &get("serverArgs").unwrap_or_default(), clean_env).map(server)
            }
        };
        let item = ItemKind::ALL.into_iter().rev().find_map(|kind| Some((kind, get(kind.noun())?)));
        Some(setup.map(|setup| Self {
            setup,
            tab: get("tab").unwrap_or_default(),
            item,
            arguments: get("args"),
            tests: get("tests"),
        }))
    }

    /// Headers, the environment and the working folder are never in it.
    pub fn query(&self, sharer: &mut Sharer) -> String {
        let mut setup = self.setup.clone();
        if let Source::Server(target) = &mut setup.source {
            target.address.pairs().clear();
            if let Address::Command(launch) = &mut target.address {
                launch.cwd = None;
            }
        }
        let mut query = form_urlencoded::Serializer::new(String::new());
        let mut add = |name: &str, value: &str| _ = query.append_pair(name, value);
        match setup.shared(sharer).source {
            Source::Demo { flawed } => add("demo", if flawed { "flawed" } else { "clean" }),
            Source::Log => {}
            Source::Server(target) => match target.address {
                Address::Url(endpoint) => {
                    add("serverUrl", &endpoint.url);
                    match endpoint.transport {
                        TransportChoice::Auto => {}
                        TransportChoice::Http => add("transport", "http"),
                        TransportChoice::Sse => add("transport", "sse"),
                    }
                }
                Address::Command(launch) => {
                    add("serverCommand", &launch.argv[0]);
                    add("serverArgs", &words::join(&launch.argv[1..]));
                    if launch.clean_env {
                        add("cleanEnv", "true");
                    }
                }
            },
        }
        add("tab", &self.tab);
        if let Some((kind, key)) = &self.item
            && sharer.rewrite_json("", &mut key.as_str().into())
        {
            add(kind.noun(), key);
            if let Some(Ok(mut arguments)) = self.arguments.as_deref().map(serde_json::from_str)
                && sharer.rewrite_json("", &mut arguments)
            {
                add("args", &arguments.to_string());
            }
        }
        if let Some(tests) = &self.tests {
            let shared = sharer.text(tests);
            add("tests", &sharer.write(&shared));
        }
        // A query may hold these as they are, and the user has to read it.
        query.finish().replace("%2F", "/").replace("%3A", ":").replace("%24", "$")
    }
}

fn endpoint(url: &str, transport: &str) -> Result<Address, AddressError> {
    let url = match command_line::parse_template(url, true) {
        Ok(Address::Url(endpoint)) => endpoint.url,
        _ => command_line::parse_url(url)?,
    };
    let transport = match transport {
        "sse" => TransportChoice::Sse,
        "http" | "streamable-http" => TransportChoice::Http,
        _ => TransportChoice::Auto,
    };
    Ok(Address::Url(Endpoint { url, transport, ..Endpoint::default() }))
}

fn launch(program: String, arguments: &str, clean_env: bool) -> Result<Address, AddressError> {
    let argv = [vec![program], words::split(arguments)?].concat();
    Ok(Address::Command(Launch { argv, clean_env, ..Launch::default() }))
}
