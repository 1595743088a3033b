//! Arguments made from a schema. What is invented here names no real host or file.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::audit::consent::words;
use crate::audit::evidence::Origin;
use crate::schema::form::flatten::flatten;
use crate::schema::typing::typed;

/// The most values in one set of arguments. Schemas that loop or multiply stop here.
const VALUES: usize = 500;
const DEPTH: usize = 6;
const LONGEST_TEXT: u64 = 1_000;
/// The top-level domain is reserved, so it never resolves.
const NOTHING: &str = "no-such-value.loupe.invalid";

/// The formats, and last words of a parameter's name, that call for each text.
const TEXTS: [(&str, &str); 10] = [
    ("uri iri url link endpoint", "https://loupe.invalid/sample"),
    ("email", "sample@loupe.invalid"),
    ("hostname host domain server", "loupe.invalid"),
    ("ipv4 ip", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("date-time datetime timestamp", "2020-01-02T03:04:05Z"),
    ("date", "2020-01-02"),
    ("time", "03:04:05Z"),
    ("duration", "PT1S"),
    ("uuid guid", "00000000-0000-4000-8000-000000000000"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    All,
    Required,
}

/// `given` holds the user's values, by the name of a parameter.
pub fn arguments(schema: &Value, fill: Fill, given: &BTreeMap<String, String>) -> (Value, Origin) {
    let mut sampler = Sampler { root: schema, fill, given, origin: Origin::Server, budget: VALUES };
    let made = sampler.value(schema, "", 0);
    (if made.is_object() { made } else { json!({}) }, sampler.origin)
}

/// The same arguments without one that is required and has no default.
pub fn without_required(schema: &Value, arguments: &Value) -> Option<Value> {
    let mut required = schema["required"].as_array()?.iter().filter_map(Value::as_str);
    let name = required.find(|name| {
        schema["properties"].get(name).is_some_and(|it| it.get("default").is_none())
    })?;
    let mut members = arguments.as_object()?.clone();
    members.shift_remove(name)?;
    Some(members.into())
}

/// The same arguments with one value that is invalid, or names nothing.
pub fn spoiled(arguments: &Value) -> Option<Value> {
    let mut members = arguments.as_object()?.clone();
    let place = members.values().position(Value::is_string).unwrap_or(0);
    *members.values_mut().nth(place)? = NOTHING.into();
    Some(members.into())
}

struct Sampler<'a> {
    root: &'a Value,
    fill: Fill,
    given: &'a BTreeMap<String, String>,
    origin: Origin,
    budget: usize,
}

impl Sampler<'_> {
    fn value(&mut self, schema: &Value, name: &str, depth: usize) -> Value {
        if self.budget == 0 || depth > DEPTH {
            self.origin = Origin::Invented;
            return Value::Null;
        }
        self.budget -= 1;
        let mut schema = Value::from(flatten(self.root, schema));
        let offered = [&schema["const"], &schema["examples"][0], &schema["default"]];
        // An example of the whole says nothing of which arguments are required.
        let is_wanted = depth > 0 || self.fill == Fill::All && self.given.is_empty();
        if let Some(value) = offered.into_iter().find(|value| is_wanted && !value.is_null()) {
            // An empty default stands for "not given", which a tool may refuse.
            if value == "" {
                self.origin = Origin::Invented;
            }
            return value.clone();
        }
        if depth > 0 {
            self.origin = Origin::Invented;
            if let Some(first) = schema["enum"].get(0).filter(|first| !first.is_null()) {
                return first.clone();
            }
        }
        let choices = schema.as_object_mut().and_then(|keywords| {
            keywords.shift_remove("anyOf").or_else(|| keywords.shift_remove("oneOf"))
        });
        let mut branches = choices.iter().filter_map(Value::as_array).flatten();
        if let Some(branch) = branches.find(|branch| branch["type"] != "null") {
            return self.value(&json!({ "allOf": [schema, branch] }), name, depth);
        }
        let types =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), |it| it);
        match types.iter().filter_map(Value::as_str).find(|name| *name != "null") {
            Some("boolean") => false.into(),
            Some("integer" | "number") => number(&schema),
            Some("array") => self.array(&schema, name, depth),
            Some("object") => self.object(&schema, depth),
            None if depth == 0 || schema["properties"].is_object() => self.object(&schema, depth),
            _ => text(&schema, name).into(),
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let properties = schema["properties"].as_object().into_iter().flatten();
        let optional = properties.filter(|(name, _)| {
            depth == 0 && (self.fill == Fill::All || self.given.contains_key(*name))
        });
        let names = required.iter().filter_map(Value::as_str).chain(optional.map(|it| &**it.0));
        let mut members = Map::new();
        for name in names.take(VALUES).collect::<Vec<_>>() {
            if members.contains_key(name) {
                continue;
            }
            let value = match self.given.get(name) {
                Some(text) if depth == 0 => {
                    self.origin = self.origin.max(Origin::User);
                    typed(text, name, self.root)
                }
                _ => self.value(&schema["properties"][name], name, depth + 1),
            };
            members.insert(name.into(), value);
        }
        members.into()
    }

    fn array(&mut self, schema: &Value, name: &str, depth: usize) -> Value {
        let tuple = schema["prefixItems"].as_array().or(schema["items"].as_array());
        if let Some(tuple) = tuple {
            return tuple.iter().take(VALUES).map(|it| self.value(it, name, depth + 1)).collect();
        }
        let usual = u64::from(depth < DEPTH / 2).min(schema["maxItems"].as_u64().unwrap_or(1));
        let count = schema["minItems"].as_u64().unwrap_or(0).clamp(usual, VALUES as u64);
        (0..count).map(|_| self.value(&schema["items"], name, depth + 1)).collect()
    }
}

