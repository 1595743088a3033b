use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::refusal;
use crate::schema::validate;

pub const RULE: Rule = Rule {
    id: "output-schema",
    severity: Severity::Error,
    title: "Structured results match the output schema",
    explanation: "From 2025-06-18, a tool with an `outputSchema` must return `structuredContent` \
        that satisfies it, unless the result is an error. Clients that validate throw \
        the result away.",
    fix: "Return `structuredContent` in the declared shape, or correct the schema.",
    needs: &[Area::Calls],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    if !case.revision.traits().structured_output {
        return verdict.otherwise("There are no output schemas before 2025-06-18.");
    }
    verdict.otherwise("No called tool has an output schema.");
    for probe in case.sent("tools/call") {
        let Some(schema) = case
            .listed(probe)
            .map(|tool| tool.item.get("outputSchema"))
            .filter(|schema| schema.is_object())
        else {
            continue;
        };
        let Some(result) = success(probe) else {
            // The official SDKs check the result themselves, and send an error in its place.
            match refusal(probe).filter(|text| mentions(text, "output validation error")) {
                Some(text) => {
                    verdict.flag(
                        probe.at(""),
                        format!("The server rejected its own result: {}.", quote(&text)),
                    );
                }
                None if probe.purpose == Purpose::CallInvalid => {}
                None => verdict.skip_probe(probe),
            }
            continue;
        };
        verdict.each([result]);
        match result.get("structuredContent").map(|content| validate::check(schema, content)) {
            None => {
                verdict.flag(
                    probe.at(""),
                    "It has an outputSchema, but its result has no structuredContent.",
                );
            }
            Some(Err(why)) => verdict.skip(format!("For {}, {why}.", probe.subject)),
            Some(Ok(problems)) => {
                // The validator's own message would quote the value.
                for problem in problems.iter().take(3) {
                    let pointer = format!("/structuredContent{}", problem.pointer);
                    let message = format!(
                        "{} fails \"{}\" in the outputSchema.",
                        &pointer[1..],
                        problem.keyword
                    );
                    verdict.flag(probe.at(&pointer), message);
                }
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let structured = |content: Value| ok(json!({ "content": [], "structuredContent": content }));
    let schema = json!({ "type": "object", "properties": { "total": { "type": "number" } } });
    let returning = |answer| {
        tool(json!({ "name": "find", "outputSchema": schema })).call(
            Purpose::Call,
            json!({}),
            answer,
        )
    };
    Fixtures {
        failing: vec![
            returning(structured(json!({ "total": "7" }))),
            returning(text_result("7", false)),
            returning(text_result("Output validation error: total", true)),
        ],
        passing: vec![
            returning(structured(json!({ "total": 7 }))),
            returning(text_result("No such order", true)),
        ],
    }
}
