//! Stands before one HTTP server, on loopback. A path here is the same path there.

use std::cell::Cell;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{
    CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderMap, HeaderValue, ORIGIN,
};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use url::Url;

use super::endpoint::EndpointRewriter;
use super::queue::{Piece, Queue};
use super::scribe::Scribe;
use super::tapped::{Tapped, Witness};
use crate::native::cli::failure::Failure;
use crate::native::cli::output::{print, tell};
use crate::native::host::http::{clients, failure, head_of, lines_of};
use crate::native::host::{self, is_insecure};
use crate::native::tls_args::INSECURE;
use crate::protocol::headers::EVENT_STREAM;
use crate::wire::limits;
use crate::wire::seam::{HttpHead, HttpRequest};

/// These are about one connection, and each side has its own.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

const SIGN_IN: &str = "The server wants an OAuth sign-in. A host that checks the server's \
    `resource` against its own URL will not sign in through the recorder: give it a token in an \
    Authorization header.";

type Reply = Response<Either<Tapped, Full<Bytes>>>;

struct Relay {
    server: Url,
    port: u16,
    client: reqwest::Client,
    proxy: Option<String>,
    queue: Arc<Queue>,
    exchanges: Cell<u64>,
    has_told_of_sign_in: Cell<bool>,
}

/// The recording begins only once there is a port.
pub fn relay(
    server: Url,
    port: u16,
    start: impl FnOnce() -> Result<Scribe, Failure>,
) -> Result<ExitCode, Failure> {
    let (code, scribe) = host::run(async {
        let interrupted = host::interrupted();
        let cannot_listen = |error| format!("cannot listen on 127.0.0.1:{port}: {error}");
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot_listen)?;
        let port = listener.local_addr().map_err(cannot_listen)?.port();
        if server.port_or_known_default() == Some(port)
            && server.host_str().is_some_and(is_own_name)
        {
            return Err(Failure::from(format!("the URL names the recorder's own port, {port}")));
        }
        let proxy = clients::proxy_for(&server);
        let client = clients::client_for(&HttpRequest::default(), &server, proxy.is_some()).await;
        let client = client.map_err(|error| error.message)?;
        print(format!("http://127.0.0.1:{port}{}\n", server.path()).as_bytes())?;
        let scribe = start()?;
        let queue = scribe.queue.clone();
        if is_insecure() {
            tell(INSECURE);
            queue.send(Piece::Note("With --insecure, no certificate was checked.".to_owned()));
        }
        let (exchanges, has_told_of_sign_in) = Default::default();
        let relay = Relay { server, port, client, proxy, queue, exchanges, has_told_of_sign_in };
        tokio::select! {
            code = interrupted => Ok((code, scribe)),
            never = serve(listener, Rc::new(relay)) => match never {},
        }
    })?;
    scribe.queue.send(Piece::Note("The recorder was stopped.".to_owned()));
    scribe.finish();
    Ok(ExitCode::from(code))
}

async fn serve(listener: TcpListener, relay: Rc<Relay>) -> Infallible {
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Probably out of file descriptors, which closing connections will free.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        _ = socket.set_nodelay(true);
        let relay = relay.clone();
        let service = service_fn(move |request| {
            let relay = relay.clone();
            async move { Ok::<_, Infallible>(relay.answer(request).await) }
        });
        let mut http = http1::Builder::new();
        tokio::task::spawn_local(
            http.auto_date_header(false).serve_connection(TokioIo::new(socket), service),
        );
    }
}

impl Relay {
    async fn answer(&self, request: Request<Incoming>) -> Reply {
        let (parts, body) = request.into_parts();
        let own_origin = match self.admit(&parts) {
            Ok(origin) => origin,
            Err(cause) => return own_reply(StatusCode::FORBIDDEN, cause),
        };
        match Limited::new(body, limits::MESSAGE_BYTES).collect().await {
            Ok(body) => self.forward(parts, body.to_bytes(), own_origin).await,
            Err(error) if error.is::<LengthLimitError>() => {
                let cause = format!("A request is over {} MiB.", limits::MESSAGE_BYTES >> 20);
                self.queue.send(Piece::Note(format!("{cause} Loupe refused it.")));
                own_reply(StatusCode::PAYLOAD_TOO_LARGE, &cause)
            }
            Err(_) => own_reply(StatusCode::BAD_REQUEST, "The request's body broke off."),
        }
    }

