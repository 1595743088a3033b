//! What is being waited for, and each way in which the wait ends.

use std::time::Duration;

use serde_json::json;

use super::{Channel, Error, RequestOutcome, Session, SessionEvent, Update};
use crate::log::frame::FrameId;
use crate::wire::flaw::Flaw;
use crate::wire::json::{self, Json, Members};

/// How many ended requests are remembered, to tell a late or second answer from a stray one.
const SETTLED: usize = 1024;

/// Names one wait. The owner picks it and never reuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// Progress and the server's questions start it again. `None` waits for ever.
    pub timeout: Option<Duration>,
    /// The whole wait, however much progress there is.
    pub longest: Duration,
    /// A server of the other era may rightly ignore this request.
    pub is_probe: bool,
}

/// A JSON-RPC request, as far as its answer is concerned.
#[derive(Clone)]
pub struct Sent {
    pub id: String,
    pub method: String,
    pub subject: String,
    pub frame: FrameId,
    pub progress_token: Option<String>,
}

pub struct Pending {
    /// `None` when something other than a JSON-RPC response is awaited.
    pub request: Option<Sent>,
    pub frame: Option<FrameId>,
    pub status: Option<u16>,
    pub deadline: Option<Duration>,
    pub timeouts: Timeouts,
    started: Duration,
}

pub struct Settled {
    pub request: Sent,
    pub was_answered: bool,
}

/// Ids are equal by type and value: `"1"` is not `1`, and an escape changes nothing.
pub fn same_id(a: &str, b: &str) -> bool {
    a == b || json::string(a).is_some_and(|a| json::string(b) == Some(a))
}

impl Pending {
    fn extend(&mut self, now: Duration) {
        let Timeouts { timeout, longest, .. } = self.timeouts;
        let last = |timeout: Duration| self.started.saturating_add(longest.max(timeout));
        self.deadline = timeout.map(|timeout| now.saturating_add(timeout).min(last(timeout)));
    }

    fn waited(&self) -> Duration {
        self.deadline.unwrap_or_default().saturating_sub(self.started)
    }

    fn is_owed_an_answer(&self) -> bool {
        self.request.is_some() && !self.timeouts.is_probe && self.timeouts.timeout.is_some()
    }
}

impl Session {
    pub(super) fn wait(
        &mut self,
        ticket: Ticket,
        timeouts: Timeouts,
        frame: Option<FrameId>,
        request: Option<Sent>,
    ) {
        let started = self.now;
        let mut pending =
            Pending { request, frame, status: None, deadline: None, timeouts, started };
        pending.extend(self.now);
        self.pending.insert(ticket, pending);
        self.events.extend(frame.map(|frame| SessionEvent::Update(ticket, Update::Sent(frame))));
    }

    /// Ends a wait that never began.
    pub(super) fn refuse(&mut self, ticket: Ticket, error: Error) {
        self.events.push_back(SessionEvent::Done(ticket, Err(error).into()));
    }

    pub(super) fn finish(
        &mut self,
        ticket: Ticket,
        result: Result<Json, Error>,
        response: Option<FrameId>,
    ) {
        let Some(pending) = self.pending.remove(&ticket) else { return };
        if let Some(request) = pending.request {
            if self.settled.len() == SETTLED {
                self.settled.pop_front();
            }
            self.settled.push_back(Settled { request, was_answered: response.is_some() });
        }
        let elapsed = self.now.saturating_sub(pending.started);
        let outcome = RequestOutcome {
            result,
            request: pending.frame,
            response,
            elapsed,
            status: pending.status,
        };
        self.events.push_back(SessionEvent::Done(ticket, outcome));
    }

    /// Marks the request too, unless it was we who left.
    pub(super) fn fail_unanswered(&mut self, ticket: Ticket, error: Error) {
        let owed = self.pending.get(&ticket).filter(|pending| pending.is_owed_an_answer());
        if let Some(frame) = owed.and_then(|pending| pending.frame)
            && !matches!(error, Error::Closed | Error::Cancelled)
        {
            self.log.borrow_mut().mark(frame, Flaw::Unanswered);
        }
        self.finish(ticket, Err(error), None);
    }

    /// Stops waiting, and tells the server in the way of its era.
    pub fn abandon(&mut self, ticket: Ticket, error: Error) {
        let Some(pending) = self.pending.get(&ticket) else { return };
        let is_handshake = |method: &str| matches!(method, "initialize" | "server/discover");
        let request = pending.request.clone().filter(|request| !is_handshake(&request.method));
        let reason = if error == Error::Cancelled { "Cancelled" } else { "Timed out" };
        self.fail_unanswered(ticket, error);
        self.abort_exchanges(|exchange| exchange.ticket == Some(ticket));
        let Some(request) = request else { return };
        if self.is_modern() && matches!(self.channel, Channel::Http) {
            self.note(&format!("{reason}: closed the stream of request {}", request.id));
        } else {
            let params = format!(r#"{{"requestId":{},"reason":{}}}"#, request.id, json!(reason));
            let method = r#""method":"notifications/cancelled""#;
            self.send_unawaited(format!(r#"{{"jsonrpc":"2.0",{method},"params":{params}}}"#));
        }
    }

    pub(super) fn expire(&mut self) {
        let now = self.now;
        let is_due = |pending: &Pending| pending.deadline.is_some_and(|deadline| deadline <= now);
        // The server may be waiting for the user's answer.
        if !self.asked.is_empty() {
            self.extend_all();
        }
        let due = self.pending.iter().filter(|(_, pending)| is_due(pending));
        let due: Vec<_> = due.map(|(ticket, pending)| (*ticket, pending.waited())).collect();
        for (ticket, waited) in due {
            self.note_unfinished_line();
            self.abandon(ticket, Error::TimedOut(waited));
        }
    }

    pub(super) fn extend_all(&mut self) {
        self.pending.values_mut().for_each(|pending| pending.extend(self.now));
    }

    pub(super) fn on_progress(&mut self, params: &Members) {
        let Some(token) = params.get("progressToken") else { return };
        let has_token = |pending: &Pending| {
            let own = pending.request.as_ref().and_then(|request| request.progress_token.as_ref());
            own.is_some_and(|own| same_id(own, token))
        };
        let Some((ticket, pending)) = self.pending.iter_mut().find(|(_, it)| has_token(it)) else {
            return;
        };
        pending.extend(self.now);
        let number = |name| params.get(name)?.parse().ok();
        let update = Update::Progress {
            progress: number("progress").unwrap_or_default(),
            total: number("total"),
            message: params.string("message").map(Into::into),
        };
        self.events.push_back(SessionEvent::Update(*ticket, update));
    }

    pub(super) fn ticket_for(&self, id: &str) -> Option<Ticket> {
        let has_id = |it: &Pending| it.request.as_ref().is_some_and(|sent| same_id(&sent.id, id));
        self.pending.iter().find(|(_, pending)| has_id(pending)).map(|(ticket, _)| *ticket)
    }

    pub(super) fn request_of(&self, ticket: Option<Ticket>) -> Option<&Sent> {
        self.pending.get(&ticket?)?.request.as_ref()
    }

    /// The request that an unreadable answer must be for, if only one is open.
    pub(super) fn only_request(&self) -> Option<Ticket> {
        let mut open = self.pending.iter().filter(|(_, pending)| pending.is_owed_an_answer());
        open.next().filter(|_| open.next().is_none()).map(|(ticket, _)| *ticket)
    }
}
