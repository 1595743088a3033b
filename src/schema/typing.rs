//! Gives a value that was typed as text the type that a tool's schema asks for.

use serde_json::Value;

const MAX_SCHEMAS: usize = 200;

/// Text that is no JSON is a string whatever the schema says, so it needs no list of tools.
#[cfg(not(target_arch = "wasm32"))]
pub fn depends_on_schema(text: &str) -> bool {
    as_json(text).is_some()
}

/// A value that fits none of the types is still sent, since that tests the server.
pub fn typed(text: &str, name: &str, input_schema: &Value) -> Value {
    let of_property = alternatives(input_schema, vec![input_schema]).into_iter();
    let of_property = of_property.filter_map(|schema| schema["properties"].get(name)).collect();
    let schemas = alternatives(input_schema, of_property);
    let allows = |value: &Value| schemas.iter().any(|schema| names_type_of(schema, value));
    let as_text = Value::from(text);
    match as_json(text) {
        Some(value) if allows(&value) || !allows(&as_text) => value,
        _ => as_text,
    }
}

/// The names of the arguments that a schema knows, each with whether every call must have it.
#[cfg(not(target_arch = "wasm32"))]
pub fn parameters(input_schema: &Value) -> Vec<(&str, bool)> {
    let binding = combined(input_schema, vec![input_schema], &["allOf"]).into_iter();
    let required = binding.filter_map(|schema| schema["required"].as_array()).flatten();
    let required: Vec<_> = required.filter_map(Value::as_str).collect();
    let schemas = alternatives(input_schema, vec![input_schema]).into_iter();
    let described = schemas.filter_map(|schema| schema["properties"].as_object()).flatten();
    let names = described.map(|(name, _)| name.as_str()).chain(required.iter().copied());
    let is_required: std::collections::BTreeSet<_> = required.iter().collect();
    let mut seen = std::collections::BTreeSet::new();
    names
        .filter(|name| seen.insert(*name))
        .map(|name| (name, is_required.contains(&name)))
        .collect()
}

fn as_json(text: &str) -> Option<Value> {
    let boolean = || text.to_ascii_lowercase().parse().ok().map(Value::Bool);
    serde_json::from_str(text).ok().or_else(boolean)
}

/// The schemas, and all that they refer to or combine.
fn alternatives<'a>(root: &'a Value, schemas: Vec<&'a Value>) -> Vec<&'a Value> {
    combined(root, schemas, &["anyOf", "oneOf", "allOf"])
}

fn combined<'a>(root: &'a Value, mut schemas: Vec<&'a Value>, keywords: &[&str]) -> Vec<&'a Value> {
    for at in 0..MAX_SCHEMAS {
        let Some(&schema) = schemas.get(at) else { break };
        schemas.extend(schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?)));
        schemas.extend(keywords.iter().filter_map(|keyword| schema[keyword].as_array()).flatten());
    }
    schemas
}

fn names_type_of(schema: &Value, value: &Value) -> bool {
    let fits = |name: &Value| match name.as_str().unwrap_or_default() {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.is_number() && !value.to_string().contains('.'),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        other => other == "null" && value.is_null(),
    };
    let among = |list: &Value, test: &dyn Fn(&Value) -> bool| {
        list.as_array().is_some_and(|it| it.iter().any(test))
    };
    fits(&schema["type"])
        || among(&schema["type"], &fits)
        || among(&schema["enum"], &|allowed| allowed == value)
        || schema.get("const") == Some(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_schema_decides_what_a_text_means() {
        let schema = json!({ "$defs": { "zip": { "type": "string" } }, "properties": {
            "string": { "type": "string" },
            "integer": { "type": "integer" },
            "flag": { "type": "boolean" },
            "list": { "type": "array" },
            "referred": { "anyOf": [{ "$ref": "#/$defs/zip" }, { "type": "null" }] },
            "choice": { "enum": ["1", 2] },
            "endless": { "$ref": "#/properties/endless" },
        }});
        for (name, text, sent) in [
            ("string", "10001", r#""10001""#),
            ("string", "True", r#""True""#),
            ("string", r#"{"a":1}"#, r#""{\"a\":1}""#),
            ("string", r#""quoted""#, r#""quoted""#),
            ("string", "", r#""""#),
            ("integer", "9007199254740993123456789", "9007199254740993123456789"),
            ("integer", "seven", r#""seven""#),
            ("flag", "True", "true"),
            ("list", "[1.10]", "[1.10]"),
            ("referred", "10001", r#""10001""#),
            ("referred", "null", "null"),
            ("choice", "1", r#""1""#),
            ("choice", "2", "2"),
            ("endless", "3", "3"),
            ("unlisted", "3", "3"),
        ] {
            assert_eq!(typed(text, name, &schema).to_string(), sent, "{name}={text}");
        }
    }
}
