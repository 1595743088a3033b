//! One frame on one line.

use leptos::prelude::*;

use crate::content::text::{clipped, readable, spelled_out};
use crate::log::filter::has_failed;
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::log::timeline::{self, Timeline};
use crate::secrets::without_colours;
use crate::ui::format::{self, GIST_BYTES, one_line};
use crate::ui::state::Connection;
use crate::ui::widgets::Tone;
use crate::wire::envelope::Envelope;
use crate::wire::flaw::Flaw;

/// Of a larger message, a row shows the start as it is.
pub const PARSED_BYTES: usize = 32 << 10;

pub fn row(
    connection: Connection,
    timeline: Memo<Timeline>,
    log: &Log,
    id: FrameId,
    frame: &Frame,
) -> AnyView {
    let marks = connection.marks.read();
    let marks = marks.frames.get(&id).map_or(&[][..], Vec::as_slice);
    let (mark_tone, mark) = match marks.iter().map(|mark| mark.tone).max() {
        _ if !frame.flaws.is_empty() => (Tone::Warning, frame.flaws.describe()),
        Some(tone) => (tone, format::plural(marks.len(), "finding")),
        None => Default::default(),
    };
    let is_paired = connection.frame.read().as_ref().is_some_and(|it| Some(it.id) == frame.partner);
    let tone = match () {
        () if has_failed(log, id, frame) => Tone::Error,
        () if !frame.flaws.is_empty() || frame.kind == Kind::Gap => Tone::Warning,
        () => Tone::Neutral,
    };
    let (arrow, spoken, arrow_tone) = match frame.direction {
        Direction::Out => ("→", "sent", Tone::Accent),
        Direction::In => ("←", "received", Tone::Ok),
        Direction::Local => ("·", "note", Tone::Neutral),
    };
    let latency = match log.latency(frame) {
        Some(latency) => format::duration(latency),
        None => waiting(frame).unwrap_or_default().to_owned(),
    };
    let edges =
        timeline::span(log, frame).map(|it| [it.start, it.end].map(|at| timeline.read().place(at)));
    let [from, to] = edges.unwrap_or_default().map(|edge| edge.to_string());
    let rpc_id = if frame.rpc_id.is_empty() { String::new() } else { format!("#{}", frame.rpc_id) };
    let size = (frame.direction != Direction::Local && frame.kind != Kind::Exit)
        .then_some(frame.body.len());
    view! {
        <div class=tone.on(if is_paired { "frame paired" } else { "frame" })>
            <span class="frame-time">{format::clock(frame.time)}</span>
            <span class=arrow_tone.on("toned") role="img" aria-label=spoken>{arrow}</span>
            <span class="frame-text truncate">
                <b>{title(log, frame)}</b>
                " "
                <span class="frame-gist">{gist(log, frame)}</span>
            </span>
            <span class=mark_tone.on("badge frame-mark") title=mark.clone()>{mark.clone()}</span>
            <span class="frame-status">{status(log, id)}</span>
            <span class="frame-id truncate">{spelled_out(&rpc_id)}</span>
            <span class="frame-size">{size.map(format::size).unwrap_or_default()}</span>
            <span class="frame-latency">{latency}</span>
            <span class="frame-wait">
                <i
                    hidden=edges.is_none()
                    class:answer={frame.partner < Some(id)}
                    style=("--from", from)
                    style=("--to", to)
                />
            </span>
        </div>
    }
    .into_any()
}

/// For a request that has no answer, and has not been given up on.
pub fn waiting(frame: &Frame) -> Option<&'static str> {
    let is_pending = frame.kind == Kind::Request
        && frame.partner.is_none()
        && !frame.flaws.has(Flaw::Unanswered);
    // Its answer only ends it.
    is_pending.then_some(if frame.method == "subscriptions/listen" { "stream" } else { "no reply" })
}

