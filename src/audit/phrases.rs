//! Parts of sentences that probes, comparisons and reports share.

/// `1 tool`, `2 tools`
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A clause to add to a sentence about an unknown name. Empty when no name is known.
pub fn nearest_name(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let nearest = known.into_iter().min_by_key(|it| strsim::levenshtein(it.as_ref(), name));
    nearest.map(|it| format!("; the nearest name is {}", it.as_ref())).unwrap_or_default()
}
