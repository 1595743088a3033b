use std::rc::Rc;

use serde_json::{Value, json};

use super::*;
use crate::log::frame::Direction;
use crate::log::store::SharedLog;
use crate::recorder::Recorder;

const MODERN: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}"#;

/// `M` stands for the `_meta` of 2026-07-28.
fn message(members: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0",{}}}"#, members.replace('M', MODERN))
}

/// A line that begins with `>` is the client's, and one with `<` the server's.
fn player(lines: &str) -> Player {
    let log = SharedLog::default();
    let recorder = Recorder::new(log.clone());
    for line in lines.lines().map(str::trim) {
        let direction = if line.starts_with('>') { Direction::Out } else { Direction::In };
        recorder.record_whole(direction, message(&line[2..]).as_bytes(), &mut |_| {});
    }
    Player::new(Rc::new(Script::of(&log.borrow())))
}

fn send(player: &mut Player, members: &str) -> Vec<String> {
    let sent = player.receive(0, message(members).as_bytes()).1.into_iter();
    let text = |output| match output {
        Output::Message(_, text) | Output::Answer(_, text, _) => Some(text),
        _ => None,
    };
    sent.filter_map(text).collect()
}

/// Holds the player to a dialogue, byte for byte.
#[track_caller]
fn expect(player: &mut Player, lines: &str) {
    for turn in lines.split("> ").skip(1) {
        let mut lines = turn.trim().lines().map(str::trim);
        let sent = send(player, lines.next().unwrap());
        assert_eq!(sent, lines.map(|line| message(&line[2..])).collect::<Vec<_>>(), "{turn}");
    }
}

#[track_caller]
fn error(player: &mut Player, members: &str) -> Value {
    let answer: Value = serde_json::from_str(&send(player, members).pop().unwrap()).unwrap();
    assert!(answer["error"].is_object(), "{answer}");
    answer["error"].clone()
}

