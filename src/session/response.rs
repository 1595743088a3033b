//! HTTP responses: what each status and content type means for the request that was carried.

use std::time::Duration;

use super::http::{EVENT_STREAM, HttpStream, JSON, Role, redirect_target};
use super::inbound::{Arrival, answer_in};
use super::{Channel, Error, Session, SessionEvent, Timer};
use crate::log::frame::{Frame, FrameId, Kind};
use crate::protocol::headers::SESSION_ID;
use crate::protocol::rpc_error::code;
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::flaw::Flaw;
use crate::wire::json::Json;
use crate::wire::seam::{Command, Ending, Event, HttpHead, RouteError, StreamId};
use crate::wire::sse::{Blocks, SseEvent};
use crate::wire::{limits, lines};

/// How long a response may stay open once it has served. A browser has only six connections.
const LINGER: Duration = Duration::from_secs(1);
/// How much of a body an error quotes.
const EXCERPT_BYTES: usize = 500;

impl Session {
    pub(super) fn on_http_event(&mut self, mut stream: HttpStream, event: Event) {
        match event {
            Event::Head { head, .. } => {
                stream.exchange.head = Some(head.clone());
                self.log.borrow_mut().set_exchange(stream.opener, stream.exchange.clone());
                if let Some(to) = redirect_target(&stream, &head) {
                    return self.redirect(stream, &head, to);
                }
                self.on_head(&mut stream, &head);
            }
            Event::Data { bytes, .. } if stream.events.is_some() => {
                self.on_event_bytes(&mut stream, &bytes);
            }
            Event::Data { bytes, .. }
                if stream.body.len() + bytes.len() > limits::MESSAGE_BYTES =>
            {
                self.commands.push_back(Command::Close { stream: stream.id });
                let arrival = stream.arrival();
                let sample = lines::sample(stream.body, &bytes, limits::MESSAGE_BYTES);
                return self.receive_oversized(&sample, arrival);
            }
            Event::Data { bytes, .. } => stream.body.extend(bytes),
            Event::Stderr { .. } => {}
            Event::End { ending: Ending::Failed(error), .. } => {
                return self.on_end(stream, Some(error));
            }
            Event::End { .. } => return self.on_end(stream, None),
        }
        if stream.role == Role::Fetch && is_event_stream(&stream) && holds_an_event(&stream.body) {
            self.commands.push_back(Command::Close { stream: stream.id });
            return self.on_end(stream, None);
        }
        if self.has_served(&stream) && !std::mem::replace(&mut stream.is_hangup_due, true) {
            self.after(LINGER, Timer::Hangup(stream.id));
        }
        self.exchanges.insert(stream.id.0, stream);
    }

    pub(super) fn hang_up(&mut self, id: StreamId) {
        if let Some(stream) = self.exchanges.remove(&id.0) {
            self.commands.push_back(Command::Close { stream: id });
            self.on_end(stream, None);
        }
    }

    fn has_served(&self, stream: &HttpStream) -> bool {
        let is_awaited = stream.ticket.is_some_and(|ticket| self.pending.contains_key(&ticket));
        match stream.role {
            Role::Post { .. } => !is_awaited,
            Role::Listen => stream.events.is_none() || (stream.ticket.is_some() && !is_awaited),
            Role::Channel => stream.events.is_none() || !matches!(self.channel, Channel::Sse(_)),
            Role::Fetch => is_event_stream(stream),
        }
    }

    fn on_head(&mut self, stream: &mut HttpStream, head: &HttpHead) {
        stream.sent = Vec::new();
        if let Some(pending) = stream.ticket.and_then(|ticket| self.pending.get_mut(&ticket)) {
            pending.status = Some(head.status);
        }
        if !head.is_success() || stream.role == Role::Fetch {
            return;
        }
        if self.request_of(stream.ticket).is_some_and(|request| request.method == "initialize") {
            let issued = head.headers.get(SESSION_ID).zip(stream.url());
            self.session_id = issued.map(|(id, url)| (id.to_owned(), url.origin()));
        }
        if is_event_stream(stream) {
            stream.events = Some(Blocks::default());
            (stream.resume.opened, stream.resume.was_admitted) = (Some(self.now), true);
        }
    }

    fn on_end(&mut self, mut stream: HttpStream, failure: Option<RouteError>) {
        if let Some(error) = &failure {
            stream.exchange.failure = Some(error.message.clone());
            self.log.borrow_mut().set_exchange(stream.opener, stream.exchange.clone());
        }
        if stream.events.is_some() {
            return self.on_events_end(stream, failure);
        }
        let (error, frame) = match (failure, stream.exchange.head.clone()) {
            (None, Some(head)) => match self.on_body(&mut stream, head) {
                Some(failure) => failure,
                None => return,
            },
            (failure, _) => {
                if !stream.body.is_empty() {
                    let arrival = stream.arrival().with(Flaw::Truncated);
                    self.record(arrival.frame(Kind::Stray, &stream.body, &stream.body));
                }
                let error = failure.map_or(Error::Closed, Error::Route);
                let text = error.to_string();
                let (raw, exchange) = (text.as_bytes(), Some(stream.opener));
                self.record(Frame { raw, body: raw, exchange, failed: true, ..Frame::default() });
                // The server may be restarting.
                if stream.role == Role::Listen && self.reopen_later(&stream) {
                    return;
                }
                (error, None)
            }
        };
        let is_unauthorized = stream.role == Role::Listen && error.wants_authorization();
        match (error, stream.ticket) {
            (Error::Http { head, .. }, _) if is_unauthorized => self.on_unauthorized(stream, head),
            (error, Some(ticket)) => self.finish(ticket, Err(error), frame),
            (_, None) => {}
        }
    }

