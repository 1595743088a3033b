//! JSON with comments, as a tree that knows where each part stands in the text.

use std::collections::BTreeSet;

use jsonc_parser::ast::{Comment, Value as Node};
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use serde_json::{Map, Value};

use crate::wire::limits;

pub const BOM: char = '\u{feff}';

/// A cause, and the offset of its place in the text.
pub struct Mistake(pub usize, pub String);

impl Mistake {
    pub fn at(part: &impl Ranged, cause: impl Into<String>) -> Self {
        Self(part.start(), cause.into())
    }

    pub fn sentence(self, text: &str) -> String {
        let before = &text.as_bytes()[..self.0.min(text.len())];
        format!("line {}: {}", memchr::memchr_iter(b'\n', before).count() + 1, self.1)
    }
}

pub struct Document<'a> {
    pub root: Node<'a>,
    /// In order.
    pub comments: Vec<Range>,
}

/// `text` has no byte-order mark.
pub fn parse(text: &str) -> Result<Document<'_>, Mistake> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let collect = CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: false };
    let parsed = parse_to_ast(text, &collect, &options).map_err(|error| {
        let mut cause = error.kind().to_string();
        if matches!(error.kind(), ParseErrorKind::String(_)) && cause.contains("escape") {
            cause += r" (in JSON, write a backslash as \\)";
        }
        Mistake(error.range().start, cause)
    })?;
    let root = parsed.value.ok_or_else(|| Mistake(0, "the file holds no JSON".to_owned()))?;
    let groups = parsed.comments.iter().flat_map(|comments| comments.values());
    let mut comments = Vec::from_iter(groups.flat_map(|group| group.iter().map(Comment::range)));
    comments.sort_by_key(|range| range.start);
    comments.dedup();
    Ok(Document { root, comments })
}

/// With every digit. A repeated key is a mistake, since one of its values would be ignored.
pub fn value_of(node: &Node) -> Result<Value, Mistake> {
    value_within(node, limits::NESTING)
}

fn value_within(node: &Node, levels: usize) -> Result<Value, Mistake> {
    let inner = |child| match levels.checked_sub(1) {
        Some(levels) => value_within(child, levels),
        None => Err(Mistake::at(node, format!("nested over {} levels deep", limits::NESTING))),
    };
    Ok(match node {
        Node::StringLit(text) => text.value.as_ref().into(),
        Node::BooleanLit(flag) => flag.value.into(),
        Node::NullKeyword(_) => Value::Null,
        Node::NumberLit(number) => {
            let mistake = |_| Mistake::at(node, format!("{} is not a JSON number", number.value));
            Value::Number(number.value.parse().map_err(mistake)?)
        }
        Node::Array(array) => array.elements.iter().map(inner).collect::<Result<_, _>>()?,
        Node::Object(_) => {
            let mut object = Map::new();
            for member in members(node, "this")? {
                object.insert(member.name.to_owned(), inner(member.value)?);
            }
            object.into()
        }
    })
}

pub struct Member<'a, 'b> {
    pub name: &'b str,
    /// Where its name begins.
    pub start: usize,
    pub value: &'b Node<'a>,
}

/// `what` names the object in a message.
pub fn members<'a, 'b>(node: &'b Node<'a>, what: &str) -> Result<Vec<Member<'a, 'b>>, Mistake> {
    let Node::Object(object) = node else {
        return Err(Mistake::at(node, format!("{what} must be an object")));
    };
    let (mut seen, mut members) = (BTreeSet::new(), Vec::new());
    for property in &object.properties {
        let name = property.name.as_str();
        if !seen.insert(name) {
            return Err(Mistake::at(property, format!("the key {name:?} is there twice")));
        }
        members.push(Member { name, start: property.start(), value: &property.value });
    }
    Ok(members)
}

/// On one line where that is short. `indent` is that of the line where it begins.
pub fn written(value: &Value, indent: &str) -> String {
    const WIDTH: usize = 80;
    let inner = format!("{indent}  ");
    let member =
        |(name, it): (&String, _)| format!("{}: {}", Value::from(&**name), written(it, &inner));
    let (parts, open, close, padding): (Vec<_>, _, _, _) = match value {
        Value::Array(list) if !list.is_empty() => {
            (list.iter().map(|it| written(it, &inner)).collect(), '[', ']', "")
        }
        Value::Object(members) if !members.is_empty() => {
            (members.iter().map(member).collect(), '{', '}', " ")
        }
        _ => return value.to_string(),
    };
    let width: usize = parts.iter().map(|part| part.len() + 2).sum();
    if indent.len() + width <= WIDTH && parts.iter().all(|part| !part.contains('\n')) {
        return format!("{open}{padding}{}{padding}{close}", parts.join(", "));
    }
    format!("{open}\n{inner}{}\n{indent}{close}", parts.join(&format!(",\n{inner}")))
}

/// The blanks that begin the line of this offset.
pub fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
