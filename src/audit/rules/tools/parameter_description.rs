use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::{content::elements, schemas};

pub const RULE: Rule = Rule {
    id: "parameter-description",
    severity: Severity::Info,
    title: "Each parameter is described",
    explanation: "A model guesses the meaning, unit and format of a parameter that has no \
        description.",
    fix: "Give each parameter a `description`, with an example where the format matters.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for tool in case.tools() {
        let mut bare = tally.each(schemas::parameters(tool));
        bare.retain(|parameter| !is_described(parameter.schema, tool.item.get("inputSchema")));
        if let Some(first) = bare.first() {
            let names: Vec<_> = bare.iter().map(|parameter| parameter.name).collect();
            tally.flag(tool.at(&first.pointer), format!("No description for {}.", some_of(&names)));
        }
    }
}

/// Generators often put the description in a branch, or behind a reference.
fn is_described(schema: &Value, root: &Value) -> bool {
    let branches =
        ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| elements(&schema[keyword]));
    let has_text =
        |schema: &Value| schema["description"].as_str().is_some_and(|text| !text.trim().is_empty());
    branches.map(|(_, branch)| branch).chain([schema]).any(|schema| {
        let target = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
        has_text(schema) || target.is_some_and(has_text)
    })
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![parameter(json!({ "type": "string" }))],
        passing: vec![
            parameter(json!({ "description": "城市" })),
            input(
                json!({ "properties": { "a": { "$ref": "#/$defs/A" } }, "$defs": { "A": { "description": "A city" } } }),
            ),
        ],
    }
}
