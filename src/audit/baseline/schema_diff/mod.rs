//! What changed between two schemas, and whom that hurts: a client may not lose an input that it
//! could send, nor an output that it relied on.

mod contents;
mod limits;
mod pairing;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet, VecDeque};

use serde_json::Value;

use super::change::{Change, Class};
use pairing::{merge_values, pair_up};
use shape::{Expander, Node, Shape, TooComplex, spelling};

const BUDGET: usize = 500_000;
const MAX_PATH_BYTES: usize = 2_000;
const WORDING: [&str; 3] = ["description", "title", "examples"];
const CONTENTS: [&str; 3] = ["items", "prefixItems", "additionalProperties"];
/// These say something of a value as a whole, whichever alternative it takes.
const REMARKS: [&str; 3] = ["default", "deprecated", "$schema"];
/// These hold a schema, but narrowing it need not narrow the whole.
const CONDITIONAL: [&str; 8] = [
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Input,
    Output,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// Fewer values fit.
    Narrowed,
    /// Values of another form fit: another type, or an object without a field.
    Widened,
    /// More values of the same form fit.
    Loosened,
    /// Clients of either direction lose something.
    Broken,
    Harmless,
    Reworded,
    Undecided,
}

pub fn compare(subject: &str, direction: Direction, old: &Value, new: &Value) -> Vec<Change> {
    let mut walk = Walk {
        subject,
        direction,
        old: Expander { root: old, budget: BUDGET },
        new: Expander { root: new, budget: BUDGET },
        path: String::new(),
        waiting: VecDeque::new(),
        in_condition: false,
        visited: HashSet::new(),
        changes: Vec::new(),
    };
    walk.descend("", &[old], &[new], false);
    if old != new && walk.run().is_err() {
        walk.path.clear();
        walk.note(Effect::Undecided, "changed, and is too complex to compare in full", old, new);
    }
    walk.changes
}

struct Walk<'a> {
    subject: &'a str,
    direction: Direction,
    old: Expander<'a>,
    new: Expander<'a>,
    path: String,
    in_condition: bool,
    waiting: VecDeque<Place<'a>>,
    visited: HashSet<([Vec<*const Value>; 2], bool)>,
    changes: Vec<Change>,
}

struct Place<'a> {
    path: String,
    nodes: [Node<'a>; 2],
    in_condition: bool,
}

impl<'a> Walk<'a> {
    fn note(&mut self, effect: Effect, words: &str, old: &Value, new: &Value) {
        let class = match (effect, self.direction) {
            (Effect::Reworded, _) => Class::Wording,
            _ if self.in_condition => Class::Review,
            (Effect::Undecided, _) | (Effect::Loosened, Direction::Output) => Class::Review,
            (Effect::Broken, _) => Class::Breaking,
            (Effect::Narrowed, Direction::Input) | (Effect::Widened, Direction::Output) => {
                Class::Breaking
            }
            _ => Class::Compatible,
        };
        let place = match (self.direction, self.path.strip_prefix('.').unwrap_or(&self.path)) {
            (Direction::Input, "") => "The input".to_owned(),
            (Direction::Output, "") => "The output".to_owned(),
            (Direction::Input, path) => format!("Parameter `{path}`"),
            (Direction::Output, path) => format!("Output field `{path}`"),
        };
        self.changes.push(Change::new(class, self.subject, format!("{place} {words}."), old, new));
    }

    /// Each pair is compared once, by its shortest path. That also ends a recursive schema.
    fn descend(&mut self, step: &str, old: &[&'a Value], new: &[&'a Value], in_condition: bool) {
        let in_condition = in_condition || self.in_condition;
        let addresses =
            [old, new].map(|node| node.iter().copied().map(std::ptr::from_ref).collect());
        if old.len() + new.len() > 0 && self.visited.insert((addresses, in_condition)) {
            let (path, nodes) = (format!("{}{step}", self.path), [old.to_vec(), new.to_vec()]);
            self.waiting.push_back(Place { path, nodes, in_condition });
        }
    }

    fn run(&mut self) -> Result<(), TooComplex> {
        while let Some(Place { path, nodes: [old, new], in_condition }) = self.waiting.pop_front() {
            if path.len() > MAX_PATH_BYTES {
                return Err(TooComplex);
            }
            (self.path, self.in_condition) = (path, in_condition);
            self.nodes(&old, &new)?;
        }
        Ok(())
    }

    fn nodes(&mut self, old: &[&'a Value], new: &[&'a Value]) -> Result<(), TooComplex> {
        let (before, after) = (self.old.shapes(old)?, self.new.shapes(new)?);
        self.remarks(&before, &after);
        let (before, after) = (merge_values(before), merge_values(after));
        let pairs = pair_up(&before, &after);
        self.alternatives(&before, &after, &pairs, [old, new]);
        let overlaps =
            |shapes: &[Shape]| shapes.iter().filter(|it| it.kind == Some("object")).count() > 1;
        let flipped = pairs.iter().any(|&(o, n)| before[o].exclusive != after[n].exclusive);
        if flipped && overlaps(&before) && overlaps(&after) {
            self.note(
                Effect::Undecided,
                "changed between `anyOf` and `oneOf`",
                &shown(old),
                &shown(new),
            );
        }
        pairs.into_iter().for_each(|(old, new)| self.shapes(&before[old], &after[new]));
        Ok(())
    }

