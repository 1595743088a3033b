use super::*;
use crate::audit::rules;

#[test]
fn only_the_hosts_rules_count_as_the_hosts() {
    let is_client = |id: &str| id.starts_with("client-");
    assert!(rules::all().all(|(_, rule)| !is_client(rule.id)));
    assert!(rules::client::MISTAKES.iter().all(|it| is_client(rules::client::rule_of(*it).id)));
}

#[test]
fn a_number_as_a_string_is_the_hosts_and_its_refusal_is_not_the_servers() {
    let mut tape = Tape::offering(find());
    tape.call("find", json!({ "id": "42" }), text("TypeError: not implemented for str", true));
    tape.assert_faults(&["client-arguments"], &[]);
    let finding = tape.findings().into_iter().find(is_hosts).unwrap();
    assert!(finding.message.contains("id is a number sent as a string"), "{finding:?}");
    assert_eq!(finding.pointer.as_deref(), Some("/params/arguments/id"));
    assert_eq!((finding.severity, tape.verdict()), (Severity::Error, Verdict::Pass));
}

#[test]
fn what_a_mask_may_explain_is_no_mistake() {
    let mut tool = find();
    tool["inputSchema"]["properties"]["key"] =
        json!({ "type": "string", "pattern": "^k-", "description": "A key" });
    let mut tape = Tape::offering(tool);
    tape.call("find", json!({ "id": null, "key": "[redacted]" }), text("ok", false));
    tape.assert_faults(&[], &[]);
    tape.call("find", json!({ "id": "[redacted]", "key": null }), text("ok", false));
    tape.assert_faults(&["client-arguments"; 2], &[]);
}

#[test]
fn a_tool_is_unlisted_only_if_the_list_is_whole_and_current() {
    let call = |mut tape: Tape| {
        tape.call("shop_find", json!({}), text("Unknown tool: shop_find", true));
        tape
    };
    call(Tape::offering(find())).assert_faults(&["client-unlisted-tool"], &[]);
    call(Tape::greeted()).assert_faults(&[], &[]);
    let [mut changed, mut cut] = [find(), find()].map(Tape::offering);
    changed.say(Direction::In, json!({ "method": "notifications/tools/list_changed" }));
    cut.gap();
    call(changed).assert_faults(&[], &[]);
    call(cut).assert_faults(&[], &[]);
}

#[test]
fn a_page_is_owed_once_the_host_goes_on() {
    let mut tape = Tape::greeted();
    tape.ask("tools/list", json!({}), json!({ "tools": [find()], "nextCursor": "b" }));
    tape.assert_faults(&[], &[]);
    tape.call("find", json!({ "id": 1 }), text("ok", false));
    tape.assert_faults(&["client-pagination"], &[]);
    tape.ask("tools/list", json!({ "cursor": "b" }), json!({ "tools": [] }));
    tape.assert_faults(&[], &[]);
}

#[test]
fn an_ignored_change_counts_when_a_call_fails_of_it() {
    let mut tape = Tape::offering(find());
    tape.say(Direction::In, json!({ "method": "notifications/tools/list_changed" }));
    for _ in 0..2 {
        tape.call("find", json!({ "id": 1 }), text("Tool find not found", true));
    }
    tape.assert_faults(&["client-stale-list"], &[]);
    tape.ask("tools/list", json!({}), json!({ "tools": [] }));
    tape.assert_faults(&[], &[]);
}

#[test]
fn only_a_request_that_needs_no_user_must_be_answered_soon() {
    for (method, is_answered, expected) in [
        ("roots/list", false, &["client-no-response"][..]),
        ("roots/list", true, &[]),
        ("elicitation/create", false, &[]),
    ] {
        let mut tape = Tape::greeted();
        tape.say(Direction::In, json!({ "id": "s", "method": method }));
        tape.ask("ping", json!({}), json!({}));
        tape.assert_faults(&[], &[]);
        if is_answered {
            tape.say(Direction::Out, json!({ "id": "s", "result": { "roots": [] } }));
        }
        tape.now += Duration::from_secs(6);
        tape.ask("ping", json!({}), json!({}));
        tape.assert_faults(expected, &[]);
    }
}

#[test]
fn a_missing_step_and_a_malformed_message_are_named() {
    let mut tape = Tape::new();
    tape.send("tools/list", json!({}));
    tape.refuse(-32602, "Not initialized");
    tape.ask("initialize", hello("desk"), greeting());
    tape.ask("tools/list", json!({}), json!({ "tools": [] }));
    tape.raw(Direction::Out, "");
    tape.raw(Direction::Out, "{'id': 1}");
    tape.say(Direction::In, json!({ "error": { "code": -32700, "message": "Parse error" } }));
    tape.assert_faults(&["client-handshake", "client-handshake", "client-malformed"], &[]);

    let mut cut = Tape::new();
    cut.gap();
    cut.ask("tools/list", json!({}), json!({ "tools": [] }));
    cut.assert_faults(&[], &[]);
}

#[test]
fn headers_are_required_by_the_revision() {
    let messages = |tape: &Tape| {
        let own = tape.findings().into_iter().filter(is_hosts);
        own.map(|it| it.message).collect::<Vec<_>>()
    };
    let mut tape = Tape::new();
    tape.post(&[], "initialize", [hello("desk"), greeting()], Some("a"));
    let session = [("Mcp-Session-Id", "a")];
    tape.post(&session, "notifications/initialized", [json!({}), Value::Null], None);
    tape.post(&session, "ping", [json!({}), json!({})], None);
    tape.post(&[], "ping", [json!({}), json!({})], None);
    let expected = ["MCP-Protocol-Version", "Mcp-Session-Id"];
    assert_eq!(messages(&tape), expected.map(|it| format!("A request has no {it} header.")));

    let mut tape = Tape::new();
    let sent = [("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", "tools/call")];
    let sent = [sent[0], sent[1], ("Mcp-Name", "other")];
    tape.post(&sent, "tools/call", [modern(json!({ "name": "find" })), text("ok", false)], None);
    assert_eq!(messages(&tape), ["The Mcp-Name header differs from the request's body."]);
}
