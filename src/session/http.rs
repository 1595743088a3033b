//! HTTP requests: their headers, who may see credentials, and redirects.

use url::Url;

use super::event_stream::Resume;
use super::inbound::Arrival;
use super::{Channel, Error, Session, Ticket, Timeouts};
use crate::log::frame::{Direction, Exchange, Frame, FrameId, Kind};
use crate::protocol::headers::{
    METHOD, NAME, PROTOCOL_VERSION, SESSION_ID, encode_value, named_by,
};
use crate::wire::envelope::Envelope;
use crate::wire::limits;
use crate::wire::seam::{Command, Headers, HttpHead, HttpRequest, StreamId};
use crate::wire::sse::Blocks;

pub const EVENT_STREAM: &str = "text/event-stream";
pub const JSON: &str = "application/json";
pub const LAST_EVENT_ID: &str = "Last-Event-ID";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Post {
        is_request: bool,
    },
    /// The GET stream of Streamable HTTP, or one that resumes a POST's.
    Listen,
    /// The one stream of HTTP+SSE.
    Channel,
    /// No part of the conversation: OAuth, a probe, or the session's DELETE.
    Fetch,
}

pub struct HttpStream {
    pub id: StreamId,
    pub role: Role,
    pub ticket: Option<Ticket>,
    pub opener: FrameId,
    pub exchange: Exchange,
    /// Set when the response is read as events. Otherwise it is gathered in `body`.
    pub events: Option<Blocks>,
    pub body: Vec<u8>,
    pub resume: Resume,
    pub is_hangup_due: bool,
    /// Kept until the response's head shows that it need not be sent elsewhere.
    pub sent: Vec<u8>,
    redirects: u8,
}

impl HttpStream {
    pub fn arrival(&self) -> Arrival {
        Arrival { exchange: Some(self.opener), ticket: self.ticket, ..Arrival::default() }
    }

    /// Where the response came from.
    pub fn url(&self) -> Option<Url> {
        let followed = self.exchange.head.as_ref().and_then(|head| head.followed_to.as_ref());
        Url::parse(followed.unwrap_or(&self.exchange.request.url)).ok()
    }
}

impl Session {
    /// Begins a Streamable HTTP conversation, or begins it again with no session.
    pub fn use_http(&mut self) {
        self.abort_exchanges(|exchange| exchange.role == Role::Listen);
        self.timers.retain(|(_, timer)| !matches!(timer, super::Timer::Reopen(None, _)));
        (self.channel, self.session_id, self.revision) = (Channel::Http, None, None);
    }

    /// The POST that would carry these bytes. `None` on stdio.
    pub fn post_for(&self, body: &[u8], extra: &Headers) -> Option<HttpRequest> {
        let url = match &self.channel {
            Channel::Http => &self.remote.as_ref()?.url,
            Channel::Sse(url) => url.as_ref()?,
            Channel::Closed(_) | Channel::Stdio(_) => return None,
        };
        let mut request = HttpRequest::new("POST", url.as_str())
            .with("Accept", format!("{JSON}, {EVENT_STREAM}"))
            .with("Content-Type", JSON);
        let envelope = self.is_modern().then(|| Envelope::scan(str::from_utf8(body).ok()?));
        if let Some(envelope @ Envelope { method: Some(method), .. }) = &envelope.flatten() {
            request.headers.set(METHOD, encode_value(method));
            if let Some(name) = named_by(method).and_then(|key| envelope.params()?.string(key)) {
                request.headers.set(NAME, encode_value(&name));
            }
        }
        extra.0.iter().for_each(|(name, value)| request.headers.set(name, value));
        Some(self.with_session(request))
    }

    /// The user's own headers come last, so that they can replace ours.
    pub(super) fn with_session(&self, mut request: HttpRequest) -> HttpRequest {
        if let Some(revision) = self.revision.filter(|revision| revision.traits().version_header) {
            request.headers.set(PROTOCOL_VERSION, revision.name());
        }
        if let Some((id, _)) = &self.session_id {
            request.headers.set(SESSION_ID, id);
        }
        if let Some(remote) = &self.remote {
            for (name, value) in &remote.headers.0 {
                request.headers.set(name, value);
                request.no_redirect |=
                    remote.through_browser && !name.eq_ignore_ascii_case("authorization");
            }
        }
        if let Some(authorization) = &self.authorization {
            request.headers.set("Authorization", authorization);
        }
        request
    }

