//! Replaces parts of a text, and leaves the rest as it was written.

use std::ops::Range;

pub type Change = (Range<usize>, String);

/// `None` if two of the changes overlap.
pub fn spliced(text: &str, mut changes: Vec<Change>) -> Option<String> {
    changes.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut new, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, instead) in changes {
        new.extend([text.get(copied..range.start)?, &instead]);
        copied = range.end;
    }
    Some(new + &text[copied..])
}
