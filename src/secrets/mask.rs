//! Finding the known values in a text, and masking them so that JSON stays JSON.

use std::borrow::Cow;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::guess::{guesses, url_passwords};
use super::known::{FRAGMENT, Kind, SHORTEST, Secret, Secrets, beginning};
use super::names::hints_at_credential;
use super::shapes::scheme_length;
use super::share::{Keep, Sharer, Syntax};
use super::unescape::Unescaped;

pub const MASK: &str = "[redacted]";

/// How much is masked. The more a text must stay exact, the less.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MaskLevel {
    Credentials,
    /// Also other given values that cannot turn up by chance: for names and descriptions.
    Distinctive,
    /// Every given value, and passwords in URLs: for text that will be compared.
    Given,
    /// Also whatever the text names as a credential: for logs and reports.
    Guessed,
}

#[derive(Clone)]
pub struct Found {
    pub range: Range<usize>,
    /// An index into [`Secrets::all`], unless it is a guess that has not been learned.
    pub index: Option<usize>,
}

impl Secrets {
    pub fn mask(&self, text: &str, level: MaskLevel) -> String {
        String::from_utf8_lossy(&self.mask_bytes(text.as_bytes(), level)).into_owned()
    }

    pub fn mask_bytes<'a>(&self, text: &'a [u8], level: MaskLevel) -> Cow<'a, [u8]> {
        replace(text, self.find(text, level))
    }

    /// For free text that may be cut off inside a value, with an ellipsis.
    pub fn mask_excerpt(&self, text: &str) -> String {
        let mut found = self.find(text.as_bytes(), MaskLevel::Guessed);
        for (end, _) in text.match_indices('…') {
            found.extend((end.saturating_sub(64)..end.saturating_sub(SHORTEST)).find_map(|at| {
                let start = &text.as_bytes()[at..end];
                let (spelling, index) =
                    self.spellings.range::<[u8], _>((Included(start), Unbounded)).next()?;
                let secret = &self.all[*index];
                let is_cut = spelling.starts_with(start)
                    && (secret.kind > Kind::Word || start.len() >= FRAGMENT)
                    && !secret.is_spared;
                is_cut.then_some(Found { range: at..end, index: Some(*index) })
            }));
        }
        String::from_utf8_lossy(&replace(text.as_bytes(), merged(found))).into_owned()
    }

    /// Masks what a [`Sharer`] would take out of a call's arguments.
    pub fn mask_arguments(&self, name: &str, value: &mut Value) {
        let mut sharer = Sharer::new(self, Syntax::Mask, Keep::default());
        sharer.rewrite_json(name, value);
    }

    /// As [`Self::mask_excerpt`], for the start of a longer text.
    pub fn mask_start(&self, text: &str) -> String {
        let mut masked = self.mask_excerpt(&format!("{text}…"));
        if masked.ends_with('…') {
            masked.pop();
        }
        masked
    }

    pub fn mask_header(&self, name: &str, value: &str) -> String {
        String::from_utf8_lossy(&replace(value.as_bytes(), self.find_in_header(name, value)))
            .into_owned()
    }

    pub fn find_in_header(&self, name: &str, value: &str) -> Vec<Found> {
        let found = self.find(value.as_bytes(), MaskLevel::Guessed);
        // CORS has `Access-Control-Allow-Credentials`, which holds none.
        let is_secret =
            hints_at_credential(name) && !name.to_ascii_lowercase().starts_with("access-control-");
        if !is_secret {
            return found;
        }
        let whole = self.guessed(value.as_bytes(), scheme_length(value.as_bytes())..value.len());
        let index = found.first().and_then(|it| it.index);
        whole.into_iter().map(|it| Found { index: it.index.or(index), ..it }).collect()
    }

    /// The credentials that a text holds whole.
    pub fn credentials_in(&self, text: &str) -> impl Iterator<Item = &Secret> {
        let found = self.find(text.as_bytes(), MaskLevel::Credentials);
        found.into_iter().filter_map(|it| self.all.get(it.index?))
    }

    /// In order, and without overlap.
    pub fn find(&self, text: &[u8], level: MaskLevel) -> Vec<Found> {
        let mildest = match level {
            MaskLevel::Credentials => Kind::Credential,
            MaskLevel::Distinctive => Kind::Distinctive,
            MaskLevel::Given | MaskLevel::Guessed => Kind::Word,
        };
        let mut found = Vec::new();
        if !self.spellings.is_empty() && self.all.iter().any(|it| it.kind >= mildest) {
            let unescaped = Unescaped::of(text);
            for (range, index) in self.occurrences(&unescaped.text, mildest) {
                found.push(Found { range: unescaped.original(range), index: Some(index) });
            }
            // What stands in front of a value may make its first letters look like an escape.
            if unescaped.text != text {
                let whole = self.occurrences(text, mildest.max(Kind::Distinctive));
                found.extend(whole.map(|(range, index)| Found { range, index: Some(index) }));
            }
        }
        if level >= MaskLevel::Given {
            let fragments = self
                .fragments_in(text)
                .into_iter()
                .filter(|(index, _)| !self.all[*index].is_spared);
            found.extend(fragments.map(|(index, range)| Found { range, index: Some(index) }));
            found.extend(url_passwords(text).filter_map(|range| self.guessed(text, range)));
        }
        if level == MaskLevel::Guessed {
            found.extend(guesses(text).filter_map(|guess| self.guessed(text, guess.range)));
        }
        merged(found)
    }

    fn guessed(&self, text: &[u8], range: Range<usize>) -> Option<Found> {
        let value = Unescaped::of(text[range.clone()].trim_ascii()).text;
        let index = self.by_value.get(&value).copied();
        let is_spared = index.is_some_and(|index| self.all[index].is_spared);
        (!is_spared && !range.is_empty()).then_some(Found { range, index })
    }

    fn starts<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = usize> {
        let searched = if self.beginnings.is_empty() { &[] } else { text };
        let starts = searched.windows(SHORTEST).enumerate();
        starts.filter(|(_, start)| self.beginnings[beginning(start)]).map(|(at, _)| at)
    }

    fn occurrences<'a>(
        &'a self,
        text: &'a [u8],
        mildest: Kind,
    ) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.starts(text).filter_map(move |at| {
            // From the longest spelling that begins here to the shortest.
            let mut rest = &text[at..];
            while rest.len() >= SHORTEST {
                let (nearest, index) =
                    self.spellings.range::<[u8], _>((Unbounded, Included(rest))).next_back()?;
                let (shared, secret) =
                    (shared_length(nearest.iter(), rest.iter()), &self.all[*index]);
                if shared < nearest.len() {
                    rest = &rest[..shared];
                    continue;
                }
                let is_whole = nearest.len() >= FRAGMENT
                    && secret.kind > Kind::Word
                    && !nearest.iter().all(u8::is_ascii_digit);
                if secret.kind >= mildest
                    && !secret.is_spared
                    && (is_whole || stands_alone(text, at..at + shared, secret.kind))
                {
                    return Some((at..at + shared, *index));
                }
                rest = &rest[..shared - 1];
            }
            None
        })
    }

    /// Each run of text that is a part of a token.
    pub(super) fn fragments_in(&self, text: &[u8]) -> Vec<(usize, Range<usize>)> {
        let mut runs: Vec<(usize, Range<usize>)> = Vec::new();
        for at in self.starts(if self.fragments.is_empty() { &[] } else { text }) {
            if runs.last().is_none_or(|(_, run)| run.end <= at)
                && let Some(&(index, offset)) =
                    text[at..].first_chunk().and_then(|it| self.fragments.get(it))
            {
                let (before, after) = self.all[index].value.as_bytes().split_at(offset);
                let back = shared_length(before.iter().rev(), text[..at].iter().rev());
                runs.push((index, at - back..at + shared_length(after.iter(), text[at..].iter())));
            }
        }
        runs
    }
}

