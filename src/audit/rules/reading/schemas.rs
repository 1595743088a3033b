//! Walks the schemas in a tool's definition, as they are written: references are not followed.

use serde_json::Value;

use crate::audit::evidence::Listed;
use crate::schema::pointer::child;

pub struct Node<'a> {
    /// From the tool's definition.
    pub pointer: String,
    pub schema: &'a Value,
    /// The keyword that holds it. Empty for the root.
    pub keyword: &'a str,
    /// Its name in `properties` and the like.
    pub name: &'a str,
    /// Whether the schema around it lists it in `required`.
    pub required: bool,
}

impl Node<'_> {
    pub fn is_property(&self) -> bool {
        self.keyword == "properties"
    }
}

/// The input schema and every schema inside it.
pub fn nodes(tool: &Listed) -> Vec<Node<'_>> {
    let mut nodes = vec![root(tool)];
    let mut next = 0;
    while let Some(parent) = nodes.get(next) {
        nodes.extend(children(parent));
        next += 1;
    }
    nodes
}

/// The properties of the input schema's root.
pub fn parameters(tool: &Listed) -> Vec<Node<'_>> {
    children(&root(tool)).into_iter().filter(Node::is_property).collect()
}

fn root(tool: &Listed) -> Node<'_> {
    let schema = tool.item.get("inputSchema");
    Node { pointer: "/inputSchema".into(), schema, keyword: "", name: "", required: false }
}

fn children<'a>(parent: &Node<'a>) -> Vec<Node<'a>> {
    let required: std::collections::BTreeSet<_> = strings(&parent.schema["required"]).collect();
    let mut found = Vec::new();
    for (keyword, value) in parent.schema.as_object().into_iter().flatten() {
        let mut add = |pointer, schema, name| {
            let required = keyword == "properties" && required.contains(name);
            found.push(Node { pointer, schema, keyword, name, required });
        };
        let pointer = || child(&parent.pointer, keyword);
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(map)) => {
                map.iter().for_each(|(name, schema)| add(child(&pointer(), name), schema, name));
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list)) => {
                for (index, schema) in list.iter().enumerate() {
                    add(format!("{}/{index}", pointer()), schema, "");
                }
            }
            ("items" | "additionalProperties" | "propertyNames" | "then" | "else", _) => {
                add(pointer(), value, "");
            }
            _ => {}
        }
    }
    found
}

/// A string, or the strings in an array.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let list = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    list.iter().filter_map(Value::as_str)
}

/// Whether a value has a type that `type` names. A schema without one allows any.
pub fn allows_type(schema: &Value, value: &Value) -> bool {
    let fits = |name| match name {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "null" => value.is_null(),
        _ => true,
    };
    schema.get("type").is_none_or(|names| strings(names).any(fits))
}

/// Whether a schema takes its meaning partly from others.
pub fn is_composed(schema: &Value) -> bool {
    let keywords = ["$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if"];
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}
