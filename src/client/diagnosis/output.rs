//! What a server's own output says: an answer that cannot be read, its last error, or nothing.

use std::collections::VecDeque;

use super::case::excerpt;
use super::ladder::{Cause, Diagnosis};
use crate::client::Client;
use crate::log::frame::{FrameId, Kind};
use crate::wire::flaw::Flaw;
use crate::wire::seam::Exit;
use crate::wire::unreadable::find;

/// How much of a command's output is shown.
const LINES: usize = 8;
/// `Content-Length`, `Content-Type` and a blank one.
const HEADER_LINES: usize = 3;
/// Enough UTF-16 to see the zeros, and too little to hold a secret that masking would miss.
const UTF16_BYTES: usize = 24;

pub const CAUSES_OF_SILENCE: [&str; 3] = [
    "If it says that it listens on a port, connect to that URL instead.",
    "It may not flush stdout. Each message must end with a newline, and then be flushed.",
    "It may wait for a Content-Length header on stdin, as a language server does. MCP sends none: \
     read one message from each line.",
];

pub fn unreadable(client: &Client, flaw: Flaw, first: FrameId) -> Diagnosis {
    let cause = match flaw {
        Flaw::NotUtf8 | Flaw::Utf16 => Cause::WrongEncoding,
        Flaw::NonFiniteNumber | Flaw::InvalidJson => Cause::InvalidJson,
        _ => Cause::WrongFraming,
    };
    let log = client.log();
    let log = log.borrow();
    // The header is the evidence, and comes before the message.
    let is_header = |id: &FrameId| log.get(*id).is_some_and(|it| it.flaws.has(Flaw::ContentLength));
    let earlier = (0..first.0).rev().take(HEADER_LINES).map(FrameId);
    let start = earlier.take_while(is_header).last().filter(|_| flaw == Flaw::ContentLength);
    let frames = log
        .frames_from(start.unwrap_or(first))
        .map(|(_, it)| it)
        .filter(|it| it.kind != Kind::Stderr);
    let frames = frames.take_while(|it| it.flaws.has(flaw)).take(LINES);
    let bytes = frames.map(|it| it.raw).collect::<Vec<_>>().concat();
    let excerpt = if flaw == Flaw::Utf16 {
        format!("{}…", bytes[..bytes.len().min(UTF16_BYTES)].escape_ascii()).replace("\\\"", "\"")
    } else {
        excerpt(&bytes)
    };
    let mut diagnosis = Diagnosis::new(cause, format!("It sent {}.", flaw.as_sent()));
    if let Some(fix) = flaw.fix() {
        diagnosis = diagnosis.advise(fix);
    }
    Diagnosis { excerpt, frame: Some(first), ..diagnosis }
}

pub fn exited(client: &Client, exit: &Exit, stderr: &str) -> Diagnosis {
    // A detail is masked less than an excerpt, and this one quotes the server.
    let masked = client.log().borrow().secrets.mask_start(stderr);
    let diagnosis = match masked.lines().rfind(|line| names_an_error(line)) {
        Some(line) => Diagnosis::new(Cause::Exited, format!("It {exit}, after it wrote: {line}"))
            .advise("Run the same command in a terminal, and start from that error."),
        None => Diagnosis::new(Cause::Exited, format!("It {exit}."))
            .advise("Run the same command in a terminal. Does it lack an argument or a variable?"),
    };
    Diagnosis { excerpt: stderr.trim_end().to_owned(), ..diagnosis }
}

/// As Python, Node.js and Java print an uncaught one: `SyntaxError: …`, `Error [CODE]: …`.
fn names_an_error(line: &str) -> bool {
    let Some((front, _)) = line.split_once(": ") else { return false };
    let name = front.split_once(" [").map_or(front, |(name, _)| name);
    !name.contains(' ') && (name.ends_with("Error") || name.ends_with("Exception"))
}

pub fn last_lines(client: &Client) -> String {
    let log = client.log();
    let log = log.borrow();
    let mut lines = VecDeque::new();
    for (_, frame) in log.frames_from(client.first_frame()) {
        if matches!(frame.kind, Kind::Stderr | Kind::Stray) {
            lines.drain(..lines.len().saturating_sub(LINES - 1));
            lines.push_back(frame.body);
        }
    }
    lines.into_iter().map(excerpt).collect::<Vec<_>>().join("\n")
}

pub fn answers_on_stderr(client: &Client) -> bool {
    let log = client.log();
    let log = log.borrow();
    let mut lines = log.frames_from(client.first_frame()).filter(|(_, it)| it.kind == Kind::Stderr);
    lines.any(|(_, line)| find(line.body).iter().any(|it| it.is_response))
}
