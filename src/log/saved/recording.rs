//! Writes a log as it grows, by adding lines only, and without its secrets.

use std::time::Duration;

use serde::Deserialize;
use url::form_urlencoded;

use super::amendment::Amendment;
use super::export::{learn_exchange, learn_frame, learn_sessions, write};
use super::line::Line;
use super::{FORMAT, Heading, LAST_ID};
use crate::log::escapes;
use crate::log::frame::{Exchange, Frame, FrameId, Kind};
use crate::log::store::{Change, Log};
use crate::secrets::{MaskLevel, Secrets};

/// With twice as many learned from the traffic, only the latest are kept.
const LEARNED: usize = 500;

pub struct RecordingWriter {
    secrets: Secrets,
    /// How many of them were known from the start.
    given: usize,
}

impl RecordingWriter {
    pub fn new(secrets: Secrets) -> Self {
        Self { given: secrets.all().len(), secrets }
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text, MaskLevel::Guessed)
    }

    /// `source` is the server's program or origin.
    pub fn heading(&self, started: Duration, source: &str) -> Vec<u8> {
        let (started, source) = (Some(started.as_micros() as u64), Some(self.mask(source)));
        let heading =
            Heading { loupe: "log".to_owned(), format: FORMAT, frames: None, started, source };
        let mut line = Vec::new();
        write(&mut line, &heading);
        line
    }

    /// For going on with a recording: the number that follows a line, given the one that followed
    /// the line before, if any. `None` for a line that no recording of this format has.
    pub fn next_frame(before: Option<FrameId>, line: &[u8]) -> Option<FrameId> {
        #[derive(Deserialize)]
        struct Numbers {
            frame: Option<u32>,
            dropped: Option<u32>,
        }
        if before.is_none() {
            let heading = serde_json::from_slice::<Heading>(line).ok()?.checked()?.ok()?;
            return (heading.format == FORMAT).then_some(FrameId(0));
        }
        let Numbers { frame, dropped } = serde_json::from_slice(line).ok()?;
        let Some(frame) = frame else { return before };
        let next = frame.saturating_add(dropped.unwrap_or(1).max(1));
        (next < LAST_ID / 2).then_some(FrameId(next))
    }

    /// Writes what is new in a [journaled](Log::journaled) log, which then forgets its past.
    pub fn write(&mut self, log: &mut Log, file: &mut Vec<u8>) {
        let (first, changes) = log.take_news();
        self.learn(log, first, &changes);
        let (pairs, others): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(_, it)| matches!(it, Change::Paired(_)));
        for (id, change) in others {
            write(file, &self.amendment(id, change));
        }
        for (id, frame) in log.frames_from(first) {
            let line = match frame.kind {
                Kind::Gap => Line::gap(id, frame.time, log.gap_size(id)),
                // No line names a later one, which a crash could keep from being written.
                _ => Line::of(log, id, &frame, FrameId(id.0 + 1), &self.secrets),
            };
            write(file, &line);
        }
        for (id, change) in pairs {
            let is_in_a_line = matches!(change, Change::Paired(later) if later >= first.max(id)
                && log.get(later).is_some_and(|it| it.partner == Some(id)));
            if !is_in_a_line {
                write(file, &self.amendment(id, change));
            }
        }
        log.forget_older();
    }

    fn learn(&mut self, log: &mut Log, first: FrameId, changes: &[(FrameId, Change)]) {
        if self.secrets.all().len() > self.given + 2 * LEARNED {
            let mut all = Vec::from(std::mem::take(&mut self.secrets));
            all.drain(self.given..all.len() - LEARNED);
            self.secrets = all.into();
        }
        let secrets = &mut self.secrets;
        // The log has taken these from `Set-Cookie`.
        for cookie in std::mem::take(&mut log.secrets).all() {
            secrets.add(&cookie.name, &cookie.value, cookie.kind, cookie.is_guess);
        }
        for (_, change) in changes {
            match change {
                Change::Exchange(exchange) => learn_relayed(secrets, exchange),
                Change::Grown(bytes) => {
                    learn_frame(
                        secrets,
                        &Frame { kind: Kind::Stderr, body: bytes, ..Frame::default() },
                    );
                }
                _ => {}
            }
        }
        for (id, frame) in log.frames_from(first) {
            learn_frame(secrets, &frame);
            match frame.kind {
                Kind::Http => learn_code(secrets, frame.body),
                Kind::Event if frame.method == "endpoint" => learn_sessions(secrets, &frame.text()),
                _ => {}
            }
            if let Some(exchange) = frame.exchange.and_then(|_| log.exchange(id)) {
                learn_relayed(secrets, exchange);
            }
        }
    }

    fn amendment(&self, id: FrameId, change: Change) -> Amendment {
        let mut line = Amendment { amends: id.0, ..Amendment::default() };
        match change {
            Change::Paired(partner) => line.partner = Some(partner.0),
            Change::Marked(flaw) => line.flaw = Some(flaw),
            Change::Unmarked(flaw) => line.cleared = Some(flaw),
            Change::Exchange(exchange) => line.http = Some(exchange.masked(&self.secrets).into()),
            Change::Grown(bytes) => {
                let bytes = self.secrets.mask_bytes(&bytes, MaskLevel::Guessed);
                let text = str::from_utf8(&bytes);
                line.escaped = text.is_err();
                line.more = Some(text.map_or_else(|_| escapes::to_text(&bytes), str::to_owned));
            }
        }
        line
    }
}

/// Loupe's own client is told its OAuth codes. Another host's show only in the traffic.
fn learn_relayed(secrets: &mut Secrets, exchange: &Exchange) {
    learn_exchange(secrets, exchange);
    let location = exchange.head.as_ref().and_then(|head| head.headers.get("location"));
    for url in [&*exchange.request.url].into_iter().chain(location) {
        learn_code(secrets, url.split_once('?').map_or("", |it| it.1).as_bytes());
    }
}

fn learn_code(secrets: &mut Secrets, form: &[u8]) {
    for (name, value) in form_urlencoded::parse(form) {
        if matches!(&*name, "code" | "device_code" | "user_code") {
            secrets.add_credential(&name, &value);
        }
    }
}
