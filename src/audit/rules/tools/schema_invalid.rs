use std::collections::HashMap;

use crate::audit::rules::prelude::*;
use crate::schema::validate::{Problem, schema_problems};

pub const RULE: Rule = Rule {
    id: "schema-invalid",
    severity: Severity::Error,
    title: "Tool schemas are valid",
    explanation: "An input or output schema fails the meta-schema of its dialect (2020-12 unless \
        it names another), or has a `$ref` that does not resolve. An input schema must \
        have `\"type\": \"object\"`, and before 2026-07-28 so must an output schema, whose \
        dialect must be draft-06 or later. A \
        `pattern` that Loupe cannot compile is a warning, because engines differ.",
    fix: "Correct the schema at that place, and keep every `$ref` inside it.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const DIALECTS: &str = "/draft/2020-12/|/draft/2019-09/|/draft-07/|/draft-06/";

fn check(case: &Case, tally: &mut Tally) {
    // Generated tools often share a schema.
    let mut known = HashMap::new();
    for tool in tally.each(case.tools()) {
        for member in ["inputSchema", "outputSchema"] {
            let (schema, is_input) = (tool.item.get(member), member == "inputSchema");
            if !schema.is_object() || !is_input && !case.revision.traits().structured_output {
                continue;
            }
            if schema["type"] != "object" && (is_input || !case.revision.is_modern()) {
                let message = format!("The {member} does not have \"type\": \"object\".");
                tally
                    .flag(tool.at(&format!("/{member}/type")), message)
                    .fix("Make the root an object, and move the value into a property.");
                continue;
            }
            if !is_input && schema["$schema"].as_str().is_some_and(|it| !mentions(it, DIALECTS)) {
                tally
                    .flag(tool.at("/outputSchema/$schema"), "The official TypeScript client does not know the dialect of the outputSchema.")
                    .fix("Leave `$schema` out, or name 2020-12.");
                continue;
            }
            let problems = known.entry(schema).or_insert_with(|| schema_problems(schema));
            let (patterns, problems): (Vec<_>, Vec<_>) =
                problems.iter().partition(|problem| problem.message.ends_with("a \"regex\""));
            let place = |problem: &Problem| tool.at(&format!("/{member}{}", problem.pointer));
            let message =
                |problem: &Problem, what| format!("At {member}{}: {what}.", problem.pointer);
            for problem in patterns.into_iter().take(3) {
                let what = "the pattern is invalid, or only some validators accept it";
                tally
                    .flag(place(problem), message(problem, what))
                    .fix("Keep to the syntax that engines share: `[\\s\\S]` for `[^]`, and `-` last in a class.")
                    .level(Severity::Warning);
            }
            for problem in problems.into_iter().take(3) {
                tally.flag(place(problem), message(problem, problem.message.trim_end_matches('.')));
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let list_output = json!({ "name": "a", "outputSchema": { "type": "array" } });
    Fixtures {
        failing: vec![
            parameter(json!({ "type": "str" })),
            parameter(json!({ "$ref": "#/$defs/Gone" })),
            parameter(json!({ "type": "string", "required": true })),
            input(json!({ "type": "array" })),
            tool(list_output.clone()),
            tool(json!({ "name": "a", "outputSchema": { "type": "object", "$schema": "" } })),
        ],
        passing: vec![
            parameter(json!({ "type": "string", "pattern": "^(?!x)" })),
            parameter(json!({ "$ref": "#" })),
            modern().listing(ItemKind::Tool, [list_output]),
        ],
    }
}