    /// Gives what the exchange's wait must fail with, if that is still open and can get no answer.
    fn on_body(
        &mut self,
        stream: &mut HttpStream,
        head: HttpHead,
    ) -> Option<(Error, Option<FrameId>)> {
        let body = std::mem::take(&mut stream.body);
        let mut arrival = stream.arrival();
        let is_request = match stream.role {
            Role::Fetch => {
                let frame = self.record_http_response(stream, &body, arrival);
                self.events.push_back(SessionEvent::Fetched(stream.ticket?, head, body));
                self.finish(stream.ticket?, Ok(Json::null()), Some(frame));
                return None;
            }
            Role::Post { is_request } if head.is_success() => is_request,
            _ => return Some(self.on_refusal(stream, head, &body)),
        };
        let is_sse = matches!(self.channel, Channel::Sse(_));
        let has_json_type = head.headers.media_type() == JSON;
        let is_unasked = !is_request && !is_sse && !self.may_answer_malformed(&arrival);
        arrival.flaws.add_if(is_unasked, Flaw::UnexpectedBody);
        arrival.flaws.add_if(is_request && !is_sse && !has_json_type, Flaw::WrongContentType);
        let text = body.trim_ascii();
        let mut page = None;
        if text.starts_with(b"{") || text.starts_with(b"[") {
            self.receive(&body, text, arrival);
        } else if !text.is_empty() {
            page = Some(self.record_http_response(stream, &body, arrival));
        }
        if !is_request {
            self.finish(stream.ticket?, Ok(Json::null()), None);
            return None;
        }
        // Some servers accept a request here and answer it on the GET stream.
        let is_listening = self.exchanges.values().any(|other| other.role == Role::Listen);
        if is_sse || (head.status == 202 && is_listening) {
            return None;
        }
        if page.is_some() {
            return Some((Error::Http { head, body: excerpt(&body) }, page));
        }
        let text = format!("The server's HTTP {} holds no answer to the request.", head.status);
        self.fail_unanswered(stream.ticket?, Error::Protocol(text));
        None
    }

    /// An error status, or a GET that is no stream.
    fn on_refusal(
        &mut self,
        stream: &HttpStream,
        head: HttpHead,
        body: &[u8],
    ) -> (Error, Option<FrameId>) {
        let request = self.request_of(stream.ticket).filter(|_| stream.role != Role::Listen);
        // The C# SDK sends its errors as an event, whatever the status.
        let message =
            if is_event_stream(stream) { SseEvent::parse(body).data } else { body.into() };
        let envelope = str::from_utf8(message.trim_ascii()).ok().and_then(Envelope::scan);
        let envelope = envelope.filter(|envelope| envelope.shape == Shape::Error);
        let frame = match envelope.as_ref().zip(request) {
            Some((envelope, _)) => self.record_response(envelope, body, stream.arrival(), request),
            None => self.record_http_response(stream, body, stream.arrival()),
        };
        let had_session = stream.exchange.request.headers.get(SESSION_ID).is_some();
        let error = match envelope.and_then(|envelope| answer_in(&envelope).err()) {
            // This 404 is about the method or the resource, and not the session.
            Some(Error::Rpc(error))
                if head.status == 404
                    && matches!(
                        error.code(),
                        Some(code::METHOD_NOT_FOUND | code::RESOURCE_NOT_FOUND)
                    ) =>
            {
                Error::Rpc(error)
            }
            _ if head.status == 404 && had_session => Error::SessionExpired,
            Some(error) if !matches!(head.status, 401 | 403) => error,
            _ => Error::Http { head, body: excerpt(body) },
        };
        (error, Some(frame))
    }

    fn record_http_response(&self, stream: &HttpStream, body: &[u8], arrival: Arrival) -> FrameId {
        let status = stream.exchange.head.as_ref().map_or(0, |head| head.status);
        let request = &stream.exchange.request;
        // 405 is how a server says that it has no GET stream, or lets no client end a session.
        let failed = status >= 400 && !(status == 405 && request.method != "POST");
        let is_receipt = matches!(stream.role, Role::Post { .. }) && status == 202;
        self.record(Frame {
            failed,
            method: &request.method,
            subject: &request.url,
            partner: (!is_receipt).then_some(stream.opener),
            ..arrival.frame(Kind::Http, body, body)
        })
    }
}

fn is_event_stream(stream: &HttpStream) -> bool {
    stream.exchange.head.as_ref().is_some_and(|head| head.headers.media_type() == EVENT_STREAM)
}

/// A priming event or a comment does not count.
fn holds_an_event(body: &[u8]) -> bool {
    let is_whole = body.ends_with(b"\n\n") || body.ends_with(b"\r\n\r\n");
    is_whole && !SseEvent::parse(body).data.trim_ascii().is_empty()
}

fn excerpt(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(EXCERPT_BYTES)]);
    text.trim().to_owned() + if body.len() > EXCERPT_BYTES { "…" } else { "" }
}
