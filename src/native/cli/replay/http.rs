//! Serves a script over Streamable HTTP, and over HTTP+SSE at any path that ends in `/sse`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::rc::Rc;

use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};
use tokio::net::TcpListener;

use super::one_line;
use super::session::{Messages, Posted, Session};
use crate::native::cli::loopback;
use crate::protocol::headers::{EVENT_STREAM, JSON, SESSION_ID};
use crate::replay::{Pace, Script};
use crate::wire::envelope::Envelope;
use crate::wire::limits;

/// Where a client of HTTP+SSE posts, with its session's id behind it.
const MESSAGES_PATH: &str = "/messages/";
/// Few clients end their sessions, so the oldest makes room.
const MOST_SESSIONS: usize = 1_000;

type Reply = Response<UnsyncBoxBody<Bytes, Infallible>>;

struct Server {
    script: Rc<Script>,
    /// For the requests that name no session, as none does since 2026-07-28.
    shared: Session,
    sessions: VecDeque<(String, Session)>,
}

pub async fn serve(listener: TcpListener, port: u16, script: Rc<Script>) -> Infallible {
    let shared = Session::new(script.clone());
    let server = RefCell::new(Server { script, shared, sessions: VecDeque::new() });
    loopback::serve(listener, async move |request| answer(&server, port, request).await).await
}

async fn answer(server: &RefCell<Server>, port: u16, request: Request<Incoming>) -> Reply {
    let (head, body) = request.into_parts();
    if let Err(cause) = loopback::admit(&head, port) {
        return text(StatusCode::FORBIDDEN, cause);
    }
    match Limited::new(body, limits::MESSAGE_BYTES).collect().await {
        Ok(body) => server.borrow_mut().answer(&head, &body.to_bytes()),
        Err(_) => text(StatusCode::PAYLOAD_TOO_LARGE, "The body is too large, or was cut off."),
    }
}

impl Server {
    fn answer(&mut self, head: &Parts, body: &[u8]) -> Reply {
        let (method, path) = (&head.method, head.uri.path());
        if path.starts_with("/.well-known/") {
            return text(StatusCode::NOT_FOUND, "A replay has no metadata, and needs no sign-in.");
        }
        if path.trim_end_matches('/').ends_with("/sse") {
            return if method == Method::GET { self.open_sse() } else { not_allowed("GET") };
        }
        if method == Method::POST && is_initialize(body) && !path.starts_with(MESSAGES_PATH) {
            return self.initialize(body);
        }
        let over_sse = path.strip_prefix(MESSAGES_PATH);
        let Some(id) = over_sse.or(head.headers.get(SESSION_ID).and_then(|it| it.to_str().ok()))
        else {
            let is_post = method == Method::POST;
            return if is_post { reply_to(self.shared.post(body)) } else { not_allowed("POST") };
        };
        let Some(at) = self.sessions.iter().position(|(known, _)| known == id) else {
            return text(StatusCode::NOT_FOUND, "There is no such session.");
        };
        let session = &mut self.sessions[at].1;
        match *method {
            Method::POST if over_sse.is_some() => {
                session.post_over_sse(body);
                reply_to(Posted::Accepted)
            }
            Method::POST => reply_to(session.post(body)),
            Method::GET => events(String::new(), session.listen()),
            Method::DELETE => {
                self.sessions.remove(at);
                text(StatusCode::OK, "")
            }
            _ => not_allowed("GET, POST, DELETE"),
        }
    }

    fn initialize(&mut self, body: &[u8]) -> Reply {
        let mut session = Session::new(self.script.clone());
        let mut reply = reply_to(session.post(body));
        if reply.status().is_success()
            && let Ok(id) = HeaderValue::try_from(self.keep(session))
        {
            reply.headers_mut().insert("mcp-session-id", id);
        }
        reply
    }

    fn open_sse(&mut self) -> Reply {
        let mut session = Session::new(self.script.clone());
        let messages = session.listen();
        events(
            format!("event: endpoint\ndata: {MESSAGES_PATH}{}\n\n", self.keep(session)),
            messages,
        )
    }

    /// Gives its id, which a client that outlives this replay will not find in the next.
    fn keep(&mut self, session: Session) -> String {
        let random = getrandom::u64().unwrap_or(self.sessions.len() as u64);
        let id = format!("{random:016x}");
        self.sessions.truncate(MOST_SESSIONS - 1);
        self.sessions.push_front((id.clone(), session));
        id
    }
}

fn is_initialize(body: &[u8]) -> bool {
    let envelope = str::from_utf8(body).ok().and_then(Envelope::scan);
    envelope.is_some_and(|it| it.method.as_deref() == Some("initialize"))
}

fn reply_to(posted: Posted) -> Reply {
    match posted {
        Posted::Accepted => text(StatusCode::ACCEPTED, ""),
        Posted::Answer(answer, status) => {
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::OK);
            reply(status, JSON, Full::from(answer).boxed_unsync())
        }
        Posted::Stream(messages) => events(String::new(), messages),
    }
}

fn events(first: String, messages: Messages) -> Reply {
    let mut pace = Pace::default();
    let events = messages.then(move |text| {
        let pause = pace.pause_before(&text);
        async move {
            if let Some(pause) = pause {
                tokio::time::sleep(pause).await;
            }
            format!("event: message\ndata: {}\n\n", one_line(&text))
        }
    });
    let frames = stream::iter([first]).chain(events).map(|text| Ok(Frame::data(text.into())));
    reply(StatusCode::OK, EVENT_STREAM, StreamBody::new(frames).boxed_unsync())
}

fn not_allowed(methods: &'static str) -> Reply {
    let mut reply = text(StatusCode::METHOD_NOT_ALLOWED, "This address does not take that method.");
    reply.headers_mut().insert(ALLOW, HeaderValue::from_static(methods));
    reply
}

fn text(status: StatusCode, text: &'static str) -> Reply {
    reply(status, "text/plain", Full::from(text).boxed_unsync())
}

fn reply(
    status: StatusCode,
    media_type: &'static str,
    body: UnsyncBoxBody<Bytes, Infallible>,
) -> Reply {
    let mut reply = Response::new(body);
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    reply
}
