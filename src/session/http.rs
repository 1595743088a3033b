//! HTTP requests: their headers, who may see credentials, and redirects.

use std::time::Duration;

use url::Url;

use super::event_stream::Resume;
use super::{ABORTED_EXCHANGES, Channel, Error, OperationId, Session, Timeouts};
use crate::log::frame::FrameId;
use crate::protocol::headers::{
    EVENT_STREAM, JSON, METHOD, NAME, PROTOCOL_VERSION, SESSION_ID, encode_value, named_by,
};
use crate::recorder::{ExchangeKind, HttpRecording};
use crate::wire::envelope::Envelope;
use crate::wire::limits;
use crate::wire::seam::{Command, Headers, HttpHead, HttpRequest, StreamId};

pub const LAST_EVENT_ID: &str = "Last-Event-ID";
const DPOP: &str = "DPoP";
/// How often one request is sent again with a server's nonce, which may change once meanwhile.
const NONCES: u8 = 2;

/// Makes DPoP proofs. Each is good for one request, so it is added only as that leaves.
pub trait Prover {
    /// `None` for a request that has no bound token.
    fn proof(&self, request: &HttpRequest, now: Duration) -> Option<String>;
    /// Sees each response to a proof. True if it refuses only for lack of the nonce that it gives.
    fn learn_nonce(&self, head: &HttpHead) -> bool;
}

pub struct HttpStream {
    pub id: StreamId,
    pub kind: ExchangeKind,
    pub operation: Option<OperationId>,
    pub recording: HttpRecording,
    /// Where the response came from, once it has begun.
    pub url: Option<Url>,
    pub resume: Resume,
    pub is_close_due: bool,
    /// Kept until the response's head shows that it need not be sent elsewhere.
    pub sent: Vec<u8>,
    redirects: u8,
    /// `None` if the request has no proof of ours.
    nonces_left: Option<u8>,
}

impl Session {
    /// Begins a Streamable HTTP conversation, or begins it again with no session.
    pub fn use_http(&mut self) {
        self.abort_exchanges(|exchange| exchange.kind == ExchangeKind::Listen);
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
        let (Some(remote), Some(_)) = (&self.remote, &self.session_id) else { return None };
        Some(self.with_session(HttpRequest::new("DELETE", remote.url.as_str())))
    }

    /// Sends a request just as it is, and gives back the response whatever its status.
    pub fn fetch(
        &mut self,
        operation: OperationId,
        request: HttpRequest,
        body: Vec<u8>,
        wait: Timeouts,
    ) {
        if let Err(error) = self.permit(&body) {
            return self.refuse(operation, error);
        }
        let frame = self.recorder.record_http_request(&request, &body);
        self.wait(operation, wait, Some(frame), None);
        self.open_exchange(ExchangeKind::Fetch, Some(operation), frame, request, body);
    }

    pub(super) fn open_exchange(
        &mut self,
        kind: ExchangeKind,
        operation: Option<OperationId>,
        opener: FrameId,
        mut request: HttpRequest,
        body: Vec<u8>,
    ) -> &mut HttpStream {
        let proof = self.prover.as_ref().and_then(|prover| prover.proof(&request, self.now));
        if let Some(proof) = &proof {
            request.headers.set(DPOP, proof);
        }
        let id = self.new_stream();
        // After a redirect or a resumption, the message is in an earlier frame than the opener.
        let awaited = operation.and_then(|it| self.pending.get(&it)?.frame);
        let responds_to = match kind {
            ExchangeKind::Post { .. } => awaited.or(Some(opener)),
            ExchangeKind::Listen => awaited,
            ExchangeKind::SseStream | ExchangeKind::Fetch => None,
        };
        let recording =
            HttpRecording::new(&self.recorder, kind, request.clone(), opener, responds_to);
        self.commands.push_back(Command::Http { stream: id, request, body: body.clone() });
        self.exchanges.entry(id.0).or_insert(HttpStream {
            id,
            kind,
            operation,
            recording,
            url: None,
            resume: Resume::default(),
            is_close_due: false,
            sent: body,
            redirects: 0,
            nonces_left: proof.map(|_| NONCES),
        })
    }

