//! Event streams, their resumption, and HTTP+SSE.

use std::cell::Cell;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use serde_json::json;

use super::stage::{EVENTS, Heard, Stage, endpoint, http, initialized, notification};
use crate::client::{Authorizer, Client, Error};
use crate::config::target::{ProtocolChoice, TransportChoice};
use crate::oauth::Refusal;
use crate::protocol::revision::Era;
use crate::protocol::server::Transport;
use crate::wire::flaw::Flaw;
use crate::wire::seam::Ending;

fn with_get_stream() -> (Stage, Heard) {
    let (stage, _) = Stage::connecting(http(), ProtocolChoice::Era(Era::Legacy));
    let get = stage.open_session("s1");
    (stage, get)
}

#[test]
fn line_ends_and_chunk_boundaries_never_change_an_answer() {
    for newline in ["\n", "\r\n", "\r"] {
        for size in 1..12 {
            let stage = Stage::connected(http(), Era::Modern);
            let (calling, call) = stage.call("a");
            stage.head(&call, 200, &[EVENTS]);
            let two_lines = call.result(json!({ "text": "文字" })).replacen(',', ",\ndata: ", 1);
            let events = format!(": hi\n\nevent: message\ndata: {two_lines}\n\n");
            for chunk in events.replace('\n', newline).as_bytes().chunks(size) {
                stage.write(call.stream, chunk);
            }
            assert_eq!(calling.value()["text"], "文字", "{newline:?} in chunks of {size}");
            assert_eq!(stage.flaws(), []);
        }
    }
}

#[test]
fn a_get_that_is_no_stream_is_no_error_and_is_not_repeated() {
    for (status, headers) in [(405, &[][..]), (200, &[("Content-Type", "text/plain")])] {
        let (stage, get) = with_get_stream();
        stage.respond(&get, status, headers, "hello");
        stage.wait(600.0);
        stage.hear_nothing();
        assert_eq!((stage.client.closed(), stage.flaws()), (None, vec![]));
    }
}

#[test]
fn a_stream_is_resumed_from_its_last_event_after_the_delay_that_it_names() {
    let stage = Stage::connected(http(), Era::Legacy);
    let (calling, call) = stage.call("a");
    stage.respond(&call, 200, &[EVENTS], "id: e7\nretry: 2500\ndata:\n\n");
    stage.wait(2.4);
    stage.hear_nothing();
    stage.wait(0.2);
    let get = stage.hear("GET");
    assert_eq!(get.header("Last-Event-ID"), Some("e7"));
    stage.respond(&get, 200, &[EVENTS], &format!("data: {}\n\n", call.result(json!({}))));
    assert_eq!(calling.value(), json!({}));
}

/// Has a new token whenever it is asked.
#[derive(Default)]
struct Renewing(Cell<u32>);

impl Authorizer for Renewing {
    fn authorization(&self) -> Option<String> {
        Some(format!("Bearer {}", self.0.get()))
    }

    fn recover(&self, _: Client, _: Refusal) -> LocalBoxFuture<'static, bool> {
        self.0.update(|count| count + 1);
        Box::pin(async { true })
    }
}

/// Ends a stream, and refuses the GET that resumes it. Gives the GET that follows.
fn expire_token(stage: &Stage, stream: &Heard) -> Heard {
    stage.respond(stream, 200, &[EVENTS], "id: e7\ndata:\n\n");
    stage.wait(1.0);
    stage.respond(&stage.hear("GET"), 401, &[], "");
    let get = stage.hear("GET");
    assert_eq!(get.header("Authorization"), Some("Bearer 1"));
    assert_eq!(get.header("Last-Event-ID"), Some("e7"));
    get
}

#[test]
fn a_token_that_expires_in_mid_call_never_makes_the_tool_run_again() {
    for is_admitted in [true, false] {
        let stage = Stage::connected(http(), Era::Legacy);
        stage.client.set_authorizer(Rc::new(Renewing::default()));
        let (calling, call) = stage.call("a");
        let get = expire_token(&stage, &call);
        if is_admitted {
            stage.respond(&get, 200, &[EVENTS], &format!("data: {}\n\n", call.result(json!({}))));
            assert_eq!(calling.value(), json!({}));
        } else {
            stage.respond(&get, 401, &[], "");
            assert!(calling.error().to_string().contains("may have run"));
        }
        stage.hear_nothing();
    }
}

