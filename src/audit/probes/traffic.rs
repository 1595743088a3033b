//! The evidence that lies in the log: malformed frames, and the heads of HTTP responses.

use std::ops::Range;

use super::http::judged_part;
use super::prober::Prober;
use super::unasked::Unasked;
use crate::audit::evidence::{HttpProbe, HttpPurpose};
use crate::audit::scanner::{Exempt, Scanner};
use crate::client::Client;
use crate::config::target::Address;
use crate::log::frame::{Direction, FrameId, Kind};
use crate::log::store::Log;

pub struct Traffic {
    /// The first frame of the audit itself.
    pub start: FrameId,
    /// The first frame of the latest handshake.
    session: FrameId,
    /// Over HTTP, what came before may be from another deployment, or from a proxy while it was down.
    earlier_use: Option<Range<FrameId>>,
    scanner: Scanner,
    unasked: Unasked,
    /// The frames that opened the session's exchanges, until their responses begin.
    openers: Vec<(FrameId, HttpPurpose)>,
    /// The audit's own HTTP probes, whose replies are not the session's.
    pub probes: Vec<FrameId>,
}

impl Traffic {
    pub fn new(client: &Client) -> Self {
        let (handshake, start) = (client.handshake_frames(), client.log().borrow().next_id());
        let is_process = matches!(client.target().address, Address::Command(_));
        Self {
            start,
            session: handshake.start,
            earlier_use: (!is_process).then_some(handshake.end..start),
            scanner: Scanner::new(handshake.start),
            unasked: Unasked::default(),
            openers: Vec::new(),
            probes: Vec::new(),
        }
    }
}

/// Adds to the evidence what the log has gained since the last time.
pub async fn read(prober: &mut Prober<'_>) {
    let (log, end) = (prober.client.log(), prober.next_frame());
    while prober.traffic.scanner.next < end {
        scan(prober, &log.borrow(), end);
        prober.client.runtime().yield_now().await;
    }
    let (traffic, evidence, log) = (&mut prober.traffic, &mut prober.evidence, log.borrow());
    evidence.flawed.clone_from(&traffic.scanner.flawed);
    evidence.untimely.clone_from(&traffic.unasked.untimely);
    evidence.progress = traffic.unasked.progress;
    // The session that the audit began with may have expired while the user was away.
    evidence.lost_sessions = prober.client.lost_sessions();
    evidence.lost_sessions.retain(|id| {
        *id > traffic.start
            || *id > traffic.session && log.get(*id).is_some_and(|it| it.kind == Kind::Notification)
    });
    traffic.openers.retain(|&(id, purpose)| {
        let Some(head) = prober.client.head_for(id) else { return true };
        let head = Ok(judged_part(&head));
        if !evidence.http.iter().any(|kept| kept.purpose == purpose && kept.head == head) {
            let method = log.get(id).map(|frame| frame.method.to_owned()).unwrap_or_default();
            evidence.http.push(HttpProbe { purpose, method, frame: Some(id), head, error: None });
        }
        false
    });
}

fn scan(prober: &mut Prober, log: &Log, end: FrameId) {
    let traffic = &mut prober.traffic;
    let exempt = Exempt {
        unjudged: traffic.earlier_use.clone(),
        ..Exempt::of(prober.client, prober.watch.earlier, &traffic.probes)
    };
    traffic.scanner.scan(log, end, &exempt, |id, frame| {
        // Before the audit, only the requests matter: their tokens may still be live.
        if id >= traffic.start || frame.direction == Direction::Out {
            traffic.unasked.consider(id, frame, &|request| log.get(request)?.partner);
        }
        let purpose = match frame.kind {
            _ if frame.exchange != Some(id) => return true,
            _ if traffic.earlier_use.as_ref().is_some_and(|it| it.contains(&id)) => return true,
            Kind::Request => HttpPurpose::Request,
            Kind::Notification => HttpPurpose::Notification,
            Kind::Http if frame.method == "GET" && is_own_stream(log, id) => HttpPurpose::Get,
            _ => return true,
        };
        traffic.openers.push((id, purpose));
        true
    });
}

/// As against a resumption, or a document that a sign-in fetches.
fn is_own_stream(log: &Log, opener: FrameId) -> bool {
    log.exchange(opener).is_some_and(|exchange| {
        let headers = &exchange.request.headers;
        headers.get("accept").is_some_and(|accept| accept.contains("text/event-stream"))
            && headers.get("last-event-id").is_none()
    })
}
