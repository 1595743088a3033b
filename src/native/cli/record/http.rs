//! Stands before one HTTP server, on loopback. A path here is the same path there.

use std::cell::Cell;
use std::process::ExitCode;
use std::sync::Arc;

use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode, Uri};
use url::Url;

use super::endpoint::EndpointRewriter;
use super::queue::{Piece, Queue};
use super::scribe::Scribe;
use super::tapped::{Tapped, Witness};
use crate::native::cli::failure::Failure;
use crate::native::cli::loopback::{admit, is_own_name, listen, serve};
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
        let (listener, port) = listen(port).await?;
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
        let answer = async move |request| relay.answer(request).await;
        tokio::select! {
            code = interrupted => Ok((code, scribe)),
            never = serve(listener, answer) => match never {},
        }
    })?;
    scribe.queue.send(Piece::Note("The recorder was stopped.".to_owned()));
    scribe.finish();
    Ok(ExitCode::from(code))
}

impl Relay {
    async fn answer(&self, request: Request<Incoming>) -> Reply {
        let (parts, body) = request.into_parts();
        let own_origin = match admit(&parts, self.port) {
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
