//! What a file may write as an expected value. An object whose keys begin with `$` is a matcher.

use jsonc_parser::ast::Value as Node;
use serde_json::{Map, Value};

use super::expect::Matching;
use super::number;
use super::syntax::{Member, Mistake, members, value_of};
use crate::audit::phrases::nearest_name;

pub const MATCHERS: [&str; 7] =
    ["$contains", "$pattern", "$type", "$min", "$max", "$length", "$absent"];
pub const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

fn names_matcher(key: &str) -> bool {
    key.starts_with('$') && !key.starts_with("$$")
}

pub fn as_matcher(expected: &Value) -> Option<&Map<String, Value>> {
    expected.as_object().filter(|members| members.keys().next().is_some_and(|it| names_matcher(it)))
}

/// The key in an expected object for a member of this name.
pub fn key_for(name: &str) -> String {
    if name.starts_with('$') { format!("${name}") } else { name.to_owned() }
}

pub fn name_for(key: &str) -> &str {
    key.strip_prefix('$').unwrap_or(key)
}

pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// `types` is one name or a list of them.
pub fn has_type(value: &Value, types: &Value) -> bool {
    match types {
        Value::Array(names) => names.iter().any(|name| has_type(value, name)),
        name if name == "integer" => value.as_number().is_some_and(number::is_whole),
        name => name == type_of(value),
    }
}

/// Refuses a matcher that is misspelled, or that nothing could fail.
pub fn check(node: &Node, matching: &Matching) -> Result<(), Mistake> {
    if let Node::Array(list) = node {
        return list.elements.iter().try_for_each(|element| check(element, matching));
    }
    if !matches!(node, Node::Object(_)) {
        return Ok(());
    }
    let members = members(node, "this")?;
    let is_matcher = members.iter().any(|member| names_matcher(member.name));
    for member in &members {
        if is_matcher {
            let cause = fault(member, members.len(), matching)?;
            cause.map_or(Ok(()), |cause| Err(Mistake(member.start, cause)))?;
        }
        check(member.value, matching)?;
    }
    Ok(())
}

fn fault(member: &Member, count: usize, matching: &Matching) -> Result<Option<String>, Mistake> {
    let (name, operand) = (member.name, value_of(member.value)?);
    let is_type = |it: &Value| TYPES.iter().any(|name| it == name);
    let are_types = |it: &Vec<Value>| !it.is_empty() && it.iter().all(is_type);
    let wanted = match (name, &operand) {
        ("$contains", Value::String(text)) if text.is_empty() => {
            "a text that is not empty".to_owned()
        }
        ("$contains", _) | ("$min" | "$max", Value::Number(_)) => return Ok(None),
        ("$pattern", Value::String(pattern)) => return Ok(matching.pattern(pattern).err()),
        ("$type", it) if is_type(it) || it.as_array().is_some_and(are_types) => return Ok(None),
        ("$length", it) if it.is_u64() || as_matcher(it).is_some() => return Ok(None),
        ("$absent", Value::Bool(_)) if count == 1 => return Ok(None),
        ("$pattern", _) => "a regular expression in a string".to_owned(),
        ("$min" | "$max", _) => "a number".to_owned(),
        ("$type", _) => format!("one or a list of {}", TYPES.join(", ")),
        ("$length", _) => r#"a whole number, or a matcher such as {"$min": 1}"#.to_owned(),
        ("$absent", _) => "true or false, and no matcher beside it".to_owned(),
        _ if names_matcher(name) => {
            let nearest = nearest_name(name, MATCHERS);
            return Ok(Some(format!(
                "unknown matcher {name:?}{nearest}. For a member of that name, write \"${name}\""
            )));
        }
        _ => {
            return Ok(Some(format!(
                "{name:?} stands beside a matcher. For a member whose name begins with $, write $$"
            )));
        }
    };
    Ok(Some(format!("{name} takes {wanted}")))
}