#[test]
fn the_get_stream_outlives_its_token_and_its_loss_is_noted() {
    let (stage, get) = with_get_stream();
    stage.client.set_authorizer(Rc::new(Renewing::default()));
    stage.respond(&expire_token(&stage, &get), 401, &[], "");
    stage.wait(600.0);
    stage.hear_nothing();
    assert!(stage.has_noted("The GET stream got 401"));
}

#[test]
fn a_stream_cut_in_mid_message_fails_its_request_at_once() {
    let stage = Stage::connected(http(), Era::Modern);
    let (calling, call) = stage.call("a");
    stage.respond(&call, 200, &[EVENTS], "id: 1\n\ndata: {\"jsonrpc\":\"2.");
    assert_eq!(calling.error().to_string(), "The server ended the stream in mid-message.");
    assert_eq!(stage.flaws(), [Flaw::Unanswered, Flaw::Truncated]);
}

#[test]
fn a_stream_that_stays_open_after_its_answer_is_closed() {
    let stage = Stage::connected(http(), Era::Modern);
    let (_, call) = stage.call("a");
    stage.head(&call, 200, &[EVENTS]);
    stage.write(call.stream, format!("data: {}\n\n", call.result(json!({}))));
    stage.wait(1.0);
    stage.closed(call.stream);
}

#[test]
fn http_and_sse_is_tried_last_and_shows_where_messages_go() {
    let (stage, connecting) = Stage::connecting(http(), ProtocolChoice::Auto);
    stage.respond(&stage.hear("server/discover"), 405, &[], "");
    stage.respond(&stage.hear("initialize"), 405, &[], "");
    let get = stage.hear("GET");
    stage.head(&get, 200, &[EVENTS]);
    stage.write(get.stream, "event: endpoint\ndata: /messages?s=1\n\n");
    let greeting = stage.hear("initialize");
    assert_eq!(greeting.url(), "https://one.test/messages?s=1");
    assert!(stage.has_noted(greeting.url()));
    stage.respond(&greeting, 202, &[], "Accepted");
    stage.write(get.stream, format!("data: {}\n\n", greeting.result(initialized("2024-11-05"))));
    stage.respond(&stage.hear("notifications/initialized"), 202, &[], "Accepted");
    assert_eq!(connecting.output().unwrap().transport, Transport::Sse);
    assert_eq!(stage.flaws(), []);

    let (calling, _) = stage.call("a");
    stage.end(get.stream, Ending::Complete);
    assert_eq!(Some(calling.error()), stage.client.closed());
}

#[test]
fn nothing_is_sent_to_an_endpoint_on_another_origin() {
    let (stage, connecting) =
        Stage::connecting(endpoint(TransportChoice::Sse), ProtocolChoice::Auto);
    let get = stage.hear("GET");
    stage.head(&get, 200, &[EVENTS]);
    stage.write(get.stream, "event: endpoint\ndata: https://two.test/messages\n\n");
    stage.closed(get.stream);
    stage.hear_nothing();
    let error = connecting.output().unwrap_err();
    assert!(matches!(error, Error::Protocol(text) if text.contains("https://two.test/messages")));
}

#[test]
fn a_modern_subscription_outlasts_the_time_out_and_may_be_refused() {
    let stage = Stage::connected(http(), Era::Modern);
    let subscribing = stage.begin(async |client| client.subscribe("x://a", true).await);
    let listen = stage.hear("subscriptions/listen");
    let wanted = json!({ "toolsListChanged": true, "resourceSubscriptions": ["x://a"] });
    assert_eq!(listen.message["params"]["notifications"], wanted);
    stage.head(&listen, 200, &[EVENTS]);
    let granted = json!({ "notifications": { "toolsListChanged": true } });
    let event = notification("notifications/subscriptions/acknowledged", granted);
    stage.write(listen.stream, format!("data: {event}\n\n"));
    assert!(subscribing.output().unwrap_err().to_string().contains("did not grant"));
    stage.wait(7200.0);
    stage.hear_nothing();
}
