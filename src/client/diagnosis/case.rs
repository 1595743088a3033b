//! The evidence about a failed HTTP connection, and the probes that add to it.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use url::Url;

use super::browser::Page;
use super::ladder::Fix;
use crate::client::{Client, Error};
use crate::config::target::{Address, Endpoint, Target, TransportChoice};
use crate::log::frame::{Direction, FrameId, Kind};
use crate::log::store::Log;
use crate::oauth::{Challenge, Failure};
use crate::wire::json::Members;
use crate::wire::seam::{Headers, HttpHead, HttpRequest};

const EVENT_STREAM: &str = "text/event-stream";
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
const EXCERPT_BYTES: usize = 600;
/// It changes nothing in any revision, and any MCP server answers it in JSON-RPC.
const PING: &str = r#"{"jsonrpc":"2.0","id":"diagnosis","method":"ping"}"#;

/// One HTTP exchange with the server.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    pub frame: Option<FrameId>,
    /// The JSON-RPC method, or else the HTTP one.
    pub method: String,
    pub request: HttpRequest,
    pub head: Option<HttpHead>,
    pub redirected_to: Option<Url>,
    /// The start of the response's body.
    pub body: String,
    pub is_json_rpc: bool,
}

impl Attempt {
    pub fn status(&self) -> u16 {
        self.head.as_ref().map_or(0, |head| head.status)
    }

    /// A browser reports a redirect that it did not follow as status 0.
    pub fn is_redirect(&self) -> bool {
        self.head.is_some() && matches!(self.status(), 0 | 301..=303 | 307 | 308)
    }

    fn has_type(&self, media_type: &str) -> bool {
        self.head.as_ref().is_some_and(|head| head.headers.media_type() == media_type)
    }

    pub fn is_html(&self) -> bool {
        self.has_type("text/html")
    }

    pub fn is_event_stream(&self) -> bool {
        self.status() == 200 && self.has_type(EVENT_STREAM)
    }

    /// Some servers say even that a path or a method is wrong in JSON-RPC.
    pub fn is_mcp(&self) -> bool {
        let speaks = self.is_json_rpc || self.is_event_stream() || self.status() == 202;
        speaks && !matches!(self.status(), 404 | 405)
    }

    pub fn asks_for_token(&self) -> bool {
        let names_metadata = |head| Challenge::of(head).resource_metadata.is_some();
        self.status() == 401 && self.head.as_ref().is_some_and(names_metadata)
    }

    fn take_body(&mut self, body: &[u8]) {
        self.body = excerpt(body);
        self.is_json_rpc = match std::str::from_utf8(body).ok().and_then(Members::of) {
            Some(members) => members.get("jsonrpc").is_some(),
            // A broken message still shows that the URL is right.
            None => self.body.starts_with('{') && self.body.contains("\"jsonrpc\""),
        };
    }
}

pub fn excerpt(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT_BYTES)]);
    text.trim().to_owned() + if bytes.len() > EXCERPT_BYTES { "…" } else { "" }
}

pub struct Case<'a> {
    client: &'a Client,
    pub target: Target,
    pub endpoint: &'a Endpoint,
    pub url: Url,
    /// Set when the browser's own fetch was used.
    pub page: Option<&'a dyn Page>,
    pub sign_in: Option<&'a Failure>,
    pub attempts: Vec<Attempt>,
    /// The message URL that an HTTP+SSE stream gave, as it was written.
    pub announced: Option<(FrameId, String)>,
}

impl<'a> Case<'a> {
    pub fn gather(
        client: &'a Client,
        endpoint: &'a Endpoint,
        url: Url,
        page: Option<&'a dyn Page>,
        sign_in: Option<&'a Failure>,
    ) -> Self {
        let (target, attempts) = (client.target().clone(), Vec::new());
        let mut case =
            Self { client, target, endpoint, url, page, sign_in, attempts, announced: None };
        let since = client.lost().map_or(client.first_frame(), |(_, request)| request);
        case.read(&client.log().borrow(), since);
        case
    }

