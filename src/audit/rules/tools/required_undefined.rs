use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::schemas::{self, is_composed, strings};

pub const RULE: Rule = Rule {
    id: "required-undefined",
    severity: Severity::Warning,
    title: "Required properties are defined",
    explanation: "`required` names a property that `properties` does not define, usually after a \
        rename. The model cannot tell what to send, and some model APIs refuse the \
        schema.",
    fix: "Define the property, or take it out of `required`.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for tool in tally.each(case.tools()) {
        let nodes = schemas::nodes(tool);
        // A definition may be half of an `allOf`.
        let has_mixins = nodes.iter().any(|node| node.keyword == "allOf");
        for node in nodes {
            let is_whole = match node.keyword {
                "" | "properties" | "items" => true,
                "$defs" | "definitions" => !has_mixins,
                _ => false,
            };
            let schema = node.schema;
            let is_open = schema.get("patternProperties").is_some()
                || schema["additionalProperties"].is_object();
            if !is_whole || is_open || is_composed(schema) {
                continue;
            }
            let undefined: Vec<_> = strings(&schema["required"])
                .filter(|name| schema["properties"].get(name).is_none())
                .collect();
            if !undefined.is_empty() {
                let place = tool.at(&format!("{}/required", node.pointer));
                tally.flag(place, format!("Required but not defined: {}.", some_of(&undefined)));
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![input(json!({ "properties": { "id": {} }, "required": ["order_id"] }))],
        passing: vec![
            input(json!({ "properties": { "id": {} }, "required": ["id"] })),
            input(json!({ "properties": { "id": {} }, "anyOf": [{ "required": ["id"] }] })),
            input(json!({ "allOf": [{ "properties": { "id": {} } }], "required": ["id"] })),
        ],
    }
}
