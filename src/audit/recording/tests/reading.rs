use super::*;
use crate::audit::recording::Extent;
use crate::log::frame::FrameId;
use crate::protocol::item::ItemKind;
use crate::protocol::revision::Revision;
use crate::protocol::server::Transport;

#[test]
fn it_follows_a_log_that_grows() {
    let (mut tape, mut seen) = (Tape::greeted(), Seen::default());
    assert!(seen.read(&tape.log.borrow()));
    assert_eq!(seen.host().unwrap().label(), "desk 2");
    assert_eq!(seen.host().unwrap().capabilities.text(), r#"{"roots":{}}"#);
    assert_eq!(seen.server().unwrap().name(), Some("depot"));
    assert_eq!(seen.list(ItemKind::Tool).extent, Extent::NeverAsked);

    let mut step = |tape: &Tape| {
        let before = seen.version;
        seen.read(&tape.log.borrow());
        let list = seen.list(ItemKind::Tool);
        (seen.version > before, list.extent, list.items.len())
    };
    tape.send("tools/list", json!({}));
    assert_eq!(step(&tape), (true, Extent::NotGiven, 0));
    tape.answer(json!({ "tools": [find()], "nextCursor": "b" }));
    assert_eq!(step(&tape), (true, Extent::Partial, 1));
    for is_new in [true, false] {
        tape.ask("tools/list", json!({ "cursor": "b" }), json!({ "tools": [{ "name": "b" }] }));
        assert_eq!(step(&tape), (is_new, Extent::Whole, 2));
    }
    tape.call("find", json!({ "id": 1 }), text("ok", false));
    assert_eq!(step(&tape), (false, Extent::Whole, 2));
    tape.greet("other");
    assert_eq!(step(&tape), (true, Extent::NeverAsked, 0));
}

#[test]
fn a_long_log_takes_many_steps_and_many_jobs() {
    let mut tape = Tape::offering(find());
    (0..1_000)
        .for_each(|id| tape.call("find", json!({ "id": id }), text(&"a ".repeat(200), false)));
    let (log, mut seen, mut judging) = (tape.log.borrow(), Seen::default(), Judging::default());
    assert!((0..).take_while(|_| !seen.read(&log)).count() > 2);
    assert_eq!(seen.tools()[0].calls, 1_000);
    let jobs = std::iter::from_fn(|| judging.next_job(&seen, &log, &Plan::default()));
    let sizes: Vec<_> = jobs.map(|job| job.uses.len()).collect();
    assert_eq!((sizes.iter().sum::<usize>(), sizes.iter().max()), (1_000, Some(&200)));
}

#[test]
fn each_ending_of_a_call_is_counted() {
    let mut tape = Tape::offering(find());
    let call = json!({ "name": "find", "arguments": { "id": 1 } });
    tape.call("find", json!({ "id": 1 }), text("12345678", false));
    tape.call("find", json!({ "id": 1 }), text("None", true));
    tape.send("tools/call", call.clone());
    tape.now += Duration::from_millis(90);
    tape.refuse(-32602, "No such order");
    tape.send("tools/call", call.clone());
    let cancel = json!({ "method": "notifications/cancelled", "params": { "requestId": tape.id } });
    tape.say(Direction::Out, cancel);
    tape.send("tools/call", call);
    let tool = tape.seen().tools().remove(0);
    let counts = [tool.calls, tool.tool_errors, tool.rpc_errors, tool.cancelled, tool.unanswered];
    assert_eq!((counts, tool.tokens), ([5, 1, 1, 1, 1], 3));
    assert_eq!([tool.total, tool.median, tool.longest].map(|it| it.as_millis()), [120, 10, 100]);
    assert_eq!(tool.failures, [FrameId(8), FrameId(10)]);
    assert_eq!(tape.verdict(), Verdict::Pass);

    tape.gap();
    let tool = tape.seen().tools().remove(0);
    assert_eq!((tool.unanswered, tool.unknown), (0, 1));
}

#[test]
fn rounds_and_polls_are_one_call_and_no_handshake_is_needed() {
    let mut tape = Tape::new();
    let info = json!({ "io.modelcontextprotocol/serverInfo": { "name": "depot", "version": "1" } });
    let question = json!({ "resultType": "input_required", "requestState": "s", "_meta": info });
    tape.ask("tools/call", modern(json!({ "name": "find" })), question);
    let again = modern(json!({ "name": "find", "requestState": "s" }));
    tape.ask("tools/call", again, json!({ "resultType": "task", "taskId": "t" }));
    let poll = modern(json!({ "taskId": "t" }));
    tape.ask("tasks/get", poll.clone(), json!({ "status": "working" }));
    let result = json!({ "resultType": "complete", "content": [] });
    tape.ask("tasks/get", poll, json!({ "status": "completed", "result": result }));

    let seen = tape.seen();
    let (server, tool) = (seen.server().unwrap(), seen.tools().remove(0));
    assert_eq!((server.name(), server.revision), (Some("depot"), Revision::V2026_07_28));
    assert_eq!((seen.greeting(), seen.host().unwrap().label()), (None, "agent 3".into()));
    assert_eq!((tool.calls, tool.unanswered, tool.total.as_millis()), (1, 0, 70));
    tape.assert_faults(&[], &["empty-content"]);
    assert_eq!(tape.findings()[0].pointer.as_deref(), Some("/result/result/content"));
}

#[test]
fn a_legacy_task_ends_with_its_result() {
    let mut tape = Tape::offering(find());
    tape.call("find", json!({ "id": 1 }), json!({ "task": { "taskId": "t" } }));
    tape.ask("tasks/get", json!({ "taskId": "t" }), json!({ "status": "completed" }));
    tape.ask("tasks/result", json!({ "taskId": "t" }), text("No such order", true));
    let tool = tape.seen().tools().remove(0);
    assert_eq!((tool.calls, tool.tool_errors, tool.failures), (1, 1, vec![FrameId(10)]));
}

#[test]
fn interleaved_sessions_keep_their_own_lists_and_masked_ids_raise_no_alarm() {
    for ids in [["a", "b"], ["[redacted]"; 2]] {
        let mut tape = Tape::new();
        let of = |id| [("Mcp-Session-Id", id), ("MCP-Protocol-Version", "2025-11-25")];
        for id in ids {
            tape.post(&[], "initialize", [hello(id), greeting()], Some(id));
        }
        for (id, kind) in ids.into_iter().zip(["integer", "string"]) {
            let mut tool = find();
            tool["inputSchema"]["properties"]["id"]["type"] = kind.into();
            tape.post(&of(id), "notifications/initialized", [json!({}), Value::Null], None);
            tape.post(&of(id), "tools/list", [json!({}), json!({ "tools": [tool] })], None);
        }
        for (id, value) in ids.into_iter().zip([json!(1), json!("1")]) {
            let call = json!({ "name": "find", "arguments": { "id": value } });
            tape.post(&of(id), "tools/call", [call, text("ok", false)], None);
        }
        tape.assert_faults(&[], &[]);
        assert_eq!(tape.seen().server().unwrap().transport, Transport::StreamableHttp);
    }
}
