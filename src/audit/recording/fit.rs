//! Whether a recorded value fits a schema, given that masking may have changed either.

use serde_json::Value;

use crate::schema::validate::{self, Problem};
use crate::secrets::MASK;

pub enum Fit {
    Accepted,
    /// For reasons that no mask explains.
    Refused(Vec<Problem>),
    /// A mask may hide the answer, or the schema cannot be checked.
    Unknown,
}

pub fn of(schema: &Value, value: &Value) -> Fit {
    let Ok(mut problems) = validate::check(schema, value) else { return Fit::Unknown };
    if problems.is_empty() {
        return if has_mask(value) { Fit::Unknown } else { Fit::Accepted };
    }
    problems.retain(|it| !may_be_masking(schema, value, &it.pointer, &it.keyword));
    if problems.is_empty() { Fit::Unknown } else { Fit::Refused(problems) }
}

/// Whether a keyword may fail at a pointer only because of a mask. A masked string stays a string,
/// and a masked number becomes null.
pub fn may_be_masking(schema: &Value, root: &Value, pointer: &str, keyword: &str) -> bool {
    if pointer.contains(MASK) {
        return true;
    }
    let Some(value) = root.pointer(pointer) else { return false };
    if value.is_null() {
        let mut numbered = root.clone();
        numbered.pointer_mut(pointer).into_iter().for_each(|it| *it = 1.into());
        let refuses_numbers =
            |it: &Problem| it.pointer == pointer && (it.keyword == "type" || it.keyword == "anyOf");
        return !validate::check(schema, &numbered).is_ok_and(|it| it.iter().any(refuses_numbers));
    }
    match keyword {
        "type" | "minItems" | "maxItems" | "minimum" | "maximum" => false,
        "additionalProperties" => {
            value.as_object().is_some_and(|it| it.keys().any(|name| name.contains(MASK)))
        }
        _ => has_mask(value) || has_masked_constraint(schema),
    }
}

fn has_mask(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MASK),
        Value::Array(values) => values.iter().any(has_mask),
        Value::Object(members) => {
            members.iter().any(|(name, value)| name.contains(MASK) || has_mask(value))
        }
        _ => false,
    }
}

fn has_masked_constraint(schema: &Value) -> bool {
    match schema {
        Value::Array(schemas) => schemas.iter().any(has_masked_constraint),
        Value::Object(members) => members.iter().any(|(name, value)| match name.as_str() {
            "enum" | "const" | "pattern" => has_mask(value),
            _ => has_masked_constraint(value),
        }),
        _ => false,
    }
}