/// 1 where the bounds allow it, since it is a harmless count, page or delay.
fn number(schema: &Value) -> Value {
    let bound = |name: &str| schema[name].as_f64();
    let (above, below) = (bound("exclusiveMinimum"), bound("exclusiveMaximum"));
    let (least, most) = (bound("minimum"), bound("maximum"));
    let fits = |number: &f64| {
        above.is_none_or(|it| *number > it)
            && below.is_none_or(|it| *number < it)
            && least.is_none_or(|it| *number >= it)
            && most.is_none_or(|it| *number <= it)
    };
    let middle = above.or(least).zip(below.or(most)).map(|(low, high)| low.midpoint(high));
    let near = [least, above.map(|it| it + 1.0), most, below.map(|it| it - 1.0), middle];
    let usual = bound("multipleOf").unwrap_or(1.0);
    let number = [usual].into_iter().chain(near.into_iter().flatten()).find(fits).unwrap_or(usual);
    if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
}

fn text(schema: &Value, name: &str) -> String {
    let last_word = words(name).pop().unwrap_or_default();
    let hints = [schema["format"].as_str().unwrap_or_default(), last_word.trim_end_matches('s')];
    let fitting = |hint| TEXTS.iter().find(|(names, _)| names.split(' ').any(|it| it == hint));
    if let Some((_, text)) = hints.into_iter().find_map(fitting) {
        return (*text).to_owned();
    }
    let length = |name, usual| schema[name].as_u64().unwrap_or(usual).min(LONGEST_TEXT) as usize;
    let mut text = format!("{:x<1$}", "loupe-sample", length("minLength", 0));
    text.truncate(length("maxLength", LONGEST_TEXT));
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::validate;

    fn arguments(schema: &Value, fill: Fill) -> Value {
        super::arguments(schema, fill, &BTreeMap::new()).0
    }

    #[test]
    fn the_origin_says_whether_any_value_was_made_up() {
        let schema = json!({ "required": ["city"], "properties": {
            "city": { "type": "string", "examples": ["Oslo"] }, "days": { "type": "integer" },
        }});
        let made = |fill, given: &[(&str, &str)]| {
            let given = given.iter().map(|(name, text)| (name.to_string(), text.to_string()));
            super::arguments(&schema, fill, &given.collect())
        };
        assert_eq!(made(Fill::Required, &[]), (json!({ "city": "Oslo" }), Origin::Server));
        assert_eq!(made(Fill::All, &[]).1, Origin::Invented);
        let own = json!({ "city": "Oslo", "days": 3 });
        assert_eq!(made(Fill::Required, &[("days", "3"), ("x", "y")]), (own, Origin::User));
    }

    #[test]
    fn arguments_satisfy_their_schema_and_prefer_what_it_offers() {
        let schema = json!({
            "type": "object", "required": ["city", "node"],
            "$defs": { "Node": { "type": "object", "required": ["children"], "properties": {
                "children": { "type": "array", "items": { "$ref": "#/$defs/Node" } } } } },
            "properties": {
                "city": { "type": "string", "examples": ["北京"], "default": "Oslo" },
                "node": { "$ref": "#/$defs/Node" },
                "unit": { "anyOf": [{ "type": "null" }, { "enum": ["C", "F"] }], "default": null },
                "pageUrls": { "type": "array", "items": { "type": ["null", "string"] }, "minItems": 2 },
                "share": { "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1 },
                "year": { "type": "integer", "minimum": 1990 },
                "code": { "type": "string", "minLength": 20, "maxLength": 20 },
                "day": { "type": "string", "format": "date" },
            },
        });
        let (whole, minimal) = (arguments(&schema, Fill::All), arguments(&schema, Fill::Required));
        for made in [&whole, &minimal] {
            assert_eq!(validate::check_formats(&schema, made), Ok(Vec::new()), "{made}");
        }
        assert_eq!((&whole["city"], &whole["unit"]), (&json!("北京"), &json!("C")));
        assert_eq!(whole["pageUrls"][1], "https://loupe.invalid/sample");
        assert_eq!(Vec::from_iter(minimal.as_object().unwrap().keys()), ["city", "node"]);
        assert_eq!(spoiled(&minimal).unwrap()["city"], NOTHING);
        assert_eq!(spoiled(&json!({})), None);
    }

    #[test]
    fn schemas_that_loop_or_multiply_give_small_arguments() {
        let many = json!({ "type": "array", "minItems": 1_000_000_000, "items": { "$ref": "#" } });
        let schemas = [
            json!({ "anyOf": [{ "$ref": "#" }] }),
            json!({ "required": ["a", "b"], "properties": { "a": many, "b": { "$ref": "#" } } }),
            json!({ "properties": { "a": { "minLength": 1_000_000_000 } } }),
            json!(7),
        ];
        for schema in schemas {
            let made = arguments(&schema, Fill::All);
            assert!(made.is_object() && made.to_string().len() < 20_000, "{schema}");
        }
    }
}
