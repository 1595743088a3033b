//! Reads a session's log for malformed frames, in an audit and in ordinary use alike.

use std::ops::Range;

use super::evidence::FlawedFrame;
use crate::client::Client;
use crate::config::target::ProtocolChoice;
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::Log;

/// The frames to read before other work gets a turn.
const FRAMES: usize = 20_000;
const MOST_OF_A_KIND: usize = 3;
const MOST_KEPT: usize = 200;
const EXCERPT_BYTES: usize = 200;

#[derive(Clone)]
pub struct Scanner {
    pub next: FrameId,
    /// The first few of each kind, so that a flood costs no memory.
    pub flawed: Vec<FlawedFrame>,
}

/// The frames that say nothing of how the server treats a well-behaved client.
#[derive(Default)]
pub struct Exempt<'a> {
    /// Earlier audits, which sent requests that were wrong on purpose.
    pub audits: &'a [Range<FrameId>],
    /// The frames that opened this audit's own HTTP probes.
    pub probes: &'a [FrameId],
    /// Then how it turned down `server/discover` is no part of its own revision.
    pub is_legacy: bool,
    /// The handshake's response, if `server/discover` may have come before it.
    pub handshake: Option<FrameId>,
    /// Frames that are read, and whose flaws do not count.
    pub unjudged: Option<Range<FrameId>>,
}

impl<'a> Exempt<'a> {
    pub fn of(client: &Client, audits: &'a [Range<FrameId>], probes: &'a [FrameId]) -> Self {
        let is_legacy = client.server().is_some_and(|server| !server.revision.is_modern());
        let handshake = match client.target().protocol {
            ProtocolChoice::Auto => client.greeting().and_then(|(_, outcome)| outcome.response),
            _ => None,
        };
        Self { audits, probes, is_legacy, handshake, unjudged: None }
    }

    fn covers(&self, log: &Log, id: FrameId, frame: &Frame) -> bool {
        let is_probe = |opener: FrameId| {
            self.probes.contains(&opener)
                || self.is_legacy
                    && log.get(opener).is_some_and(|it| it.method == "server/discover")
        };
        // On stdio, only its place shows that an error with no usable id answers that probe.
        let refuses_discovery = self.is_legacy
            && frame.kind == Kind::Error
            && frame.partner.is_none()
            && self.handshake.is_some_and(|handshake| id < handshake);
        refuses_discovery
            || frame.exchange.is_some_and(is_probe)
            || self.audits.iter().any(|frames| frames.contains(&id))
    }
}

impl Scanner {
    pub fn new(first: FrameId) -> Self {
        Self { next: first, flawed: Vec::new() }
    }

    /// Reads some way towards `end`. `visit` sees each frame that counts, and says whether to go on.
    pub fn scan(
        &mut self,
        log: &Log,
        end: FrameId,
        exempt: &Exempt,
        mut visit: impl FnMut(FrameId, &Frame) -> bool,
    ) {
        let (start, mut goes_on) = (std::mem::replace(&mut self.next, end), true);
        for (count, (id, frame)) in log.frames_from(start).take_while(|it| it.0 < end).enumerate() {
            if count == FRAMES || !goes_on {
                self.next = id;
                break;
            }
            if !exempt.covers(log, id, &frame) {
                if exempt.unjudged.as_ref().is_none_or(|frames| !frames.contains(&id)) {
                    self.keep_if_flawed(id, &frame);
                }
                goes_on = visit(id, &frame);
            }
        }
    }

    pub fn keep_if_flawed(&mut self, id: FrameId, frame: &Frame) {
        if frame.flaws.is_empty()
            || frame.direction != Direction::In
            || self.flawed.len() >= MOST_KEPT
        {
            return;
        }
        if self.flawed.iter().filter(|kept| kept.flaws == frame.flaws).count() < MOST_OF_A_KIND {
            // Glued text is part of the line, and not of the message.
            let bytes = if frame.exchange.is_none() { frame.raw } else { frame.body };
            let start = &bytes[..bytes.len().min(EXCERPT_BYTES)];
            let start = String::from_utf8_lossy(start);
            // The message behind glued text may hold anything, and a report gets shared.
            let glued = start.find("{\"").filter(|at| *at > 0 && frame.kind != Kind::Stray);
            self.flawed.push(FlawedFrame {
                frame: id,
                flaws: frame.flaws,
                method: frame.method.to_owned(),
                rpc_id: frame.rpc_id.to_owned(),
                excerpt: start[..glued.unwrap_or(start.len())].to_owned(),
            });
        }
    }
}
