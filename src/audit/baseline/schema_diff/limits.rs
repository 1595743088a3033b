//! The keywords that limit the values of one type: lists of values, ranges, patterns and the like.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::Value;

use super::shape::{Shape, spelling};
use super::{Effect, Walk};

/// A bound's keyword, its exclusive twin, and the types that it is about.
const BOUNDS: [(&str, &str, &[&str]); 8] = [
    ("minimum", "exclusiveMinimum", &["number", "integer"]),
    ("maximum", "exclusiveMaximum", &["number", "integer"]),
    ("minLength", "", &["string"]),
    ("maxLength", "", &["string"]),
    ("minItems", "", &["array"]),
    ("maxItems", "", &["array"]),
    ("minProperties", "", &["object"]),
    ("maxProperties", "", &["object"]),
];
/// Each narrows by being there, but two different ones cannot be ranked.
const CONDITIONS: [&str; 4] = ["pattern", "format", "multipleOf", "uniqueItems"];
/// Some libraries put this bound on every integer.
const LARGEST_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
const NAMED_VALUES: usize = 5;

pub fn is_limit(keyword: &str) -> bool {
    CONDITIONS.contains(&keyword) || BOUNDS.iter().any(|row| row.0 == keyword || row.1 == keyword)
}

pub fn compare(walk: &mut Walk, old: &Shape, new: &Shape) {
    compare_values(walk, old, new);
    for (keyword, twin, kinds) in BOUNDS {
        if old.kind.or(new.kind).is_none_or(|kind| kinds.contains(&kind)) {
            compare_bound(walk, keyword, [old, new].map(|shape| tightest(shape, keyword, twin)));
        }
    }
    for keyword in CONDITIONS {
        let [before, after] = [old, new].map(|shape| {
            let set = shape.all(keyword).into_iter().filter(|value| **value != false);
            set.map(spelling).collect::<BTreeSet<_>>()
        });
        let (effect, verb) = match (before.is_subset(&after), after.is_subset(&before)) {
            (true, true) => continue,
            (true, false) => (Effect::Narrowed, "gained"),
            (false, true) => (Effect::Loosened, "lost"),
            (false, false) => (Effect::Undecided, "has another"),
        };
        let [before, after] = [old, new].map(|shape| super::shown(&shape.all(keyword)));
        walk.note(effect, &format!("{verb} `{keyword}`"), &before, &after);
    }
}

fn compare_values(walk: &mut Walk, old: &Shape, new: &Shape) {
    let spelled = |shape: &Shape| -> Option<BTreeSet<String>> {
        let both =
            (shape.kind == Some("boolean")).then(|| ["false", "true"].map(String::from).into());
        shape.values.as_ref().map(|values| values.iter().map(|it| spelling(it)).collect()).or(both)
    };
    let shown = |shape: &Shape| shape.values.iter().flatten().copied().cloned().collect::<Value>();
    let shown = |shape: &Shape| if shape.values.is_some() { shown(shape) } else { Value::Null };
    let mut note = |effect, words: &str, values: Vec<&String>| {
        if !values.is_empty() {
            walk.note(effect, &format!("{words} {}", named(&values)), &shown(old), &shown(new));
        }
    };
    match (spelled(old), spelled(new)) {
        (Some(before), Some(after)) => {
            note(Effect::Narrowed, "can no longer be", before.difference(&after).collect());
            note(Effect::Loosened, "can now also be", after.difference(&before).collect());
        }
        (None, Some(after)) => note(Effect::Narrowed, "is now limited to", after.iter().collect()),
        (Some(before), None) => {
            note(Effect::Loosened, "is no longer limited to", before.iter().collect());
        }
        (None, None) => {}
    }
}

fn named(values: &[&String]) -> String {
    let first: Vec<_> = values.iter().take(NAMED_VALUES).map(|value| value.as_str()).collect();
    match values.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

#[derive(Clone, Copy)]
struct Bound<'a> {
    value: &'a Value,
    exclusive: bool,
    /// Greater is tighter: the number, its exact digits if it is whole, and whether it is open.
    rank: (f64, Option<i128>, bool),
}

fn tightest<'a>(shape: &Shape<'a>, keyword: &str, twin: &str) -> Option<Bound<'a>> {
    let sign: i8 = if keyword.starts_with("min") { 1 } else { -1 };
    // Draft 4 has a flag beside the bound, in place of a second bound.
    let flagged = shape.all(twin).contains(&&Value::Bool(true));
    let inclusive = shape.all(keyword).into_iter().map(|value| (value, flagged));
    let bounds = inclusive.chain(shape.all(twin).into_iter().map(|value| (value, true)));
    let ranked = bounds.filter_map(|(value, exclusive)| {
        let whole = spelling(value).parse::<i128>().ok().and_then(|n| n.checked_mul(sign.into()));
        let rank = match whole {
            Some(n) if exclusive && shape.kind == Some("integer") => {
                (n as f64 + 1.0, n.checked_add(1), false)
            }
            _ => (value.as_f64()? * f64::from(sign), whole, exclusive),
        };
        let says_nothing = twin.is_empty() && sign == 1 && whole == Some(0);
        (!says_nothing).then_some(Bound { value, exclusive, rank })
    });
    ranked.max_by(|a, b| a.rank.partial_cmp(&b.rank).unwrap_or(Ordering::Equal))
}

fn compare_bound(walk: &mut Walk, keyword: &str, [old, new]: [Option<Bound>; 2]) {
    let effect = match new.map(|it| it.rank).partial_cmp(&old.map(|it| it.rank)) {
        Some(Ordering::Equal) => return,
        Some(Ordering::Less) => Effect::Loosened,
        _ if old.is_none() && new.is_some_and(|it| it.rank.0 <= -LARGEST_SAFE_INTEGER) => {
            Effect::Undecided
        }
        _ => Effect::Narrowed,
    };
    let [before, after] = [old, new].map(|bound| match bound {
        Some(Bound { value, exclusive: true, .. }) => format!("{value} (exclusive)"),
        Some(Bound { value, .. }) => value.to_string(),
        None => "none".to_owned(),
    });
    let words = format!("has a `{keyword}` of {after}, which was {before}");
    let words = if new.is_none() { format!("lost its `{keyword}` of {before}") } else { words };
    walk.note(effect, &words, &before.into(), &after.into());
}
