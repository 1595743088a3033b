//! One HTTP exchange. Redirects are handed back, never followed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, Request, Response};
use url::Url;

use super::Outlet;
use crate::wire::address::{is_private, names_loopback};
use crate::wire::seam::{Ending, Event, Headers, HttpHead, HttpRequest, RouteCause, RouteError};

/// Node and uvicorn drop an idle connection after five seconds, and a request can race with that.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);

thread_local! {
    /// Built on first use, because reading the system's certificates is slow.
    static CLIENTS: RefCell<HashMap<Kind, Client>> = RefCell::default();
}

pub(super) async fn exchange(request: HttpRequest, body: Vec<u8>, outlet: Outlet) {
    let outcome = relay(&request, body, &outlet).await;
    outlet.end(outcome.map_or_else(Ending::Failed, |()| Ending::Complete)).await;
}

async fn relay(request: &HttpRequest, body: Vec<u8>, outlet: &Outlet) -> Result<(), RouteError> {
    let outgoing = outgoing(request, body)?;
    let url = outgoing.url().clone();
    let client = if request.public_only { pinned_client(&url).await? } else { client(&url)? };
    let mut response = client.execute(outgoing).await.map_err(|error| explain(&error, &url))?;
    outlet.emit(Event::Head { stream: outlet.stream, head: head_of(&response) }).await;
    while let Some(chunk) = response.chunk().await.map_err(|error| explain(&error, &url))? {
        outlet.data(&chunk).await;
    }
    Ok(())
}

fn outgoing(request: &HttpRequest, body: Vec<u8>) -> Result<Request, RouteError> {
    let invalid = |what: &str| RouteError::new(RouteCause::Other, format!("{what} is not valid."));
    let url = Url::parse(&request.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| invalid("The URL"))?;
    let method =
        Method::from_bytes(request.method.as_bytes()).map_err(|_| invalid("The method"))?;
    let mut outgoing = Request::new(method, url);
    for (name, value) in &request.headers.0 {
        let (Ok(key), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(invalid(&format!("The header {name:?}")));
        };
        outgoing.headers_mut().append(key, value);
    }
    *outgoing.body_mut() = (!body.is_empty()).then(|| body.into());
    Ok(outgoing)
}

fn head_of(response: &Response) -> HttpHead {
    let lines = response.headers().iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    // A peer on another port is a proxy, whose address says nothing about the server's.
    let port = response.url().port_or_known_default();
    let peer = response.remote_addr().filter(|peer| Some(peer.port()) == port);
    HttpHead {
        status: response.status().as_u16(),
        headers: Headers(lines.collect()),
        followed_to: None,
        private_peer: peer.is_some_and(|peer| is_private(peer.ip())),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    tls: bool,
    loopback: bool,
}

impl Kind {
    fn of(url: &Url) -> Self {
        Self { tls: url.scheme() == "https", loopback: names_loopback(url) }
    }

    fn builder(self) -> ClientBuilder {
        #[expect(deprecated, reason = "the post-quantum provider needs a large C build")]
        let provider = rustls::crypto::ring::default_provider();
        // Fails only when it is installed already.
        let _ = provider.install_default();
        let builder = Client::builder()
            .user_agent(concat!("mcp-loupe/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .pool_idle_timeout(IDLE_CONNECTION);
        let builder = if self.tls { builder } else { builder.tls_certs_only([]) };
        if self.loopback { builder.no_proxy() } else { builder }
    }
}

fn client(url: &Url) -> Result<Client, RouteError> {
    let kind = Kind::of(url);
    CLIENTS.with_borrow_mut(|clients| match clients.get(&kind) {
        Some(client) => Ok(client.clone()),
        None => Ok(clients.entry(kind).or_insert(build(kind.builder())?).clone()),
    })
}

/// A client that connects only to the addresses checked here, whatever the name resolves to later.
async fn pinned_client(url: &Url) -> Result<Client, RouteError> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let found = tokio::net::lookup_host(format!("{host}:{port}")).await;
    let addresses: Vec<SocketAddr> = found.map_err(|_| not_resolved(host))?.collect();
    if let Some(address) = addresses.iter().map(SocketAddr::ip).find(|ip| is_private(*ip)) {
        let message = format!(
            "A public server pointed Loupe to {host}, which is at the private address {address}. \
             Nothing was sent there."
        );
        return Err(RouteError::new(RouteCause::Refused, message));
    }
    build(Kind::of(url).builder().resolve_to_addrs(host, &addresses))
}

fn build(builder: ClientBuilder) -> Result<Client, RouteError> {
    builder.build().map_err(|error| {
        let message = format!("TLS could not be set up: {}.", root_cause(&error));
        RouteError::new(RouteCause::Tls, message)
    })
}

fn not_resolved(host: &str) -> RouteError {
    RouteError::new(RouteCause::NameNotResolved, format!("The name {host} does not resolve."))
}

/// Names the host but never the whole URL, which may hold a secret.
fn explain(error: &reqwest::Error, url: &Url) -> RouteError {
    let host = url.host_str().unwrap_or_default();
    let peer = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let root = root_cause(error);
    let refused = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    let (cause, message) = if error.is_dns() {
        return not_resolved(host);
    } else if root.downcast_ref().is_some_and(refused) {
        (RouteCause::ConnectionRefused, format!("Nothing is listening at {peer}."))
    } else if root.is::<rustls::Error>() {
        (RouteCause::Tls, format!("TLS with {peer} failed: {root}."))
    } else if error.is_connect() {
        (RouteCause::Other, format!("Could not connect to {peer}: {root}."))
    } else {
        (RouteCause::Interrupted, format!("The connection to {peer} broke: {root}."))
    };
    RouteError::new(cause, message)
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    // An `io::Error` leaves the error that it wraps out of its chain of sources.
    match (error.downcast_ref().and_then(io::Error::get_ref), error.source()) {
        (Some(wrapped), _) => root_cause(wrapped),
        (None, Some(source)) => root_cause(source),
        (None, None) => error,
    }
}
