//! Holds a result or a list entry against the table of shapes.

use serde_json::Value;

use super::shapes::{self, Member, Type};
use crate::audit::rules::reading::content::elements;
use crate::audit::rules::reading::text::is_timestamp;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::revision::Revision::{self, V2025_03_26, V2025_06_18};
use crate::schema::pointer::child;

const MOST_COMPLETIONS: usize = 100;

pub struct Fault {
    pub pointer: String,
    /// Goes on from the member's name.
    pub what: String,
    pub fix: &'static str,
}

struct Checker {
    revision: Revision,
    faults: Vec<Fault>,
}

pub fn in_result(method: &str, result: &Value, revision: Revision) -> Vec<Fault> {
    let Some(members) = shapes::of_result(method) else { return Vec::new() };
    let mut checker = Checker { revision, faults: Vec::new() };
    checker.object(result, "", members);
    let Some(present) = result.as_object() else { return checker.faults };
    checker.object(result, "", shapes::EVERY_RESULT);
    let is_list = ItemKind::ALL.iter().any(|kind| kind.list_method() == method);
    if revision.is_modern() {
        checker.object(result, "", shapes::MODERN_RESULT);
        if is_list || matches!(method, "server/discover" | "resources/read" | "skills/get") {
            checker.object(result, "", shapes::CACHEABLE_RESULT);
        }
    } else if method == "tools/call" {
        checker.object(result, "", shapes::LEGACY_CALL_RESULT);
    } else if members.is_empty() {
        for name in present.keys().filter(|name| *name != "_meta") {
            checker.fault(
                &child("", name),
                "is in a result that must be empty",
                "Answer with `{}`.",
            );
        }
    }
    if method == "completion/complete"
        && !result["completion"]["values"][MOST_COMPLETIONS].is_null()
    {
        let fix = "Send the first 100, and set `hasMore`.";
        checker.fault("/completion/values", "has more than 100 values", fix);
    }
    checker.faults
}

pub fn in_item(item: &Item, revision: Revision) -> Vec<Fault> {
    let mut checker = Checker { revision, faults: Vec::new() };
    checker.object(item.json.value(), "", shapes::of_item(item.kind));
    if item.kind == ItemKind::Tool && !revision.is_modern() && checker.faults.is_empty() {
        checker.object(item.json.value(), "", shapes::LEGACY_TOOL);
    }
    checker.faults
}

impl Checker {
    fn object(&mut self, value: &Value, at: &str, members: &[Member]) {
        if !value.is_object() {
            return self.mistyped(value, at, "an object");
        }
        for Member { name, kind, is_required } in members {
            match value.get(name) {
                None if *is_required => {
                    self.fault(&child(at, name), "is missing", "Add the member.")
                }
                None => {}
                Some(Value::Null) if !is_required => {
                    let fix = "Leave an optional member out instead of sending null.";
                    self.fault(&child(at, name), "is null", fix);
                }
                Some(member) => self.value(member, &child(at, name), kind),
            }
        }
    }

    fn value(&mut self, value: &Value, at: &str, kind: &Type) {
        let number = value.as_f64();
        // Past this, JavaScript has no integers.
        let is_integer = number.is_some_and(|it| it.fract() == 0.0 && it.abs() < 2_f64.powi(53));
        let (fits, name) = match kind {
            Type::Text => (value.is_string(), "a string"),
            Type::Flag => (value.is_boolean(), "a boolean"),
            Type::Integer => (is_integer, "a whole number"),
            Type::Count => (is_integer && number >= Some(0.0), "a whole number from 0 up"),
            Type::Fraction => {
                (number.is_some_and(|it| (0.0..=1.0).contains(&it)), "a number from 0 to 1")
            }
            Type::Token => (value.is_string() || is_integer, "a string or a whole number"),
            Type::Timestamp => (
                value.as_str().is_some_and(is_timestamp),
                "a time with its zone, such as 2026-02-12T10:30:00Z",
            ),
            Type::OneOf(names) if names.iter().any(|name| value == name) => return,
            Type::OneOf(names) => {
                return self.mistyped(value, at, &format!("\"{}\"", names.join("\" or \"")));
            }
            Type::List(kind) => {
                elements(value)
                    .for_each(|(index, it)| self.value(it, &format!("{at}/{index}"), kind));
                (value.is_array(), "an array")
            }
            Type::Map(kind) => {
                let members = value.as_object().into_iter().flatten();
                members.for_each(|(name, it)| self.value(it, &child(at, name), kind));
                (value.is_object(), "an object")
            }
            Type::Object(members) => return self.object(value, at, members),
            Type::Block => return self.block(value, at),
            Type::Contents if value["blob"].is_null() => {
                return self.object(value, at, shapes::TEXT_CONTENTS);
            }
            Type::Contents => return self.object(value, at, shapes::BLOB_CONTENTS),
        };
        if !fits {
            self.mistyped(value, at, name);
        }
    }

    fn block(&mut self, block: &Value, at: &str) {
        let members = match block["type"].as_str() {
            Some("text") => shapes::TEXT_BLOCK,
            Some("image") => shapes::MEDIA_BLOCK,
            Some("audio") if self.revision >= V2025_03_26 => shapes::MEDIA_BLOCK,
            Some("resource_link") if self.revision >= V2025_06_18 => shapes::LINK_BLOCK,
            Some("resource") => shapes::RESOURCE_BLOCK,
            Some(_) => {
                let what = format!("is no content type of {}", self.revision);
                let fix =
                    "Use a content type of that protocol version. JSON goes in a `text` block.";
                return self.fault(&format!("{at}/type"), &what, fix);
            }
            None => shapes::UNTYPED_BLOCK,
        };
        self.object(block, at, members);
    }

    fn mistyped(&mut self, value: &Value, at: &str, name: &str) {
        let what = format!("is {}not {name}", if value.is_null() { "null, " } else { "" });
        self.fault(at, &what, "Send a value of the kind that the message names.");
    }

    fn fault(&mut self, at: &str, what: &str, fix: &'static str) {
        self.faults.push(Fault { pointer: at.to_owned(), what: what.to_owned(), fix });
    }
}
