//! Rules on resources and their templates.

mod resource_metadata;
mod resource_mime;
mod resource_not_found;
mod resource_scheme;
mod resource_unreadable;
mod resource_uri;
mod resource_uri_mismatch;
mod template_invalid;
mod template_overlap;

pub const RULES: &[super::Rule] = &[
    resource_uri::RULE,
    resource_scheme::RULE,
    resource_metadata::RULE,
    resource_unreadable::RULE,
    resource_uri_mismatch::RULE,
    resource_mime::RULE,
    resource_not_found::RULE,
    template_invalid::RULE,
    template_overlap::RULE,
];

/// The scheme of a URI or template, in lower case.
fn scheme(uri: &str) -> Option<String> {
    let (name, _) = uri.split_once(':')?;
    let is_valid = name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
    is_valid.then(|| name.to_ascii_lowercase())
}
