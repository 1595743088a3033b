//! Traffic that breaks the protocol is logged, marked and survived.

use serde_json::json;

use super::stage::{Stage, command, notification};
use crate::client::Error;
use crate::log::frame::{Direction, FrameId, Kind};
use crate::protocol::revision::Era;
use crate::wire::flaw::Flaw;
use crate::wire::limits;

fn still_works(stage: &Stage) {
    let (calling, call) = stage.call("next");
    stage.reply(&call, &call.result(json!({ "n": 1 })));
    assert_eq!(calling.value()["n"], 1);
}

#[test]
fn a_banner_and_a_print_without_a_newline_are_marked() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    stage.reply(&call, &format!("Welcome!\r\nloading...{}", call.result(json!({}))));
    stage.wait(1.0);
    assert_eq!(calling.value(), json!({}));
    assert_eq!(stage.texts(Kind::Stray), ["Welcome!", "loading..."]);
    assert_eq!(stage.flaws(), [Flaw::NotJsonRpc, Flaw::GluedText]);
    // Now it is known to answer so, and is not waited for.
    let (calling, call) = stage.call("b");
    stage.reply(&call, &format!("loading...{}", call.result(json!({}))));
    assert_eq!(calling.value(), json!({}));
}

#[test]
fn ids_match_by_type_and_each_request_is_answered_once() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    let quoted = json!({ "jsonrpc": "2.0", "id": call.message["id"].to_string(), "result": {} });
    stage.reply(&call, &quoted.to_string());
    assert!(!calling.is_done());
    stage.reply(&call, &call.result(json!({ "first": true })));
    stage.reply(&call, &call.result(json!({})));
    assert_eq!(calling.value()["first"], true);
    assert_eq!(stage.flaws(), [Flaw::Unmatched, Flaw::AnsweredTwice]);
}

#[test]
fn a_malformed_send_excuses_an_error_without_an_id_in_that_exchange_only() {
    let anonymous = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"No"}}"#;
    let stage = Stage::connected(command(), Era::Legacy);
    let _sent = stage.begin(async |client| client.send_raw(br#"{"method":"a"}"#.into()).await);
    stage.reply(&stage.hear("a"), anonymous);
    assert!(!stage.flaws().contains(&Flaw::Unmatched));
    let (_calling, call) = stage.call("a");
    stage.reply(&call, anonymous);
    assert!(stage.flaws().contains(&Flaw::Unmatched));
}

#[test]
fn large_numbers_keep_their_digits() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    let result = r#"{"n":9007199254740993,"x":1.10}"#;
    stage.reply(&call, &call.result(json!(0)).replace(":0}", &format!(":{result}}}")));
    assert_eq!(calling.value().to_string(), result);
}

#[test]
fn deep_nesting_is_refused() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    let deep = format!(":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    stage.reply(&call, &call.result(json!(0)).replace(":0}", &deep));
    assert!(matches!(calling.error(), Error::Limit(text) if text.contains("nested")));
    still_works(&stage);
}

#[test]
fn a_line_that_never_ends_is_refused_at_the_limit() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    stage.write(call.stream, call.result(json!("")).replace("\"}", ""));
    for _ in 0..limits::MESSAGE_BYTES >> 20 {
        stage.write(call.stream, vec![b'x'; 1 << 20]);
    }
    assert!(matches!(calling.error(), Error::Limit(text) if text.contains("size limit")));
    stage.write(call.stream, "xx\n");
    still_works(&stage);
}

#[test]
fn half_a_line_is_named_when_the_wait_ends() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    let half = call.result(json!({})).replace("}}", "}");
    stage.write(call.stream, half.as_str());
    stage.wait(60.0);
    assert!(matches!(calling.error(), Error::TimedOut(_)));
    assert!(stage.has_noted(&format!("no newline after them yet: {half}")));
}

#[test]
fn an_exit_ends_every_open_request() {
    let stage = Stage::connected(command(), Era::Modern);
    let ((first, call), (second, _)) = (stage.call("a"), stage.call("b"));
    stage.exit(call.stream, 9);
    assert!([first, second].into_iter().all(|it| matches!(it.error(), Error::Exited { .. })));
    assert_eq!(stage.texts(Kind::Exit), ["The server exited with code 9"]);
}

#[test]
fn the_log_holds_every_byte_of_any_output_in_any_chunks() {
    let message = notification("notifications/message", json!({ "data": "文" }));
    let pieces: [&[u8]; 10] =
        [message.as_bytes(), b"\n", b"\r\n", b"\n", b"{", b"[", b"\"", b"\xff", b"text", b" "];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let stage = Stage::connected(command(), Era::Modern);
        let (calling, call) = stage.call("a");
        let start = stage.client.log().borrow().next_id();
        let mut output: Vec<u8> =
            (0..20).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
        output.push(b'\n');
        output.chunks(random.usize(1..40)).for_each(|chunk| stage.write(call.stream, chunk));
        assert_eq!(received(&stage, start), output);
        stage.reply(&call, &call.result(json!({})));
        assert_eq!(calling.value(), json!({}));
    }
}

fn received(stage: &Stage, start: FrameId) -> Vec<u8> {
    let log = stage.client.log();
    let log = log.borrow();
    let inbound = log.frames_from(start).filter(|(_, frame)| frame.direction == Direction::In);
    inbound.flat_map(|(_, frame)| frame.raw).copied().collect()
}