/// What kind of thing a frame is, and what it is about.
pub fn title(log: &Log, frame: &Frame) -> String {
    let (method, subject) = (frame.method, &readable(frame.subject));
    let title = match frame.kind {
        Kind::Request | Kind::Notification => format!("{method} {subject}"),
        Kind::Result if method.is_empty() => "result".to_owned(),
        Kind::Result => format!("{method} {subject}"),
        Kind::Error => format!("{method} {subject}").trim().to_owned() + " error",
        Kind::Http => format!("{method} {}", log.secrets.mask_start(frame.subject)),
        Kind::Event => format!("event {method}"),
        Kind::Stray if frame.direction == Direction::Out => "bytes".to_owned(),
        Kind::Stray if frame.exchange.is_some() => "body".to_owned(),
        Kind::Stray => "stdout".to_owned(),
        Kind::Stderr => "stderr".to_owned(),
        Kind::Exit => "exit".to_owned(),
        Kind::Gap => "gap".to_owned(),
        Kind::Note => String::new(),
    };
    spelled_out(title.trim())
}

/// The start of what a frame says, without its envelope.
fn gist(log: &Log, frame: &Frame) -> String {
    let start = String::from_utf8_lossy(&frame.body[..frame.body.len().min(2 * GIST_BYTES)]);
    let member = match frame.kind {
        Kind::Request | Kind::Notification => "\"params\":",
        Kind::Result => "\"result\":",
        Kind::Error => "\"error\":",
        Kind::Http => return one_line(&log.secrets.mask_start(&start)),
        Kind::Stderr => return stderr_line(frame),
        _ => return one_line(&start),
    };
    if let Some(payload) = without_meta(frame) {
        return one_line(&payload);
    }
    let payload = start.split_once(member).map_or("", |(_, payload)| payload);
    // The TypeScript SDK writes the envelope's other members last.
    let payload = payload
        .rsplit_once(",\"jsonrpc\":")
        .map(|(payload, _)| payload)
        .or(payload.strip_suffix('}'))
        .unwrap_or(payload);
    one_line(payload)
}

/// Every message of 2026-07-28 has much the same `_meta`, which would fill the row.
fn without_meta(frame: &Frame) -> Option<String> {
    let text = str::from_utf8(frame.body.get(..frame.body.len().min(PARSED_BYTES))?).ok()?;
    let mut members = Envelope::scan(text)?.params()?.0;
    members.retain(|(key, value)| {
        key != "_meta" && !(key == "resultType" && *value == "\"complete\"")
    });
    let members =
        members.iter().map(|(key, value)| format!("\"{key}\":{}", clipped(value, GIST_BYTES)));
    let members = Vec::from_iter(members.take(GIST_BYTES)).join(",");
    Some(if members.is_empty() && frame.kind != Kind::Result {
        members
    } else {
        format!("{{{members}}}")
    })
}

/// A traceback is its first and last lines, since runtimes differ on which names the error.
pub fn stderr_line(frame: &Frame) -> String {
    let plain = |line: &[u8]| {
        let start = &line[..line.len().min(2 * GIST_BYTES)];
        String::from_utf8_lossy(&without_colours(start)).trim_end().to_owned()
    };
    let body = frame.body.trim_ascii_end();
    let (Some(first), Some(last)) = (memchr::memchr(b'\n', body), memchr::memrchr(b'\n', body))
    else {
        return one_line(&plain(body));
    };
    let count = memchr::memchr_iter(b'\n', body).count() + 1;
    let first = clipped(&plain(&body[..first]), GIST_BYTES / 2);
    one_line(&format!("({count} lines) {first} … {}", plain(&body[last + 1..]).trim_start()))
}

/// Of the HTTP exchange that this frame opened.
fn status(log: &Log, id: FrameId) -> String {
    match log.exchange(id).map(|exchange| (&exchange.head, &exchange.failure)) {
        Some((Some(head), _)) => head.status.to_string(),
        Some((None, Some(_))) => "failed".to_owned(),
        _ => String::new(),
    }
}
