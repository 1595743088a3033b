//! What an update changed in a test, for its report.

use serde_json::Value;

use super::Test;
use super::matcher::name_for;
use super::path::{Step, spelled};
use super::result::{Mismatch, Mismatches};

/// The expected values that differ between a test and its updated form.
pub fn rewritten(old: &Test, new: &Test) -> Mismatches {
    let mut changes = Mismatches::default();
    for ((path, old), (_, new)) in old.expect.iter().zip(&new.expect) {
        note_changes(path, old.value(), new.value(), &mut changes);
    }
    changes
}

fn note_changes(path: &str, old: &Value, new: &Value, changes: &mut Mismatches) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            for ((key, old), new) in old.iter().zip(new.values()) {
                let step = spelled(&[Step::Name(name_for(key).to_owned())]);
                note_changes(&format!("{path}{}", &step[1..]), old, new, changes);
            }
        }
        _ => changes.add(|| Mismatch::between(path, Some(old), Some(new))),
    }
}
