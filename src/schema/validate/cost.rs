//! A count of the work that a validation can take, made before it starts, because the validator
//! cannot be interrupted.

use serde_json::Value;

use super::references::References;

/// A validation may apply this many subschemas, and `STEPS_PER_VALUE` more for each value inside
/// the instance, so that size alone never gets a value refused.
const STEPS: usize = 200_000;
const STEPS_PER_VALUE: usize = 50;
/// The validator recurses this deep at most, which fits the worker's stack.
const DEPTH: usize = 400;

/// How often a subschema would be applied to a value if no branch were ever skipped. `None` when
/// that is past the limits.
pub fn steps(schema: &Value, instance: &Value, references: &References) -> Option<usize> {
    let budget = STEPS.saturating_add(size(instance).saturating_mul(STEPS_PER_VALUE));
    let name = Value::Null;
    let mut pending = vec![(schema, instance, 0)];
    let mut steps = 0;
    while let Some((schema, instance, depth)) = pending.pop() {
        if steps > budget || depth > DEPTH {
            return None;
        }
        let mut apply = |schema, instance| {
            steps += 1;
            pending.push((schema, instance, depth + 1));
        };
        references.targets(schema).iter().for_each(|target| apply(*target, instance));
        let members = || instance.as_object().into_iter().flatten();
        let elements = || instance.as_array().into_iter().flatten();
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), inner) {
                ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                    branches.iter().for_each(|branch| apply(branch, instance));
                }
                ("not" | "if" | "then" | "else", _) => apply(inner, instance),
                ("dependentSchemas" | "dependencies", Value::Object(schemas)) => {
                    schemas.values().for_each(|schema| apply(schema, instance));
                }
                ("properties", _) => members()
                    .filter_map(|(key, member)| Some((inner.get(key)?, member)))
                    .for_each(|(schema, member)| apply(schema, member)),
                ("patternProperties", Value::Object(schemas)) => {
                    if schemas.len().saturating_mul(members().count()) > budget {
                        return None;
                    }
                    for schema in schemas.values() {
                        members().for_each(|(_, member)| apply(schema, member));
                    }
                }
                ("additionalProperties" | "unevaluatedProperties", _) => members()
                    .filter(|(key, _)| schema["properties"].get(key).is_none())
                    .for_each(|(_, member)| apply(inner, member)),
                ("propertyNames", _) => members().for_each(|_| apply(inner, &name)),
                ("prefixItems" | "items", Value::Array(schemas)) => {
                    schemas.iter().zip(elements()).for_each(|(schema, each)| apply(schema, each));
                }
                ("items" | "additionalItems" | "unevaluatedItems" | "contains", _) => {
                    elements().for_each(|element| apply(inner, element));
                }
                _ => {}
            }
        }
    }
    Some(steps)
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(elements) => elements.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}
