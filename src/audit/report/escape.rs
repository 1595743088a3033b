//! Keeps a server's text as text, in each place that it is written to.

use crate::content::text::Invisible;

/// Characters that act on a terminal, hide in a line or reorder it, or are not allowed in XML.
fn acts(c: char) -> bool {
    match Invisible::of(c) {
        Some(kind) => !matches!(kind, Invisible::Joiner | Invisible::VariationSelector),
        None => matches!(c, '\n' | '\t' | '\u{fffe}' | '\u{ffff}'),
    }
}

fn replaced(text: &str, mut replacement: impl FnMut(char) -> Option<String>) -> String {
    let mut written = String::with_capacity(text.len());
    for c in text.chars() {
        match replacement(c) {
            Some(instead) => written += &instead,
            None => written.push(c),
        }
    }
    written
}

/// For a terminal, on one line.
pub fn line(text: &str) -> String {
    replaced(text, |c| acts(c).then(|| c.escape_default().collect()))
}

/// For a terminal, with its line breaks and tabs.
pub fn lines(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    replaced(&text, |c| (acts(c) && c != '\n' && c != '\t').then(|| c.escape_default().collect()))
}

/// The most room that a character takes on a terminal.
pub fn columns(c: char) -> usize {
    if c < '\u{1100}' { 1 } else { 2 }
}

/// Indented JSON text, with the same value and safe on a terminal.
pub fn json(text: &str) -> String {
    let escaped =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04x}")).collect();
    replaced(text, |c| (c > '~' && acts(c)).then(|| escaped(c)))
}

/// For HTML and XML, in an element or a quoted attribute.
pub fn markup(text: &str) -> String {
    replaced(&lines(text), |c| "&<>\"'".contains(c).then(|| format!("&#{};", u32::from(c))))
}

/// A sentence in parts, and whether each stands between backticks.
pub fn code_spans(sentence: &str) -> Vec<(&str, bool)> {
    let parts: Vec<_> = sentence.split('`').zip([false, true].into_iter().cycle()).collect();
    let is_paired = parts.len() % 2 == 1 && !sentence.contains("``");
    if is_paired { parts } else { vec![(sentence, false)] }
}

/// For Markdown, on one line. Nothing becomes a link, a mention or markup.
pub fn markdown(sentence: &str) -> String {
    let plain = |text: &str| {
        let text = replaced(text, |c| "\\`*_[]<>&#|~$".contains(c).then(|| format!("\\{c}")));
        // Code hosts turn bare addresses and mentions into links.
        text.replace("://", "\\://").replace("www.", "www\\.").replace('@', "@&#8203;")
    };
    let span = |(text, is_code)| if is_code { format!("`{text}`") } else { plain(text) };
    code_spans(&line(sentence)).into_iter().map(span).collect()
}

/// A run of backticks longer than any in the text.
pub fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// A Markdown code span.
pub fn markdown_code(text: &str) -> String {
    let (fence, padding) =
        (fence(text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", line(text))
}
