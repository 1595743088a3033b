//! What is being waited for, and each way in which the wait ends.

use std::time::Duration;

use serde_json::json;

use super::glued::Glued;
use super::{Channel, Error, RequestOutcome, Session, SessionEvent, Update};
use crate::log::frame::FrameId;
use crate::recorder::Unreadable;
use crate::wire::envelope::same_id;
use crate::wire::json::{Json, Members};

/// Names something that the owner waits for. The owner picks it and never reuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OperationId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// Progress and the server's requests start it again. `None` waits for ever.
    pub timeout: Option<Duration>,
    /// The whole wait, however much progress there is.
    pub longest: Duration,
    /// A server of the other era may rightly ignore this request.
    pub is_probe: bool,
}

/// A JSON-RPC request, as far as its answer is concerned.
pub struct RpcRequest {
    pub id: String,
    pub method: String,
}

pub struct Pending {
    /// `None` when something other than a JSON-RPC response is awaited.
    pub request: Option<RpcRequest>,
    pub progress_token: Option<String>,
    pub frame: Option<FrameId>,
    pub status: Option<u16>,
    pub deadline: Option<Duration>,
    pub timeouts: Timeouts,
    /// What ends the wait, unless a proper answer shows that it was a log.
    pub unreadable: Option<Unreadable>,
    pub glued: Option<Glued>,
    started: Duration,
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
        operation: OperationId,
        timeouts: Timeouts,
        frame: Option<FrameId>,
        request: Option<RpcRequest>,
    ) {
        let started = self.now;
        let (progress_token, status, deadline, unreadable) = Default::default();
        let mut pending = Pending {
            request,
            progress_token,
            frame,
            status,
            deadline,
            timeouts,
            unreadable,
            glued: None,
            started,
        };
        pending.extend(self.now);
        self.pending.insert(operation, pending);
        self.events.extend(frame.map(|frame| SessionEvent::Update(operation, Update::Sent(frame))));
    }

    /// Reports progress under this token until the operation is abandoned. A task's outlasts the
    /// request that made it.
    pub fn follow_progress(&mut self, operation: OperationId, token: String) {
        let timeouts = Timeouts { timeout: None, longest: Duration::ZERO, is_probe: false };
        self.wait(operation, timeouts, None, None);
        self.expect_progress(operation, Some(token));
    }

    pub(super) fn expect_progress(&mut self, operation: OperationId, token: Option<String>) {
        self.pending.entry(operation).and_modify(|pending| pending.progress_token = token);
    }

    /// Ends a wait that never began.
    pub(super) fn refuse(&mut self, operation: OperationId, error: Error) {
        self.events.push_back(SessionEvent::Done(operation, Err(error).into()));
    }

    pub(super) fn finish(
        &mut self,
        operation: OperationId,
        result: Result<Json, Error>,
        response: Option<FrameId>,
    ) {
        let Some(pending) = self.pending.remove(&operation) else { return };
        let elapsed = self.now.saturating_sub(pending.started);
        let outcome = RequestOutcome {
            result,
            request: pending.frame,
            response,
            elapsed,
            status: pending.status,
        };
        self.events.push_back(SessionEvent::Done(operation, outcome));
    }

    /// Marks the request too, unless it was we who left.
    pub(super) fn fail_unanswered(&mut self, operation: OperationId, error: Error) {
        if self.release_glued(operation) {
            return;
        }
        let owed = self.pending.get(&operation).filter(|pending| pending.is_owed_an_answer());
        if let Some(frame) = owed.and_then(|pending| pending.frame)
            && !matches!(error, Error::Closed | Error::Cancelled)
        {
            self.recorder.mark_unanswered(frame);
        }
        self.finish(operation, Err(error), None);
    }

    /// Stops waiting, and tells the server in the way of its era.
    pub fn abandon(&mut self, operation: OperationId, error: Error) {
        let Some(pending) = self.pending.get(&operation) else { return };
        let is_handshake = |method: &str| matches!(method, "initialize" | "server/discover");
        let id =
            pending.request.as_ref().filter(|it| !is_handshake(&it.method)).map(|it| it.id.clone());
        let reason = if error == Error::Cancelled { "Cancelled" } else { "Timed out" };
        self.abort_exchanges(|exchange| exchange.operation == Some(operation));
        self.abort_process(operation);
        self.fail_unanswered(operation, error);
        let Some(id) = id else { return };
        if self.is_modern() && matches!(self.channel, Channel::Http) {
            self.note(&format!("{reason}: closed the stream of request {id}"));
        } else {
            let params = format!(r#"{{"requestId":{id},"reason":{}}}"#, json!(reason));
            let method = r#""method":"notifications/cancelled""#;
            self.send_unawaited(format!(r#"{{"jsonrpc":"2.0",{method},"params":{params}}}"#));
        }
    }

    pub(super) fn expire(&mut self) {
        let now = self.now;
        let is_due = |pending: &Pending| pending.deadline.is_some_and(|deadline| deadline <= now);
        // The server may be waiting for the user's answer.
        if !self.server_requests.is_empty() {
            self.extend_all();
        }
        let due = self.pending.iter().filter(|(_, pending)| is_due(pending));
        let due: Vec<_> = due.map(|(operation, pending)| (*operation, pending.waited())).collect();
        for (operation, waited) in due {
            if self.release_glued(operation) {
                continue;
            }
            self.end_pauses(operation);
            match self.pending.get(&operation).map(|pending| pending.unreadable) {
                Some(Some(message)) => self.fail_unreadable(operation, message),
                Some(None) => {
                    self.note_unfinished_line();
                    self.abandon(operation, Error::TimedOut(waited));
                }
                None => {}
            }
        }
    }

    pub(super) fn extend_all(&mut self) {
        self.pending.values_mut().for_each(|pending| pending.extend(self.now));
    }

    pub(super) fn on_progress(&mut self, params: &Members) {
        let Some(token) = params.get("progressToken") else { return };
        let has_token =
            |it: &Pending| it.progress_token.as_ref().is_some_and(|own| same_id(own, token));
        let Some((operation, pending)) = self.pending.iter_mut().find(|(_, it)| has_token(it))
        else {
            return;
        };
        pending.extend(self.now);
        let number = |name| params.get(name)?.parse().ok();
        let update = Update::Progress {
            progress: number("progress").unwrap_or_default(),
            total: number("total"),
            message: params.string("message").map(Into::into),
        };
        self.events.push_back(SessionEvent::Update(*operation, update));
    }

    /// What waits for the answer to this frame.
    pub(super) fn operation_for(&self, sent: FrameId) -> Option<(OperationId, &Pending)> {
        self.pending.iter().find(|(_, it)| it.frame == Some(sent)).map(|(id, it)| (*id, it))
    }

    /// The request that an unreadable answer must be for, if only one is open.
    pub(super) fn only_request(&self) -> Option<OperationId> {
        let mut open = self.pending.iter().filter(|(_, pending)| pending.is_owed_an_answer());
        let (only, _) = open.next()?;
        open.next().is_none().then_some(*only)
    }
}
