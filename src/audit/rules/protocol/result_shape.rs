use super::shape_faults::{self, Fault};
use crate::audit::rules::case::is_final;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "result-shape",
    severity: Severity::Error,
    title: "Results have the members and types of their protocol version",
    explanation: "A result lacks a required member, or has one of the wrong type or out of \
        range. The official clients then reject the whole result: one \
        `\"description\": null` loses every tool. From 2026-07-28 each result needs \
        `resultType`, only a call, a read or a prompt may answer `input_required`, and \
        lists and reads need `ttlMs` and `cacheScope`.",
    fix: "Give each member the type that the message names, and leave optional ones out \
        instead of sending null.",
    needs: ALL_LISTS,
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for probe in &case.evidence.probes {
        let Some(result) = probe.result().map(|result| result.value()) else { continue };
        tally.each([probe]);
        // In ordinary use the client may have asked for a task, or be asked a question.
        let is_interim = probe.purpose == Purpose::Ordinary && !is_final(result);
        if is_interim || probe.purpose == Purpose::Listen {
            continue;
        }
        for Fault { pointer, what, fix } in
            shape_faults::in_result(&probe.method, result, case.revision)
        {
            let message = format!("In {}, result{pointer} {what}.", probe.method);
            tally.flag(probe.at(&pointer), message).fix(fix);
        }
    }
    for listed in case.items() {
        for Fault { pointer, what, fix } in shape_faults::in_item(&listed.item, case.revision) {
            let name = pointer.strip_prefix('/').unwrap_or("entry");
            tally.flag(listed.at(&pointer), format!("Its {name} {what}.")).fix(fix);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            tool(json!({ "name": "a" })),
            parameter(json!(true)),
            resource(json!({ "uri": "a:b", "name": "a", "annotations": { "priority": 5 } })),
            resource(
                json!({ "uri": "a:b", "name": "a", "annotations": { "lastModified": "2026-02-12T10:30:00" } }),
            ),
            modern().call(
                Purpose::Call,
                json!({}),
                ok(json!({ "content": [], "resultType": "task" })),
            ),
            tool(json!({ "name": "a", "inputSchema": {}, "description": null })),
            called(ok(json!({ "content": [{ "type": "json" }] }))),
            called(ok(json!({ "content": [{ "type": "text", "text": {} }] }))),
            called(ok(json!({ "content": [], "structuredContent": [] }))),
            legacy().read(Purpose::Read, ok(json!({ "contents": [{ "uri": "db://a" }] }))),
            modern().asked(
                Purpose::Page,
                "tools/list",
                json!({}),
                ok(json!({ "tools": [], "resultType": "complete" })),
            ),
        ],
        passing: vec![
            called(text_result("7", false)),
            rendered(message("Hello")),
            modern().call(
                Purpose::Call,
                json!({}),
                ok(json!({ "content": [], "structuredContent": [], "resultType": "complete" })),
            ),
            modern().call(
                Purpose::Ordinary,
                json!({}),
                ok(json!({ "resultType": "input_required" })),
            ),
        ],
    }
}
