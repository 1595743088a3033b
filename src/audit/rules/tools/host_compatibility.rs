use super::host_reports::{self, Limit};
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::elements;
use crate::audit::rules::reading::schemas::{self, Node, strings};
use crate::audit::rules::reading::text::is_name;

pub const RULE: Rule = Rule {
    id: "host-compatibility",
    severity: Severity::Warning,
    title: "Known hosts accept the definitions",
    explanation: "These shapes pass every validator, and then a real host refuses the tool or the \
        whole server. Hosts change, and this project has not run them, so each finding \
        names its source.",
    fix: "Rewrite the definition as the finding says, or ignore the rule if that host does \
        not matter to you.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let is_long = |text: &str| text.chars().nth(4_096).is_some();
    let mut found: Vec<(Place, &Limit, String)> = Vec::new();
    if case.evidence.server.as_ref().and_then(|server| server.instructions()).is_some_and(is_long) {
        found.push((case.in_greeting("/instructions"), &host_reports::LONG_TEXT, String::new()));
    }
    if let Some(extra) = case.tools().get(128) {
        let place = Place { subject: Subject::Server, ..extra.at("") };
        found.push((
            place,
            &host_reports::TOOL_COUNT,
            format!(": there are {}", case.tools().len()),
        ));
    }
    for tool in tally.each(case.tools()) {
        let (item, root) = (&tool.item, tool.item.get("inputSchema"));
        let combinator =
            ["oneOf", "anyOf", "allOf"].into_iter().find(|name| root.get(name).is_some());
        let dialect = item.get("outputSchema")["$schema"].as_str().unwrap_or_default();
        let whole = [
            (
                !item.key.is_empty() && !is_name(&item.key, 64, "_-"),
                "/name",
                &host_reports::TOOL_NAME,
            ),
            (
                item.text("description").is_some_and(is_long),
                "/description",
                &host_reports::LONG_TEXT,
            ),
            (combinator.is_some(), "/inputSchema", &host_reports::ROOT_COMBINATOR),
            (
                root["type"] == "object"
                    && root.get("properties").is_none()
                    && combinator.is_none(),
                "/inputSchema",
                &host_reports::NO_PROPERTIES,
            ),
            (dialect.contains("draft-07"), "/outputSchema/$schema", &host_reports::OUTPUT_DRAFT_7),
        ];
        let broken = whole.into_iter().filter(|(holds, ..)| *holds);
        found.extend(broken.map(|(_, pointer, limit)| (tool.at(pointer), limit, String::new())));
        for node in schemas::nodes(tool) {
            for limit in limits_broken(&node) {
                found.push((tool.at(&node.pointer), limit, format!(", at {}", &node.pointer[1..])));
            }
        }
    }
    for (place, limit, detail) in found {
        let message = format!(
            "{}{detail} ({}; read on {}).",
            limit.shape,
            limit.source(),
            host_reports::READ_ON
        );
        tally.flag(place, message).level(limit.severity).fix(limit.fix);
    }
}

fn limits_broken(node: &Node) -> impl Iterator<Item = &'static Limit> {
    let schema = node.schema;
    let is_parameter = node.is_property() && node.pointer.matches('/').count() == 3;
    let is_array = strings(&schema["type"]).any(|name| name == "array");
    let limits = [
        (is_parameter && !is_name(node.name, 64, "_.-"), &host_reports::PARAMETER_NAME),
        (is_array && schema.get("items").is_none(), &host_reports::NO_ITEMS),
        (node.is_property() && schema.is_boolean(), &host_reports::BOOLEAN_SCHEMA),
        (
            schema["pattern"].as_str().is_some_and(|text| text.contains("\\p{")),
            &host_reports::UNICODE_CLASS,
        ),
        (
            elements(&schema["enum"]).any(|(_, value)| value.as_str().is_none_or(str::is_empty)),
            &host_reports::ENUM_VALUE,
        ),
        (schema["type"].is_array(), &host_reports::TYPE_LIST),
    ];
    limits.into_iter().filter_map(|(holds, limit)| holds.then_some(limit))
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let many = |count| legacy().listing(ItemKind::Tool, vec![json!({ "name": "a" }); count]);
    Fixtures {
        failing: vec![
            tool(json!({ "name": "orders.get" })),
            tool(json!({ "name": "a", "description": "文".repeat(4_097) })),
            tool(
                json!({ "name": "a", "outputSchema": { "$schema": "http://json-schema.org/draft-07/schema#" } }),
            ),
            input(json!({ "properties": { "ids[]": {} } })),
            input(json!({ "anyOf": [] })),
            input(json!({ "type": "object" })),
            parameter(json!({ "type": "array" })),
            parameter(json!(true)),
            parameter(json!({ "pattern": "\\p{L}" })),
            parameter(json!({ "enum": [""] })),
            parameter(json!({ "type": ["string", "null"] })),
            many(129),
        ],
        passing: vec![
            parameter(
                json!({ "anyOf": [{ "type": "array", "items": {} }], "additionalProperties": false }),
            ),
            tool(json!({ "name": "a", "description": "文".repeat(4_096) })),
            many(128),
        ],
    }
}
