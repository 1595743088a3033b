//! Finding a text in bytes, without regard to ASCII case.

/// From the most frequent in JSON-RPC traffic to the least. Any other byte is rarer.
const FREQUENT: &[u8] = b"\"eotsnai:r,lm cpd{}.02hfgu/1vjb";

/// A text as it was typed, and as JSON may spell it.
#[derive(Clone, Debug, PartialEq)]
pub struct Needle(Vec<Spelling>);

#[derive(Clone, Debug, PartialEq)]
struct Spelling {
    /// In lower case.
    bytes: Vec<u8>,
    /// Which of them to look for first.
    rarest: usize,
}

impl Needle {
    pub fn new(text: &str) -> Self {
        let mut spellings = vec![text.to_owned(), escaped(text), ascii_only(&escaped(text))];
        spellings.dedup();
        Self(spellings.into_iter().map(Spelling::new).collect())
    }

    pub fn is_in(&self, haystack: &[u8]) -> bool {
        self.0.iter().any(|spelling| spelling.is_in(haystack))
    }
}

fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python writes JSON.
fn ascii_only(text: &str) -> String {
    let spell = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..128) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(spell).collect()
}

impl Spelling {
    fn new(text: String) -> Self {
        let bytes = text.to_ascii_lowercase().into_bytes();
        let rarity = |at: &usize| memchr::memchr(bytes[*at], FREQUENT).unwrap_or(usize::MAX);
        Self { rarest: (0..bytes.len()).max_by_key(rarity).unwrap_or_default(), bytes }
    }

    fn is_in(&self, mut haystack: &[u8]) -> bool {
        let Some(&rarest) = self.bytes.get(self.rarest) else { return true };
        while let Some(last_start) = haystack.len().checked_sub(self.bytes.len()) {
            let places = &haystack[self.rarest..self.rarest + last_start + 1];
            let Some(start) = memchr::memchr2(rarest, rarest.to_ascii_uppercase(), places) else {
                break;
            };
            if haystack[start..start + self.bytes.len()].eq_ignore_ascii_case(&self.bytes) {
                return true;
            }
            haystack = &haystack[start + 1..];
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut text = |most: usize| -> String {
            (0..random.usize(..most)).filter_map(|_| random.choice(['e', 'E', 'z', '文'])).collect()
        };
        for _ in 0..5_000 {
            let (needle, haystack) = (text(5), text(12));
            let expected = haystack.to_lowercase().contains(&needle.to_lowercase());
            assert_eq!(Needle::new(&needle).is_in(haystack.as_bytes()), expected);
        }
    }

    #[test]
    fn it_finds_text_that_json_has_escaped() {
        assert!(Needle::new("订单😀").is_in(br#""\u8BA2\u5355\ud83d\ude00""#));
        assert!(Needle::new(r"C:\dir").is_in(br#""c:\\dir""#));
    }
}
