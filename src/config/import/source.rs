//! Where in a file's text each entry stands, for those who edit it.

use std::collections::HashMap;
use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{
    ImportError, Notation, clients, in_braces, notation, parse, parse_json, registry, toml_error,
    unfenced, usable,
};
use crate::config::entry::Entry;

pub struct Source {
    pub is_toml: bool,
    /// It describes packages, and no host starts them from it.
    pub is_registry: bool,
    pub servers: Vec<Server>,
}

pub struct Server {
    pub name: String,
    /// Or the reason that it has none.
    pub entry: Result<Entry, String>,
    pub node: Node,
}

/// A value of JSON or TOML. Its ranges are bytes of the whole file.
#[derive(Clone, Default)]
pub struct Node {
    pub range: Range<usize>,
    /// The key of a member.
    pub key: Range<usize>,
    /// Commas part it from its neighbours, as everywhere but at the top of a TOML table.
    pub is_in_braces: bool,
    pub content: Content,
}

#[derive(Clone, Default)]
pub enum Content {
    Table(Vec<(String, Node)>),
    List(Vec<Node>),
    Text(String),
    Null,
    #[default]
    Other,
}

impl Node {
    /// The last member of that name, which is the one that counts.
    pub fn get(&self, name: &str) -> Option<&Node> {
        let Content::Table(members) = &self.content else { return None };
        members.iter().rev().find(|(key, _)| key == name).map(|(_, node)| node)
    }

    pub fn list(&self) -> Option<&[Node]> {
        if let Content::List(elements) = &self.content { Some(elements) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }
}

/// Finds the entries that [`super::read`] does, in the same order.
pub fn read(file: &str, path: &str) -> Result<Source, ImportError> {
    let text = unfenced(file.trim_start_matches('\u{feff}'));
    let start = text.as_ptr().addr() - file.as_ptr().addr();
    let (document, notation) = (parse(text)?, notation(text));
    let root = match notation {
        Notation::Json => parse_json(text)?.map(|it| json_node(&it, &|at| start + at)),
        Notation::JsonMembers => {
            let place = |at: usize| (start + at).saturating_sub(1);
            parse_json(&in_braces(text))?.map(|it| json_node(&it, &place))
        }
        Notation::Toml => {
            let table = DeTable::parse(text).map_err(|error| toml_error(text, &error))?;
            let content = toml_table(table.get_ref(), text, start, false);
            Some(Node { content, ..Node::default() })
        }
    };
    let (root, mut nodes) = (root.unwrap_or_default(), HashMap::new());
    pair_tables(&document, &root, &mut nodes);
    let server = |((name, entry), value): (super::Found, &Value)| {
        let node = nodes.get(&std::ptr::from_ref(value)).copied().cloned().unwrap_or_default();
        Server { name, entry: entry.and_then(usable), node }
    };
    let servers: Vec<_> =
        clients::entries_with_values(&document, path).into_iter().map(server).collect();
    let is_registry = !registry::entries(&document).is_empty();
    if servers.is_empty() && !is_registry {
        return Err(ImportError::NoServers);
    }
    Ok(Source { is_toml: notation == Notation::Toml, is_registry, servers })
}

/// By address, so that only the importer needs to know where clients keep their servers.
fn pair_tables<'a>(value: &Value, node: &'a Node, nodes: &mut HashMap<*const Value, &'a Node>) {
    match (&node.content, value) {
        (Content::Table(members), Value::Object(values)) => {
            nodes.insert(value, node);
            for (name, member) in members {
                values.get(name).into_iter().for_each(|value| pair_tables(value, member, nodes));
            }
        }
        (Content::List(elements), Value::Array(values)) => {
            values.iter().zip(elements).for_each(|(value, node)| pair_tables(value, node, nodes));
        }
        _ => {}
    }
}

fn json_node(value: &ast::Value, place: &dyn Fn(usize) -> usize) -> Node {
    let member = |it: &ast::ObjectProp| {
        let key = place(it.name.start())..place(it.name.end());
        (it.name.as_str().to_owned(), Node { key, ..json_node(&it.value, place) })
    };
    let content = match value {
        ast::Value::Object(object) => {
            Content::Table(object.properties.iter().map(member).collect())
        }
        ast::Value::Array(list) => {
            Content::List(list.elements.iter().map(|it| json_node(it, place)).collect())
        }
        ast::Value::StringLit(text) => Content::Text(text.value.to_string()),
        ast::Value::NullKeyword(_) => Content::Null,
        _ => Content::Other,
    };
    Node { range: place(value.start())..place(value.end()), key: 0..0, is_in_braces: true, content }
}

fn toml_table(table: &DeTable, text: &str, start: usize, is_in_braces: bool) -> Content {
    let members = table.iter().map(|(name, value)| {
        let key = start + name.span().start..start + name.span().end;
        (name.get_ref().to_string(), Node { key, ..toml_node(value, text, start, is_in_braces) })
    });
    Content::Table(members.collect())
}

fn toml_node(value: &Spanned<DeValue>, text: &str, start: usize, is_in_braces: bool) -> Node {
    let span = value.span();
    let content = match value.get_ref() {
        DeValue::Table(table) => {
            toml_table(table, text, start, is_in_braces || text[span.start..].starts_with('{'))
        }
        DeValue::Array(list) => {
            Content::List(list.iter().map(|it| toml_node(it, text, start, is_in_braces)).collect())
        }
        DeValue::String(text) => Content::Text(text.to_string()),
        _ => Content::Other,
    };
    Node { range: start + span.start..start + span.end, key: 0..0, is_in_braces, content }
}
