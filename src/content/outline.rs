//! A JSON document as the rows of a tree. Rows point into the text, and only what is open has any.

use std::borrow::Cow;
use std::ops::Range;

use crate::schema::pointer;
use crate::wire::json::{self, Json, closing_quote};

/// Children come this many at a time.
const PAGE: usize = 2_000;
/// A new outline opens level by level until it has this many rows, or has scanned this much text.
const OPENING_ROWS: usize = 200;
const OPENING_BYTES: usize = 12 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub depth: usize,
    pub open: bool,
    /// Stands for the children that have no rows yet, the first of which begins `value`.
    pub is_rest: bool,
    /// Among its siblings.
    index: usize,
    /// With its quotes. Empty for an element.
    key: Range<usize>,
    value: Range<usize>,
}

pub struct Outline {
    json: Json,
    rows: Vec<Row>,
}

impl Outline {
    pub fn new(json: Json) -> Self {
        let value = 0..json.text().len();
        let root = Row { depth: 0, open: false, is_rest: false, index: 0, key: 0..0, value };
        let mut outline = Self { json, rows: vec![root] };
        outline.open(0);
        let mut scanned = outline.json.text().len();
        for depth in 1..8 {
            let mut at = 0;
            while outline.rows.len() < OPENING_ROWS
                && let Some(row) = outline.rows.get(at)
            {
                if row.depth == depth && !row.is_rest && scanned + row.value.len() < OPENING_BYTES {
                    scanned += row.value.len();
                    outline.open(at);
                }
                at += 1;
            }
        }
        outline
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// A member's name or an element's index. The root has neither.
    pub fn label(&self, row: &Row) -> Option<Cow<'_, str>> {
        let name = json::string(&self.json.text()[row.key.clone()]);
        name.or_else(|| (row.depth > 0).then(|| row.index.to_string().into()))
    }

    /// The value as it was written.
    pub fn source(&self, row: &Row) -> &str {
        &self.json.text()[row.value.clone()]
    }

    pub fn has_children(&self, row: &Row) -> bool {
        let inside = self.source(row).strip_prefix(['{', '[']);
        !row.is_rest && inside.is_some_and(|inside| inside.trim_ascii_start().len() > 1)
    }

    pub fn parent(&self, at: usize) -> Option<usize> {
        let depth = self.rows.get(at)?.depth;
        self.rows[..at].iter().rposition(|row| row.depth < depth)
    }

    pub fn pointer(&self, at: usize) -> String {
        let Some(parent) = self.parent(at) else { return String::new() };
        pointer::child(&self.pointer(parent), &self.label(&self.rows[at]).unwrap_or_default())
    }

    /// Gives a row its children, or replaces the rest row with the next page of them.
    pub fn open(&mut self, at: usize) {
        let Some(row) = self.rows.get(at).cloned() else { return };
        if row.is_rest {
            let is_object = self.source(&row).ends_with('}');
            let page = self.page(row.value, is_object, row.depth, row.index);
            self.rows.splice(at..=at, page);
        } else if !row.open && self.has_children(&row) {
            let is_object = self.source(&row).starts_with('{');
            let page = self.page(row.value.start + 1..row.value.end, is_object, row.depth + 1, 0);
            self.rows[at].open = true;
            self.rows.splice(at + 1..at + 1, page);
        }
    }

    pub fn close(&mut self, at: usize) {
        let Some(row) = self.rows.get_mut(at) else { return };
        row.open = false;
        let depth = row.depth;
        let inside = self.rows[at + 1..].iter().take_while(|row| row.depth > depth).count();
        self.rows.drain(at + 1..at + 1 + inside);
    }