    pub(super) fn abort_exchanges(&mut self, is_unwanted: impl Fn(&HttpStream) -> bool) {
        let unwanted: Vec<_> = self.exchanges.extract_if(.., |_, it| is_unwanted(it)).collect();
        unwanted.into_iter().for_each(|(_, stream)| self.abort(stream.id, stream.recording));
    }

    /// The only way in which an exchange is closed from this side.
    pub(super) fn abort(&mut self, stream: StreamId, mut recording: HttpRecording) {
        self.commands.push_back(Command::Close { stream });
        recording.abort();
        if self.aborted.len() == ABORTED_EXCHANGES {
            self.aborted.pop_first();
        }
        self.aborted.insert(stream.0, recording);
    }

    /// Keeps the response's nonce, and says whether to [`Self::prove_again`].
    pub(super) fn lacks_nonce(&self, stream: &HttpStream, head: &HttpHead) -> bool {
        let (Some(prover), Some(left)) = (&self.prover, stream.nonces_left) else { return false };
        prover.learn_nonce(head) && left > 0
    }

    /// Sends a refused request once more, as a new exchange with a new proof.
    pub(super) fn prove_again(&mut self, stream: HttpStream) {
        let request = stream.recording.request().clone();
        self.abort(stream.id, stream.recording);
        let opener = self.recorder.record_http_request(&request, &stream.sent);
        let next = self.open_exchange(stream.kind, stream.operation, opener, request, stream.sent);
        next.nonces_left = stream.nonces_left.map(|left| left.saturating_sub(1));
        (next.redirects, next.resume) = (stream.redirects, stream.resume);
    }

    /// Sends the request on to `to`, as a new exchange.
    pub(super) fn redirect(&mut self, stream: HttpStream, head: &HttpHead, to: Url) {
        let mut request = HttpRequest { url: to.to_string(), ..stream.recording.request().clone() };
        self.abort(stream.id, stream.recording);
        if stream.redirects == limits::REDIRECTS {
            let text = format!("The server redirected more than {} times.", limits::REDIRECTS);
            self.note(&text);
            return stream
                .operation
                .map_or((), |it| self.finish(it, Err(Error::Limit(text)), None));
        }
        if stream.url.is_none_or(|from| from.origin() != to.origin()) {
            let is_issuer = self.session_id.as_ref().is_some_and(|(_, by)| *by == to.origin());
            let is_its_own = |name: &str| is_issuer && name.eq_ignore_ascii_case(SESSION_ID);
            request.headers.0.retain(|(name, _)| may_cross_origins(name) || is_its_own(name));
            request.public_only |= !head.private_peer;
        }
        let opener = self.recorder.record_http_request(&request, &stream.sent);
        let next = self.open_exchange(stream.kind, stream.operation, opener, request, stream.sent);
        (next.redirects, next.resume) = (stream.redirects + 1, stream.resume);
    }
}

/// Where a response sends its request, if that can be done with the same method.
pub fn redirect_target(stream: &HttpStream, head: &HttpHead) -> Option<Url> {
    let request = stream.recording.request();
    let keeps_method = matches!(head.status, 301 | 302 | 307 | 308);
    let is_redirect = keeps_method || (head.status == 303 && request.method == "GET");
    if !is_redirect || request.no_redirect {
        return None;
    }
    let to = stream.url.as_ref()?.join(head.headers.get("location")?).ok()?;
    matches!(to.scheme(), "http" | "https").then_some(to)
}

/// Any header of the user's may be a credential, so only the protocol's own are named.
fn may_cross_origins(name: &str) -> bool {
    let own = ["Accept", "Content-Type", PROTOCOL_VERSION, METHOD, NAME, LAST_EVENT_ID];
    own.iter().any(|own| own.eq_ignore_ascii_case(name))
        || name.to_ascii_lowercase().starts_with("mcp-param-")
}
