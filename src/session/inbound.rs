//! What a server sends, on any transport: logged with its flaws, then matched or passed on.

use std::borrow::Cow;

use serde_json::json;

use super::pending::{Sent, same_id};
use super::{Channel, Error, Notification, ServerRequest, Session, SessionEvent, Ticket};
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::protocol::rpc_error::{RpcError, code};
use crate::wire::envelope::{Envelope, Shape, id_in_prefix};
use crate::wire::flaw::{Flaw, Flaws};
use crate::wire::json::{Json, Members};
use crate::wire::limits;

/// How some bytes arrived.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    /// The frame that opened their HTTP exchange.
    pub exchange: Option<FrameId>,
    /// The wait that this exchange serves.
    pub ticket: Option<Ticket>,
    pub flaws: Flaws,
}

impl Arrival {
    pub fn with(self, flaw: Flaw) -> Self {
        Self { flaws: self.flaws.union(flaw.into()), ..self }
    }

    pub fn frame<'a>(self, kind: Kind, raw: &'a [u8], body: &'a [u8]) -> Frame<'a> {
        let Self { exchange, flaws, .. } = self;
        Frame { direction: Direction::In, kind, flaws, raw, body, exchange, ..Frame::default() }
    }
}

/// Fills in what a message says of itself.
pub fn frame_of<'a>(envelope: &'a Envelope, subject: &'a str, blank: Frame<'a>) -> Frame<'a> {
    let kind = match envelope.shape {
        Shape::Request => Kind::Request,
        Shape::Notification => Kind::Notification,
        Shape::Result => Kind::Result,
        Shape::Error => Kind::Error,
    };
    Frame {
        kind,
        subject,
        flaws: blank.flaws.union(envelope.flaws),
        failed: envelope.is_failure(),
        method: envelope.method.as_deref().unwrap_or_default(),
        rpc_id: envelope.id.unwrap_or_default(),
        body: envelope.text.as_bytes(),
        ..blank
    }
}

impl Session {
    /// Takes one line, event or body. `body` is `raw` without its framing.
    pub(super) fn receive(&mut self, raw: &[u8], body: &[u8], mut arrival: Arrival) {
        // Checking first is several times faster on the text that needs no repair.
        let text = str::from_utf8(body).map_or_else(|_| String::from_utf8_lossy(body), Cow::from);
        arrival.flaws.add_if(matches!(text, Cow::Owned(_)), Flaw::NotUtf8);
        if let Some(envelope) = Envelope::scan(&text) {
            return self.on_message(&envelope, raw, arrival);
        }
        if let Some(batch) = Envelope::scan_batch(&text) {
            let is_allowed = self.revision.is_some_and(|revision| revision.traits().batches);
            arrival.flaws.add_if(!is_allowed, Flaw::BatchNotAllowed);
            // The first frame holds the whole batch's bytes.
            for (index, envelope) in batch.iter().enumerate() {
                let raw = if index == 0 { raw } else { envelope.text.as_bytes() };
                self.on_message(envelope, raw, arrival);
            }
            return;
        }
        let glued = arrival.exchange.is_none().then(|| Envelope::scan_glued(&text)).flatten();
        match glued {
            Some((start, envelope)) => {
                // Repairs move offsets, so only clean text can be cut at the same place.
                let is_clean = !arrival.flaws.has(Flaw::NotUtf8);
                let (front, rest) = raw.split_at(if is_clean { start } else { raw.len() });
                let front_text = &text.as_bytes()[..start];
                self.record(arrival.with(Flaw::GluedText).frame(Kind::Stray, front, front_text));
                self.on_message(&envelope, rest, arrival);
            }
            None => _ = self.record(arrival.with(Flaw::NotJsonRpc).frame(Kind::Stray, raw, body)),
        }
    }

    /// Takes the start of a message that is over the limit, and fails the request that it answers.
    pub(super) fn receive_oversized(&mut self, sample: &[u8], arrival: Arrival) {
        let text = String::from_utf8_lossy(sample);
        let is_response = !text.contains("\"method\"");
        let ticket = match id_in_prefix(&text) {
            Some(id) => self.ticket_for(id),
            None => arrival.ticket.or_else(|| self.only_request()).filter(|_| is_response),
        };
        let partner = self.request_of(ticket).map(|request| request.frame);
        let frame = arrival.with(Flaw::TooLarge).frame(Kind::Stray, sample, sample);
        let frame = self.record(Frame { partner, ..frame });
        if let Some(ticket) = ticket {
            self.finish(ticket, Err(over_limit(Flaw::TooLarge)), Some(frame));
        }
    }

