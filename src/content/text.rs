//! Long text as rows, bytes as a hex dump, and the characters that do not show.

use std::fmt::Write;
use std::ops::Range;

pub const HEX_ROW_BYTES: usize = 16;

/// Where each row of a text begins, when no row may be longer than a number of bytes. A wide
/// character has more bytes than columns, so such a row always fits.
#[derive(PartialEq)]
pub struct Rows(Vec<u32>);

impl Rows {
    pub fn of(text: &str, columns: usize) -> Self {
        let columns = columns.max(4);
        let mut starts = vec![0];
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            while end - start > columns {
                start = text.floor_char_boundary(start + columns);
                starts.push(start as u32);
            }
            start = end + 1;
            starts.push(start.min(text.len()) as u32);
        }
        Self(starts)
    }

    pub fn count(&self) -> usize {
        self.0.len() - 1
    }

    /// With its line ending, if it has one.
    pub fn range(&self, row: usize) -> Range<usize> {
        match self.0.get(row..row + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }
}

/// The beginning of a text, with an ellipsis if that is not all.
pub fn clipped(text: &str, bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(bytes)];
    format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" })
}

/// A URI with its letters outside ASCII written as letters. Other escapes may matter, and stay.
pub fn readable(uri: &str) -> String {
    let (mut shown, mut rest) = (String::new(), uri);
    while let Some(at) = rest.find('%') {
        shown += &rest[..at];
        let escapes = rest.as_bytes()[at..].chunks_exact(3).map_while(|escape| {
            let digits = str::from_utf8(escape.strip_prefix(b"%")?).ok()?;
            u8::from_str_radix(digits, 16).ok().filter(|byte| !byte.is_ascii())
        });
        let bytes = Vec::from_iter(escapes);
        let (escaped, after) = rest[at..].split_at((3 * bytes.len()).max(1));
        shown += str::from_utf8(&bytes).ok().filter(|it| !it.is_empty()).unwrap_or(escaped);
        rest = after;
    }
    shown + rest
}

/// A character that a model reads and a person does not, by the honest use that it may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Invisible {
    /// Controls, zero-width spaces and direction overrides.
    Control,
    /// Part of emoji and of several scripts.
    Joiner,
    /// Sets the direction within right-to-left text.
    DirectionMark,
    /// Spells a region's flag.
    Tag,
    /// Picks the form of an ideograph.
    VariationSelector,
    /// Soft hyphens, separators, fillers and the like.
    Typographic,
}

impl Invisible {
    #[rustfmt::skip]
    pub fn of(character: char) -> Option<Self> {
        Some(match character {
            '\n' | '\t' => return None,
            '\0'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{200b}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2064}' | '\u{3164}' | '\u{feff}' => Self::Control,
            '\u{200c}' | '\u{200d}' => Self::Joiner,
            '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}' => Self::DirectionMark,
            '\u{e0000}'..='\u{e007f}' => Self::Tag,
            '\u{e0100}'..='\u{e01ef}' => Self::VariationSelector,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{2028}'
            | '\u{2029}' | '\u{2065}' | '\u{206a}'..='\u{206f}' | '\u{ffa0}'
            | '\u{fff9}'..='\u{fffb}' => Self::Typographic,
            _ => return None,
        })
    }
}

/// A text in runs. With `true`, a run of invisible characters, spelled out.
pub fn runs(text: &str) -> Vec<(bool, String)> {
    let mut runs: Vec<(bool, String)> = Vec::new();
    let mut characters = text.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        let is_ordinary = match Invisible::of(character) {
            Some(Invisible::Joiner) => !previous.is_ascii() && Invisible::of(previous).is_none(),
            Some(_) => character == '\r' && characters.peek() == Some(&'\n'),
            None => true,
        };
        previous = character;
        if runs.last().is_none_or(|(invisible, _)| *invisible == is_ordinary) {
            runs.push((!is_ordinary, String::new()));
        }
        match runs.last_mut() {
            Some((true, run)) => run.push_str(&format!("‹U+{:04X}›", u32::from(character))),
            Some((false, run)) => run.push(character),
            None => {}
        }
    }
    runs
}

/// The text with its invisible characters spelled out, for where there can be no markup.
pub fn spelled_out(text: &str) -> String {
    runs(text).into_iter().map(|(_, run)| run).collect()
}

pub fn hex_row(bytes: &[u8], row: usize) -> String {
    let bytes = bytes.chunks(HEX_ROW_BYTES).nth(row).unwrap_or_default();
    let hex = bytes.iter().fold(String::new(), |mut hex, byte| {
        write!(hex, "{byte:02x} ").ok();
        hex
    });
    let printable = |byte: &u8| if (32..127).contains(byte) { char::from(*byte) } else { '.' };
    let letters: String = bytes.iter().map(printable).collect();
    format!("{:08x}  {hex:48} {letters}", row * HEX_ROW_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_hold_the_whole_text_and_none_is_too_long() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let letters = ['a', '\n', '文', '😀', '\r'];
            let text: String =
                (0..random.usize(..40)).filter_map(|_| random.choice(letters)).collect();
            let rows = Rows::of(&text, 7);
            let pieces: Vec<_> = (0..rows.count()).map(|row| &text[rows.range(row)]).collect();
            assert_eq!(pieces.concat(), text);
            let lines = pieces.iter().map(|piece| piece.strip_suffix('\n').unwrap_or(piece));
            assert!(lines.into_iter().all(|line| line.len() <= 7 && !line.contains('\n')));
        }
    }

    #[test]
    fn hidden_characters_are_spelled_out_and_ordinary_ones_are_not() {
        assert_eq!(spelled_out("a\u{202e}b\u{1b}[2J\r"), "a‹U+202E›b‹U+001B›[2J‹U+000D›");
        assert_eq!(spelled_out("a\u{200d}\u{e0041}"), "a‹U+200D›‹U+E0041›");
        let ordinary = "line\r\n\t中文 👩\u{200d}💻";
        assert_eq!(runs(ordinary), [(false, ordinary.to_owned())]);
    }

    #[test]
    fn a_uri_shows_its_letters_and_keeps_its_other_escapes() {
        assert_eq!(
            readable("doc://%E8%AE%A2%E5%8D%95/a%2Fb%20%E8%%+f文"),
            "doc://订单/a%2Fb%20%E8%%+f文"
        );
    }

    #[test]
    fn a_short_last_hex_row_keeps_its_columns() {
        let row = hex_row(b"0123456789abcdef\x00A", 1);
        assert_eq!(row, format!("00000010  00 41 {} .A", " ".repeat(42)));
    }
}
