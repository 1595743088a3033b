//! Finding words in a server's prose, and quoting it briefly.

const QUOTED_CHARS: usize = 120;
const NAMED: usize = 5;

/// The start of a text, in quotes and on one line. Reports get shared, so they quote little.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut letters = text.trim().chars();
    for letter in letters.by_ref().take(QUOTED_CHARS) {
        match letter {
            _ if letter.is_control() => quoted.extend(letter.escape_default()),
            _ => quoted.push(letter),
        }
    }
    quoted + if letters.next().is_some() { "…\"" } else { "\"" }
}

/// `a, b, c and 4 more`
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = names.iter().take(NAMED).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(NAMED) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Whether a text holds one of some lower-case phrases, which `|` separates.
pub fn mentions(text: &str, phrases: &str) -> bool {
    let text = text.to_lowercase();
    phrases.split('|').any(|phrase| text.contains(phrase))
}

/// The parts of a Markdown text that are neither fenced nor inline code.
pub fn outside_code(text: &str) -> impl Iterator<Item = &str> {
    text.split("```").step_by(2).flat_map(|prose| prose.split('`').step_by(2))
}

/// Of ASCII letters, digits and `marks`.
pub fn is_name(name: &str, longest: usize, marks: &str) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

/// As in RFC 3339, which requires a time zone.
pub fn is_timestamp(text: &str) -> bool {
    let schema = serde_json::json!({ "format": "date-time" });
    !text.contains(['t', 'z'])
        && crate::schema::validate::check_formats(&schema, &text.into()) == Ok(Vec::new())
}
