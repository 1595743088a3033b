//! Markdown as a flat list of pieces from a closed set, so that no markup, script or remote fetch
//! can come out of it. The parser runs in the worker.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use serde::{Deserialize, Serialize};

/// Longer text is shown as plain text, which is windowed.
pub const BYTES: usize = 200 << 10;
const PIECES: usize = 12_000;
const DEPTH: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    Paragraph,
    /// From 1 to 6.
    Heading(u8),
    Quote,
    CodeBlock,
    Bullets,
    Numbers(u32),
    Item,
    Table,
    Row,
    HeaderCell,
    Cell,
    Emphasis,
    Strong,
    Struck,
    Code,
    Break,
    Rule,
    Plain,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Piece {
    Open(Element),
    /// Opens a link whose address passed [`is_safe_link`].
    Link(String),
    Text(String),
    Close,
}

pub fn is_safe_link(address: &str) -> bool {
    let scheme = address.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https" | "mailto"))
}

/// Whether text of no declared type has marks that plain prose does not.
pub fn is_likely(text: &str) -> bool {
    let opens_block = |line: &str| {
        ["```", "| --", "|--", "|:-", "## ", "### "].iter().any(|mark| line.starts_with(mark))
    };
    text.len() <= BYTES
        && (text.starts_with("# ")
            || text.lines().any(opens_block)
            || text.contains("](http")
            || text.matches("**").nth(1).is_some())
}

/// `None` when there is more than a page can draw at once.
pub fn parse(text: &str) -> Option<Vec<Piece>> {
    if text.len() > BYTES {
        return None;
    }
    let mut options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // Frontmatter, as of a skill, would otherwise read as a rule and a heading.
    options.set(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS, text.starts_with("---"));
    let mut pieces = Vec::new();
    let mut open: Vec<Tag> = Vec::new();
    for event in Parser::new_ext(text, options) {
        let whole =
            |element, text: &str| [Piece::Open(element), Piece::Text(text.into()), Piece::Close];
        match event {
            Event::Start(tag) => {
                pieces.push(opening(&tag, open.last()));
                if matches!(tag, Tag::Image { .. }) {
                    pieces.push(Piece::Text("[image: ".into()));
                }
                open.push(tag);
            }
            Event::End(_) => {
                match open.pop() {
                    Some(Tag::Image { .. }) => pieces.push(Piece::Text("]".into())),
                    Some(Tag::Link { dest_url, link_type, .. })
                        if link_type != LinkType::Email && !is_safe_link(&dest_url) =>
                    {
                        pieces.push(Piece::Text(format!(" ({dest_url})")));
                    }
                    _ => {}
                }
                pieces.push(Piece::Close);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                pieces.push(Piece::Text(text.into_string()));
            }
            Event::Code(code) => pieces.extend(whole(Element::Code, &code)),
            Event::SoftBreak | Event::HardBreak => pieces.extend(whole(Element::Break, "")),
            Event::Rule => pieces.extend(whole(Element::Rule, "")),
            Event::TaskListMarker(done) => {
                pieces.push(Piece::Text(if done { "☑ " } else { "☐ " }.into()))
            }
            _ => {}
        }
        if pieces.len() > PIECES || open.len() > DEPTH {
            return None;
        }
    }
    Some(pieces)
}

fn opening(tag: &Tag, parent: Option<&Tag>) -> Piece {
    Piece::Open(match tag {
        Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
            return Piece::Link(format!("mailto:{dest_url}"));
        }
        // An image becomes a link to it: loading it would tell its host who is looking.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_safe_link(dest_url) => {
            return Piece::Link(dest_url.to_string());
        }
        Tag::Paragraph => Element::Paragraph,
        Tag::Heading { level, .. } => Element::Heading(*level as u8),
        Tag::BlockQuote(_) => Element::Quote,
        Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::MetadataBlock(_) => Element::CodeBlock,
        Tag::List(None) => Element::Bullets,
        Tag::List(Some(first)) => Element::Numbers(*first as u32),
        Tag::Item => Element::Item,
        Tag::Table(_) => Element::Table,
        Tag::TableHead | Tag::TableRow => Element::Row,
        Tag::TableCell if parent == Some(&Tag::TableHead) => Element::HeaderCell,
        Tag::TableCell => Element::Cell,
        Tag::Emphasis => Element::Emphasis,
        Tag::Strong => Element::Strong,
        Tag::Strikethrough => Element::Struck,
        _ => Element::Plain,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn links_and_text(source: &str) -> (Vec<String>, String) {
        let (mut links, mut text) = (Vec::new(), String::new());
        for piece in parse(source).unwrap() {
            match piece {
                Piece::Link(address) => links.push(address),
                Piece::Text(run) => text += &run,
                _ => {}
            }
        }
        (links, text)
    }

    #[test]
    fn only_web_and_mail_links_are_links() {
        let unsafe_ones = [
            "javascript:x",
            "JaVaScRiPt:x",
            "java&#115;cript:x",
            "data:text/html,x",
            "//h/p",
            "/p",
            "blob:x",
        ];
        for address in unsafe_ones {
            let (links, text) = links_and_text(&format!("[a]({address}) ![b]({address})"));
            assert_eq!(links, [""; 0], "{address}");
            assert!(text.starts_with("a ("), "{text}");
        }
        let (links, _) = links_and_text("[a](HTTPS://h/p) <a@h.example>");
        assert_eq!(links, ["HTTPS://h/p", "mailto:a@h.example"]);
    }

    #[test]
    fn html_and_images_are_text() {
        let (links, text) =
            links_and_text("<script>x</script>\n\n<b>y</b> ![cat](https://h/c.png)");
        assert_eq!(text, "<script>x</script>\n<b>y</b> [image: cat]");
        assert_eq!(links, ["https://h/c.png"]);
    }

    #[test]
    fn too_much_or_too_deep_is_refused() {
        assert_eq!(parse(&">".repeat(10_000)), None);
        assert_eq!(parse(&"- a\n".repeat(10_000)), None);
    }

    #[test]
    fn prose_and_logs_are_not_taken_for_markdown() {
        assert!(is_likely("Intro\n\n## Steps\n") && is_likely("a **b** c"));
        assert!(!is_likely("2 ** 3 is snake_case_name\n- item\n# comment"));
    }
}
