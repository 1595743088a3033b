//! A request as a line for a POSIX shell.

use std::borrow::Cow;

use leptos::prelude::*;

use super::Message;
use crate::config::call_line::call_flags;
use crate::config::command_line;
use crate::config::words::{shell_line, shell_quote};
use crate::log::frame::Exchange;
use crate::log::redact::MASK;
use crate::ui::frames::shows_credentials;
use crate::ui::state::Connection;
use crate::ui::widgets::{Tone, copy, or_toast, toast};
use crate::wire::seam::{HttpRequest, is_token};

pub fn copy_curl(connection: Connection, request: HttpRequest, body: &[u8]) {
    let mut exchange = Exchange { request, head: None, failure: None };
    let mut body = Cow::Borrowed(body);
    if !shows_credentials(connection) {
        let log = connection.log();
        let secrets = &log.borrow().secrets;
        (exchange, body) =
            (secrets.exchange(&exchange), secrets.traffic(&body).into_owned().into());
    }
    copy_line(&curl(&exchange.request, &body));
}

pub fn copy_call(connection: Connection, message: &Message) {
    let Some((method, params)) = or_toast(message.parts()) else { return };
    let Some(target) = connection.target.get_untracked() else { return };
    let mut words = [call_flags(method, params), command_line::to_arguments(&target)].concat();
    if !shows_credentials(connection) {
        let log = connection.log();
        words.iter_mut().for_each(|word| *word = log.borrow().secrets.line(word));
    }
    copy_line(&format!("mcp-loupe call {}", shell_line(&words)));
}

fn copy_line(line: &str) {
    copy(line);
    if line.contains(MASK) {
        toast(
            Tone::Warning,
            "Credentials in it are masked. To copy them too, press Show credentials beside a frame.",
        );
    }
}

/// An opened log may hold anything, so curl gets nothing that it would take for a file's name.
fn curl(request: &HttpRequest, body: &[u8]) -> String {
    let [method, url] = [&request.method, &request.url].map(|word| shell_quote(word));
    let mut parts = vec![format!(
        "curl --include --no-buffer --globoff --proto '=http,https' -X {method} --url {url}"
    )];
    for (name, value) in request.headers.0.iter().filter(|(name, _)| is_token(name)) {
        // To curl, a colon with no value means "leave this header out".
        let line = if value.is_empty() { format!("{name};") } else { format!("{name}: {value}") };
        parts.push(format!("-H {}", shell_quote(&line)));
    }
    match str::from_utf8(body).ok().filter(|text| !text.contains('\0')) {
        Some("") => {}
        Some(text) => parts.push(format!("--data-raw {}", shell_quote(text))),
        None => {
            let spell = |byte: &u8| match byte {
                b' '..=b'~' if !b"'\\%-".contains(byte) => char::from(*byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            parts[0].insert_str(
                0,
                &format!("printf '{}' | ", body.iter().map(spell).collect::<String>()),
            );
            parts.push("--data-binary @-".to_owned());
        }
    }
    parts.join(" \\\n  ")
}