#[track_caller]
fn refuses(player: &mut Player, members: &str, words: &str) {
    let message = error(player, members)["message"].to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn requests_match_by_value_and_get_their_answers_in_order() {
    let player = &mut player(
        r#"> "id":1,"method":"tools/call","params":{"name":"a","arguments":{"n":1.0,"s":"é"}}
           < "result":{"id":1, "n":1.10,"s":"\u00e9"}, "id" : 1
           > "id":2,"method":"tools/call","params":{"name":"a","arguments":{"s":"é","n":1}}
           < "id":2,"result":9007199254740993"#,
    );
    expect(
        player,
        r#"> "id":"x","method":"tools/call","params":{"_meta":{"a":1},"arguments":{"s":"\u00e9","n":1e0},"name":"a"}
           < "result":{"id":1, "n":1.10,"s":"\u00e9"}, "id" : "x"
           > "id":7,"method":"tools/call","params":{"name":"a","arguments":{"n":1,"s":"é"}}
           < "id":7,"result":9007199254740993
           > "id":8,"method":"tools/call","params":{"name":"a","arguments":{"n":1,"s":"é"}}
           < "id":8,"result":9007199254740993"#,
    );
    let other =
        r#""id":9,"method":"tools/call","params":{"name":"a","arguments":{"n":"1","s":"é"}}"#;
    refuses(player, other, "(frame 0), which differs at params.arguments.n.");
}

#[test]
fn a_mask_matches_any_value_and_the_text_around_it_must_match() {
    let player = &mut player(
        r#"> "id":1,"method":"a","params":{"key":"[redacted]","url":"h://[redacted]@x/[redacted]!"}
           < "id":1,"result":{}"#,
    );
    let call = |url| format!(r#""id":1,"method":"a","params":{{"key":5,"url":"{url}"}}"#);
    assert_eq!(send(player, &call("h://me@x/y!")), [message(r#""id":1,"result":{}"#)]);
    refuses(player, &call("h://me@z/y!"), "differs at params.url");
}

#[test]
fn progress_and_questions_go_to_their_own_call_and_follow_the_answer_given() {
    let player = &mut player(
        r#"> "id":1,"method":"tools/call","params":{"name":"slow","_meta":{"progressToken":1}}
           > "id":2,"method":"tools/call","params":{"name":"ask"}
           < "method":"notifications/progress","params":{"progressToken":1,"progress":1}
           < "id":0,"method":"elicitation/create","params":{"message":"?"}
           > "id":0,"result":{"action":"accept"}
           < "id":2,"result":"yes"
           < "id":1,"result":"done"
           > "id":3,"method":"tools/call","params":{"name":"ask"}
           < "id":1,"method":"elicitation/create","params":{"message":"?"}
           > "id":1,"result":{"action":"decline"}
           < "id":3,"result":"no""#,
    );
    expect(
        player,
        r#"> "id":1,"method":"tools/call","params":{"name":"slow","_meta":{"progressToken":"t"}}
           < "method":"notifications/progress","params":{"progressToken":"t","progress":1}
           < "id":1,"result":"done"
           > "id":2,"method":"tools/call","params":{"name":"slow","arguments":{}}
           < "id":2,"result":"done"
           > "id":3,"method":"tools/call","params":{"name":"ask"}
           < "id":0,"method":"elicitation/create","params":{"message":"?"}
           > "id":0,"result":{"action":"decline"}
           < "id":3,"result":"no"
           > "id":4,"method":"tools/call","params":{"name":"ask"}
           < "id":1,"method":"elicitation/create","params":{"message":"?"}
           > "id":1,"result":{"action":"accept"}
           < "id":4,"result":"yes"
           > "id":5,"method":"tools/call","params":{"name":"ask"}
           < "id":"replay-2","method":"elicitation/create","params":{"message":"?"}"#,
    );
    let reply = r#""id":"replay-2","result":{"action":"cancel"}"#;
    refuses(player, reply, "elicitation/create differently from the recording, at result.action");
}

#[test]
fn a_task_waits_for_the_recorded_update_and_starts_afresh() {
    let dialogue = r#"> "id":1,"method":"tools/call","params":{"name":"a",M}
           < "id":1,"result":{"taskId":"t"}
           > "id":2,"method":"tasks/get","params":{"taskId":"t",M}
           < "id":2,"result":{"status":"input_required"}
           > "id":3,"method":"tasks/update","params":{"taskId":"t","inputResponses":{"q":1},M}
           < "id":3,"result":{}
           > "id":4,"method":"tasks/get","params":{"taskId":"t",M}
           < "id":4,"result":{"status":"completed"}"#;
    let player = &mut player(dialogue);
    expect(player, dialogue);
    let (start, rest) = dialogue.split_at(dialogue.find(r#"> "id":2"#).unwrap());
    expect(player, start);
    let update =
        r#""id":3,"method":"tasks/update","params":{"taskId":"t","inputResponses":{"q":2},M}"#;
    refuses(player, update, "answered the server differently");
    let poll = &rest[..rest.find(r#"> "id":3"#).unwrap()];
    expect(player, &[poll, poll, rest].concat());
}

#[test]
fn a_subscription_stays_open_and_hears_of_what_a_call_caused() {
    let player = &mut player(
        r#"> "id":1,"method":"subscriptions/listen","params":{M}
           < "method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1}}
           > "id":2,"method":"tools/call","params":{"name":"a",M}
           < "id":2,"result":{}
           < "method":"notifications/tools/list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1}}"#,
    );
    expect(
        player,
        r#"> "id":"s","method":"subscriptions/listen","params":{M}
           < "method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":"s"}}
           > "id":5,"method":"tools/call","params":{"name":"a",M}
           < "id":5,"result":{}
           < "method":"notifications/tools/list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":"s"}}
           > "method":"notifications/cancelled","params":{"requestId":"s"}
           > "id":6,"method":"tools/call","params":{"name":"a",M}
           < "id":6,"result":{}"#,
    );
}

#[test]
fn a_probe_for_the_other_era_is_turned_away_as_that_era_expects() {
    let discover = r#""id":0,"method":"server/discover","params":{M}"#;
    let initialize = r#""id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}"#;
    let legacy = &mut player(
        r#"> "id":0,"method":"server/discover","params":{M}
           > "id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","clientInfo":{}}
           < "id":1,"result":{}
           > "id":2,"method":"tools/list""#,
    );
    assert_eq!(error(legacy, discover)["code"], -32601);
    assert_eq!(send(legacy, initialize), [message(r#""id":0,"result":{}"#)]);
    refuses(legacy, r#""id":2,"method":"tools/list","params":{}"#, "recorded with no answer");

    let modern = &mut player(
        "> \"id\":1,\"method\":\"tools/list\",\"params\":{M}\n< \"id\":1,\"result\":{}",
    );
    let data = json!({ "supported": ["2026-07-28"], "requested": "2025-06-18" });
    assert_eq!(error(modern, initialize)["data"], data);
    let found: Value = serde_json::from_str(&send(modern, discover)[0]).unwrap();
    assert_eq!(found["result"]["capabilities"], json!({ "tools": {} }));
}

#[test]
fn what_is_no_message_gets_a_parse_error() {
    let deep = format!(r#""id":1,"method":"a","params":{}{}"#, "[".repeat(200), "]".repeat(200));
    for members in ["oops", &deep] {
        assert_eq!(error(&mut player(r#"> "id":1,"method":"a""#), members)["code"], -32700);
    }
}
