//! What differs between two frames, line by line. JSON is laid out first, so spacing is no change.

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use crate::wire::json::Json;

const CONTEXT_LINES: usize = 3;
const SHOWN_LINES: usize = 500;
const LINE_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Side {
    Both,
    Old,
    New,
    /// The text says what is left out.
    Skipped,
}

/// Empty if nothing differs.
pub fn compare(old: &str, new: &str) -> Vec<(Side, String)> {
    let (old, new) = (laid_out(old), laid_out(new));
    let (old, new) = (lines(&old), lines(&new));
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let mut shown = Vec::new();
    let mut reached = 0;
    for step in similar::group_diff_ops(steps, CONTEXT_LINES).iter().flatten() {
        let (tag, in_old, in_new) = step.as_tag_tuple();
        if let skipped @ 1.. = in_old.start.saturating_sub(reached) {
            shown.push((Side::Skipped, format!("Unchanged lines: {skipped}")));
        }
        reached = reached.max(in_old.end);
        let mut add = |side, lines: &[&str]| {
            shown.extend(lines.iter().map(|line| (side, line.trim_end_matches('\n').to_owned())));
        };
        if tag == DiffTag::Equal {
            add(Side::Both, &old[in_old]);
        } else {
            add(Side::Old, &old[in_old]);
            add(Side::New, &new[in_new]);
        }
    }
    if let more @ 1.. = shown.len().saturating_sub(SHOWN_LINES) {
        shown.truncate(SHOWN_LINES);
        shown.push((Side::Skipped, format!("More lines, not shown: {more}")));
    }
    shown
}

fn laid_out(text: &str) -> String {
    Json::parse(text).map_or_else(|_| text.to_owned(), |json| format!("{:#}", json.to_value()))
}

/// A long string is broken at its `\n` escapes too, so that a change in it stands out.
fn lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    for mut line in text.split_inclusive('\n').flat_map(|line| line.split_inclusive("\\n")) {
        while !line.is_empty() {
            let piece;
            (piece, line) = line.split_at(line.floor_char_boundary(LINE_BYTES));
            lines.push(piece);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(old: &str, new: &str) -> Vec<String> {
        let changed = compare(old, new).into_iter().filter(|(side, _)| *side != Side::Both);
        changed.map(|(side, line)| format!("{side:?} {}", line.trim())).collect()
    }

    #[test]
    fn spacing_is_no_change_and_the_last_digit_of_a_large_number_is_one() {
        assert_eq!(compare(r#"{"a": [1, 2]}"#, r#"{"a":[1,2]}"#), []);
        assert_eq!(
            changes("[1,2,3,4,5,9007199254740993]", "[1,2,3,4,5,9007199254740992]"),
            ["Skipped Unchanged lines: 3", "Old 9007199254740993", "New 9007199254740992"]
        );
    }

    #[test]
    fn a_change_inside_a_text_is_one_line() {
        assert_eq!(changes(r#""a\n旧\nc""#, r#""a\n新\nc""#), [r"Old 旧\n", r"New 新\n"]);
        assert_eq!(changes("no {json", ""), ["Old no {json"]);
    }

    #[test]
    fn a_long_difference_is_cut_and_says_so() {
        let shown = compare("", &"文".repeat(133 * 600));
        assert_eq!(shown.len(), SHOWN_LINES + 1);
        assert_eq!(shown[SHOWN_LINES].1, "More lines, not shown: 100");
    }
}
