//! Event streams: a POST's, the session's GET stream, their resumption, and HTTP+SSE.

use std::time::Duration;

use url::Url;

use super::http::{HttpStream, LAST_EVENT_ID};
use super::{Channel, Error, OperationId, Session, SessionEvent, Timeouts, Timer, back_off};
use crate::log::frame::FrameId;
use crate::protocol::headers::EVENT_STREAM;
use crate::recorder::ExchangeKind;
use crate::wire::json::Json;
use crate::wire::seam::{HttpHead, HttpRequest, RouteError};
use crate::wire::sse::SseEvent;

const DEFAULT_RETRY: Duration = Duration::from_secs(1);
/// Keeps `retry: 0` from becoming a busy loop.
const SHORTEST_RETRY: Duration = Duration::from_millis(100);
/// How often a GET stream that has never opened is tried again.
const FIRST_ATTEMPTS: u32 = 3;
/// A stream that stays open this long works, even if it says nothing.
const HEALTHY: Duration = Duration::from_secs(10);

/// Of the stream on which the server speaks unasked.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum StreamState {
    /// The server offers none, or none was asked for.
    #[default]
    Absent,
    Open,
    /// It is being opened again.
    Broken(Error),
}

/// What one stream hands on to the one that continues it.
#[derive(Clone, Default)]
pub struct Resume {
    pub opened: Option<Duration>,
    /// This stream, or one before it.
    pub has_opened: bool,
    last_event_id: Option<String>,
    retry: Option<Duration>,
    /// How many streams in a row have brought nothing new.
    fruitless: u32,
    /// The stream before this one was accepted, so a refusal now means that its token has expired.
    pub was_authorized: bool,
}

/// A GET that would have continued a stream, and that the server refused with 401 or 403.
pub struct UnauthorizedStream {
    pub head: HttpHead,
    /// Its `Authorization` header.
    pub sent: Option<String>,
    pub frame: FrameId,
    operation: Option<OperationId>,
    resume: Resume,
}

impl Session {
    /// Opens the GET stream on which a server of the handshake era speaks unasked.
    pub fn listen(&mut self) {
        self.open_event_stream(None, Resume::default());
    }

    /// Begins an HTTP+SSE conversation. The operation is done when messages can be sent.
    pub fn use_sse(&mut self, operation: OperationId, timeouts: Timeouts) {
        self.use_http();
        self.abort_exchanges(|exchange| exchange.kind == ExchangeKind::SseStream);
        self.channel = Channel::Sse(None);
        let Some(request) = self.get() else { return self.refuse(operation, Error::Closed) };
        let frame = self.recorder.record_http_request(&request, &[]);
        self.wait(operation, timeouts, Some(frame), None);
        self.open_exchange(ExchangeKind::SseStream, Some(operation), frame, request, Vec::new());
    }

    pub(super) fn open_event_stream(&mut self, operation: Option<OperationId>, resume: Resume) {
        let is_wanted = operation.is_none_or(|it| self.pending.contains_key(&it));
        let (true, Some(mut request)) = (is_wanted, self.get()) else { return };
        if let Some(id) = &resume.last_event_id {
            request.headers.set(LAST_EVENT_ID, id);
        }
        let frame = self.recorder.record_http_request(&request, &[]);
        self.open_exchange(ExchangeKind::Listen, operation, frame, request, Vec::new()).resume =
            Resume { opened: None, ..resume };
    }

    /// The request behind the stream may have run, so only the GET is ever sent again.
    pub(super) fn on_unauthorized(&mut self, stream: &HttpStream, head: HttpHead) {
        let refused = UnauthorizedStream {
            head,
            sent: stream.recording.request().headers.get("authorization").map(str::to_owned),
            frame: stream.recording.opener(),
            operation: stream.operation,
            resume: Resume { was_authorized: false, ..stream.resume.clone() },
        };
        if stream.resume.was_authorized {
            self.events.push_back(SessionEvent::UnauthorizedStream(refused));
        } else {
            self.give_up(&refused);
        }
    }

    /// Tries again with the latest [`Self::set_authorization`].
    pub fn retry_stream(&mut self, refused: UnauthorizedStream) {
        let is_own =
            |it: &HttpStream| it.kind == ExchangeKind::Listen && it.operation == refused.operation;
        if matches!(self.channel, Channel::Http) && !self.exchanges.values().any(is_own) {
            self.open_event_stream(refused.operation, refused.resume);
        }
    }

    pub fn give_up(&mut self, refused: &UnauthorizedStream) {
        let status = refused.head.status;
        let Some(operation) = refused.operation else {
            self.note(&format!("The GET stream got {status}, so the server cannot speak unasked"));
            self.events.push_back(SessionEvent::Stream(StreamState::Absent, refused.frame));
            return;
        };
        let text = format!(
            "The server took the request, but refused the stream for its answer with {status}. \
             The request may have run, so it was not sent again."
        );
        self.finish(operation, Err(Error::Protocol(text)), Some(refused.frame));
    }

    fn get(&self) -> Option<HttpRequest> {
        let request = HttpRequest::new("GET", self.remote.as_ref()?.url.as_str());
        Some(self.with_session(request.with("Accept", EVENT_STREAM)))
    }

