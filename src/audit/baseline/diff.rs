//! The changes between two snapshots, each with its class.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::change::{Change, Class, Comparison};
use super::pairs::{self, Pairs};
use super::schema_diff::{self, Direction};
use super::snapshot::{Snapshot, key_of};
use super::{masks, skills};
use crate::audit::phrases::counted;
use crate::audit::plan::Controls;
use crate::content::skill::Skill;
use crate::protocol::item::ItemKind;

pub fn compare(old: &Snapshot, new: &Snapshot, controls: Controls) -> Comparison {
    let (old, masked) = &masks::aligned(old, new);
    let (old_server, new_server) = (old.server_label(), new.server_label());
    let mut comparison = Comparison { old_server, new_server, ..Comparison::default() };
    server(&mut Notes { subject: "server", changes: &mut comparison.changes }, old, new);
    capabilities(&mut comparison.changes, "", &old.capabilities, &new.capabilities);
    comparison.changes.extend(pairs::times(old, new, "server", "server", Class::Wording));
    for kind in ItemKind::ALL {
        if kind == ItemKind::Skill && (old.lacks_skills() || new.lacks_skills()) {
            let sentence = "The skills, which an earlier Loupe did not keep. Take a new snapshot.";
            comparison.not_compared.push(sentence.to_owned());
        } else {
            list(&mut comparison, kind, old, new, controls);
        }
    }
    let dynamic = new.items(ItemKind::Skill).iter().filter(|it| Skill(it).is_dynamic()).count();
    if dynamic > 0 {
        comparison
            .not_compared
            .push(format!("The files of {}.", counted(dynamic, "dynamic skill")));
    }
    if let Some(first) = masked.first() {
        let count = counted(masked.len(), "item");
        comparison.has_masks = true;
        comparison.not_compared.push(format!("The masked text in {count}, such as {first}."));
    }
    comparison.changes.sort();
    comparison.changes.dedup_by(|a, b| (&a.subject, &a.message) == (&b.subject, &b.message));
    comparison
}

/// The changes to one subject.
struct Notes<'a> {
    subject: &'a str,
    changes: &'a mut Vec<Change>,
}

impl Notes<'_> {
    fn add(&mut self, class: Class, message: impl Into<String>, old: &Value, new: &Value) {
        self.changes.push(Change::new(class, self.subject, message.into(), old, new));
    }

    /// For a member whose change needs no more words than its name.
    fn member(&mut self, class: Class, name: &str, old: &Value, new: &Value) {
        let verb = match (old, new) {
            _ if old == new => return,
            (Value::Null, _) => "was added",
            (_, Value::Null) => "was removed",
            _ => "changed",
        };
        self.add(class, format!("{name} {verb}."), old, new);
    }
}

/// Each member that differs between two objects. Null stands for an absent one.
fn differing<'a>(old: &'a Value, new: &'a Value) -> Vec<(&'a str, &'a Value, &'a Value)> {
    let names = [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
    let members =
        names.collect::<BTreeSet<_>>().into_iter().map(|it| (it.as_str(), &old[it], &new[it]));
    members.filter(|(_, old, new)| old != new).collect()
}

fn added_or_for_review(old: &Value) -> Class {
    if old.is_null() { Class::Compatible } else { Class::Review }
}

fn server(notes: &mut Notes, old: &Snapshot, new: &Snapshot) {
    let [was, is] = [old, new].map(|it| Value::from(it.protocol_version.as_str()));
    notes.member(Class::Review, "The protocol version", &was, &is);
    let [was, is] = [old, new].map(|it| Value::from(it.instructions.as_deref()));
    notes.member(Class::Wording, "The text of its instructions", &was, &is);
    for (member, old, new) in differing(&old.server, &new.server) {
        let class = match member {
            "name" => Class::Review,
            "title" | "description" => Class::Wording,
            _ => Class::Compatible,
        };
        notes.member(class, &format!("Its `{member}`"), old, new);
    }
}

fn capabilities(changes: &mut Vec<Change>, path: &str, old: &Value, new: &Value) {
    let is_on = |value: &Value| !matches!(value, Value::Null | Value::Bool(false));
    for (name, old, new) in differing(old, new) {
        let path = format!("{path}{name}");
        let (class, message) = match (is_on(old), is_on(new)) {
            (false, false) => continue,
            (true, false) => (Class::Breaking, "It is gone."),
            (false, true) => (Class::Compatible, "It is new."),
            _ if old.is_object() && new.is_object() => {
                capabilities(changes, &format!("{path}."), old, new);
                continue;
            }
            _ => (Class::Review, "It changed."),
        };
        Notes { subject: &format!("capability {path}"), changes }.add(class, message, old, new);
    }
}

fn by_key(snapshot: &Snapshot, kind: ItemKind) -> BTreeMap<&str, Vec<&Value>> {
    let mut by_key: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for item in snapshot.items(kind) {
        by_key.entry(key_of(kind, item)).or_default().push(item);
    }
    by_key
}

fn list(
    comparison: &mut Comparison,
    kind: ItemKind,
    old: &Snapshot,
    new: &Snapshot,
    controls: Controls,
) {
    let (before, after) = (by_key(old, kind), by_key(new, kind));
    let noun = kind.noun();
    let mut pairs =
        Pairs { old, new, controls, kind, compared: 0, unrepeated: Vec::new(), only_new: 0 };
    for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let subject = format!("{noun} {key}");
        let mut notes = Notes { subject: &subject, changes: &mut comparison.changes };
        match (before.get(key), after.get(key)) {
            (Some(gone), None) if new.is_complete(kind) => {
                notes.add(Class::Breaking, "It is gone.", gone[0], &Value::Null);
            }
            (None, Some(added)) if old.is_complete(kind) => {
                notes.add(Class::Compatible, "It is new.", &Value::Null, added[0]);
            }
            (Some(was), Some(is)) if kind == ItemKind::Skill && was.len() == is.len() => {
                let pairs = was.iter().zip(is);
                notes
                    .changes
                    .extend(pairs.flat_map(|(was, is)| skills::compare(&subject, was, is)));
            }
            (Some(was), Some(is)) => {
                namesakes(&mut notes, was, is);
                pairs.compare(notes.changes, key, is[0]);
            }
            _ => {}
        }
    }
    if !new.is_complete(kind) {
        let sentence =
            format!("The new list of {noun}s was not read whole, so one may be gone unseen.");
        comparison.incomplete.push(sentence);
    }
    if !old.is_complete(kind) {
        let sentence =
            format!("The baseline's list of {noun}s was not read whole. Take a new snapshot.");
        comparison.incomplete.push(sentence);
    }
    pairs.conclude(comparison);
}

