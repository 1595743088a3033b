//! Where each reference in a schema leads.

use std::collections::{HashMap, HashSet};

use jsonschema::{Draft, ReferencingError, Registry};
use serde_json::Value;

use super::{BASE, PROBLEMS, Problem};
use crate::schema::pointer;

const KEYWORDS: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

pub struct References<'a> {
    /// By the address of the subschema that holds them.
    targets: HashMap<*const Value, Vec<&'a Value>>,
    pub unresolved: Vec<Problem>,
}

pub fn register(schema: &Value, draft: Draft) -> Result<Registry<'_>, Problem> {
    let added = Registry::new().draft(draft).add(BASE, draft.create_resource_ref(schema));
    added.and_then(|builder| builder.prepare()).map_err(|error| {
        let ReferencingError::Unretrievable { uri, .. } = &error else {
            return unresolved(String::new(), error.to_string());
        };
        let names_it = |value: &Value| {
            let document = value["$ref"].as_str().and_then(|text| text.split('#').next());
            document.is_some_and(|text| !text.is_empty() && uri.ends_with(text.trim_matches('.')))
        };
        let at = locate(schema, &names_it).map(|holder| holder + "/$ref").unwrap_or_default();
        let name = uri.trim_start_matches("json-schema:///");
        unresolved(at, format!("{name} is outside the schema, and clients do not fetch schemas"))
    })
}

impl<'a> References<'a> {
    pub fn of(schema: &'a Value, draft: Draft, registry: &'a Registry<'a>) -> Self {
        let mut found = Self { targets: HashMap::new(), unresolved: Vec::new() };
        let Ok(base) = jsonschema::uri::from_str(BASE) else { return found };
        let root = registry.resolver(base).in_subresource(draft.create_resource_ref(schema));
        let mut pending: Vec<_> = root.into_iter().map(|resolver| (schema, resolver)).collect();
        let mut seen = HashSet::new();
        while let Some((node, resolver)) = pending.pop() {
            if !seen.insert(std::ptr::from_ref(node)) {
                continue;
            }
            for keyword in KEYWORDS {
                let Some(reference) = node[keyword].as_str() else { continue };
                if let Ok(resolved) = resolver.lookup(reference) {
                    let (target, resolver, _) = resolved.into_inner();
                    found.targets.entry(node).or_default().push(target);
                    pending.push((target, resolver));
                } else if found.unresolved.len() < PROBLEMS {
                    let holder = locate(schema, &|value| std::ptr::eq(value, node));
                    let at = pointer::child(&holder.unwrap_or_default(), keyword);
                    found.unresolved.push(unresolved(at, format!("{reference} does not resolve")));
                }
            }
            for child in draft.subresources_of(node) {
                let inner = resolver.in_subresource(draft.create_resource_ref(child));
                pending.extend(inner.map(|resolver| (child, resolver)));
            }
        }
        found
    }

    pub fn targets(&self, holder: &Value) -> &[&'a Value] {
        self.targets.get(&std::ptr::from_ref(holder)).map_or(&[], Vec::as_slice)
    }
}

/// A JSON pointer as it is written after `#`.
pub fn as_fragment(pointer: &str) -> String {
    let encoded = |byte: u8| match byte {
        b'/' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    pointer.bytes().map(encoded).collect()
}

fn unresolved(pointer: String, message: String) -> Problem {
    Problem { pointer, keyword: "$ref".to_owned(), message }
}

fn locate(value: &Value, is_it: &dyn Fn(&Value) -> bool) -> Option<String> {
    if is_it(value) {
        return Some(String::new());
    }
    match value {
        Value::Object(members) => members.iter().find_map(|(key, inner)| {
            locate(inner, is_it).map(|rest| pointer::child("", key) + &rest)
        }),
        Value::Array(elements) => elements
            .iter()
            .enumerate()
            .find_map(|(index, inner)| Some(format!("/{index}{}", locate(inner, is_it)?))),
        _ => None,
    }
}
