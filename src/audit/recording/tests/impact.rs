use super::*;
use crate::audit::baseline::change::Comparison;
use crate::audit::baseline::diff::compare;
use crate::audit::baseline::snapshot::Snapshot;
use crate::audit::plan::Controls;

fn snapshot(members: Value) -> Snapshot {
    let mut file = json!({
        "format": 1, "protocolVersion": "2025-11-25", "server": { "name": "depot" },
        "capabilities": {}, "incomplete": [], "tools": [], "resources": [],
        "resourceTemplates": [], "prompts": [], "reads": {}, "renders": {}, "calls": {},
    });
    file.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    Snapshot::read(file.to_string().as_bytes()).unwrap()
}

fn taking(properties: Value) -> Value {
    json!({ "tools": [{ "name": "find", "inputSchema": { "type": "object", "properties": properties } }] })
}

fn compared(tape: &Tape, old: Value, new: Value) -> Comparison {
    let (old, new) = (snapshot(old), snapshot(new));
    let mut comparison = compare(&old, &new, Controls::Flags);
    crate::audit::recording::impact::add(&mut comparison, &old, &new, &tape.log.borrow());
    comparison
}

fn calling(all: &[Value]) -> Tape {
    let mut tape = Tape::greeted();
    all.iter().for_each(|arguments| tape.call("find", arguments.clone(), text("ok", false)));
    tape
}

/// Calls, broken, unknown and already invalid.
fn counts(comparison: &Comparison) -> [usize; 4] {
    let usage = comparison.usage.as_ref().unwrap();
    [usage.calls, usage.broken, usage.unknown, usage.already_invalid]
}

fn impact(comparison: &Comparison, words: &str) -> String {
    let change = comparison.changes.iter().find(|it| it.message.contains(words));
    comparison.impact_of(change.unwrap_or_else(|| panic!("{comparison:#?}"))).unwrap()
}

#[test]
fn each_change_gets_the_calls_that_it_breaks() {
    let rows =
        |sort: Value| json!({ "type": "array", "items": { "properties": { "sort": sort } } });
    let old = json!({ "n": { "type": "integer" }, "rows": rows(json!({ "enum": ["a", "b"] })) });
    let n = json!({ "type": "integer", "minimum": 1, "maximum": 10 });
    let new = json!({ "n": n, "rows": rows(json!({ "enum": ["a"] })) });
    let both = json!({ "n": 11, "rows": [{ "sort": "a" }, { "sort": "b" }] });
    let tape = calling(&[json!({ "n": 5 }), json!({ "n": 50 }), both, json!({ "n": "50" })]);
    let comparison = compared(&tape, taking(old), taking(new));
    assert_eq!(counts(&comparison), [4, 2, 0, 1]);
    let breaks = |words| impact(&comparison, words).replace("This change breaks ", "");
    assert_eq!(breaks("maximum"), "2 of 4 real calls, in frames 5, 7.");
    assert_eq!(breaks("minimum"), "0 of 4 real calls.");
    assert_eq!(breaks("no longer be"), "1 of 4 real calls, in frame 7.");
}

#[test]
fn a_mask_or_a_bad_schema_is_unknown() {
    let old = taking(json!({ "key": { "type": "string" } }));
    let tape = calling(&[json!({ "key": "[redacted]" }), json!({ "key": "k-1" })]);
    for pattern in ["^k-", "."] {
        let new = taking(json!({ "key": { "type": "string", "pattern": pattern } }));
        assert_eq!(counts(&compared(&tape, old.clone(), new)), [2, 0, 1, 0]);
    }
    let new = taking(json!({ "key": { "$ref": "#/nowhere" } }));
    assert_eq!(counts(&compared(&tape, old.clone(), new)), [2, 0, 2, 0]);
    assert_eq!(counts(&compared(&tape, old.clone(), json!({}))), [2, 2, 0, 0]);
    assert_eq!(counts(&compared(&tape, old, json!({ "incomplete": ["tools"] }))), [2, 0, 2, 0]);
}

#[test]
fn a_removed_parameter_breaks_a_call_only_where_the_schema_is_closed() {
    let tape = calling(&[json!({ "a": 1 }), json!({})]);
    let (mut old, mut new) = (taking(json!({ "a": {}, "b": {} })), taking(json!({})));
    let open = compared(&tape, old.clone(), new.clone());
    assert!(impact(&open, "`a`").ends_with("which is in 1 call."), "{open:#?}");
    for side in [&mut old, &mut new] {
        side["tools"][0]["inputSchema"]["additionalProperties"] = false.into();
    }
    let closed = compared(&tape, old, new);
    assert!(impact(&closed, "`a`").contains("breaks 1 of 2"), "{closed:#?}");
    assert!(impact(&closed, "`b`").contains("breaks 0 of 2"), "{closed:#?}");
}

#[test]
fn reads_and_gets_count_and_a_template_may_take_over() {
    let mut tape = Tape::greeted();
    for uri in ["db://a", "log://7"] {
        tape.ask("resources/read", json!({ "uri": uri }), json!({ "contents": [] }));
    }
    tape.ask("prompts/get", json!({ "name": "brief" }), json!({ "messages": [] }));
    let prompts =
        |it: bool| json!([{ "name": "brief", "arguments": [{ "name": "x", "required": it }] }]);
    let old = json!({
        "resources": [{ "uri": "db://a" }], "resourceTemplates": [{ "uriTemplate": "log://{n}" }],
        "prompts": prompts(false),
    });
    let new =
        json!({ "resourceTemplates": [{ "uriTemplate": "db://{n}" }], "prompts": prompts(true) });
    let usage = compared(&tape, old, new).usage.unwrap();
    let subjects: Vec<_> = usage.examples.iter().map(|it| &it.subject).collect();
    assert_eq!(subjects, ["template log://{n}", "prompt brief"]);
}

#[test]
fn it_says_what_calls_cannot_show() {
    let [mut old, mut new] = [taking(json!({})), taking(json!({}))];
    old["tools"][0]["outputSchema"] = json!({ "properties": { "total": {} } });
    new["tools"][0]["outputSchema"] = json!({ "properties": {} });
    (old["server"], new["server"]) = (json!({ "name": "shop" }), json!({ "name": "shop" }));
    let comparison = compared(&calling(&[json!({})]), old, new);
    assert!(impact(&comparison, "total").starts_with("This change cannot be judged from calls."));
    assert_eq!(comparison.usage.unwrap().notes, ["The recording is of another server, depot."]);
}
