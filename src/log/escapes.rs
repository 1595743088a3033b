//! Any bytes as text that can be edited and turned back: `\xNN` stands for one byte.

/// Escapes what is not UTF-8, and the controls that a text field would lose or hide.
pub fn to_text(bytes: &[u8]) -> String {
    let escape = |byte: &u8| format!("\\x{byte:02x}");
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let mut rest = chunk.valid();
        while let Some(first) = rest.chars().next() {
            let length = if rest.starts_with("\\\\") { 2 } else { first.len_utf8() };
            let is_hidden = first.is_ascii_control() && !matches!(first, '\n' | '\t');
            // A lone backslash must not join what follows it, which may be an escape.
            let is_ambiguous = first == '\\'
                && !rest[1..].starts_with(|next: char| next != 'x' && !next.is_ascii_control());
            if is_hidden || is_ambiguous {
                text += &escape(&rest.as_bytes()[0]);
            } else {
                text += &rest[..length];
            }
            rest = &rest[length..];
        }
        text.extend(chunk.invalid().iter().map(escape));
    }
    text
}

/// JSON has no `\x`, and its `\\` is left alone, so well-formed JSON is its own bytes.
pub fn to_bytes(text: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    loop {
        rest = match rest {
            [] => return bytes,
            [b'\\', b'\\', after @ ..] => {
                bytes.extend(b"\\\\");
                after
            }
            [b'\\', b'x', high, low, after @ ..]
                if let (Some(high), Some(low)) = (digit(high), digit(low)) =>
            {
                bytes.push((high * 16 + low) as u8);
                after
            }
            [byte, after @ ..] => {
                bytes.push(*byte);
                after
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_its_own_text_and_other_bytes_are_escaped() {
        let json = r#"{"path":"C:\\x41\n文"}"#;
        assert_eq!((to_text(json.as_bytes()).as_str(), to_bytes(json)), (json, json.into()));
        assert_eq!(to_text(b"a\xff\r\n\\x41"), "a\\xff\\x0d\n\\x5cx41");
        assert_eq!(to_bytes(r"\xFF\xg1\x4"), b"\xff\\xg1\\x4");
    }

    #[test]
    fn any_bytes_come_back() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5_000 {
            let bytes: Vec<u8> = (0..random.usize(..12))
                .filter_map(|_| random.choice(*b"\\\\x4f\r\n\xe6\x96\x87\xff"))
                .collect();
            assert_eq!(to_bytes(&to_text(&bytes)), bytes);
        }
    }
}