    /// The answer that the error is about. After a POST, a GET is only a fallback that failed too.
    pub fn telling_answer(&self, error: &Error) -> Option<&Attempt> {
        let is_meant = |attempt: &&Attempt| match error {
            Error::Http { head, .. } => attempt.head.is_some() && attempt.status() == head.status,
            _ => attempt.head.is_some(),
        };
        let answers = self.attempts.iter().rev().filter(is_meant);
        answers
            .filter(|it| it.request.method != "DELETE")
            .min_by_key(|it| it.request.method != "POST")
    }

    /// Collects the exchanges that carried MCP, and so none of a sign-in's.
    fn read(&mut self, log: &Log, since: FrameId) {
        for (id, frame) in log.frames_from(since) {
            if let Some(exchange) = log.exchange(id) {
                let accept = exchange.request.headers.get("accept").unwrap_or_default();
                if frame.kind == Kind::Http && !accept.contains(EVENT_STREAM) {
                    continue;
                }
                let (request, head) = (exchange.request.clone(), exchange.head.clone());
                let method = frame.method.to_owned();
                let mut attempt =
                    Attempt { frame: Some(id), method, request, head, ..Attempt::default() };
                attempt.redirected_to = destination(&attempt, self.attempts.last());
                self.attempts.push(attempt);
            } else if frame.direction == Direction::In && frame.exchange.is_some() {
                if frame.kind == Kind::Event && frame.method == "endpoint" {
                    self.announced = Some((id, excerpt(frame.body)));
                }
                let carrier = self.attempts.iter_mut().rfind(|it| it.frame == frame.exchange);
                if let Some(carrier) = carrier.filter(|it| it.body.is_empty()) {
                    carrier.take_body(frame.body);
                }
            }
        }
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The same target at another URL. Its headers stay behind if the origin changes.
    pub fn retry(&self, label: String, url: &Url, transport: TransportChoice) -> Fix {
        let is_same_origin = url.origin() == self.url.origin();
        let headers =
            if is_same_origin { self.endpoint.headers.clone() } else { Headers::default() };
        let address = Address::Url(Endpoint { url: url.to_string(), transport, headers });
        Fix::Retry { label, target: Target { address, ..self.target.clone() } }
    }

    /// With no header beyond this one and those that every POST needs.
    pub async fn ping(&self, url: &str, header: Option<&(String, String)>) -> Option<Attempt> {
        self.probe("POST", url, header.map(std::slice::from_ref).unwrap_or_default()).await
    }

    pub async fn plain_get(&self, url: &str) -> Option<Attempt> {
        self.probe("GET", url, &[]).await
    }

    pub async fn as_user(&self, method: &str, url: &Url) -> Option<Attempt> {
        self.probe(method, url.as_str(), &self.endpoint.headers.0).await
    }

    /// Every probe leaves here, and none for another origin than the one that the user named.
    async fn probe(
        &self,
        method: &str,
        url: &str,
        headers: &[(String, String)],
    ) -> Option<Attempt> {
        Url::parse(url).ok().filter(|url| url.origin() == self.url.origin())?;
        let (mut request, mut body) =
            (HttpRequest::new(method, url).with("Accept", EVENT_STREAM), "");
        if method == "POST" {
            request.headers.set("Accept", format!("application/json, {EVENT_STREAM}"));
            request.headers.set("Content-Type", "application/json");
            body = PING;
        }
        headers.iter().for_each(|(name, value)| request.headers.set(name, value));
        request.no_redirect = true;
        let fetch = pin!(self.client.fetch(request.clone(), body.into()));
        let late = self.client.runtime().sleep(PROBE_TIMEOUT);
        let Either::Left((answer, _)) = select(fetch, late).await else { return None };
        let (head, body) = answer.response.ok()?;
        let mut attempt =
            Attempt { frame: answer.frame, request, head: Some(head), ..Attempt::default() };
        attempt.take_body(&body);
        Some(attempt)
    }
}

/// Where this exchange's redirect leads, or where the one before it led.
fn destination(attempt: &Attempt, before: Option<&Attempt>) -> Option<Url> {
    let url = Url::parse(&attempt.request.url).ok()?;
    match &attempt.head {
        Some(HttpHead { followed_to: Some(end), .. }) => Url::parse(end).ok(),
        Some(head) if attempt.is_redirect() => url.join(head.headers.get("location")?).ok(),
        _ => before.filter(|it| it.is_redirect())?.redirected_to.clone().filter(|to| *to == url),
    }
}
