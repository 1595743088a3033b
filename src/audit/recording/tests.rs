mod host;
mod impact;
mod reading;
mod server;

use std::time::Duration;

use serde_json::{Value, json};

use super::{Findings, Judging, Seen, findings, is_hosts};
use crate::audit::finding::{Finding, Report, Severity};
use crate::audit::plan::Plan;
use crate::audit::verdict::{Thresholds, Verdict};
use crate::log::frame::Direction;
use crate::log::store::SharedLog;
use crate::recorder::{ExchangeKind, HttpRecording, Recorder, StdioRecording};
use crate::wire::seam::{Headers, HttpHead, HttpRequest};

/// A conversation, written through the real recorder. Each message takes 10 ms.
struct Tape {
    log: SharedLog,
    recorder: Recorder,
    stdio: StdioRecording,
    now: Duration,
    id: u32,
}

fn find() -> Value {
    let id = json!({ "type": "integer", "description": "Its number" });
    let schema = json!({ "type": "object", "properties": { "id": id }, "required": ["id"] });
    json!({ "name": "find", "description": "Finds an order by its number.", "inputSchema": schema })
}

fn text(text: &str, is_error: bool) -> Value {
    json!({ "content": [{ "type": "text", "text": text }], "isError": is_error })
}

fn hello(host: &str) -> Value {
    let info = json!({ "name": host, "version": "2" });
    json!({ "protocolVersion": "2025-11-25", "capabilities": { "roots": {} }, "clientInfo": info })
}

fn greeting() -> Value {
    let info = json!({ "name": "depot", "version": "1" });
    json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": info })
}

/// With the `_meta` of 2026-07-28.
fn modern(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "agent", "version": "3" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

impl Tape {
    fn new() -> Self {
        let log = SharedLog::default();
        let recorder = Recorder::new(log.clone());
        Self { stdio: StdioRecording::new(&recorder), log, recorder, now: Duration::ZERO, id: 0 }
    }

    fn greeted() -> Self {
        let mut tape = Self::new();
        tape.greet("desk");
        tape
    }

    fn offering(tool: Value) -> Self {
        let mut tape = Self::greeted();
        tape.ask("tools/list", json!({}), json!({ "tools": [tool] }));
        tape
    }

    fn greet(&mut self, host: &str) {
        self.ask("initialize", hello(host), greeting());
        self.say(Direction::Out, json!({ "method": "notifications/initialized" }));
    }

    fn raw(&mut self, direction: Direction, line: &str) {
        self.now += Duration::from_millis(10);
        self.recorder.set_time(self.now);
        self.stdio.feed(direction, format!("{line}\n").as_bytes(), &mut |_| {});
    }

    fn say(&mut self, direction: Direction, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.raw(direction, &message.to_string());
    }

    fn send(&mut self, method: &str, params: Value) {
        self.id += 1;
        self.say(Direction::Out, json!({ "id": self.id, "method": method, "params": params }));
    }

    fn answer(&mut self, result: Value) {
        self.say(Direction::In, json!({ "id": self.id, "result": result }));
    }

    fn refuse(&mut self, code: i64, message: &str) {
        let error = json!({ "code": code, "message": message });
        self.say(Direction::In, json!({ "id": self.id, "error": error }));
    }

    fn ask(&mut self, method: &str, params: Value, result: Value) {
        self.send(method, params);
        self.answer(result);
    }

    fn call(&mut self, name: &str, arguments: Value, result: Value) {
        self.ask("tools/call", json!({ "name": name, "arguments": arguments }), result);
    }

    /// A request with a result, or with null a notification. `id` is the session that it gets.
    fn post(&mut self, headers: &[(&str, &str)], method: &str, sent: [Value; 2], id: Option<&str>) {
        let [params, result] = sent;
        self.id += 1;
        let mut message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        let is_request = !result.is_null();
        if is_request {
            message["id"] = self.id.into();
        }
        let request = HttpRequest::new("POST", "http://localhost/mcp")
            .with("Accept", "application/json, text/event-stream")
            .with("Content-Type", "application/json");
        let request = headers.iter().fold(request, |it, (name, value)| it.with(name, *value));
        let body = message.to_string();
        let frame = self.recorder.record_whole(Direction::Out, body.as_bytes(), &mut |_| {});
        let kind = ExchangeKind::Post { is_request, over_sse: false };
        let mut exchange = HttpRecording::new(&self.recorder, kind, request, frame, Some(frame));
        let mut headers = Headers::default();
        headers.set("Content-Type", "application/json");
        id.iter().for_each(|id| headers.set("Mcp-Session-Id", *id));
        let status = if is_request { 200 } else { 202 };
        exchange.feed_head(HttpHead { status, headers, ..HttpHead::default() });
        if is_request {
            let response = json!({ "jsonrpc": "2.0", "id": self.id, "result": result });
            exchange.feed(response.to_string().as_bytes(), &mut |_| {});
        }
        exchange.end(None, &mut |_| {});
    }

    fn gap(&mut self) {
        self.log.borrow_mut().push_gap(self.now, 3);
    }

    fn seen(&self) -> Seen {
        Seen::whole(&self.log.borrow())
    }

    /// As the page gets them: each job crosses to the worker as data.
    fn findings(&self) -> Vec<Finding> {
        let (seen, mut judging, mut all) = (self.seen(), Judging::default(), Findings::default());
        while let Some(job) = judging.next_job(&seen, &self.log.borrow(), &Plan::default()) {
            let job = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
            all.add(findings(&job).0);
        }
        all.all
    }

    /// The rules of the errors and warnings: the host's, and the server's.
    fn faults(&self) -> (Vec<String>, Vec<String>) {
        let faults = self.findings().into_iter().filter(|it| it.severity > Severity::Info);
        let (hosts, servers): (Vec<_>, Vec<_>) = faults.partition(is_hosts);
        let rules = |findings: Vec<Finding>| findings.into_iter().map(|it| it.rule).collect();
        (rules(hosts), rules(servers))
    }

    #[track_caller]
    fn assert_faults(&self, hosts: &[&str], servers: &[&str]) {
        let found = self.faults();
        assert!(found.0 == hosts && found.1 == servers, "{:#?}", self.findings());
    }

    fn report(&self) -> Report {
        super::report::of(&self.log.borrow(), &Plan::default())
    }

    fn verdict(&self) -> Verdict {
        Verdict::of_report(&self.report(), Thresholds::default())
    }
}