    pub(super) fn session_delete(&self) -> Option<HttpRequest> {
        let remote = self.remote.as_ref().filter(|_| self.session_id.is_some())?;
        Some(self.with_session(HttpRequest::new("DELETE", remote.url.as_str())))
    }

    /// Sends a request just as it is, and gives back the response whatever its status.
    pub fn fetch(&mut self, ticket: Ticket, request: HttpRequest, body: Vec<u8>, wait: Timeouts) {
        if let Err(error) = self.permit(&body) {
            return self.refuse(ticket, error);
        }
        let frame = self.record_http_request(&request, &body);
        self.wait(ticket, wait, Some(frame), None);
        self.open_exchange(Role::Fetch, Some(ticket), frame, request, body);
    }

    pub(super) fn record_http_request(&self, request: &HttpRequest, body: &[u8]) -> FrameId {
        self.record(Frame {
            direction: Direction::Out,
            kind: Kind::Http,
            method: &request.method,
            subject: &request.url,
            raw: body,
            body,
            ..Frame::default()
        })
    }

    pub(super) fn open_exchange(
        &mut self,
        role: Role,
        ticket: Option<Ticket>,
        opener: FrameId,
        request: HttpRequest,
        body: Vec<u8>,
    ) -> &mut HttpStream {
        let id = self.new_stream();
        let exchange = Exchange { request: request.clone(), head: None, failure: None };
        self.log.borrow_mut().set_exchange(opener, exchange.clone());
        self.commands.push_back(Command::Http { stream: id, request, body: body.clone() });
        self.exchanges.entry(id.0).or_insert(HttpStream {
            id,
            role,
            ticket,
            opener,
            exchange,
            events: None,
            body: Vec::new(),
            resume: Resume::default(),
            is_hangup_due: false,
            sent: body,
            redirects: 0,
        })
    }

    pub(super) fn abort_exchanges(&mut self, is_unwanted: impl Fn(&HttpStream) -> bool) {
        let unwanted = self.exchanges.extract_if(.., |_, exchange| is_unwanted(exchange));
        self.commands.extend(unwanted.map(|(_, exchange)| Command::Close { stream: exchange.id }));
    }

    /// Sends the request on to `to`, as a new exchange.
    pub(super) fn redirect(&mut self, stream: HttpStream, head: &HttpHead, to: Url) {
        self.commands.push_back(Command::Close { stream: stream.id });
        if stream.redirects == limits::REDIRECTS {
            let text = format!("The server redirected more than {} times.", limits::REDIRECTS);
            self.note(&text);
            return stream.ticket.map_or((), |it| self.finish(it, Err(Error::Limit(text)), None));
        }
        let is_same_origin = stream.url().is_some_and(|from| from.origin() == to.origin());
        let mut request = HttpRequest { url: to.to_string(), ..stream.exchange.request };
        if !is_same_origin {
            let is_issuer = self.session_id.as_ref().is_some_and(|(_, by)| *by == to.origin());
            let is_its_own = |name: &str| is_issuer && name.eq_ignore_ascii_case(SESSION_ID);
            request.headers.0.retain(|(name, _)| may_cross_origins(name) || is_its_own(name));
            request.public_only |= !head.private_peer;
        }
        let opener = self.record_http_request(&request, &stream.sent);
        let next = self.open_exchange(stream.role, stream.ticket, opener, request, stream.sent);
        (next.redirects, next.resume) = (stream.redirects + 1, stream.resume);
    }
}

/// Where a response sends its request, if that can be done with the same method.
pub fn redirect_target(stream: &HttpStream, head: &HttpHead) -> Option<Url> {
    let request = &stream.exchange.request;
    let keeps_method = matches!(head.status, 301 | 302 | 307 | 308);
    let is_redirect = keeps_method || (head.status == 303 && request.method == "GET");
    let location = head.headers.get("location").filter(|_| is_redirect && !request.no_redirect)?;
    stream.url()?.join(location).ok().filter(|to| matches!(to.scheme(), "http" | "https"))
}

/// Any header of the user's may be a credential, so only the protocol's own are named.
fn may_cross_origins(name: &str) -> bool {
    let own = ["Accept", "Content-Type", PROTOCOL_VERSION, METHOD, NAME, LAST_EVENT_ID];
    own.iter().any(|own| own.eq_ignore_ascii_case(name))
        || name.to_ascii_lowercase().starts_with("mcp-param-")
}
