//! One schema out of a schema, its `$ref` and its `allOf`.

use serde_json::{Map, Value, json};

/// The most schemas merged into one field. References that loop or multiply stop here.
const PARTS: usize = 64;

pub type Keywords = Map<String, Value>;

pub fn flatten(root: &Value, schema: &Value) -> Keywords {
    let mut merged = Keywords::new();
    let mut seen: Vec<&Value> = Vec::new();
    let mut pending = vec![schema];
    while seen.len() < PARTS
        && let Some(part) = pending.pop()
    {
        if seen.iter().any(|other| std::ptr::eq(*other, part)) {
            continue;
        }
        seen.push(part);
        for (keyword, value) in part.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(reference)) => {
                    pending.extend(resolve(root, reference));
                }
                ("allOf", Value::Array(parts)) => pending.extend(parts.iter().rev()),
                ("$defs" | "definitions", _) => {}
                _ => merge(&mut merged, keyword, value),
            }
        }
    }
    merged
}

/// Where both have a keyword that cannot be combined, the outer schema's stays.
fn merge(merged: &mut Keywords, keyword: &str, value: &Value) {
    match (keyword, merged.get_mut(keyword), value) {
        (_, None, _) => drop(merged.insert(keyword.to_owned(), value.clone())),
        ("required", Some(Value::Array(names)), Value::Array(more)) => {
            names.extend_from_slice(more)
        }
        ("properties", Some(Value::Object(properties)), Value::Object(more)) => {
            for (name, schema) in more {
                let both = properties.get(name).map(|first| both(first, schema));
                properties.insert(name.clone(), both.unwrap_or_else(|| schema.clone()));
            }
        }
        ("items", Some(items @ Value::Object(_)), _) => *items = both(items, value),
        ("type", Some(types @ Value::Array(_)), Value::String(_)) => *types = value.clone(),
        ("enum", Some(Value::Array(options)), Value::Array(allowed)) if options.len() < 1_000 => {
            options.retain(|option| allowed.contains(option));
        }
        _ => {}
    }
}

pub fn both(first: &Value, second: &Value) -> Value {
    json!({ "allOf": [first, second] })
}

fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    match reference.strip_prefix('#') {
        Some(pointer) if pointer.is_empty() || pointer.starts_with('/') => {
            root.pointer(pointer).or_else(|| root.pointer(&percent_decoded(pointer)))
        }
        Some(anchor) => named(root, &["$anchor", "$dynamicAnchor"], anchor),
        None => named(root, &["$id"], reference),
    }
}

fn named<'a>(schema: &'a Value, keywords: &[&str], name: &str) -> Option<&'a Value> {
    if keywords.iter().any(|keyword| schema[keyword] == name) {
        return Some(schema);
    }
    schema.as_object()?.values().find_map(|inner| named(inner, keywords, name))
}

fn percent_decoded(text: &str) -> String {
    let escaped = text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    url::form_urlencoded::parse(escaped.as_bytes()).map(|(decoded, _)| decoded).collect()
}
