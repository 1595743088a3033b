//! One log message, or one line of stderr.

use leptos::prelude::*;

use crate::log::filter::level;
use crate::log::frame::{Frame, Kind};
use crate::ui::format;
use crate::ui::format::one_line;
use crate::ui::frames::{PARSED_BYTES, stderr_line};
use crate::ui::widgets::Tone;
use crate::wire::json::{self, Members};

pub fn line(frame: &Frame) -> AnyView {
    let (tone, source) = match (frame.kind, level(frame.subject)) {
        (Kind::Notification, Some(1 | 2)) => (Tone::Accent, frame.subject),
        (Kind::Notification, Some(3)) => (Tone::Warning, frame.subject),
        (Kind::Notification, Some(4..)) => (Tone::Error, frame.subject),
        (Kind::Notification, _) => (Tone::Neutral, frame.subject),
        (Kind::Exit, _) => (if frame.failed { Tone::Error } else { Tone::Neutral }, "exit"),
        (Kind::Gap, _) => (Tone::Warning, "gap"),
        _ => (Tone::Neutral, "stderr"),
    };
    let (logger, text) = message(frame).unwrap_or_else(|| (String::new(), stderr_line(frame)));
    view! {
        <div class=tone.on("frame log-line")>
            <span class="frame-time">{format::clock(frame.time)}</span>
            <span class="log-level toned truncate">{one_line(source)}</span>
            <span class="frame-text truncate"><span class="log-name">{logger}</span> {text}</span>
        </div>
    }
    .into_any()
}

/// The logger and the data.
fn message(frame: &Frame) -> Option<(String, String)> {
    if frame.kind != Kind::Notification || frame.body.len() > PARSED_BYTES {
        return None;
    }
    let params = Members::of(str::from_utf8(frame.body).ok()?)?.object("params")?;
    let data = params.get("data")?;
    let logger = params.string("logger").map(|logger| one_line(&logger) + " ");
    Some((logger.unwrap_or_default(), one_line(&json::string(data).unwrap_or(data.into()))))
}