fn shared_length<'a>(
    one: impl Iterator<Item = &'a u8>,
    other: impl Iterator<Item = &'a u8>,
) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).count()
}

/// Whether it is a value of its own: no part of a word, name or number, and no member's name.
fn stands_alone(text: &[u8], range: Range<usize>, kind: Kind) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let joins = |near: Option<&u8>, far: Option<&u8>| match near {
        Some(b'-' | b'_') => far.is_some_and(u8::is_ascii_alphanumeric),
        Some(b'.') => far.is_some_and(u8::is_ascii_digit),
        _ => near.is_some_and(u8::is_ascii_alphanumeric),
    };
    let is_syntax =
        after.starts_with(b"\":") || after.starts_with(b"://") || is_json_number(text, &range);
    !(joins(before.last(), before.iter().nth_back(1))
        || joins(after.first(), after.get(1))
        || is_syntax && kind == Kind::Word)
}

fn is_json_number(text: &[u8], range: &Range<usize>) -> bool {
    let before = text[..range.start].trim_ascii_end();
    let follows_syntax = [&b"\":"[..], b"[", b","].iter().any(|it| before.ends_with(it));
    let ends = text.get(range.end).is_none_or(|it| b",]} \r\n\\".contains(it));
    text[range.clone()].iter().all(u8::is_ascii_digit) && follows_syntax && ends
}

fn merged(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|it| (it.range.start, std::cmp::Reverse(it.range.end)));
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    found
}

fn replace(text: &[u8], found: Vec<Found>) -> Cow<'_, [u8]> {
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let is_json = matches!(text.trim_ascii_start().first(), Some(b'{' | b'['))
        && serde_json::from_slice::<IgnoredAny>(text).is_ok();
    let mut ranges = found.into_iter().map(|it| it.range).peekable();
    let mut masked = Vec::with_capacity(text.len());
    let (mut at, mut in_string, mut was_masked) = (0, false, false);
    // A step is one byte or, in JSON, one escape. Quotes and structure stay.
    while let Some(&byte) = text.get(at) {
        let length = match (is_json, byte) {
            (true, b'\\') if text[at + 1] == b'u' => 6,
            (true, b'\\') => 2,
            _ => 1,
        };
        while ranges.next_if(|range| range.end <= at).is_some() {}
        let range = ranges.peek().filter(|range| range.start < at + length);
        let in_number = |byte: &&u8| b"0123456789+-.eE".contains(byte);
        let starts_number = (byte.is_ascii_digit() || byte == b'-')
            && text[..at].last().is_none_or(|it| !in_number(&it));
        if is_json && !in_string && range.is_some() && starts_number {
            masked.extend_from_slice(b"null");
            at += text[at..].iter().take_while(in_number).count();
            continue;
        }
        let is_quote = is_json && byte == b'"';
        let is_masked = range.is_some() && (!is_json || in_string && !is_quote);
        match (is_masked, was_masked) {
            (true, true) => {}
            // JSON that stands inside a string or a line stays JSON too.
            (true, false) if range.is_some_and(|range| is_json_number(text, range)) => {
                masked.extend_from_slice(b"null")
            }
            (true, false) => masked.extend_from_slice(MASK.as_bytes()),
            (false, _) => masked.extend_from_slice(&text[at..at + length]),
        }
        (at, in_string, was_masked) = (at + length, in_string != is_quote, is_masked);
    }
    Cow::Owned(masked)
}