    /// `base` is the URL of the stream that announced it.
    pub(super) fn on_endpoint(
        &mut self,
        kind: ExchangeKind,
        operation: Option<OperationId>,
        base: Option<&Url>,
        event: &SseEvent,
        frame: FrameId,
    ) {
        let Some(operation) = operation.filter(|it| self.pending.contains_key(it)) else { return };
        let announced = String::from_utf8_lossy(&event.data);
        let url = base.and_then(|base| base.join(announced.trim()).ok());
        let origin = self.remote.as_ref().map(|remote| remote.url.origin());
        let result = match url {
            _ if kind != ExchangeKind::SseStream => {
                Err("The server answered a POST with an HTTP+SSE stream.".to_owned())
            }
            Some(url) if Some(url.origin()) == origin => {
                self.note(&format!("Messages go to {url}"));
                self.channel = Channel::Sse(Some(url));
                Ok(Json::null())
            }
            Some(url) => Err(format!(
                "The stream wants messages at {url}, on another origin. Nothing was sent there."
            )),
            None => Err(format!("The stream wants messages at {announced:?}, which is no URL.")),
        };
        self.finish(operation, result.map_err(Error::Protocol), Some(frame));
    }

    pub(super) fn on_events_end(
        &mut self,
        stream: &HttpStream,
        failure: Option<RouteError>,
        is_truncated: bool,
    ) {
        // Bytes may have been lost with it. The end of an HTTP+SSE stream gets its note below.
        if stream.kind != ExchangeKind::SseStream
            && let Some(failure) = &failure
        {
            self.note(&failure.message);
        }
        let place = if is_truncated { "in mid-message" } else { "before the answer" };
        let error = |text: String| failure.map_or(Error::Protocol(text), Error::Route);
        match (stream.kind, stream.operation) {
            (ExchangeKind::SseStream, _) if !matches!(self.channel, Channel::Sse(_)) => {}
            (ExchangeKind::SseStream, _) => {
                let error = error("The server ended its event stream.".to_owned());
                self.note(&error.to_string());
                self.close_with_error(error);
            }
            // A server may end its stream whenever it likes, and have the client poll.
            (ExchangeKind::Listen, None) => {
                if let error @ Error::Route(_) = error(String::new()) {
                    self.report_stream(stream, StreamState::Broken(error));
                }
                self.reopen_later(stream);
            }
            (ExchangeKind::Post { is_request: false, .. }, Some(operation)) => {
                self.finish(operation, Ok(Json::null()), None);
            }
            (_, Some(operation)) if self.pending.contains_key(&operation) => {
                if !self.is_modern() && stream.resume.last_event_id.is_some() {
                    self.reopen_later(stream);
                } else {
                    let error = error(format!("The server ended the stream {place}."));
                    self.fail_unanswered(operation, error);
                }
            }
            _ => {}
        }
    }

    /// A GET got no stream. Returns whether it will be sent again.
    pub(super) fn retry_get(&mut self, stream: &HttpStream, error: &Error) -> bool {
        let has_worked = stream.resume.has_opened;
        let is_retried = match (stream.operation, error) {
            // Its request's timeout ends this.
            (Some(_), _) => error.is_transient(),
            (None, Error::Http { head, .. }) if matches!(head.status, 200..300 | 405) => false,
            (None, _) if has_worked => true,
            (None, _) => error.is_transient() && stream.resume.fruitless < FIRST_ATTEMPTS,
        };
        if has_worked && is_retried {
            self.report_stream(stream, StreamState::Broken(error.clone()));
        } else {
            self.report_stream(stream, StreamState::Absent);
        }
        if is_retried {
            self.reopen_later(stream);
        }
        is_retried
    }

    pub(super) fn report_stream(&mut self, stream: &HttpStream, state: StreamState) {
        if stream.kind == ExchangeKind::Listen && stream.operation.is_none() {
            self.events.push_back(SessionEvent::Stream(state, stream.recording.opener()));
        }
    }

    fn reopen_later(&mut self, stream: &HttpStream) {
        let mut resume = stream.resume.clone();
        let was_healthy = resume.opened.is_some_and(|opened| self.now >= opened + HEALTHY);
        resume.fruitless = if was_healthy { 1 } else { resume.fruitless.saturating_add(1) };
        let asked = resume.retry.unwrap_or(DEFAULT_RETRY).max(SHORTEST_RETRY);
        let pause = resume.fruitless.checked_sub(2).map_or(Duration::ZERO, back_off);
        self.after(asked.max(pause), Timer::Reopen(stream.operation, resume));
    }
}

impl Resume {
    pub fn learn(&mut self, event: &SseEvent) {
        self.retry = event.retry.or(self.retry);
        let id = event.id.map(|id| String::from_utf8_lossy(id).into_owned());
        if event.carries_message() || (id.is_some() && id != self.last_event_id) {
            self.fruitless = 0;
        }
        // It goes back in a header.
        let is_usable = |id: &String| !id.is_empty() && !id.contains(char::is_control);
        if id.is_some() {
            self.last_event_id = id.filter(is_usable);
        }
    }
}
