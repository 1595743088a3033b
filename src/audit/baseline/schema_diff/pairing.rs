//! Matches the alternatives of an old union with those of a new one.

use serde_json::Value;

use super::shape::{Node, Shape};

/// A union of constants is one enum.
pub fn merge_values(shapes: Vec<Shape>) -> Vec<Shape> {
    let mut merged: Vec<Shape> = Vec::new();
    for shape in shapes {
        let earlier = merged.iter_mut().find(|it| it.kind == shape.kind && it.values.is_some());
        match (earlier.and_then(|it| it.values.as_mut()), &shape.values) {
            (Some(values), Some(more)) => values.extend(more),
            _ => merged.push(shape),
        }
    }
    merged
}

/// Which old alternative became which new one, by position in each list.
pub fn pair_up(old: &[Shape], new: &[Shape]) -> Vec<(usize, usize)> {
    let mut candidates = Vec::new();
    for (o, before) in old.iter().enumerate() {
        let related =
            new.iter().enumerate().filter(|(_, it)| it.covers(before) || before.covers(it));
        candidates.extend(related.map(|(n, after)| (likeness(before, after), o, n)));
    }
    candidates.sort_by_key(|&(likeness, ..)| std::cmp::Reverse(likeness));
    let is_only_choice = candidates.len() == 1;
    let (mut old_taken, mut new_taken) = (vec![false; old.len()], vec![false; new.len()]);
    let mut pairs = Vec::new();
    for (likeness, o, n) in candidates {
        // A wider type, such as number, may stand for several narrower ones.
        let is_wider = old[o].kind != new[n].kind;
        let is_free = match (old_taken[o], new_taken[n]) {
            (false, false) => likeness >= 0 || is_only_choice,
            (false, true) => is_wider && new[n].covers(&old[o]),
            (true, false) => is_wider && old[o].covers(&new[n]),
            (true, true) => false,
        };
        if is_free {
            (old_taken[o], new_taken[n]) = (true, true);
            pairs.push((o, n));
        }
    }
    pairs
}

/// Negative when a constant, such as a `kind` field, tells two objects apart.
fn likeness(old: &Shape, new: &Shape) -> i64 {
    fn constant<'a>(node: &Node<'a>) -> Option<&'a Value> {
        let only = |it: &'a Value| it["enum"].as_array().filter(|all| all.len() == 1)?.first();
        node.iter().find_map(|it| it.get("const").or(only(it)))
    }
    if old == new {
        return i64::MAX;
    }
    let shared =
        old.properties.iter().filter_map(|(name, it)| Some((it, new.properties.get(name)?)));
    let score = |(before, after)| match (constant(before), constant(after)) {
        (Some(before), Some(after)) if before != after => -1_000_000,
        (Some(_), Some(_)) => 1_000,
        _ => 4,
    };
    let same_keywords = old.keywords.iter().filter(|(key, it)| new.keywords.get(*key) == Some(it));
    let alike = [
        old.kind == new.kind,
        old.values.is_some() == new.values.is_some(),
        old.required == new.required,
    ];
    shared.map(score).sum::<i64>()
        + (same_keywords.count() + 2 * alike.iter().filter(|it| **it).count()) as i64
}
