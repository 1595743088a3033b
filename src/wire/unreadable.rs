//! Finds messages that no client can read, and says why. Only their ids are taken from them.

use memchr::memmem;

use super::flaw::Flaw;
use super::json::{self, Members};
use super::sse::SseEvent;

/// Either byte order has these bytes in the middle of `jsonrpc`.
const UTF16_NAME: &[u8] = b"j\0s\0o\0n\0r\0p\0c";

/// An object with a `jsonrpc` member, in JSON or as Python and JavaScript print one.
#[derive(Debug, Default, PartialEq)]
pub struct Found {
    pub id: Option<String>,
    pub is_response: bool,
    /// Its last bracket is there.
    pub is_closed: bool,
    /// A newline follows it.
    pub ends_line: bool,
    /// It is quoted as JSON is, and has a newline inside.
    pub spans_lines: bool,
    /// `None` if it would be read, were it framed properly.
    pub flaw: Option<Flaw>,
}

/// Follows brackets and quotes, a byte at a time.
#[derive(Default)]
pub struct Nesting {
    depth: usize,
    quote: Option<u8>,
    is_escaped: bool,
}

impl Nesting {
    /// Whether the byte is outside every string.
    pub fn step(&mut self, byte: u8) -> bool {
        let was_outside = self.quote.is_none();
        match (self.quote, byte) {
            (Some(_), _) if self.is_escaped => self.is_escaped = false,
            (Some(_), b'\\') => self.is_escaped = true,
            (Some(quote), _) if quote == byte => self.quote = None,
            (None, b'"' | b'\'') => self.quote = Some(byte),
            (None, b'{' | b'[') => self.depth += 1,
            (None, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        was_outside && self.quote.is_none()
    }

    pub fn is_closed(&self) -> bool {
        self.depth == 0
    }
}

pub fn is_utf16(bytes: &[u8]) -> bool {
    memmem::find(bytes, UTF16_NAME).is_some()
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Looks at the objects with which the bytes begin.
pub fn find(bytes: &[u8]) -> Vec<Found> {
    let mut found = Vec::new();
    if memmem::find(bytes, b"jsonrpc").is_none() {
        return found;
    }
    let mut rest = without_bom(bytes).trim_ascii_start();
    while rest.starts_with(b"{") {
        let (length, message) = first_object(rest);
        found.extend(message);
        rest = rest[length..].trim_ascii_start();
    }
    found
}

/// Looks at a line that is a string, as Python prints bytes or as JSON has it.
pub fn find_in_quotes(line: &[u8]) -> Vec<Found> {
    match line {
        [b'b', b'\'', inside @ .., b'\''] => wrapped(inside),
        [b'"', b'{', ..] => json::string(&String::from_utf8_lossy(line))
            .map_or(Vec::new(), |it| wrapped(it.as_bytes())),
        _ => Vec::new(),
    }
}

fn wrapped(inside: &[u8]) -> Vec<Found> {
    find(inside).into_iter().map(|it| Found { flaw: Some(Flaw::Wrapped), ..it }).collect()
}

/// Looks at an event that gave no message, or at one that has not ended.
pub fn find_in_event(raw: &[u8]) -> Vec<Found> {
    let event = SseEvent::parse(raw);
    if !matches!(event.name, b"" | b"message") {
        return Vec::new();
    }
    let twice =
        event.data.strip_prefix(b"data:").map_or_else(|| find_in_quotes(&event.data), wrapped);
    if !twice.is_empty() {
        return twice;
    }
    let (mut in_data, mut bare) = (find(&event.data), find(from_first_object(raw)));
    if !in_data.iter().any(|it| it.is_closed) && bare.iter().any(|it| it.is_closed) {
        bare.iter_mut().for_each(|it| it.flaw = Some(Flaw::NoDataField));
        return bare;
    }
    in_data.iter_mut().for_each(|it| it.flaw = it.flaw.or(Some(Flaw::NoBlankLine)));
    in_data
}

/// Skips comments and an event's other fields.
fn from_first_object(raw: &[u8]) -> &[u8] {
    let mut rest = without_bom(raw);
    loop {
        let value = rest.strip_prefix(b"data:").unwrap_or(rest);
        if value.iter().find(|byte| **byte != b' ') == Some(&b'{') {
            return value;
        }
        let Some(end) = memchr::memchr2(b'\n', b'\r', rest) else { return &[] };
        rest = &rest[end + 1..];
    }
}

/// Gives the length of the object at the start, and what it is if it is a message.
fn first_object(bytes: &[u8]) -> (usize, Option<Found>) {
    let (mut nesting, mut found) = (Nesting::default(), Found::default());
    let (mut version, mut has_non_finite) = (None, false);
    // The member that is being read, and where its name or its value began.
    let (mut name, mut start, mut length) = (None, 1, bytes.len());
    for (at, byte) in bytes.iter().enumerate() {
        if !nesting.step(*byte) {
            continue;
        }
        has_non_finite |= bytes[at..].starts_with(b"NaN") || bytes[at..].starts_with(b"Infinity");
        if nesting.depth == 1 && *byte == b':' && name.is_none() {
            let written = bytes[start..at].trim_ascii();
            let bare = unquoted(written);
            found.is_response |= matches!(bare, b"result" | b"error");
            if bare == b"jsonrpc" {
                version = Some(written);
            }
            (name, start) = (Some(bare), at + 1);
        } else if nesting.depth == 1 && *byte == b',' || nesting.is_closed() {
            if matches!(name.take(), Some(b"id")) {
                let id = String::from_utf8_lossy(bytes[start..at].trim_ascii());
                found.id = Some(id.replace('\'', "\""));
            }
            start = at + 1;
        }
        if nesting.is_closed() {
            (found.is_closed, length) = (true, at + 1);
            break;
        }
    }
    let Some(version) = version else { return (length, None) };
    let (object, after) = bytes.split_at(length);
    let is_quoted_as_json = version.starts_with(b"\"");
    found.ends_line = after.iter().take_while(|it| it.is_ascii_whitespace()).any(|it| *it == b'\n');
    found.spans_lines = is_quoted_as_json && found.is_closed && object.contains(&b'\n');
    found.flaw = if Members::of(&String::from_utf8_lossy(object)).is_some() {
        None
    } else if has_non_finite && is_quoted_as_json && found.is_closed {
        Some(Flaw::NonFiniteNumber)
    } else if str::from_utf8(object).is_err() {
        // In GBK, Big5 and Shift JIS, the second byte of a character may be a backslash.
        Some(Flaw::NotUtf8)
    } else {
        Some(Flaw::InvalidJson)
    };
    (length, Some(found))
}

fn unquoted(name: &[u8]) -> &[u8] {
    match name {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flaws(found: Vec<Found>) -> Vec<(Option<String>, Option<Flaw>)> {
        found.into_iter().map(|it| (it.id, it.flaw)).collect()
    }

    #[test]
    fn the_id_and_the_cause_are_found_in_what_no_parser_takes() {
        let cases: [(&[u8], Flaw); 7] = [
            (br#"{"jsonrpc":"2.0","id":7,"result":{"id":1,"n":NaN}}"#, Flaw::NonFiniteNumber),
            (
                br#"{"result":[{"id":1},-Infinity],"jsonrpc":"2.0", "id": 7 }"#,
                Flaw::NonFiniteNumber,
            ),
            (br#"{"jsonrpc":"2.0","id":7,"result":{"text":"NaN",}}"#, Flaw::InvalidJson),
            (br#"{'jsonrpc': '2.0', 'id': 7, 'result': {'text': "it's }"}}"#, Flaw::InvalidJson),
            (b"{ jsonrpc: '2.0', id: 7, result: { n: NaN } }", Flaw::InvalidJson),
            (br#"{"jsonrpc":"2.0","id":7,"result":{"#, Flaw::InvalidJson),
            (b"{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{\"text\":\"\xd5\x5c\"}}", Flaw::NotUtf8),
        ];
        for (bytes, flaw) in cases {
            assert_eq!(
                flaws(find(bytes)),
                [(Some("7".into()), Some(flaw))],
                "{}",
                bytes.escape_ascii()
            );
        }
    }

    #[test]
    fn logs_and_comments_hold_no_message() {
        for log in [r#"{"id":7,"result":NaN}"#, r#"{"sent":{"jsonrpc":"2.0"}}"#, "jsonrpc: {}"] {
            assert_eq!(find(log.as_bytes()), [], "{log}");
        }
        for field in [": ", "event: other\ndata: "] {
            let event = format!("{field}{}\n", r#"{"jsonrpc":"2.0","id":7,"result":{}}"#);
            assert_eq!(find_in_event(event.as_bytes()), [], "{event}");
        }
    }

    #[test]
    fn any_bytes_are_survived_and_a_message_before_them_is_found() {
        let pieces =
            ["{", "}", "[", "]", "\"", "'", "\\", ":", ",", "\n", "id", "jsonrpc", "data:"];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5_000 {
            let noise: String = (0..20).map(|_| random.choice(pieces).unwrap()).collect();
            find_in_event(format!("{{{noise}").as_bytes());
            let text = serde_json::Value::from(noise.as_str());
            let line = format!(r#"{{"result":[{text},NaN],"id":7,"jsonrpc":"2.0"}}{noise}"#);
            let first = flaws(find(line.as_bytes())).remove(0);
            assert_eq!(first, (Some("7".into()), Some(Flaw::NonFiniteNumber)), "{line}");
        }
    }
}
