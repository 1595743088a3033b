//! A mask says nothing of the text that it replaced, so it is no change. Two runs may know
//! different secrets, and earlier releases masked names, URIs and schemas too.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::answers::MASKED;
use super::normalize::sort_list;
use super::snapshot::{Snapshot, key_of};
use crate::protocol::item::ItemKind;
use crate::secrets::MASK;

/// In a definition, these stood for any time or id, where they now stand only for today's.
const STAND_INS: [&str; 3] = ["<time>", "<today>", "<uuid>"];

/// `old`, with the text of `new` wherever the two differ only under a mask; and the subjects that
/// have such a place.
pub fn aligned(old: &Snapshot, new: &Snapshot) -> (Snapshot, Vec<String>) {
    let (mut old, mut subjects) = (old.clone(), Vec::new());
    let Snapshot {
        tools,
        resources,
        resource_templates,
        prompts,
        skills,
        reads,
        renders,
        calls,
        ..
    } = &mut old;
    let (mut no_skills, mut no_answers) = (Vec::new(), BTreeMap::new());
    let skills = skills.as_mut().unwrap_or(&mut no_skills);
    for (kind, items) in
        ItemKind::ALL.into_iter().zip([tools, resources, resource_templates, prompts, skills])
    {
        let (kept, new_kept) = match kind {
            ItemKind::Tool => (&mut *calls, &new.calls),
            ItemKind::Resource | ItemKind::Template => (&mut *reads, &new.reads),
            ItemKind::Prompt => (&mut *renders, &new.renders),
            ItemKind::Skill => (&mut no_answers, &BTreeMap::new()),
        };
        let by_key: BTreeMap<_, _> =
            new.items(kind).iter().map(|it| (key_of(kind, it), it)).collect();
        let old_keys: BTreeSet<_> = items.iter().map(|it| key_of(kind, it).to_owned()).collect();
        let mut unpaired: Vec<_> =
            new.items(kind).iter().filter(|it| !old_keys.contains(key_of(kind, it))).collect();
        let mut renamed: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for item in items {
            let key = key_of(kind, item).to_owned();
            let partner = by_key
                .get(key.as_str())
                .copied()
                .or_else(|| take_partner(kind, item, &mut unpaired));
            let Some(partner) = partner else { continue };
            let new_key = key_of(kind, partner);
            let mut is_masked = align(item, partner, true);
            if let Some((was, is)) = kept.get_mut(&key).zip(new_kept.get(new_key)) {
                is_masked |= align(was, is, false);
            }
            subjects.extend(is_masked.then(|| format!("{} {new_key}", kind.noun())));
            if key != new_key {
                renamed.entry(key).or_default().push(new_key);
            }
        }
        for (key, new_keys) in renamed {
            // Of several that were masked alike, it is unknown whose answer was kept.
            if let (Some(answer), [new_key]) = (kept.remove(&key), new_keys.as_slice()) {
                kept.insert((*new_key).to_owned(), answer);
            }
        }
    }
    let mut is_masked = align(&mut old.server, &new.server, true)
        | align(&mut old.capabilities, &new.capabilities, true);
    if let Some((was, is)) = old.instructions.as_mut().zip(new.instructions.as_ref()) {
        is_masked |= align_text(was, is, false);
    }
    subjects.extend(is_masked.then(|| "server".to_owned()));
    (old, subjects)
}

/// The new item that a masked name stands for. One that is the same in all else comes first.
fn take_partner<'a>(
    kind: ItemKind,
    item: &Value,
    unpaired: &mut Vec<&'a Value>,
) -> Option<&'a Value> {
    let key = Some(key_of(kind, item)).filter(|key| key.contains(MASK))?;
    let has_key = |it: &&Value| fits(key, key_of(kind, it), false);
    let is_same = |it: &&Value| {
        let mut item = item.clone();
        align(&mut item, it, true);
        item == **it
    };
    let at = unpaired
        .iter()
        .position(|it| has_key(it) && is_same(it))
        .or_else(|| unpaired.iter().position(has_key))?;
    Some(unpaired.remove(at))
}

