//! Records an HTTP exchange: its heads, and its response as events or as one body.

use super::messages::Source;
use super::{Consumer, Recorded, Recorder};
use crate::log::frame::{Direction, Exchange, Frame, FrameId, Kind};
use crate::protocol::headers::{EVENT_STREAM, JSON};
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::flaw::Flaw;
use crate::wire::seam::{HttpHead, HttpRequest, RouteError};
use crate::wire::sse::{Block, Blocks, SseEvent};
use crate::wire::{limits, lines};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExchangeKind {
    /// Over HTTP+SSE, its response is only a receipt.
    Post { is_request: bool, over_sse: bool },
    /// The GET stream of Streamable HTTP, or one that resumes a POST's.
    Listen,
    /// The one stream of HTTP+SSE.
    SseStream,
    /// No part of the conversation: OAuth, a probe, or the session's DELETE.
    Fetch,
}

/// What a response turned out to be.
pub enum Response {
    Events {
        is_truncated: bool,
    },
    /// With the frame of a body that is not a successful response's messages.
    Body {
        head: HttpHead,
        body: Vec<u8>,
        page: Option<FrameId>,
    },
    Broken,
}

pub struct HttpRecording {
    recorder: Recorder,
    kind: ExchangeKind,
    opener: FrameId,
    source: Source,
    exchange: Exchange,
    /// Set when the response is read as events. Otherwise it is gathered in `body`.
    events: Option<Blocks>,
    body: Vec<u8>,
    /// Holds the latest bytes of the response, unless some were skipped since.
    last_frame: Option<FrameId>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Open,
    Closed,
    /// Closed, and `last_frame` holds bytes that were cut off, which any others continue.
    Cut,
    /// The body passed the size limit, and the rest of it is skipped.
    Oversized,
}

impl Recorder {
    /// Logs an HTTP request whose body is no message, or was logged before a redirect.
    pub fn record_http_request(&self, request: &HttpRequest, body: &[u8]) -> FrameId {
        let frame = Source::of(Direction::Out).frame(Kind::Http, body, body);
        self.record(Frame { method: &request.method, subject: &request.url, ..frame })
    }
}

impl HttpRecording {
    /// `opener` is the request's frame, and `responds_to` the message whose answer it is to bring.
    pub fn new(
        recorder: &Recorder,
        kind: ExchangeKind,
        request: HttpRequest,
        opener: FrameId,
        responds_to: Option<FrameId>,
    ) -> Self {
        let recording = Self {
            recorder: recorder.clone(),
            kind,
            opener,
            source: Source { exchange: Some(opener), responds_to, ..Source::of(Direction::In) },
            exchange: Exchange { request, head: None, failure: None },
            events: None,
            body: Vec::new(),
            last_frame: None,
            state: State::Open,
        };
        recording.log_exchange();
        recording
    }

    pub fn opener(&self) -> FrameId {
        self.opener
    }

    pub fn request(&self) -> &HttpRequest {
        &self.exchange.request
    }

