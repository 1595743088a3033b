//! One HTTP exchange. Redirects are handed back, never followed.

pub mod body;
pub mod clients;
mod cookies;
pub mod failure;
pub mod tls;

use std::rc::Rc;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Request, Response};
use tokio::io::AsyncBufReadExt;
use url::Url;

pub(super) use self::cookies::Cookies;
use super::Outlet;
use crate::wire::address::is_private;
use crate::wire::seam::{
    CODINGS, Ending, Event, Headers, HttpHead, HttpRequest, RouteCause, RouteError,
};

const AGENT: &str = concat!("mcp-loupe/", env!("CARGO_PKG_VERSION"));
const GZIP_MARK: &[u8] = &[0x1f, 0x8b];

pub(super) async fn exchange(
    request: HttpRequest,
    body: Vec<u8>,
    cookies: Rc<Cookies>,
    outlet: Outlet,
) {
    let outcome = relay(&request, body, &cookies, &outlet).await;
    outlet.end(outcome.map_or_else(Ending::Failed, |()| Ending::Complete)).await;
}

async fn relay(
    request: &HttpRequest,
    body: Vec<u8>,
    cookies: &Cookies,
    outlet: &Outlet,
) -> Result<(), RouteError> {
    let url = Url::parse(&request.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| invalid("The URL"))?;
    let cookies = (!request.no_cookies).then_some(cookies);
    let added = added_to(request, &url, cookies);
    let outgoing = outgoing(request, &url, &added, body)?;
    let proxy = clients::proxy_for(&url);
    let client = clients::client_for(request, &url, proxy.is_some()).await?;
    let response = client.execute(outgoing).await;
    let response = response.map_err(|error| failure::of_request(&error, &url, proxy.as_deref()))?;
    cookies.iter().for_each(|cookies| cookies.keep(&url, response.headers()));

    let head = HttpHead { added, ..head_of(&response, proxy.is_some()) };
    let (codings, refusing_proxy) = (head.content_codings(), proxy.filter(|_| head.status == 407));
    let is_text = ["json", "event-stream"].iter().any(|it| head.headers.media_type().ends_with(it));
    let head = HttpHead { is_decoded: !codings.is_empty(), ..head };
    outlet.emit(Event::Head { stream: outlet.stream, head }).await;
    if let Some(proxy) = refusing_proxy {
        return Err(failure::of_proxy_refusal(&proxy));
    }
    let failed = |error| failure::of_body(&error, &url, &codings);
    let mut body = body::decoded(response, &codings).await.map_err(failed)?;
    let is_unlabelled = is_text && body.fill_buf().await.map_err(failed)?.starts_with(GZIP_MARK);
    loop {
        let chunk = body.fill_buf().await.map_err(failed)?;
        let length = chunk.len();
        outlet.data(chunk).await;
        body.consume(length);
        if is_unlabelled {
            let message = "The response is gzip, but no Content-Encoding says so.";
            return Err(RouteError::new(RouteCause::Undecodable, message));
        }
        if length == 0 {
            return Ok(());
        }
    }
}

/// Chosen here and not by the library, so that the log can show them.
fn added_to(request: &HttpRequest, url: &Url, cookies: Option<&Cookies>) -> Headers {
    let mut added = Headers::default();
    for (name, value) in [("User-Agent", AGENT), ("Accept-Encoding", &CODINGS.join(", "))] {
        if request.headers.get(name).is_none() {
            added.set(name, value);
        }
    }
    if let Some(line) = cookies.and_then(|it| it.header(url, request.headers.get("cookie"))) {
        added.set("Cookie", line);
    }
    added
}

fn invalid(what: &str) -> RouteError {
    RouteError::new(RouteCause::Other, format!("{what} is not valid."))
}

fn outgoing(
    request: &HttpRequest,
    url: &Url,
    added: &Headers,
    body: Vec<u8>,
) -> Result<Request, RouteError> {
    let method =
        Method::from_bytes(request.method.as_bytes()).map_err(|_| invalid("The method"))?;
    let mut outgoing = Request::new(method, url.clone());
    let own = request.headers.0.iter().filter(|(name, _)| added.get(name).is_none());
    for (name, value) in own.chain(&added.0) {
        let (Ok(key), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(invalid(&format!("The header {name:?}")));
        };
        outgoing.headers_mut().append(key, value);
    }
    *outgoing.body_mut() = (!body.is_empty()).then(|| body.into());
    Ok(outgoing)
}

pub fn lines_of(headers: &HeaderMap) -> Headers {
    let lines = headers.iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    Headers(lines.collect())
}

pub fn head_of(response: &Response, is_proxied: bool) -> HttpHead {
    // A proxy's address says nothing about the server's.
    let peer = response.remote_addr().filter(|_| !is_proxied);
    HttpHead {
        status: response.status().as_u16(),
        headers: lines_of(response.headers()),
        private_peer: peer.is_some_and(|peer| is_private(peer.ip())),
        ..HttpHead::default()
    }
}
