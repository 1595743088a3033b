//! One HTTP exchange. Redirects are handed back, never followed.

mod clients;
mod cookies;
mod failure;
pub mod tls;

use std::convert::Infallible;
use std::future::ready;
use std::rc::Rc;

use http_body_util::BodyExt;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderName, HeaderValue, USER_AGENT};
use reqwest::{Body, Method, Request, Response};
use tower::{ServiceExt, service_fn};
use tower_http::decompression::{Decompression, DecompressionBody};
use url::Url;

pub(super) use self::cookies::Cookies;
use super::Outlet;
use crate::wire::address::is_private;
use crate::wire::seam::{Ending, Event, Headers, HttpHead, HttpRequest, RouteCause, RouteError};

const AGENT: &str = concat!("mcp-loupe/", env!("CARGO_PKG_VERSION"));
const CODINGS: &str = "gzip, deflate, br, zstd";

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
    let coding = head.content_coding();
    let (parts, mut body) = decoded(response, coding.as_deref()).await.into_parts();
    let is_decoded = coding.is_some() && !parts.headers.contains_key(CONTENT_ENCODING);
    outlet.emit(Event::Head { stream: outlet.stream, head: HttpHead { is_decoded, ..head } }).await;
    let coding = coding.filter(|_| is_decoded);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| failure::of_body(&*error, &url, coding.as_deref()))?;
        if let Some(chunk) = frame.data_ref() {
            outlet.data(chunk).await;
        }
    }
    Ok(())
}

/// Chosen here and not by the library, so that the log can show them.
fn added_to(request: &HttpRequest, url: &Url, cookies: Option<&Cookies>) -> Headers {
    let mut added = Headers::default();
    for (name, key, value) in
        [("User-Agent", USER_AGENT, AGENT), ("Accept-Encoding", ACCEPT_ENCODING, CODINGS)]
    {
        if request.headers.get(key.as_str()).is_none() {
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

fn head_of(response: &Response, is_proxied: bool) -> HttpHead {
    let lines = response.headers().iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    // A proxy's address says nothing about the server's.
    let peer = response.remote_addr().filter(|_| !is_proxied);
    HttpHead {
        status: response.status().as_u16(),
        headers: Headers(lines.collect()),
        private_peer: peer.is_some_and(|peer| is_private(peer.ip())),
        ..HttpHead::default()
    }
}

/// The layer that reqwest would apply itself. It removes `Content-Encoding`, so it runs only
/// once the head has been copied.
async fn decoded(
    response: Response,
    coding: Option<&str>,
) -> hyper::Response<DecompressionBody<Body>> {
    let mut response = hyper::Response::from(response);
    if let Some(Ok(coding)) = coding.map(HeaderValue::from_str) {
        response.headers_mut().insert(CONTENT_ENCODING, coding);
    }
    let mut response = Some(response);
    let received = service_fn(|_| ready(Ok::<_, Infallible>(response.take().unwrap_or_default())));
    let Ok(decoded) = Decompression::new(received).oneshot(hyper::Request::new(())).await;
    decoded
}
