//! The evidence that lies in the log: malformed frames, and the heads of HTTP responses.

use super::http::judged_part;
use super::prober::Prober;
use super::unasked::Unasked;
use crate::audit::evidence::{FlawedFrame, HttpProbe, HttpPurpose};
use crate::config::target::ProtocolChoice;
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::Log;

/// The frames to read between two breaths.
const CHUNK: usize = 20_000;
const MOST_OF_A_KIND: usize = 3;
const MOST_KEPT: usize = 200;
const EXCERPT_BYTES: usize = 200;

/// The first few malformed frames of each kind, so that a flood costs no memory.
#[derive(Clone, Default)]
pub struct FlawedFrames(pub Vec<FlawedFrame>);

impl FlawedFrames {
    pub fn consider(&mut self, id: FrameId, frame: &Frame) {
        if frame.flaws.is_empty() || frame.direction != Direction::In || self.0.len() >= MOST_KEPT {
            return;
        }
        if self.0.iter().filter(|kept| kept.flaws == frame.flaws).count() < MOST_OF_A_KIND {
            // Glued text is part of the line, and not of the message.
            let bytes = if frame.exchange.is_none() { frame.raw } else { frame.body };
            let start = &bytes[..bytes.len().min(EXCERPT_BYTES)];
            let start = String::from_utf8_lossy(start);
            // The message behind glued text may hold anything, and a report gets shared.
            let glued = start.find("{\"").filter(|at| *at > 0 && frame.kind != Kind::Stray);
            self.0.push(FlawedFrame {
                frame: id,
                flaws: frame.flaws,
                method: frame.method.to_owned(),
                rpc_id: frame.rpc_id.to_owned(),
                excerpt: start[..glued.unwrap_or(start.len())].to_owned(),
            });
        }
    }
}

pub struct Traffic {
    /// The first frame of the audit itself.
    pub start: FrameId,
    next: FrameId,
    flawed: FlawedFrames,
    unasked: Unasked,
    /// The frames that opened the session's exchanges, until their responses begin.
    openers: Vec<(FrameId, HttpPurpose)>,
    /// The audit's own HTTP probes, whose replies are not the session's.
    pub probes: Vec<FrameId>,
}

impl Traffic {
    /// `session` is the first frame of the handshake.
    pub fn new(session: FrameId, start: FrameId) -> Self {
        Self {
            start,
            next: session,
            flawed: FlawedFrames::default(),
            unasked: Unasked::default(),
            openers: Vec::new(),
            probes: Vec::new(),
        }
    }
}

/// Adds to the evidence what the log has gained since the last time.
pub async fn read(prober: &mut Prober<'_>) {
    let (log, end) = (prober.client.log(), prober.next_frame());
    while prober.traffic.next < end {
        scan(prober, &log.borrow(), end);
        prober.client.runtime().yield_now().await;
    }
    let (traffic, evidence, log) = (&mut prober.traffic, &mut prober.evidence, log.borrow());
    evidence.flawed.clone_from(&traffic.flawed.0);
    evidence.untimely.clone_from(&traffic.unasked.untimely);
    evidence.progress = traffic.unasked.progress;
    // The session that the audit began with may have expired while the user was away.
    evidence.lost_sessions = prober.client.lost_sessions();
    evidence.lost_sessions.retain(|id| {
        *id > traffic.start || log.get(*id).is_some_and(|it| it.kind == Kind::Notification)
    });
    traffic.openers.retain(|&(id, purpose)| {
        let Some(head) = log.exchange(id).and_then(|it| it.head.as_ref()) else { return true };
        let head = Ok(judged_part(head));
        if !evidence.http.iter().any(|kept| kept.purpose == purpose && kept.head == head) {
            let method = log.get(id).map(|frame| frame.method.to_owned()).unwrap_or_default();
            evidence.http.push(HttpProbe { purpose, method, frame: Some(id), head, error: None });
        }
        false
    });
}

fn scan(prober: &mut Prober, log: &Log, end: FrameId) {
    let is_legacy = prober.evidence.server.as_ref().is_some_and(|it| !it.revision.is_modern());
    let has_probed = prober.client.target().protocol == ProtocolChoice::Auto;
    let greeting = prober.client.greeting().and_then(|(_, it)| it.response).filter(|_| has_probed);
    let traffic = &mut prober.traffic;
    let start = std::mem::replace(&mut traffic.next, end);
    for (id, frame) in log.frames_from(start).take_while(|(id, _)| *id < end).take(CHUNK) {
        traffic.next = FrameId(id.0 + 1);
        // How a server turns down the probe for a newer era is no part of its own revision.
        let is_foreign = |opener: FrameId| {
            traffic.probes.contains(&opener)
                || is_legacy && log.get(opener).is_some_and(|it| it.method == "server/discover")
        };
        let is_earlier = prober.watch.earlier.iter().any(|frames| frames.contains(&id));
        // On stdio, only its place shows that an error with no usable id answers that probe.
        let refuses_discovery = is_legacy
            && frame.kind == Kind::Error
            && frame.partner.is_none()
            && greeting.is_some_and(|greeting| id < greeting);
        if is_earlier || refuses_discovery || frame.exchange.is_some_and(is_foreign) {
            continue;
        }
        traffic.flawed.consider(id, &frame);
        // Before the audit, only the requests matter: their tokens may still be live.
        if id >= traffic.start || frame.direction == Direction::Out {
            traffic.unasked.consider(id, &frame, &|request| log.get(request)?.partner);
        }
        let purpose = match frame.kind {
            _ if frame.exchange != Some(id) => continue,
            Kind::Request => HttpPurpose::Request,
            Kind::Notification => HttpPurpose::Notification,
            Kind::Http if frame.method == "GET" && is_own_stream(log, id) => HttpPurpose::Get,
            _ => continue,
        };
        traffic.openers.push((id, purpose));
    }
}

/// As against a resumption, or a document that a sign-in fetches.
fn is_own_stream(log: &Log, opener: FrameId) -> bool {
    log.exchange(opener).is_some_and(|exchange| {
        let headers = &exchange.request.headers;
        headers.get("accept").is_some_and(|accept| accept.contains("text/event-stream"))
            && headers.get("last-event-id").is_none()
    })
}