/// Nearly always one item on each side.
fn namesakes(notes: &mut Notes, old: &[&Value], new: &[&Value]) {
    if old.len() == new.len() {
        old.iter().zip(new).for_each(|(old, new)| item(notes, old, new));
    } else {
        let message =
            format!("The list now has {} of this name, and had {}.", new.len(), old.len());
        let [was, is] = [old, new].map(|items| items.iter().copied().cloned().collect::<Value>());
        notes.add(Class::Review, message, &was, &is);
        if !new.contains(&old[0]) {
            item(notes, old[0], new[0]);
        }
    }
}

fn item(notes: &mut Notes, old: &Value, new: &Value) {
    let anything = Value::Bool(true);
    for (member, old, new) in differing(old, new) {
        let class = match member {
            "inputSchema" => {
                let [old, new] = [old, new].map(|it| if it.is_null() { &anything } else { it });
                notes.changes.extend(schema_diff::compare(
                    notes.subject,
                    Direction::Input,
                    old,
                    new,
                ));
                continue;
            }
            "outputSchema" if !old.is_null() && !new.is_null() => {
                notes.changes.extend(schema_diff::compare(
                    notes.subject,
                    Direction::Output,
                    old,
                    new,
                ));
                continue;
            }
            "annotations" => {
                annotations(notes, old, new);
                continue;
            }
            "arguments" => {
                arguments(notes, old, new);
                continue;
            }
            "outputSchema" if new.is_null() => Class::Breaking,
            "execution" if new["taskSupport"] == "required" && old["taskSupport"] != "required" => {
                Class::Breaking
            }
            "description" | "title" | "name" => Class::Wording,
            "icons" => Class::Compatible,
            _ => added_or_for_review(old),
        };
        notes.member(class, &format!("Its `{member}`"), old, new);
    }
}

fn annotations(notes: &mut Notes, old: &Value, new: &Value) {
    for (name, old, new) in differing(old, new) {
        let class = match name {
            "readOnlyHint" if *old == true => {
                notes.add(Class::Review, "It lost its read-only mark.", &Value::Null, &Value::Null);
                continue;
            }
            "title" => Class::Wording,
            "destructiveHint" | "openWorldHint" if *new == true => Class::Review,
            _ => added_or_for_review(old),
        };
        notes.member(class, &format!("Its annotation `{name}`"), old, new);
    }
}

fn arguments(notes: &mut Notes, old: &Value, new: &Value) {
    let [old, new] = [old, new].map(|list| {
        let named = |it: &Value| (it["name"].as_str().unwrap_or_default().to_owned(), it.clone());
        Value::Object(list.as_array().into_iter().flatten().map(named).collect())
    });
    for (name, old, new) in differing(&old, &new) {
        let verdict = match (old, new, [old, new].map(|it| it["required"] == true)) {
            (_, Value::Null, _) => Some((Class::Breaking, "was removed")),
            (Value::Null, _, [_, true]) => Some((Class::Breaking, "was added, as required")),
            (Value::Null, ..) => Some((Class::Compatible, "was added")),
            (.., [false, true]) => Some((Class::Breaking, "became required")),
            (.., [true, false]) => Some((Class::Compatible, "is no longer required")),
            _ => None,
        };
        if let Some((class, words)) = verdict {
            notes.add(class, format!("Argument `{name}` {words}."), old, new);
        }
        if old.is_null() || new.is_null() {
            continue;
        }
        for (member, old, new) in differing(old, new) {
            let class = match member {
                "required" => continue,
                "description" | "title" => Class::Wording,
                _ => added_or_for_review(old),
            };
            notes.member(class, &format!("The `{member}` of argument `{name}`"), old, new);
        }
    }
}