    /// Opens the way to a pointer and gives its row, or that of its nearest ancestor that exists.
    pub fn reveal(&mut self, target: &str) -> usize {
        let mut found = 0;
        for (depth, segment) in pointer::segments(target).enumerate() {
            self.open(found);
            let mut at = found + 1;
            loop {
                let Some(row) = self.rows.get(at).filter(|row| row.depth > depth) else {
                    return found;
                };
                if row.depth == depth + 1 && row.is_rest {
                    self.open(at);
                } else if row.depth == depth + 1 && self.label(row).as_deref() == Some(&segment) {
                    break found = at;
                } else {
                    at += 1;
                }
            }
        }
        found
    }

    /// Rows for the children in `span`, which ends with their parent's closing bracket.
    fn page(&self, span: Range<usize>, is_object: bool, depth: usize, first: usize) -> Vec<Row> {
        let bytes = &self.json.text().as_bytes()[..span.end - 1];
        let token_from = |from: usize| {
            let is_filler = |byte: &&u8| byte.is_ascii_whitespace() || b",:".contains(byte);
            from + bytes.iter().skip(from).take_while(is_filler).count()
        };
        let mut rows = Vec::new();
        let mut at = token_from(span.start);
        while at < bytes.len() {
            let (index, is_rest) = (first + rows.len(), rows.len() == PAGE);
            if is_rest {
                rows.push(Row {
                    depth,
                    open: false,
                    is_rest,
                    index,
                    key: 0..0,
                    value: at..span.end,
                });
                break;
            }
            let key = at..if is_object { value_end(bytes, at) } else { at };
            let start = token_from(key.end);
            let value = start..value_end(bytes, start);
            at = token_from(value.end);
            rows.push(Row { depth, open: false, is_rest, index, key, value });
        }
        rows
    }
}

/// Where the well-formed value that begins at `start` ends.
fn value_end(bytes: &[u8], start: usize) -> usize {
    let (mut depth, mut at) = (0_usize, start);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' if depth == 0 => return at,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn outline(text: &str) -> Outline {
        Outline::new(Json::parse(text).unwrap())
    }

    fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let word = |random: &mut fastrand::Rng| -> String {
            (0..3)
                .filter_map(|_| random.choice("a\"\\]},: /~文\n".chars().collect::<Vec<_>>()))
                .collect()
        };
        let count = random.usize(..4);
        match random.u8(..if depth == 0 { 3 } else { 6 }) {
            0 => word(random).into(),
            1 => random.i64(..).into(),
            2 => Value::Null,
            3 => (0..count).map(|_| random_value(random, depth - 1)).collect(),
            _ => (0..count).map(|_| (word(random), random_value(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn every_row_is_the_value_at_its_pointer() {
        let mut random = fastrand::Rng::with_seed(8259);
        for round in 0..300 {
            let value = random_value(&mut random, 4);
            let text = if round % 2 == 0 { value.to_string() } else { format!("{value:#}") };
            let mut outline = outline(&text);
            for at in 0..outline.rows().len() {
                let (pointer, source) = (outline.pointer(at), outline.source(&outline.rows()[at]));
                assert_eq!(value.pointer(&pointer), serde_json::from_str(source).ok().as_ref());
                assert_eq!(outline.reveal(&pointer), at);
            }
        }
    }

    #[test]
    fn digits_and_repeated_keys_stay_as_written() {
        let outline = outline(r#"{"n":9007199254740993,"n":1.10e2}"#);
        let sources: Vec<_> = outline.rows()[1..].iter().map(|row| outline.source(row)).collect();
        assert_eq!(sources, ["9007199254740993", "1.10e2"]);
    }

    #[test]
    fn a_long_array_gets_rows_only_as_far_as_asked() {
        let mut outline = Outline::new(json!({ "all": vec![json!({ "n": [] }); 50_000] }).into());
        assert_eq!(outline.rows().len(), 2 + PAGE + 1);
        let at = outline.reveal("/all/4500/n");
        assert_eq!(outline.pointer(at), "/all/4500/n");
        assert_eq!(outline.rows().len(), 2 + 3 * PAGE + 2);
        assert_eq!(outline.reveal("/all/4500/n/missing"), at);
        outline.close(1);
        assert_eq!(outline.rows().len(), 2);
    }
}
