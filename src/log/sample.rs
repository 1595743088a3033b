//! A small log with one of nearly everything, for tests.

use std::time::Duration;

use super::frame::Direction::{In, Out};
use super::frame::{Exchange, Frame, FrameId, Kind};
use super::store::Log;
use crate::wire::flaw::Flaw;
use crate::wire::seam::{HttpHead, HttpRequest};

pub fn log() -> Log {
    let frame = |millis: u64, direction, kind, method, body: &'static [u8]| Frame {
        time: Duration::from_millis(1_798_000_000_000 + millis),
        direction,
        kind,
        method,
        raw: body,
        body,
        ..Frame::default()
    };
    let mut log = Log::default();

    let call = br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_order"}}"#;
    let call = frame(0, Out, Kind::Request, "tools/call", call);
    let call = log.push(Frame { subject: "get_order", rpc_id: "1", ..call });
    let request = HttpRequest::new("POST", "http://127.0.0.1:1/mcp").with("Accept", "*/*");
    let mut head = HttpHead { status: 200, ..HttpHead::default() };
    head.headers.set("content-type", "text/event-stream");
    log.set_exchange(call, Exchange { request, head: Some(head), failure: None });
    let event =
        b"data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"\\u8ba2\\u5355\":1.10}}\r\n\r\n";
    let result = frame(42, In, Kind::Result, "tools/call", &event[6..event.len() - 4]);
    let (partner, exchange) = (Some(call), Some(call));
    let result = log.push(Frame { raw: event, rpc_id: "1", partner, exchange, ..result });
    log.pair(call, result);

    let ping =
        frame(50, Out, Kind::Request, "ping", br#"{"jsonrpc":"2.0","id":"b","method":"ping"}"#);
    let ping = log.push(Frame { rpc_id: "\"b\"", ..ping });
    let error = br#"{"jsonrpc":"2.0","id":"b","error":{"code":-32601,"message":"No"}}"#;
    let error =
        Frame { raw: b"data: in\ndata: parts\n\n", ..frame(51, In, Kind::Error, "ping", error) };
    let error = log.push(Frame { rpc_id: "\"b\"", failed: true, partner: Some(ping), ..error });
    log.pair(ping, error);

    let message = br#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"warning","data":"disk low"}}"#;
    let message = frame(60, In, Kind::Notification, "notifications/message", message);
    log.push(Frame { subject: "warning", ..message });
    log.push(frame(61, In, Kind::Stderr, "", b"connecting to db"));
    log.push(Frame { flaws: Flaw::NotUtf8.into(), ..frame(62, In, Kind::Stray, "", b"caf\xe9") });
    log.push_gap(Duration::from_secs(1_798_000_001), 10);
    let roots = br#"{"jsonrpc":"2.0","id":9,"method":"roots/list"}"#;
    let last =
        log.push(Frame { rpc_id: "9", ..frame(2_000, In, Kind::Request, "roots/list", roots) });
    assert_eq!(last, FrameId(17));
    log
}
