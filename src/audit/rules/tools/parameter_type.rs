use crate::audit::consent::words;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::elements;
use crate::audit::rules::reading::schemas::{self, allows_type, is_composed};

pub const RULE: Rule = Rule {
    id: "parameter-type",
    severity: Severity::Info,
    title: "Each parameter has a believable type",
    explanation: "A parameter has no type, so hosts send everything as a string, or its \
        examples, description or name speak of another type than it has.",
    fix: "Give the parameter the `type` that the handler expects.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for tool in case.tools() {
        for parameter in tally.each(schemas::parameters(tool)) {
            let schema = parameter.schema;
            let is_typed = is_composed(schema)
                || ["type", "enum", "const"].iter().any(|keyword| schema.get(keyword).is_some());
            let fault = if !is_typed {
                "has no type".to_owned()
            } else if elements(&schema["examples"])
                .any(|(_, example)| !allows_type(schema, example))
            {
                "has an example of another type".to_owned()
            } else if let Some(kind) = described_type(schema) {
                format!("is a string, but is described as {kind}")
            } else if is_count_as_string(parameter.name, schema) {
                "is a string, but is named like a count".to_owned()
            } else {
                continue;
            };
            tally.flag(tool.at(&parameter.pointer), format!("{} {fault}.", parameter.name));
        }
    }
}

fn is_count_as_string(name: &str, schema: &Value) -> bool {
    let counts = ["count", "limit", "quantity", "max results", "page size", "per page", "top k"];
    let is_spelt_out = ["enum", "pattern", "format"].iter().any(|it| schema.get(it).is_some());
    schema["type"] == "string" && !is_spelt_out && counts.contains(&&*words(name).join(" "))
}

fn described_type(schema: &Value) -> Option<&'static str> {
    let text = schema["description"].as_str()?.to_lowercase();
    let is_encoded = mentions(&text, "string|comma|separated|json|逗号|分隔|字符串");
    if schema["type"] != "string" || schema.get("enum").is_some() || is_encoded {
        return None;
    }
    let text = text.trim_start_matches("the ").trim_start_matches("an ").trim_start_matches("a ");
    let openings = [
        ("an array", "array of |list of "),
        ("a number", "number of |maximum number of |integer "),
        ("a boolean", "boolean |true or false|是否"),
    ];
    let found = openings
        .into_iter()
        .find(|(_, phrases)| phrases.split('|').any(|phrase| text.starts_with(phrase)));
    found.map(|(kind, _)| kind)
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let string = |text: &str| parameter(json!({ "type": "string", "description": text }));
    Fixtures {
        failing: vec![
            parameter(json!({ "description": "Anything" })),
            parameter(json!({ "type": "integer", "examples": ["7"] })),
            string("Number of rows"),
            input(json!({ "properties": { "maxResults": { "type": "string" } } })),
            string("是否包含详情"),
        ],
        passing: vec![
            string("Phone number of the buyer"),
            string("A list of ids, comma-separated"),
            parameter(json!({ "enum": [1] })),
        ],
    }
}