    fn remarks(&mut self, old: &[Shape], new: &[Shape]) {
        for keyword in WORDING.into_iter().chain(REMARKS) {
            let [before, after] = [old, new].map(|shapes| {
                let mut said: Vec<_> = shapes.iter().flat_map(|shape| shape.all(keyword)).collect();
                said.sort_by_cached_key(|value| spelling(value));
                said.dedup_by_key(|value| spelling(value));
                said
            });
            if !before.iter().map(|it| spelling(it)).eq(after.iter().map(|it| spelling(it))) {
                let is_wording = WORDING.contains(&keyword);
                let effect = if is_wording { Effect::Reworded } else { Effect::Undecided };
                self.keyword_differs(effect, keyword, &before, &after);
            }
        }
    }

    fn keyword_differs(&mut self, effect: Effect, keyword: &str, old: &Node, new: &Node) {
        let words = match (old.is_empty(), new.is_empty()) {
            (true, _) => format!("gained `{keyword}`"),
            (_, true) => format!("lost its `{keyword}`"),
            _ => format!("has a changed `{keyword}`"),
        };
        self.note(effect, &words, &shown(old), &shown(new));
    }

    /// Types and alternatives that only one side has.
    fn alternatives(
        &mut self,
        old: &[Shape],
        new: &[Shape],
        pairs: &[(usize, usize)],
        nodes: [&[&Value]; 2],
    ) {
        let is_kept = |at, shape| pairs.iter().any(|&(o, n)| o == at && new[n].covers(shape));
        let was_there = |at, shape| pairs.iter().any(|&(o, n)| n == at && old[o].covers(shape));
        let lost = old.iter().enumerate().any(|(at, shape)| !is_kept(at, shape));
        let gained = new.iter().enumerate().any(|(at, shape)| !was_there(at, shape));
        let (effect, count_words) = match (lost, gained) {
            (false, false) => return,
            (true, false) => (Effect::Narrowed, "lost one of its alternatives"),
            (false, true) => (Effect::Widened, "gained an alternative"),
            (true, true) => (Effect::Broken, "has other alternatives"),
        };
        let [before, after] = [old, new].map(type_names);
        let words = format!("changed type from {before} to {after}");
        let words = if before == after { count_words } else { &words };
        self.note(effect, words, &shown(nodes[0]), &shown(nodes[1]));
    }

    fn shapes(&mut self, old: &Shape<'a>, new: &Shape<'a>) {
        if old.kind == Some("null") || new.kind == Some("null") {
            return;
        }
        limits::compare(self, old, new);
        let may_be = |kind| [old, new].iter().all(|shape| shape.kind.is_none_or(|it| it == kind));
        if may_be("object") {
            self.properties(old, new);
            self.other_properties(old, new);
        }
        if may_be("array") {
            self.items(old, new);
        }
        let keywords: BTreeSet<_> = old.keywords.keys().chain(new.keywords.keys()).collect();
        let is_handled = |keyword: &str| {
            limits::is_limit(keyword) || [WORDING, REMARKS, CONTENTS].concat().contains(&keyword)
        };
        for keyword in keywords.into_iter().filter(|keyword| !is_handled(keyword)) {
            self.undecidable(keyword, old.all(keyword), new.all(keyword));
        }
    }

    fn undecidable(&mut self, keyword: &str, old: Node<'a>, new: Node<'a>) {
        if old != new {
            return self.keyword_differs(Effect::Undecided, keyword, &old, &new);
        }
        // The same text may refer to a definition that changed.
        let inner: [Node; 2] = match keyword {
            "patternProperties" | "dependentSchemas" => [old, new].map(|node| {
                node.iter().filter_map(|it| it.as_object()).flat_map(|it| it.values()).collect()
            }),
            _ if CONDITIONAL.contains(&keyword) => [old, new],
            _ => return,
        };
        for (old, new) in inner[0].iter().zip(&inner[1]) {
            self.descend(&format!("({keyword})"), &[old], &[new], true);
        }
    }
}

fn shown(node: &[&Value]) -> Value {
    match node {
        [] => Value::Null,
        [only] => (*only).clone(),
        many => many.iter().copied().cloned().collect(),
    }
}

fn type_names(shapes: &[Shape]) -> String {
    let names: BTreeSet<_> = shapes.iter().map(|shape| shape.kind.unwrap_or("any")).collect();
    if names.is_empty() { "nothing".to_owned() } else { Vec::from_iter(names).join(" or ") }
}
