//! Puts the caller's ids into a recorded message, and leaves every other byte.

use crate::wire::json::Members;

/// The text of the value at a path of member names.
pub fn member<'a>(text: &'a str, path: &[&str]) -> Option<&'a str> {
    path.iter().try_fold(text, |text, name| Members::of(text)?.get(name))
}

/// A message that has nothing at the path stays as it is.
pub fn replaced(text: &str, path: &[&str], value: &str) -> String {
    let Some(old) = member(text, path) else { return text.to_owned() };
    let start = old.as_ptr().addr() - text.as_ptr().addr();
    [&text[..start], value, &text[start + old.len()..]].concat()
}

/// An error in an HTTP response may have had no id, which no other transport could deliver.
pub fn with_id(text: &str, id: &str) -> String {
    match member(text, &["id"]) {
        Some(_) => replaced(text, &["id"], id),
        None => text.replacen('{', &format!("{{\"id\":{id},"), 1),
    }
}