    /// As much as has come of a response that is not read as events.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub fn is_oversized(&self) -> bool {
        self.state == State::Oversized
    }

    pub fn reads_events(&self) -> bool {
        self.events.is_some()
    }

    pub fn is_success(&self) -> bool {
        self.exchange.head.as_ref().is_some_and(HttpHead::is_success)
    }

    pub fn has_type(&self, media_type: &str) -> bool {
        self.exchange.head.as_ref().is_some_and(|head| head.headers.media_type() == media_type)
    }

    pub fn feed_head(&mut self, head: HttpHead) {
        self.exchange.head = Some(head);
        self.log_exchange();
        if self.is_success() && self.has_type(EVENT_STREAM) && self.kind != ExchangeKind::Fetch {
            self.events.get_or_insert_default();
        }
    }

    pub fn feed(&mut self, bytes: &[u8], consume: Consumer) {
        match (&self.state, &mut self.events) {
            (State::Oversized, _) => {}
            (State::Closed | State::Cut, _) => self.keep(bytes),
            (State::Open, Some(events)) => {
                events.feed(bytes).into_iter().for_each(|block| self.record_event(block, consume));
            }
            (State::Open, None) if self.body.len() + bytes.len() > limits::MESSAGE_BYTES => {
                self.state = State::Oversized;
                let sample = lines::sample(self.take_rest(), bytes, limits::MESSAGE_BYTES);
                self.recorder.oversized(self.source, &sample, consume);
            }
            (State::Open, None) => self.body.extend_from_slice(bytes),
        }
    }

    /// Stops reading messages. Whatever still comes is logged at once, as it is.
    pub fn abort(&mut self) {
        let rest = self.take_rest();
        self.keep(&rest);
    }

    pub fn end(&mut self, failure: Option<&RouteError>, consume: Consumer) -> Response {
        if let Some(error) = failure {
            self.exchange.failure = Some(error.message.clone());
            self.log_exchange();
        }
        let rest = self.take_rest();
        let (response, is_truncated) = match (&self.events, failure, self.exchange.head.clone()) {
            (Some(_), ..) => {
                let is_truncated = !SseEvent::parse(&rest).data.is_empty();
                (Response::Events { is_truncated }, is_truncated)
            }
            (None, None, Some(head)) => {
                let page = self.record_body(&head, &rest, consume);
                return Response::Body { head, body: rest, page };
            }
            _ => (Response::Broken, !rest.is_empty()),
        };
        if is_truncated {
            let frame = self.source.with(Flaw::Truncated).frame(Kind::Stray, &rest, &rest);
            self.recorder.record(frame);
        } else {
            self.keep(&rest);
        }
        response
    }

    fn take_rest(&mut self) -> Vec<u8> {
        if self.state == State::Open {
            self.state = State::Closed;
        }
        self.events.as_mut().map_or_else(|| std::mem::take(&mut self.body), Blocks::take_rest)
    }

    /// Logs bytes that are no message and no fault. Blank ones, such as the LF of a final CRLF,
    /// join the frame before them.
    fn keep(&mut self, bytes: &[u8]) {
        let joins = self.state == State::Cut || bytes.trim_ascii().is_empty();
        let append = |last| self.recorder.0.log.borrow_mut().append(last, bytes);
        if bytes.is_empty() || joins && self.last_frame.is_some_and(append) {
            return;
        }
        let frame = match self.events {
            Some(_) => self.source.frame(Kind::Event, bytes, bytes),
            None => self.page(self.source, bytes),
        };
        (self.last_frame, self.state) = (Some(self.recorder.record(frame)), State::Cut);
    }

    fn record_event(&mut self, block: Block, consume: Consumer) {
        let raw = match block {
            Block::Whole(raw) => raw,
            Block::Oversized(sample) => {
                self.last_frame = None;
                return self.recorder.oversized(self.source, &sample, consume);
            }
        };
        let event = &SseEvent::parse(&raw);
        if event.carries_message() {
            consume(Recorded::Event { frame: None, event });
            self.last_frame = Some(self.recorder.messages(self.source, &raw, &event.data, consume));
        } else {
            let method = &String::from_utf8_lossy(event.name);
            let body = if event.data.is_empty() { raw.trim_ascii() } else { &event.data };
            let frame = Frame { method, ..self.source.frame(Kind::Event, &raw, body) };
            self.last_frame = Some(self.recorder.record(frame));
            consume(Recorded::Event { frame: self.last_frame, event });
        }
    }

    fn record_body(&mut self, head: &HttpHead, body: &[u8], consume: Consumer) -> Option<FrameId> {
        let (is_request, over_sse) = match self.kind {
            ExchangeKind::Fetch => return Some(self.record_page(self.source, head, body)),
            ExchangeKind::Post { is_request, over_sse } if head.is_success() => {
                (is_request, over_sse)
            }
            _ => return Some(self.record_refusal(head, body, consume)),
        };
        let (mut source, text) = (self.source, body.trim_ascii());
        if text.is_empty() {
            self.keep(body);
            return None;
        }
        if !over_sse {
            source.flaws.add_if(is_request && !self.has_type(JSON), Flaw::WrongContentType);
            source.flaws.add_if(!is_request && !self.may_get_a_body(), Flaw::UnexpectedBody);
        }
        if text.starts_with(b"{") || text.starts_with(b"[") {
            self.recorder.messages(source, body, text, consume);
            return None;
        }
        Some(self.record_page(source, head, body))
    }

    /// A batch gets its answers, and a malformed message an error.
    fn may_get_a_body(&self) -> bool {
        let log = self.recorder.0.log.borrow();
        let sent = self.source.responds_to.and_then(|frame| log.get(frame));
        sent.is_some_and(|sent| sent.method == "batch" || !sent.flaws.is_empty())
    }

    /// An error status, or a GET that is no stream.
    fn record_refusal(&self, head: &HttpHead, body: &[u8], consume: Consumer) -> FrameId {
        // The C# SDK sends its errors as an event, whatever the status.
        let message =
            if self.has_type(EVENT_STREAM) { SseEvent::parse(body).data } else { body.into() };
        if let Some(envelope) = str::from_utf8(message.trim_ascii()).ok().and_then(Envelope::scan)
            && envelope.shape == Shape::Error
        {
            consume(Recorded::HttpError(&envelope));
            if let ExchangeKind::Post { is_request: true, .. } = self.kind
                && let Some(sent) = self.source.responds_to
                && let Some(request) = self.recorder.sent(Direction::Out).answer_frame(sent)
            {
                return self.recorder.response(self.source, &envelope, body, &request);
            }
        }
        self.record_page(self.source, head, body)
    }

    fn record_page(&self, source: Source, head: &HttpHead, body: &[u8]) -> FrameId {
        // 405 is how a server says that it has no GET stream, or lets no client end a session.
        let failed = head.status >= 400 && !(head.status == 405 && self.request().method != "POST");
        // Over HTTP+SSE the answer may have come on the stream already.
        let is_answered =
            self.recorder.0.log.borrow().get(self.opener).is_some_and(|it| it.partner.is_some());
        let is_receipt = matches!(self.kind, ExchangeKind::Post { .. })
            && (head.status == 202 || is_answered && head.is_success());
        let partner = (!is_receipt).then_some(self.opener);
        self.recorder.record(Frame { failed, partner, ..self.page(source, body) })
    }

    fn page<'a>(&'a self, source: Source, body: &'a [u8]) -> Frame<'a> {
        let HttpRequest { method, url, .. } = self.request();
        Frame { method, subject: url, ..source.frame(Kind::Http, body, body) }
    }

    fn log_exchange(&self) {
        self.recorder.0.log.borrow_mut().set_exchange(self.opener, self.exchange.clone());
    }
}

impl Drop for HttpRecording {
    fn drop(&mut self) {
        if self.recorder.can_record() {
            self.abort();
        }
    }
}
