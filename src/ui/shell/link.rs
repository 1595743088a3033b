//! Links to a server, a tab, an item and its arguments. Following one starts nothing.

use leptos::prelude::*;
use serde_json::Value;
use url::Url;
use web_sys::UrlSearchParams;

use crate::config::entry::Entry;
use crate::config::target::{Address, Endpoint, TransportChoice};
use crate::config::{command_line, words};
use crate::log::redact::{Secrets, is_secret_name, looks_like_token};
use crate::protocol::item::ItemKind;
use crate::ui::state::{App, Connection, Setup, Source, Tab};
use crate::ui::widgets::{Tone, copy, or_toast, toast};
use crate::wire::json::Json;
use crate::wire::seam::Launch;

/// Static hosts refuse longer addresses.
const LINK_BYTES: usize = 7_000;

/// Returns whether the page's address was such a link.
pub fn follow(app: App) -> bool {
    let search = window().location().search().unwrap_or_default();
    let Ok(params) = UrlSearchParams::new_with_str(&search) else { return false };
    let Some(source) = source_in(&params) else { return false };
    let source = source.map_err(|cause| format!("This link names no usable server. {cause}"));
    let Some(source) = or_toast(source) else { return true };

    let is_demo = matches!(source, Source::Demo { .. });
    let connection = app.prepare(match source {
        // Copying the link turned its secrets into placeholders, which Connect then asks for.
        Source::Server(target) => Entry::new(String::new(), target).into(),
        other => other.into(),
    });
    for kind in ItemKind::ALL {
        let Some(key) = params.get(kind.noun()) else { continue };
        if let Some(arguments) = params.get("args") {
            connection.set_draft(kind, &key, arguments);
        }
        connection.show_item(kind, &key);
    }
    let named = params.get("tab").unwrap_or_default();
    if let Some(tab) = Tab::ALL.into_iter().find(|tab| tab.name().eq_ignore_ascii_case(&named)) {
        connection.tab.set(tab);
    }
    if is_demo {
        connection.restart();
    }
    true
}

/// `serverUrl`, `transport`, `serverCommand` and `serverArgs` are the official inspector's names.
fn source_in(params: &UrlSearchParams) -> Option<Result<Source, String>> {
    if let Some(demo) = params.get("demo") {
        return Some(Ok(Source::Demo { flawed: demo == "flawed" }));
    }
    let transport = params.get("transport").unwrap_or_default();
    let command = params.get("serverCommand");
    let address =
        match params.get("serverUrl").filter(|_| transport != "stdio" || command.is_none()) {
            Some(url) => command_line::parse_url(url.trim()).map(|url| {
                let transport = match transport.as_str() {
                    "sse" => TransportChoice::Sse,
                    "http" | "streamable-http" => TransportChoice::Http,
                    _ => TransportChoice::Auto,
                };
                Address::Url(Endpoint { url, transport, ..Endpoint::default() })
            }),
            None => {
                let program = command?;
                let arguments = words::split(&params.get("serverArgs").unwrap_or_default());
                arguments.map_err(Into::into).map(|arguments| {
                    let argv = [vec![program], arguments].concat();
                    Address::Command(Launch { argv, ..Launch::default() })
                })
            }
        };
    Some(address.map(|address| Source::Server(address.into())).map_err(|error| error.to_string()))
}

pub fn copy_link(connection: Connection) {
    let Ok(params) = UrlSearchParams::new() else { return };
    let setup = connection.setup.get();
    let mut left_out = Vec::new();
    name_server(&setup, &params, &mut left_out);
    params.set("tab", &connection.tab.get().name().to_lowercase());
    let mut secrets = connection.log().borrow().secrets.clone();
    setup.target().inspect(|target| target.conceal_in(&mut secrets));
    if let Some((kind, key)) =
        connection.item_in_view().filter(|(_, key)| !is_secret(key, &secrets))
    {
        params.set(kind.noun(), &key);
        let draft = connection.draft(kind, &key).and_then(|text| Json::parse(&text).ok());
        if let Some(mut arguments) = draft.map(|draft| draft.to_value()) {
            if remove_secrets(&mut arguments, &secrets) {
                left_out.push("arguments that look secret");
            }
            params.set("args", &arguments.to_string());
        }
    }
    if params.to_string().length() as usize > LINK_BYTES {
        params.delete("args");
        left_out.push("the arguments, which are too long");
    }
    let location = window().location();
    let page = location.origin().unwrap_or_default() + &location.pathname().unwrap_or_default();
    copy(&format!("{page}?{}", String::from(params.to_string())));
    if !left_out.is_empty() {
        toast(Tone::Warning, format!("The link leaves out {}.", left_out.join(" and ")));
    }
}

fn name_server(setup: &Setup, params: &UrlSearchParams, left_out: &mut Vec<&str>) {
    let mut public = setup.clone();
    if let Source::Server(target) = &mut public.source
        && let Address::Url(endpoint) = &mut target.address
        && let Ok(mut url) = Url::parse(&endpoint.url)
        && endpoint.url.contains(['@', '?', '#'])
    {
        // No name tells reliably which part of a query is a key.
        _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        url.set_fragment(None);
        endpoint.url = url.into();
    }
    let public = public.without_secrets();
    if public.text() != setup.text() {
        left_out.push("the parts of the address that may be secret");
    }
    match public.source {
        Source::Demo { flawed } => params.set("demo", if flawed { "flawed" } else { "clean" }),
        Source::Log => {}
        Source::Server(target) => match target.address {
            Address::Url(endpoint) => {
                params.set("serverUrl", &endpoint.url);
                match endpoint.transport {
                    TransportChoice::Auto => {}
                    TransportChoice::Http => params.set("transport", "http"),
                    TransportChoice::Sse => params.set("transport", "sse"),
                }
            }
            Address::Command(launch) => {
                let Some((program, arguments)) = launch.argv.split_first() else { return };
                params.set("serverCommand", program);
                params.set("serverArgs", &words::join(arguments));
            }
        },
    }
}

fn is_secret(text: &str, secrets: &Secrets) -> bool {
    secrets.line(text) != text || text.starts_with("Bearer ") || looks_like_token(text)
}

/// Returns whether it removed anything.
fn remove_secrets(value: &mut Value, secrets: &Secrets) -> bool {
    let mut has_removed = false;
    let mut keep = |name: &str, child: &mut Value| {
        let is_secret =
            is_secret_name(name) || child.as_str().is_some_and(|it| is_secret(it, secrets));
        has_removed |= is_secret || remove_secrets(child, secrets);
        !is_secret
    };
    match value {
        Value::Object(members) => members.retain(|name, child| keep(name, child)),
        Value::Array(elements) => elements.retain_mut(|child| keep("", child)),
        _ => {}
    }
    has_removed
}
