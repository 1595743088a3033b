use std::collections::HashMap;

use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::schemas::{self, allows_type};
use crate::schema::validate::{self, check_at};

pub const RULE: Rule = Rule {
    id: "default-invalid",
    severity: Severity::Warning,
    title: "Defaults satisfy their own schemas",
    explanation: "A default fails the schema that it stands in, so a host or model that fills it \
        in gets the call refused. `null` as the default of an optional parameter is \
        common, and only advice.",
    fix: "Correct the default, or widen the schema to allow it.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let mut known = HashMap::new();
    for tool in case.tools() {
        for node in schemas::nodes(tool) {
            let Some(default) = node.schema.get("default") else { continue };
            tally.each([default]);
            let problems = if is_plain(node.schema) && allows_type(node.schema, default) {
                continue;
            } else if node.schema.to_string().contains("\"$") {
                check_at(
                    tool.item.get("inputSchema"),
                    &node.pointer["/inputSchema".len()..],
                    default,
                )
            } else {
                known
                    .entry(node.schema)
                    .or_insert_with(|| validate::check(node.schema, default))
                    .clone()
            };
            let name = if node.name.is_empty() { &node.pointer[1..] } else { node.name };
            let place = tool.at(&format!("{}/default", node.pointer));
            match problems.as_deref() {
                Ok([]) => {}
                Ok(_) if default.is_null() && !node.required => {
                    tally
                        .flag(
                            place,
                            format!(
                                "The default of {name} is null, which its schema does not allow."
                            ),
                        )
                        .level(Severity::Info)
                        .fix("Leave the default out, or allow null.");
                }
                Ok([problem, ..]) => {
                    tally.flag(
                        place,
                        format!(
                            "The default of {name} is invalid: {}.",
                            problem.message.trim_end_matches('.')
                        ),
                    );
                }
                Err(why) => tally.exclude(format!("For tool {}, {why}.", tool.item.key)),
            }
        }
    }
}

/// Then only its type can fail, and no validator need be compiled.
fn is_plain(schema: &Value) -> bool {
    let mut keywords = schema.as_object().into_iter().flatten();
    keywords.all(|(keyword, _)| {
        matches!(&**keyword, "type" | "default" | "description" | "title" | "examples" | "format")
    })
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            parameter(json!({ "type": "integer", "default": "10" })),
            parameter(json!({ "enum": ["a"], "default": "b" })),
            parameter(json!({ "type": "string", "default": null })),
            input(
                json!({ "properties": { "a": { "$ref": "#/$defs/A", "default": 0 } }, "$defs": { "A": { "minimum": 1 } } }),
            ),
        ],
        passing: vec![
            parameter(json!({ "type": "integer", "default": 10.0 })),
            parameter(
                json!({ "anyOf": [{ "type": "string" }, { "type": "null" }], "default": null }),
            ),
            input(json!({ "properties": { "default": { "type": "string" } } })),
        ],
    }
}
