use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::refusal;
use crate::audit::rules::reading::text::is_timestamp;
use crate::schema::validate;

pub const RULE: Rule = Rule {
    id: "output-schema",
    severity: Severity::Error,
    title: "Structured results match the output schema",
    explanation: "From 2025-06-18, a tool with an `outputSchema` must return `structuredContent` \
        that satisfies it, unless the result is an error. The official TypeScript \
        clients check `format` too, and throw the result away.",
    fix: "Return `structuredContent` in the declared shape, or correct the schema.",
    needs: &[Area::Calls],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const FORMAT: &str = "Write the value in that format, or drop `format`. A `date-time` needs its \
    zone, as in 2026-02-12T10:30:00Z.";

fn check(case: &Case, tally: &mut Tally) {
    if !case.revision.traits().structured_output {
        return tally.otherwise("There are no output schemas before 2025-06-18.");
    }
    tally.otherwise("No called tool has an output schema.");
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
                    tally.flag(
                        probe.at(""),
                        format!("The server rejected its own result: {}.", quote(&text)),
                    );
                }
                None if probe.purpose.invites_refusal() => {}
                None => tally.skip_probe(probe),
            }
            continue;
        };
        tally.each([result]);
        match result
            .get("structuredContent")
            .map(|content| validate::check_formats(schema, content))
        {
            None => {
                tally.flag(
                    probe.at(""),
                    "It has an outputSchema, but its result has no structuredContent.",
                );
            }
            Some(Err(why)) => tally.undecided(format!("For {}, {why}.", probe.subject)),
            Some(Ok(problems)) => {
                // The validator's own message would quote the value.
                for problem in problems.iter().take(3) {
                    let pointer = format!("/structuredContent{}", problem.pointer);
                    let message = format!(
                        "{} fails \"{}\" in the outputSchema.",
                        &pointer[1..],
                        problem.keyword
                    );
                    let finding = tally.flag(probe.at(&pointer), message);
                    if problem.keyword == "format" {
                        // The official clients take a space for the `T`.
                        let text = result.pointer(&pointer).and_then(Value::as_str);
                        let is_taken = text.is_some_and(|it| {
                            it.contains(' ') && is_timestamp(&it.replacen(' ', "T", 1))
                        });
                        finding.error_if(!is_taken).fix(FORMAT);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let structured = |content: Value| ok(json!({ "content": [], "structuredContent": content }));
    let schema = json!({ "type": "object", "properties": { "total": { "type": "number" }, "at": { "format": "date-time" } } });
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
            returning(structured(json!({ "at": "2026-02-12T10:30:00" }))),
            returning(text_result("Output validation error: total", true)),
        ],
        passing: vec![
            returning(structured(json!({ "total": 7 }))),
            returning(text_result("No such order", true)),
        ],
    }
}
