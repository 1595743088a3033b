//! Finds the change behind a schema's objection, by the place and the keyword that both name.

use serde_json::Value;

use crate::audit::baseline::change::{Change, Class};
use crate::schema::validate::Problem;

/// The names that lead to the input that a change is about. `None` for any other change.
pub fn path_of(change: &Change) -> Option<Vec<&str>> {
    if change.message.starts_with("The input ") {
        return Some(Vec::new());
    }
    let rest =
        ["Parameter `", "Argument `"].iter().find_map(|it| change.message.strip_prefix(it))?;
    let names = rest.split_once("` ")?.0.split('.');
    Some(names.filter_map(|it| it.split(['[', '(']).next()).filter(|it| !it.is_empty()).collect())
}

/// Whether the arguments hold an input that a change removes.
pub fn is_sent(change: &Change, arguments: &Value) -> bool {
    change.message.ends_with("` was removed.")
        && path_of(change).is_some_and(|path| holds(arguments, &path))
}

/// Those of the changes at `own` that made the schema object.
pub fn culprits(
    changes: &[Change],
    own: &[usize],
    problems: &[Problem],
    arguments: &Value,
) -> Vec<usize> {
    let mut culprits = Vec::new();
    for problem in problems {
        let place = names(&problem.pointer, arguments);
        let rank = |index: &usize| closeness(&changes[*index], problem, &place, arguments);
        let best = own.iter().filter_map(rank).max();
        culprits.extend(own.iter().filter(|it| best.is_some() && rank(it) == best));
    }
    culprits
}

/// `None` for a change that cannot be the cause.
fn closeness(
    change: &Change,
    problem: &Problem,
    place: &[String],
    arguments: &Value,
) -> Option<(bool, bool, usize)> {
    let path = path_of(change).filter(|_| change.class <= Class::Review)?;
    if !path.iter().zip(place).all(|(name, own)| *name == "*" || name == own) {
        return None;
    }
    let words = change.message.split_once("` ").map_or(&*change.message, |it| it.1);
    let names_keyword = match problem.keyword.as_str() {
        "enum" | "const" => words.contains("no longer be") || words.contains("limited to"),
        "additionalProperties" if path.len() > place.len() => words.contains("removed"),
        keyword => words.to_lowercase().contains(&keyword.to_lowercase().replace("exclusive", "")),
    };
    // An object or a union may object to what is inside it.
    if path.len() > place.len() {
        let is_met = holds(arguments, &path) || words.contains("required");
        let looks_inside = names_keyword && problem.keyword == "additionalProperties"
            || ["anyOf", "oneOf", "unevaluatedProperties"].contains(&&*problem.keyword);
        return (is_met && looks_inside).then_some((true, names_keyword, place.len()));
    }
    Some((path.len() == place.len(), names_keyword, path.len()))
}

/// The names of members in a pointer, without the positions in arrays.
fn names(pointer: &str, mut value: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for step in pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~")) {
        match step.parse::<usize>() {
            Ok(index) if value.is_array() => value = &value[index],
            _ => {
                value = &value[&step];
                names.push(step);
            }
        }
    }
    names
}

fn holds(value: &Value, path: &[&str]) -> bool {
    match (value, path) {
        (_, []) => true,
        (Value::Array(values), _) => values.iter().any(|it| holds(it, path)),
        (Value::Object(members), ["*", rest @ ..]) => members.values().any(|it| holds(it, rest)),
        (_, [name, rest @ ..]) => value.get(name).is_some_and(|it| holds(it, rest)),
    }
}
