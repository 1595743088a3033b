//! The server's side of a dialogue.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::scripted::{Running, Script};
use crate::client::{Client, Error, Options, RequestOutcome};
use crate::config::target::{Address, Endpoint, ProtocolChoice, Target, TransportChoice};
use crate::log::frame::{FrameId, Kind};
use crate::protocol::revision::Era;
use crate::protocol::server::Server;
use crate::wire::flaw::Flaw;
use crate::wire::seam::{
    Command, Ending, Event, Exit, Headers, HttpHead, HttpRequest, Launch, StreamId,
};

pub const URL: &str = "https://one.test/x/mcp";
pub const JSON: (&str, &str) = ("Content-Type", "application/json");
pub const EVENTS: (&str, &str) = ("Content-Type", "text/event-stream");

pub struct Stage {
    pub script: Script,
    pub client: Client,
}

/// A line on stdin, or an HTTP request.
#[derive(Debug)]
pub struct Heard {
    pub stream: StreamId,
    pub http: Option<HttpRequest>,
    pub message: Value,
}

impl Heard {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.http.as_ref()?.headers.get(name)
    }

    pub fn url(&self) -> &str {
        self.http.as_ref().map_or("", |request| &request.url)
    }

    pub fn result(&self, result: Value) -> String {
        json!({ "jsonrpc": "2.0", "id": self.message["id"], "result": result }).to_string()
    }

    pub fn error(&self, code: i64, data: Value) -> String {
        let error = json!({ "code": code, "message": "no", "data": data });
        json!({ "jsonrpc": "2.0", "id": self.message["id"], "error": error }).to_string()
    }
}

pub fn command() -> Address {
    Address::Command(Launch { argv: vec!["server".into()], ..Launch::default() })
}

pub fn endpoint(transport: TransportChoice) -> Address {
    let headers = [("Authorization", "Bearer secret"), ("X-Api-Key", "key")];
    Address::Url(Endpoint { url: URL.into(), transport, headers: headers_of(&headers) })
}

pub fn http() -> Address {
    endpoint(TransportChoice::Auto)
}

pub fn initialized(revision: &str) -> Value {
    json!({ "protocolVersion": revision, "capabilities": {}, "serverInfo": { "name": "old" } })
}

pub fn discovered() -> Value {
    let capabilities = json!({ "tools": { "listChanged": true } });
    json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities })
}

pub fn notification(method: &str, params: Value) -> String {
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string()
}

fn headers_of(lines: &[(&str, &str)]) -> Headers {
    Headers(lines.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect())
}

impl Stage {
    pub fn connecting(
        address: Address,
        protocol: ProtocolChoice,
    ) -> (Self, Running<Result<Server, Error>>) {
        let script = Script::default();
        let (runtime, io) = (Rc::new(script.clone()), Box::new(script.clone()));
        let target = Target { protocol, ..address.into() };
        let client = Client::new(runtime, io, target, Options::default(), Rc::default());
        let stage = Self { script, client };
        let connecting = stage.begin(async |client| client.connect().await);
        (stage, connecting)
    }

    /// Over HTTP, a legacy server issues the session `s1` and has no GET stream.
    pub fn connected(address: Address, era: Era) -> Self {
        let is_stdio = matches!(address, Address::Command(_));
        let (stage, connecting) = Self::connecting(address, ProtocolChoice::Era(era));
        if is_stdio {
            stage.started();
        }
        match era {
            Era::Modern => stage.answer("server/discover", discovered()),
            Era::Legacy if is_stdio => stage.shake_hands("2025-11-25"),
            Era::Legacy => stage.respond(&stage.open_session("s1"), 405, &[], ""),
        }
        connecting.output().unwrap();
        stage
    }