    /// Gives our origin as this host spells it. Any web page can send requests to loopback.
    fn admit(&self, Parts { headers, uri, .. }: &Parts) -> Result<String, &'static str> {
        let mut hosts = headers.get_all(HOST).iter().map(|it| it.to_str().unwrap_or_default());
        let host = hosts.next().filter(|_| hosts.next().is_none()).unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        if !is_own_name(name) || port != self.port.to_string() || uri.authority().is_some() {
            return Err("This Host is not the recorder's. Use the URL that it printed.");
        }
        let own = format!("http://{host}");
        // A browser names no origin for a picture or a frame.
        let is_from_page =
            headers.get("sec-fetch-site").is_some_and(|it| it == "cross-site" || it == "same-site");
        if is_from_page || headers.get_all(ORIGIN).iter().any(|origin| *origin != *own) {
            return Err("A request from another origin is not passed on.");
        }
        Ok(own)
    }

    /// Whatever the path is, the origin stays the server's.
    fn url_for(&self, uri: &Uri) -> Url {
        let mut url = self.server.clone();
        url.set_path(uri.path());
        // The server's own query may hold a key, so the printed URL is without it.
        if uri.query().is_some() || url.path() != self.server.path() {
            url.set_query(uri.query());
        }
        url
    }

    async fn forward(&self, parts: Parts, body: Bytes, own_origin: String) -> Reply {
        let Parts { method, uri, mut headers, .. } = parts;
        let url = self.url_for(&uri);
        let seen = HttpRequest {
            headers: lines_of(&headers),
            ..HttpRequest::new(method.as_str(), url.as_str())
        };
        let number = self.exchanges.replace(self.exchanges.get() + 1);
        let mut witness = Witness::of_request(&self.queue, number, seen, body.clone());

        remove_hop_by_hop(&mut headers);
        headers.remove(HOST);
        let mut outgoing = self.client.request(method.clone(), url.clone()).headers(headers);
        if !body.is_empty() {
            outgoing = outgoing.body(body);
        }
        let response = match outgoing.send().await {
            Ok(response) => response,
            Err(error) => {
                let error = failure::of_request(&error, &url, self.proxy.as_deref());
                let reply = own_reply(StatusCode::BAD_GATEWAY, &error.message);
                witness.fail(error);
                return reply;
            }
        };
        let head = head_of(&response, self.proxy.is_some());
        self.tell_of_sign_in(&head);
        let may_name_endpoint = method == Method::GET
            && head.headers.media_type() == EVENT_STREAM
            && head.content_codings().is_empty();
        witness.head(head);
        let (mut parts, body) = Response::from(response).into_parts();
        remove_hop_by_hop(&mut parts.headers);
        parts.version = hyper::Version::HTTP_11;
        if may_name_endpoint {
            parts.headers.remove(CONTENT_LENGTH);
        }
        let rewriter =
            may_name_endpoint.then(|| EndpointRewriter::new(self.server.origin(), own_origin));
        Response::from_parts(parts, Either::Left(Tapped::new(body, url, witness, rewriter)))
    }

    fn tell_of_sign_in(&self, head: &HttpHead) {
        let challenge = head.headers.get("www-authenticate").filter(|_| head.status == 401);
        if challenge.is_some_and(|it| it.contains("resource_metadata"))
            && !self.has_told_of_sign_in.replace(true)
        {
            tell(SIGN_IN);
        }
    }
}

fn is_own_name(name: &str) -> bool {
    name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named =
        headers.get(CONNECTION).and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned();
    for name in named.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

fn own_reply(status: StatusCode, cause: &str) -> Reply {
    let mut reply = Response::new(Either::Right(format!("mcp-loupe record: {cause}\n").into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    reply
}
