//! The changes to a skill. Its entry has a digest for each file, so no file need be kept.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::change::{Change, Class};
use crate::content::skill::Skill;

pub fn compare(subject: &str, old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut add = |class, message: String, was: &Value, is: &Value| {
        changes.push(Change::new(class, subject, message, was, is));
    };
    let (was, is) = (&old["frontmatter"], &new["frontmatter"]);
    let names = [was, is].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
    for name in names.collect::<BTreeSet<_>>().into_iter().filter(|it| was[*it] != is[*it]) {
        // Others, such as `allowed-tools`, may change what a host lets the skill do.
        let class = if name == "description" { Class::Wording } else { Class::Review };
        add(class, format!("The `{name}` of its frontmatter changed."), &was[name], &is[name]);
    }
    if Skill(old).is_dynamic() != Skill(new).is_dynamic() {
        let verb = if Skill(new).is_dynamic() { "became" } else { "is no longer" };
        add(Class::Review, format!("It {verb} dynamic."), &Value::Null, &Value::Null);
        return changes;
    }
    let (before, after) = (files(old), files(new));
    for uri in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let [was, is] = [&before, &after].map(|it| it.get(uri).copied().unwrap_or(&Value::Null));
        let verb = match (was, is) {
            _ if was == is => continue,
            (Value::Null, _) => "was added",
            (_, Value::Null) => "was removed",
            _ => "changed",
        };
        let message =
            format!("Its file {} {verb}, so hosts ask for approval again.", Skill(new).path(uri));
        add(Class::Review, message, &was["digest"], &is["digest"]);
    }
    changes
}

fn files(entry: &Value) -> BTreeMap<&str, &Value> {
    let files = entry["resources"].as_array().into_iter().flatten();
    files.map(|file| (file["uri"].as_str().unwrap_or_default(), file)).collect()
}
