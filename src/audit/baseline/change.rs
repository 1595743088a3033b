//! One difference between two snapshots.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{Algorithm, DiffTag};

use super::usage::{Impact, Usage};

/// The most of an old or new value that a change carries.
const SHOWN_BYTES: usize = 6_000;
/// How much unchanged text stays in front of the first difference, when a value is cut.
const LEAD_BYTES: usize = 200;

/// From the gravest to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Breaking,
    Review,
    Wording,
    Compatible,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Breaking, Self::Review, Self::Wording, Self::Compatible];

    pub fn name(self) -> &'static str {
        match self {
            Self::Breaking => "breaking",
            Self::Review => "review",
            Self::Wording => "wording",
            Self::Compatible => "compatible",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Breaking => "What worked before may now fail.",
            Self::Review => "Only a person can tell whether these matter.",
            Self::Wording => "The model reads other words, so it will behave differently.",
            Self::Compatible => "These changes take nothing away.",
        }
    }
}

/// All but the class may quote the server, so whoever shows them escapes them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub class: Class,
    pub subject: String,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// What it means for the calls in a recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<Impact>,
}

/// A run of text, and whether the other side lacks it.
pub type Piece = (String, bool);

impl Change {
    /// Null stands for a side that has nothing to show.
    pub(super) fn new(
        class: Class,
        subject: &str,
        message: String,
        old: &Value,
        new: &Value,
    ) -> Self {
        let both_text = [old, new].iter().all(|side| side.is_string() || side.is_null());
        let shown = |value: &Value| match value {
            Value::Null => None,
            Value::String(text) if both_text => Some(text.clone()),
            _ => Some(format!("{value:#}")),
        };
        let (before, after) = (shown(old), shown(new));
        let shared = before.as_ref().zip(after.as_ref()).map_or(0, |(before, after)| {
            before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count()
        });
        let is_long = before.iter().chain(&after).any(|text| text.len() > SHOWN_BYTES);
        let from = if is_long { shared.saturating_sub(LEAD_BYTES) } else { 0 };
        let [before, after] = [before, after].map(|side| side.map(|text| window(&text, from)));
        Self { class, subject: subject.to_owned(), message, before, after, calls: None }
    }

    /// The old and the new value, with the words that differ marked.
    pub fn sides(&self) -> [Vec<Piece>; 2] {
        let (Some(before), Some(after)) = (&self.before, &self.after) else {
            let whole = |side: &Option<String>| side.iter().map(|it| (it.clone(), false)).collect();
            return [whole(&self.before), whole(&self.after)];
        };
        let (old, new) = (words(before), words(after));
        let mut sides: [Vec<Piece>; 2] = Default::default();
        for step in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (tag, in_old, in_new) = step.as_tag_tuple();
            for (side, words) in sides.iter_mut().zip([&old[in_old], &new[in_new]]) {
                side.extend((!words.is_empty()).then(|| (words.concat(), tag != DiffTag::Equal)));
            }
        }
        sides
    }
}

fn window(text: &str, from: usize) -> String {
    let (from, to) = (text.floor_char_boundary(from), text.floor_char_boundary(from + SHOWN_BYTES));
    let dots = |is_cut| if is_cut { "…" } else { "" };
    [dots(from > 0), &text[from..to], dots(to < text.len())].concat()
}

/// Scripts without spaces, such as Chinese, are compared character by character.
fn words(text: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() && c < '\u{e00}' || c == '_';
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let end = rest.find(|c| !in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        words.push(&rest[..end]);
        rest = &rest[end..];
    }
    words
}

/// Everything that differs, the gravest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// Each snapshot's server, as `name version`.
    pub old_server: String,
    pub new_server: String,
    pub changes: Vec<Change>,
    /// The answers that both snapshots hold, such as `3 reads`.
    pub compared: Vec<String>,
    /// Sentences on what should have been compared and was not. With one, there is no pass.
    pub incomplete: Vec<String>,
    /// Sentences on what else only one of the snapshots holds.
    pub not_compared: Vec<String>,
    /// Either side has masked text, which may have changed unseen.
    pub has_masks: bool,
    /// What the changes mean for the calls in a recording.
    pub usage: Option<Usage>,
}

impl Comparison {
    pub fn of_class(&self, class: Class) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.class == class)
    }

    /// `Compared: the definitions, 3 reads. No tool's answer was compared.`
    pub fn extent(&self) -> String {
        let answers: String = self.compared.iter().map(|it| format!(", {it}")).collect();
        let has_calls = self.compared.iter().any(|it| it.contains("call"));
        let rest = if has_calls { "" } else { " No tool's answer was compared." };
        format!("Compared: the definitions{answers}.{rest}")
    }

    /// `2 breaking, 1 wording`, or `No changes`.
    pub fn summary(&self) -> String {
        let counts = Class::ALL.map(|class| (self.of_class(class).count(), class.name()));
        let present = counts.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<_> = present.map(|(count, name)| format!("{count} {name}")).collect();
        let summary = match (parts.is_empty(), self.incomplete.is_empty()) {
            (true, true) if self.has_masks => "No changes outside masked text".to_owned(),
            (true, true) => "No changes".to_owned(),
            (true, false) => "Not fully compared".to_owned(),
            (false, true) => parts.join(", "),
            (false, false) => parts.join(", ") + ", and not fully compared",
        };
        match &self.usage {
            Some(usage) => format!("{summary}; {}", usage.headline()),
            None => summary,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(old: &str, new: &str) -> [String; 2] {
        let change = Change::new(Class::Wording, "s", String::new(), &old.into(), &new.into());
        let mark = |(text, differs): Piece| if differs { format!("[{text}]") } else { text };
        change.sides().map(|side| side.into_iter().map(mark).collect())
    }

    #[test]
    fn the_words_that_differ_are_marked() {
        assert_eq!(marked("Finds a book", "Lends a book"), ["[Finds] a book", "[Lends] a book"]);
        assert_eq!(marked("查找图书", "借出图书"), ["[查找]图书", "[借出]图书"]);
    }

    #[test]
    fn a_long_text_is_cut_around_its_first_difference() {
        let padding = "é ".repeat(50_000);
        let [before, after] =
            marked(&format!("{padding}old {padding}"), &format!("{padding}new {padding}"));
        assert!(before.contains("[old]") && after.contains("[new]"));
        assert!(after.starts_with('…') && after.ends_with('…') && after.len() < 2 * SHOWN_BYTES);
    }
}
