//! Text with its escapes undone, so that one search finds a value however a logger spelled it.
//!
//! The value goes through the same steps, so they need not be reversible.

use std::borrow::Cow;
use std::ops::Range;

pub struct Unescaped {
    pub text: Vec<u8>,
    /// Those of URLs and HTML, then those of JSON, string literals and terminals.
    escapes: [Vec<Escape>; 2],
}

struct Escape {
    before: Range<u32>,
    after: Range<u32>,
}

/// Reads an escape at the start of a text, adds what it stands for, and gives its length.
type Reader = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

impl Unescaped {
    pub fn of(raw: &[u8]) -> Self {
        let (text, first) = undo(raw, b"%&", percent_or_entity);
        let (mut text, second) = undo(&text, b"\\\x1b", backslash_or_colour);
        // A form writes a space as a plus.
        text.iter_mut().filter(|byte| **byte == b'+').for_each(|byte| *byte = b' ');
        Self { text, escapes: [first, second] }
    }

    /// Where a part of the text stood, with its escapes whole.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let back = |range: Range<u32>, escapes: &Vec<Escape>| {
            let last_from =
                |at| escapes[..escapes.partition_point(|it| it.after.start <= at)].last();
            let start = match last_from(range.start) {
                Some(escape) if range.start < escape.after.end => escape.before.start,
                Some(escape) => escape.before.end + range.start - escape.after.end,
                None => range.start,
            };
            let end = last_from(range.end - 1)
                .map_or(range.end, |it| it.before.end + range.end.saturating_sub(it.after.end));
            start..end
        };
        let range = self.escapes.iter().rfold(range.start as u32..range.end as u32, back);
        range.start as usize..range.end as usize
    }
}

fn undo(raw: &[u8], [one, other]: &[u8; 2], read: Reader) -> (Vec<u8>, Vec<Escape>) {
    let (mut text, mut escapes, mut at) = (Vec::with_capacity(raw.len()), Vec::new(), 0);
    while let Some(plain) = memchr::memchr2(*one, *other, &raw[at..]) {
        text.extend_from_slice(&raw[at..at + plain]);
        at += plain;
        let start = text.len() as u32;
        let Some(length) = read(&raw[at..], &mut text) else {
            text.push(raw[at]);
            at += 1;
            continue;
        };
        escapes.push(Escape {
            before: at as u32..(at + length) as u32,
            after: start..text.len() as u32,
        });
        at += length;
    }
    text.extend_from_slice(&raw[at..]);
    (text, escapes)
}

fn hex(text: &[u8], at: usize, digits: usize) -> Option<u32> {
    let add = |number: u32, digit: &u8| Some(number << 4 | char::from(*digit).to_digit(16)?);
    text.get(at..at + digits)?.iter().try_fold(0, add)
}

fn percent_or_entity(raw: &[u8], text: &mut Vec<u8>) -> Option<usize> {
    const ENTITIES: [(&str, u8); 9] = [
        ("&amp;", b'&'),
        ("&lt;", b'<'),
        ("&gt;", b'>'),
        ("&quot;", b'"'),
        ("&#34;", b'"'),
        ("&#39;", b'\''),
        ("&#039;", b'\''),
        ("&apos;", b'\''),
        ("&#x27;", b'\''),
    ];
    if raw[0] == b'&' {
        let (entity, byte) = ENTITIES.iter().find(|(it, _)| raw.starts_with(it.as_bytes()))?;
        text.push(*byte);
        return Some(entity.len());
    }
    let mut at = 1;
    // A URL inside a URL.
    while raw[at..].starts_with(b"25") && hex(raw, at + 2, 2).is_some() {
        at += 2;
    }
    text.push(hex(raw, at, 2)? as u8);
    Some(at + 2)
}

/// Any number of backslashes counts as one, since JSON inside JSON doubles them.
fn backslash_or_colour(raw: &[u8], text: &mut Vec<u8>) -> Option<usize> {
    let colour = colour_length(raw);
    if colour > 0 {
        return Some(colour);
    }
    let backslashes = |raw: &[u8]| raw.iter().take_while(|byte| **byte == b'\\').count();
    let at = backslashes(raw);
    let (letter, length) = match (raw.get(at), hex(raw, at + 1, 2), hex(raw, at + 1, 4)) {
        _ if at == 0 => return None,
        (Some(b'n'), ..) => ('\n', at + 1),
        (Some(b'r'), ..) => ('\r', at + 1),
        (Some(b't'), ..) => ('\t', at + 1),
        (Some(b'x'), Some(byte), _) => {
            text.push(byte as u8);
            return Some(at + 3);
        }
        (Some(b'u'), _, Some(unit)) => {
            let next = at + 5 + backslashes(&raw[at + 5..]);
            let units = [unit, hex(raw, next + 1, 4).unwrap_or(0)].map(|it| it as u16);
            let letter = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            (letter, if letter.len_utf16() == 2 { next + 5 } else { at + 5 })
        }
        (Some(b'U'), Some(0), _) if let Some(code) = hex(raw, at + 1, 8) => {
            (char::from_u32(code)?, at + 9)
        }
        // They belong to the character that they escape.
        (Some(byte), ..) if byte.is_ascii_punctuation() => (char::from(*byte), at + 1),
        _ => return Some(at),
    };
    if letter != '\\' {
        text.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
    }
    Some(length)
}

/// Leaves out a terminal's colour codes. Any other escape stays.
pub fn without_colours(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut plain, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr2_iter(0x1b, b'\\', text) {
        if let length @ 1.. = colour_length(&text[at..])
            && at >= copied
        {
            plain.extend_from_slice(&text[copied..at]);
            copied = at + length;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned([&plain, &text[copied..]].concat()) }
}

/// The length of a terminal's colour code at the start of a text, as it is or inside JSON.
pub fn colour_length(text: &[u8]) -> usize {
    let backslashes = text.iter().take(8).take_while(|byte| **byte == b'\\').count();
    let start = match text[backslashes..] {
        [0x1b, b'[', ..] => backslashes + 2,
        [b'u', b'0', b'0', b'1', b'b' | b'B', b'[', ..] if backslashes > 0 => backslashes + 6,
        _ => return 0,
    };
    let end =
        start + text[start..].iter().take_while(|it| it.is_ascii_digit() || **it == b';').count();
    if text.get(end) == Some(&b'm') { end + 1 } else { 0 }
}
