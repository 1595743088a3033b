use super::*;
use crate::audit::finding::CheckOutcome;

fn outcome(tape: &Tape, rule: &str) -> &'static str {
    tape.report().checks.iter().find(|it| it.rule == rule).unwrap().outcome.label()
}

fn returning(content: Value) -> Tape {
    let mut tool = find();
    let properties = json!({ "url": { "format": "uri" }, "total": { "type": "number" } });
    tool["outputSchema"] = json!({ "type": "object", "properties": properties });
    let (mut tape, mut result) = (Tape::offering(tool), text("ok", false));
    result["structuredContent"] = content;
    tape.call("find", json!({ "id": 1 }), result);
    tape
}

#[test]
fn the_passive_rules_judge_lists_results_and_frames_once() {
    let mut tape = Tape::offering(find());
    for _ in 0..2 {
        tape.raw(Direction::In, "Listening");
        tape.call("find", json!({ "id": 1 }), text("Unknown tool: find", true));
    }
    tape.assert_faults(&[], &["stdout-pollution", "ghost-tool"]);
    assert_eq!(tape.verdict(), Verdict::Fail);
}

#[test]
fn a_rule_passes_only_on_what_was_recorded() {
    let mut tape = Tape::offering(find());
    let outcomes = |tape: &Tape| ["tool-name", "empty-content", "ping"].map(|it| outcome(tape, it));
    assert_eq!(outcomes(&tape), ["passed", "not checked", "not checked"]);
    tape.call("find", json!({ "id": 1 }), text("ok", false));
    assert_eq!(outcomes(&tape), ["passed", "passed", "not checked"]);
    assert_eq!(tape.verdict(), Verdict::Pass);
    tape.gap();
    assert_eq!((outcomes(&tape), tape.verdict()), (["not checked"; 3], Verdict::Incomplete));
}

#[test]
fn silence_a_crash_and_an_outage_are_no_pass() {
    let mut silent = Tape::new();
    silent.send("initialize", hello("desk"));
    assert_eq!(silent.report().incomplete, ["The recording holds no answer from the server."]);
    assert!(silent.report().checks.iter().all(|it| it.outcome != CheckOutcome::Passed));

    let mut broken = Tape::offering(find());
    broken.call("find", json!({ "id": 1 }), text("connect ECONNREFUSED 127.0.0.1:5432", true));
    assert_eq!(broken.verdict(), Verdict::Incomplete);

    let mut unlisted = Tape::greeted();
    unlisted.send("tools/list", json!({}));
    unlisted.refuse(-32603, "Internal error");
    assert_eq!(unlisted.verdict(), Verdict::Incomplete);
    unlisted.ask("tools/list", json!({}), json!({ "tools": [] }));
    assert_eq!(unlisted.verdict(), Verdict::Pass);

    for (was_stopped, verdict) in [(true, Verdict::Pass), (false, Verdict::Incomplete)] {
        let mut tape = Tape::offering(find());
        tape.send("tools/call", json!({ "name": "find", "arguments": { "id": 1 } }));
        let next = StdioRecording::new(&tape.recorder);
        std::mem::replace(&mut tape.stdio, next).end("It exited", was_stopped);
        assert_eq!(tape.verdict(), verdict);
    }
}

#[test]
fn a_server_is_not_blamed_for_a_mask() {
    returning(json!({ "total": "[redacted]" })).assert_faults(&[], &["output-schema"]);
    let text = returning(json!({ "url": "[redacted]" }));
    assert_eq!((outcome(&text, "output-schema"), text.verdict()), ("not checked", Verdict::Pass));
    let number = returning(json!({ "total": null }));
    number.assert_faults(&[], &[]);
    assert_eq!(number.verdict(), Verdict::Incomplete);
}

#[test]
fn how_a_legacy_server_turns_down_discovery_is_not_judged() {
    let mut tape = Tape::new();
    tape.send("server/discover", modern(json!({})));
    tape.say(Direction::In, json!({ "id": null, "error": { "code": -32601, "message": "No" } }));
    tape.greet("agent");
    tape.ask("tools/list", json!({}), json!({ "tools": [] }));
    tape.assert_faults(&[], &[]);
    assert_eq!(tape.verdict(), Verdict::Pass);
}

#[test]
fn a_mere_probe_and_a_call_that_timed_out_are_no_pass() {
    assert!(Tape::greeted().report().incomplete[0].contains("neither listed nor called"));
    for (reason, verdict) in
        [("Request timed out", Verdict::Incomplete), ("The user left", Verdict::Pass)]
    {
        let mut tape = Tape::offering(find());
        tape.send("tools/call", json!({ "name": "find", "arguments": { "id": 1 } }));
        let params = json!({ "requestId": tape.id, "reason": reason });
        tape.say(Direction::Out, json!({ "method": "notifications/cancelled", "params": params }));
        assert_eq!(tape.verdict(), verdict);
        assert!(tape.report().left_out.contains(&"The host cancelled 1 call.".to_owned()));
    }
}
