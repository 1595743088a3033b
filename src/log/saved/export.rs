//! Writes the frames that a log has now, without its secrets. The log may go on growing.

use serde::Serialize;
use url::form_urlencoded;

use super::line::Line;
use super::{EXPORT_FORMAT, Heading, STEP_BYTES};
use crate::log::frame::{Exchange, Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::headers::SESSION_ID;
use crate::secrets::{MaskLevel, Secrets, hints_at_credential};

const FRAME_COST: usize = 150;

/// Each of its three passes is called until it returns true, and takes a few milliseconds a call.
pub struct Export {
    /// The user may add to them, or spare some, between the passes.
    pub secrets: Secrets,
    /// In how many places each of them is masked.
    pub counts: Vec<usize>,
    next: FrameId,
    end: FrameId,
}

impl Export {
    pub fn new(log: &Log) -> Self {
        Self {
            secrets: log.secrets.clone(),
            counts: Vec::new(),
            next: FrameId(0),
            end: log.next_id(),
        }
    }

    /// Finds the secrets that the traffic names. One may be used before it is named.
    pub fn learn(&mut self, log: &Log) -> bool {
        self.pass(log, &mut |Self { secrets, .. }, _, frame, exchange| {
            learn_frame(secrets, frame);
            if let Some(exchange) = exchange {
                learn_exchange(secrets, exchange);
            }
        })
    }

    pub fn count(&mut self, log: &Log) -> bool {
        if self.next == FrameId(0) {
            self.counts = vec![0; self.secrets.all().len()];
        }
        self.pass(log, &mut |Self { secrets, counts, .. }, _, frame, exchange| {
            let mut found = secrets.find(frame.body, MaskLevel::Guessed);
            if let Some(exchange) = exchange {
                found.extend(secrets.find(exchange.request.url.as_bytes(), MaskLevel::Guessed));
                found.extend(
                    exchange
                        .headers()
                        .flat_map(|(name, value)| secrets.find_in_header(name, value)),
                );
            }
            found.into_iter().filter_map(|it| it.index).for_each(|index| counts[index] += 1);
        })
    }

    pub fn write(&mut self, log: &Log, file: &mut Vec<u8>) -> bool {
        if self.next == FrameId(0) {
            let (loupe, frames) = ("log".to_owned(), Some(self.end.0));
            write(
                file,
                &Heading { loupe, format: EXPORT_FORMAT, frames, started: None, source: None },
            );
        }
        self.pass(log, &mut |Self { secrets, end, .. }, id, frame, _| {
            let line = match frame.kind {
                Kind::Gap => Line::gap(id, frame.time, log.gap_size(id).min(end.0 - id.0)),
                _ => Line::of(log, id, frame, *end, secrets),
            };
            write(file, &line);
        })
    }

    fn pass(
        &mut self,
        log: &Log,
        visit: &mut impl FnMut(&mut Self, FrameId, &Frame, Option<&Exchange>),
    ) -> bool {
        let (mut read, end) = (0, self.end);
        for (id, frame) in log.frames_from(self.next).take_while(|(id, _)| *id < end) {
            if read > STEP_BYTES {
                return false;
            }
            read += frame.body.len() + FRAME_COST;
            self.next = FrameId(id.0 + 1);
            visit(self, id, &frame, frame.exchange.and_then(|_| log.exchange(id)));
        }
        self.next = FrameId(0);
        true
    }
}

pub(super) fn write(file: &mut Vec<u8>, line: &impl Serialize) {
    // Plain data cannot fail to go into a vector.
    _ = serde_json::to_writer(&mut *file, line);
    file.push(b'\n');
}

pub(super) fn learn_frame(secrets: &mut Secrets, frame: &Frame) {
    secrets.learn(frame.body);
    if frame.kind == Kind::Stderr {
        secrets.learn_wrapped(frame.body);
    }
}

/// On a server without authorization, a session's id is all that it takes to act in it.
pub(super) fn learn_exchange(secrets: &mut Secrets, exchange: &Exchange) {
    let url = &exchange.request.url;
    secrets.learn(url.as_bytes());
    for (name, value) in exchange.headers() {
        let is_cors = name.to_ascii_lowercase().starts_with("access-control-");
        if [SESSION_ID, "DPoP"].iter().any(|it| name.eq_ignore_ascii_case(it))
            || hints_at_credential(name) && !is_cors
        {
            secrets.add_given(name, value);
        }
        secrets.learn(value.as_bytes());
    }
    learn_sessions(secrets, url);
}

pub(super) fn learn_sessions(secrets: &mut Secrets, url: &str) {
    for (name, id) in form_urlencoded::parse(url.split_once('?').map_or("", |it| it.1).as_bytes()) {
        if name.to_ascii_lowercase().starts_with("session") {
            secrets.add_given(&name, &id);
        }
    }
}