/// Returns whether either side has a mask.
fn align(old: &mut Value, new: &Value, in_definition: bool) -> bool {
    match (old, new) {
        (Value::String(old), Value::String(new)) => align_text(old, new, in_definition),
        // A digest of masked text can be compared only with another such.
        (Value::Object(old), Value::Object(new))
            if old.contains_key("sha256")
                && [&*old, new].iter().any(|it| it.contains_key(MASKED)) =>
        {
            if old.contains_key(MASKED) != new.contains_key(MASKED)
                && old.get("mimeType") == new.get("mimeType")
            {
                old.clone_from(new);
            }
            true
        }
        (Value::Object(old), Value::Object(new)) => {
            let pairs = old.iter_mut().filter_map(|(name, old)| Some((old, new.get(name)?)));
            pairs.map(|(old, new)| align(old, new, in_definition)).filter(|it| *it).count() > 0
        }
        // An enum, whose order a mask has changed.
        (Value::Array(old), Value::Array(new))
            if old.iter().any(|it| it.as_str().is_some_and(|it| it.contains(MASK))) =>
        {
            let mut unpaired: Vec<_> = new.iter().filter(|it| !old.contains(it)).collect();
            // The one that shows the most chooses first.
            let mut masked: Vec<_> = old.iter_mut().filter(|it| !new.contains(it)).collect();
            masked.sort_by_key(|it| std::cmp::Reverse(it.as_str().map(str::len)));
            for value in masked {
                let takes = |new: &&Value| align(value, new, in_definition) && value == *new;
                if let Some(at) = unpaired.iter().position(takes) {
                    unpaired.remove(at);
                }
            }
            if new.is_sorted_by_key(Value::to_string) {
                sort_list(old);
            }
            true
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter_mut()
                .zip(new)
                .map(|(old, new)| align(old, new, in_definition))
                .filter(|it| *it)
                .count()
                > 0
        }
        _ => false,
    }
}

fn align_text(old: &mut String, new: &str, in_definition: bool) -> bool {
    let either =
        |one: &str, other: &str| fits(one, other, in_definition) || fits(other, one, in_definition);
    let has_same_words = || {
        let [was, is] = [&**old, new].map(|text| text.split_inclusive(char::is_whitespace));
        was.clone().count() == is.clone().count() && was.zip(is).all(|(was, is)| either(was, is))
    };
    let is_masked = old.contains(MASK) || new.contains(MASK);
    if old != new && (either(old, new) || has_same_words()) {
        new.clone_into(old);
    }
    is_masked
}

/// Whether a text could be what a masked one was.
fn fits(masked: &str, mut text: &str, in_definition: bool) -> bool {
    let stand_ins = if in_definition { &STAND_INS[..] } else { &[] };
    let next_gap = |rest: &str| {
        let is_gap = |(at, _): (usize, &str)| {
            Some((
                at,
                [MASK].iter().chain(stand_ins).find(|it| rest[at..].starts_with(**it))?.to_owned(),
            ))
        };
        rest.match_indices(['[', '<']).find_map(is_gap)
    };
    let (mut rest, mut gap, mut is_quoted) = (masked, None, false);
    loop {
        let next = next_gap(rest);
        let plain = &rest[..next.map_or(rest.len(), |(at, _)| at)];
        let hidden_length = match (gap, next) {
            (None, _) => text.starts_with(plain).then_some(0),
            (Some(_), None) => text.strip_suffix(plain).map(str::len),
            (Some(_), Some(_)) => {
                let start = text.ceil_char_boundary(1);
                text[start..].find(plain).map(|at| start + at)
            }
        };
        let Some((hidden, after)) = hidden_length.map(|length| text.split_at(length)) else {
            return false;
        };
        let could_be_hidden = match gap {
            None => true,
            Some(MASK) => {
                !hidden.is_empty()
                    && (is_quoted && !hidden.contains('"') || !hidden.contains(char::is_whitespace))
            }
            Some(stand_in) => {
                hidden == stand_in
                    || hidden.len() >= 7
                        && hidden
                            .chars()
                            .all(|c| c.is_ascii_hexdigit() || "-+:./TZPM \u{202f}".contains(c))
            }
        };
        text = &after[plain.len()..];
        match next {
            Some((at, found)) if could_be_hidden => {
                (rest, gap, is_quoted) =
                    (&rest[at + found.len()..], Some(found), plain.ends_with('"'));
            }
            _ => return could_be_hidden && text.is_empty(),
        }
    }
}