    pub fn begin<T: 'static>(&self, work: impl AsyncFnOnce(Client) -> T + 'static) -> Running<T> {
        let client = self.client.clone();
        self.script.begin(async move { work(client).await })
    }

    pub fn call(&self, tool: &str) -> (Running<RequestOutcome>, Heard) {
        let running = self.script.begin(self.client.request("tools/call", json!({ "name": tool })));
        (running, self.hear("tools/call"))
    }

    pub fn wait(&self, seconds: f64) {
        self.script.advance(Duration::from_secs_f64(seconds));
    }

    #[track_caller]
    pub fn started(&self) -> StreamId {
        match self.script.next_command() {
            Some(Command::Spawn { stream, .. }) => stream,
            other => panic!("expected a process to start, not {other:?}"),
        }
    }

    #[track_caller]
    pub fn closed(&self, stream: StreamId) {
        assert_eq!(self.script.next_command(), Some(Command::Close { stream }));
    }

    #[track_caller]
    pub fn hear_nothing(&self) {
        assert_eq!(self.script.next_command(), None);
    }

    /// `what` is a JSON-RPC method, `response`, or the HTTP method of a request with no body.
    #[track_caller]
    pub fn hear(&self, what: &str) -> Heard {
        let (stream, http, body) = match self.script.next_command() {
            Some(Command::Write { stream, bytes }) => (stream, None, bytes),
            Some(Command::Http { stream, request, body }) => (stream, Some(request), body),
            other => panic!("expected {what}, not {other:?}"),
        };
        let message: Value = serde_json::from_slice(&body).unwrap_or_default();
        let unnamed = http.as_ref().filter(|_| body.is_empty()).map_or("response", |it| &it.method);
        assert_eq!(message["method"].as_str().unwrap_or(unnamed), what);
        Heard { stream, http, message }
    }

    #[track_caller]
    pub fn answer(&self, method: &str, result: Value) {
        let heard = self.hear(method);
        self.reply(&heard, &heard.result(result));
    }

    pub fn reply(&self, to: &Heard, text: &str) {
        match to.http {
            Some(_) => self.respond(to, 200, &[JSON], text),
            None => self.write(to.stream, format!("{text}\n")),
        }
    }

    pub fn respond(&self, to: &Heard, status: u16, headers: &[(&str, &str)], body: &str) {
        self.head(to, status, headers);
        self.write(to.stream, body);
        self.end(to.stream, Ending::Complete);
    }

    pub fn head(&self, to: &Heard, status: u16, headers: &[(&str, &str)]) {
        let head = HttpHead { status, headers: headers_of(headers), ..HttpHead::default() };
        self.script.emit(Event::Head { stream: to.stream, head });
    }

    pub fn write(&self, stream: StreamId, bytes: impl Into<Vec<u8>>) {
        self.script.emit(Event::Data { stream, bytes: bytes.into() });
    }

    pub fn complain(&self, stream: StreamId, text: &str) {
        self.script.emit(Event::Stderr { stream, bytes: text.into() });
    }

    pub fn end(&self, stream: StreamId, ending: Ending) {
        self.script.emit(Event::End { stream, ending });
    }

    pub fn exit(&self, stream: StreamId, code: i32) {
        self.end(stream, Ending::Exited(Exit { code: Some(code), signal: None }));
    }

    #[track_caller]
    pub fn shake_hands(&self, revision: &str) {
        self.answer("initialize", initialized(revision));
        self.hear("notifications/initialized");
    }

    /// Gives the GET that follows the handshake.
    #[track_caller]
    pub fn open_session(&self, id: &str) -> Heard {
        let heard = self.hear("initialize");
        assert_eq!(heard.header("Mcp-Session-Id"), None);
        let greeting = heard.result(initialized("2025-11-25"));
        self.respond(&heard, 200, &[JSON, ("Mcp-Session-Id", id)], &greeting);
        self.respond(&self.hear("notifications/initialized"), 202, &[], "");
        self.hear("GET")
    }

    pub fn flaws(&self) -> Vec<Flaw> {
        let log = self.client.log();
        let log = log.borrow();
        log.frames_from(FrameId(0)).flat_map(|(_, frame)| frame.flaws.iter()).collect()
    }

    pub fn texts(&self, kind: Kind) -> Vec<String> {
        let log = self.client.log();
        let log = log.borrow();
        let frames = log.frames_from(FrameId(0)).filter(|(_, frame)| frame.kind == kind);
        frames.map(|(_, frame)| frame.text().into_owned()).collect()
    }

    pub fn has_noted(&self, words: &str) -> bool {
        self.texts(Kind::Note).iter().any(|note| note.contains(words))
    }
}

impl Running<RequestOutcome> {
    #[track_caller]
    pub fn value(self) -> Value {
        self.output().result.unwrap().to_value()
    }

    #[track_caller]
    pub fn error(self) -> Error {
        self.output().result.unwrap_err()
    }
}