    fn on_message(&mut self, envelope: &Envelope, raw: &[u8], arrival: Arrival) {
        if matches!(envelope.shape, Shape::Result | Shape::Error) {
            return self.on_response(envelope, raw, arrival);
        }
        let subject = envelope.subject().unwrap_or_default();
        let frame = self.record(frame_of(envelope, &subject, arrival.frame(Kind::Stray, raw, raw)));
        let method = envelope.method.as_deref().unwrap_or_default();
        let is_readable = !envelope.flaws.has(Flaw::TooDeep);
        let params = || Json::checked(envelope.payload.filter(|_| is_readable).unwrap_or("{}"));
        match (envelope.shape, envelope.id, method) {
            (Shape::Request, Some(id), _) => {
                self.on_request(
                    id,
                    ServerRequest { method: method.into(), params: params(), frame },
                );
            }
            (.., "notifications/message") => {}
            (.., "notifications/progress") => {
                envelope.params().inspect(|params| self.on_progress(params));
            }
            (.., "notifications/cancelled") => {
                envelope.params().inspect(|params| self.on_withdrawal(params));
            }
            _ => {
                let notification = Notification { method: method.into(), params: params() };
                self.events.push_back(SessionEvent::Notified(notification));
            }
        }
    }

    fn on_request(&mut self, id: &str, question: ServerRequest) {
        if self.is_modern() && matches!(self.channel, Channel::Http) {
            self.note("Not answered: over HTTP, 2026-07-28 has no requests from the server");
            return;
        }
        self.asked.push((question.frame, id.to_owned(), question.method.clone()));
        if question.method == "ping" {
            self.respond(question.frame, Ok(json!({})));
        } else if self.asked.len() > limits::OPEN_QUESTIONS {
            let error = RpcError::new(code::INTERNAL_ERROR, "Too many requests are waiting");
            self.respond(question.frame, Err(error));
        } else {
            self.events.push_back(SessionEvent::Asked(question));
        }
    }

    fn on_withdrawal(&mut self, params: &Members) {
        let Some(id) = params.get("requestId") else { return };
        if let Some(index) = self.asked.iter().position(|(_, asked, _)| same_id(asked, id)) {
            self.events.push_back(SessionEvent::Withdrawn(self.asked.remove(index).0));
            self.extend_all();
        }
    }

    fn on_response(&mut self, envelope: &Envelope, raw: &[u8], mut arrival: Arrival) {
        let id = envelope.id.filter(|id| *id != "null");
        // An error with no id is about whatever this exchange carried.
        let is_anonymous = id.is_none() && envelope.shape == Shape::Error;
        let carried = arrival.ticket.filter(|_| is_anonymous);
        let ticket = id.and_then(|id| self.ticket_for(id)).or(carried);
        let mut request = self.request_of(ticket).cloned();
        if ticket.is_none() {
            let mut settled = self.settled.iter_mut().rev();
            match id.and_then(|id| settled.find(|settled| same_id(&settled.request.id, id))) {
                Some(settled) => {
                    let is_second = std::mem::replace(&mut settled.was_answered, true);
                    arrival.flaws.add_if(is_second, Flaw::AnsweredTwice);
                    request = Some(settled.request.clone());
                }
                None => {
                    let is_excused = is_anonymous && self.may_answer_malformed(&arrival);
                    arrival.flaws.add_if(!is_excused, Flaw::Unmatched);
                }
            }
        }
        let frame = self.record_response(envelope, raw, arrival, request.as_ref());
        if let Some(ticket) = ticket {
            self.finish(ticket, answer_in(envelope), Some(frame));
        }
    }

    /// Streamable HTTP says which send a reply belongs to. Elsewhere only the order does.
    pub(super) fn may_answer_malformed(&self, arrival: &Arrival) -> bool {
        match self.channel {
            Channel::Http => arrival.exchange.is_some_and(|opener| {
                let log = self.log.borrow();
                log.get(opener).is_some_and(|it| it.method == "batch" || !it.flaws.is_empty())
            }),
            _ => self.malformed_send.is_some(),
        }
    }

    pub(super) fn record_response(
        &self,
        envelope: &Envelope,
        raw: &[u8],
        arrival: Arrival,
        request: Option<&Sent>,
    ) -> FrameId {
        let mut frame = frame_of(envelope, "", arrival.frame(Kind::Stray, raw, raw));
        if let Some(request) = request {
            (frame.method, frame.subject) = (&request.method, &request.subject);
            frame.partner = Some(request.frame).filter(|_| !frame.flaws.has(Flaw::AnsweredTwice));
        }
        self.record(frame)
    }
}

pub fn answer_in(envelope: &Envelope) -> Result<Json, Error> {
    match (envelope.shape, envelope.payload) {
        _ if envelope.flaws.has(Flaw::TooDeep) => Err(over_limit(Flaw::TooDeep)),
        (Shape::Error, Some(error)) => Err(Error::Rpc(RpcError(Json::checked(error)))),
        (_, Some(result)) => Ok(Json::checked(result)),
        (_, None) => {
            Err(Error::Protocol("The server's answer has neither a result nor an error.".into()))
        }
    }
}

fn over_limit(flaw: Flaw) -> Error {
    Error::Limit(format!("The server's answer is {}, so it was not read.", flaw.describe()))
}
