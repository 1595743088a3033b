//! An answer that no client can read ends its request, and a log that looks like one does not.

use serde_json::{Value, json};

use super::stage::{EVENTS, Heard, Stage, command, discovered, http, notification};
use crate::client::Error;
use crate::config::target::ProtocolChoice::Auto;
use crate::log::frame::Kind;
use crate::protocol::revision::Era;
use crate::wire::flaw::Flaw;
use crate::wire::lines::tests::chunks;

fn answer(call: &Heard) -> String {
    call.result(json!({ "rows": [{ "n": 0.5 }, { "text": "it's {" }] }))
}

fn pretty(text: &str) -> String {
    format!("{:#}\n", serde_json::from_str::<Value>(text).unwrap())
}

fn behind_header(text: &str) -> String {
    format!("Content-Length: {}\r\nContent-Type: application/json\r\n\r\n{text}", text.len())
}

fn flaw_of(error: Error) -> Flaw {
    let Error::Unreadable { flaw, .. } = error else { panic!("{error:?}") };
    flaw
}

#[test]
fn each_mistake_on_stdout_is_named_wherever_the_chunks_end() {
    type Write = fn(&str) -> String;
    let mistakes: [(Write, Flaw); 11] = [
        (behind_header, Flaw::ContentLength),
        (
            |it| behind_header(&notification("a", json!({}))) + &behind_header(it),
            Flaw::ContentLength,
        ),
        (|it| behind_header(pretty(it).trim_end()), Flaw::ContentLength),
        (pretty, Flaw::SeveralLines),
        (
            |it| pretty(it).lines().map(|line| line.trim().to_owned() + "\r\n").collect(),
            Flaw::SeveralLines,
        ),
        (|it| it.replace("it's", "a\nb") + "\n", Flaw::SeveralLines),
        (str::to_owned, Flaw::NoNewline),
        (|it| format!("{it}{}\n", notification("a", json!({}))), Flaw::NoNewline),
        (|it| it.replace("0.5", "Infinity") + "\n", Flaw::NonFiniteNumber),
        (|it| it.replace("]}}", "]}\n"), Flaw::InvalidJson),
        (|it| it.chars().chain(['\n']).flat_map(|letter| [letter, '\0']).collect(), Flaw::Utf16),
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for (write, flaw) in mistakes.repeat(20) {
        let stage = Stage::connected(command(), Era::Legacy);
        let (calling, call) = stage.call("a");
        let output = write(&answer(&call));
        chunks(output.as_bytes(), &mut random)
            .into_iter()
            .for_each(|it| stage.write(call.stream, it));
        stage.wait(1.0);
        stage.wait(1.0);
        assert_eq!(flaw_of(calling.error()), flaw, "{output}");
        assert!(stage.flaws().iter().all(|it| *it == flaw), "{:?} in {output}", stage.flaws());
    }
}

#[test]
fn nan_fails_its_own_call_with_no_wait_and_no_other() {
    let stage = Stage::connected(command(), Era::Legacy);
    let ((first, call), (second, other)) = (stage.call("a"), stage.call("b"));
    stage.reply(&call, &answer(&call).replace("0.5", "NaN"));
    assert_eq!(flaw_of(first.error()), Flaw::NonFiniteNumber);
    stage.reply(&other, &other.result(json!({})));
    assert_eq!(second.value(), json!({}));
}

#[test]
fn a_log_is_no_answer_however_long_the_real_one_takes() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    let like_an_answer = json!({ "id": call.message["id"], "error": "slow" }).to_string();
    stage.write(call.stream, pretty(&call.message.to_string()) + &pretty(&like_an_answer));
    stage.write(call.stream, "Content-Length: 3\n{ it's starting\n");
    stage.wait(30.0);
    stage.write(call.stream, pretty(&answer(&call)));
    stage.wait(0.5);
    stage.reply(&call, &call.result(json!({})));
    assert_eq!(calling.value(), json!({}));
    assert!(stage.flaws().iter().all(|it| *it == Flaw::NotJsonRpc), "{:?}", stage.flaws());
}

#[test]
fn a_stream_that_stays_open_without_the_blank_line_ends_the_call() {
    let stage = Stage::connected(http(), Era::Modern);
    let (calling, call) = stage.call("a");
    let event = format!("data: {}\n", answer(&call));
    stage.head(&call, 200, &[EVENTS]);
    stage.write(call.stream, &event[..event.len() - 2]);
    stage.wait(30.0);
    assert!(!calling.is_done());
    stage.write(call.stream, "}\n");
    stage.wait(3.0);
    assert_eq!(flaw_of(calling.error()), Flaw::NoBlankLine);
    assert_eq!((stage.texts(Kind::Stray), stage.flaws()), (vec![event], vec![Flaw::NoBlankLine]));
    stage.closed(call.stream);
}

#[test]
fn an_unreadable_refusal_of_the_probe_does_not_end_the_search() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    stage.started();
    let probe = stage.hear("server/discover");
    stage.write(probe.stream, pretty(&probe.error(-32601, Value::Null)));
    stage.wait(1.0);
    stage.shake_hands("2025-11-25");
    assert!(connecting.output().is_ok());
}

#[test]
fn a_modern_server_is_blamed_for_its_nan_and_not_for_refusing_initialize() {
    let (stage, connecting) = Stage::connecting(http(), Auto);
    let probe = stage.hear("server/discover");
    stage.reply(&probe, &probe.result(discovered()).replace("true", "NaN"));
    let greeting = stage.hear("initialize");
    stage.reply(&greeting, &greeting.error(-32601, Value::Null));
    assert_eq!(flaw_of(connecting.output().unwrap_err()), Flaw::NonFiniteNumber);
}

#[test]
fn a_time_out_names_a_missing_newline_only_for_its_own_request() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (first, _) = stage.call("a");
    stage.wait(30.0);
    let (second, call) = stage.call("b");
    stage.wait(29.9);
    stage.write(call.stream, call.result(json!({})));
    stage.wait(0.2);
    stage.write(call.stream, "\n");
    assert!(matches!(first.error(), Error::TimedOut(_)));
    assert_eq!(second.value(), json!({}));

    stage.hear("notifications/cancelled");
    let (third, call) = stage.call("c");
    stage.wait(59.9);
    stage.write(call.stream, call.result(json!({})));
    stage.wait(0.2);
    assert_eq!(flaw_of(third.error()), Flaw::NoNewline);
}
