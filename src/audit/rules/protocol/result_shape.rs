use super::shapes;
use crate::audit::rules::case::is_final;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "result-shape",
    severity: Severity::Error,
    title: "Results have the fields that the revision requires",
    explanation: "A result lacks a required field, or has one of the wrong type. Strict clients \
        then reject the whole result: one `\"description\": null` loses every tool. From \
        2026-07-28 each result needs `resultType`, and lists and reads need `ttlMs` and \
        `cacheScope`.",
    fix: "Add the field with the right type, and leave optional fields out instead of \
        sending null.",
    needs: ALL_LISTS,
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    for probe in &case.evidence.probes {
        let Some(result) = probe.result().map(|result| result.value()) else { continue };
        verdict.each([probe]);
        if is_final(result) && probe.purpose != Purpose::UnknownMethod {
            for (pointer, fault) in shapes::of_result(&probe.method, result, case.revision) {
                verdict.flag(
                    probe.at(&pointer),
                    format!("In {}, result{pointer} {fault}.", probe.method),
                );
            }
        }
    }
    for listed in case.items() {
        for (pointer, fault) in shapes::of_item(&listed.item, case.revision) {
            let name = pointer.strip_prefix('/').unwrap_or("entry");
            verdict.flag(listed.at(&pointer), format!("Its {name} {fault}."));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            tool(json!({ "name": "a" })),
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
            modern().call(Purpose::Call, json!({}), ok(json!({ "resultType": "input_required" }))),
        ],
    }
}
