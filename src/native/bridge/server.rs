//! The bridge's HTTP: the page's files, and the upgrade to its socket.

use std::convert::Infallible;
use std::future::ready;
use std::rc::Rc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{HeaderValue, LOCATION, SEC_WEBSOCKET_PROTOCOL};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::task::spawn_local;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::assets::{self, Reply, text};
use super::gate::{OPEN_PATH, Refusal, parse_origin};
use super::{Bridge, session, tell};
use crate::wire::codec::{SOCKET_PATH, SUBPROTOCOL};

pub async fn serve(listener: TcpListener, bridge: Rc<Bridge>) -> Infallible {
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Probably out of file descriptors, which closing connections will free.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let bridge = bridge.clone();
        let service =
            service_fn(move |request| ready(Ok::<_, Infallible>(answer(&bridge, request))));
        let mut http = http1::Builder::new();
        let connection =
            http.timer(TokioTimer::new()).serve_connection(TokioIo::new(socket), service);
        spawn_local(connection.with_upgrades());
    }
}

fn answer(bridge: &Rc<Bridge>, request: Request<Incoming>) -> Reply {
    if !bridge.gate.knows_host(request.headers()) {
        return text(StatusCode::FORBIDDEN, "Open the address that stdio-bridge printed.");
    }
    match (request.method(), request.uri().path()) {
        (&Method::GET, SOCKET_PATH) => upgrade(bridge, request),
        (&Method::GET, path) if path.starts_with(OPEN_PATH) => {
            open(bridge, &path[OPEN_PATH.len()..])
        }
        (&Method::GET | &Method::HEAD, path) => assets::get(bridge.files, path),
        _ => text(StatusCode::METHOD_NOT_ALLOWED, "The bridge answers only GET and HEAD."),
    }
}

fn open(bridge: &Bridge, code: &str) -> Reply {
    let Some(Ok(address)) = bridge.gate.redeem(code).map(HeaderValue::try_from) else {
        return text(
            StatusCode::FORBIDDEN,
            "This address works only once. Open the one that stdio-bridge printed.",
        );
    };
    let mut reply = text(StatusCode::SEE_OTHER, "");
    reply.headers_mut().insert(LOCATION, address);
    reply
}

fn upgrade(bridge: &Rc<Bridge>, request: Request<Incoming>) -> Reply {
    let caller = match bridge.gate.admit(request.headers()) {
        Ok(caller) => caller,
        Err(Refusal::Token) => return text(StatusCode::UNAUTHORIZED, "The token is wrong."),
        Err(Refusal::Origin(origin)) => {
            // A browser hides the status from the page, so the terminal has to say it.
            if let Ok(origin) = parse_origin(&origin) {
                tell(&format!(
                    "Refused a page at {origin}. If it is yours: --allow-origin {origin}"
                ));
            }
            return text(StatusCode::FORBIDDEN, "This origin is not allowed.");
        }
    };
    let Ok(mut reply) = create_response_with_body(&request, Full::default) else {
        return text(StatusCode::BAD_REQUEST, "This address takes only a WebSocket.");
    };
    reply.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL));
    let bridge = bridge.clone();
    spawn_local(async move {
        if let Ok(socket) = hyper::upgrade::on(request).await {
            session::run(&bridge, caller, TokioIo::new(socket)).await;
        }
    });
    reply
}
