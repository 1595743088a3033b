//! A line for each item of a list.

use serde_json::Value;

use crate::audit::report::escape;
use crate::protocol::item::{Item, ItemKind};
use crate::schema::template::Template;
use crate::schema::typing;

/// A longer cell pushes the rest of its own line aside, and no other.
const WIDEST_COLUMN: usize = 32;

/// `room` is the width of the terminal, if there is one.
pub fn write(items: &[Item], room: Option<usize>) -> String {
    let rows: Vec<_> = items.iter().map(cells).collect();
    let column_widths = [0, 1, 2].map(|column| {
        let widths = rows.iter().map(|row| width(&row[column]));
        widths.filter(|width| *width <= WIDEST_COLUMN).max().unwrap_or(0)
    });
    let mut text = String::new();
    for row in &rows {
        let padded = |column: usize| match column_widths[column].max(width(&row[column])) {
            0 => String::new(),
            wanted => format!("{}{}", row[column], " ".repeat(wanted + 2 - width(&row[column]))),
        };
        let head = padded(0) + &padded(1);
        let line = format!("{head}{}{}", padded(2), row[3]);
        // The name and the mark are never cut.
        let room = room.map_or(usize::MAX, |room| room.max(width(head.trim_end()) + 2));
        text += &cut(line.trim_end(), room);
        text.push('\n');
    }
    text
}

/// The name, the mark, the arguments and the description.
fn cells(item: &Item) -> [String; 4] {
    let name = match item.key.as_str() {
        "" => format!("(no {})", item.kind.key_member()),
        key => key.to_owned(),
    };
    let mark = match item.kind {
        ItemKind::Tool if item.is_read_only() => "read-only",
        ItemKind::Tool if item.hints.destructive == Some(true) => "destructive",
        ItemKind::Template => "template",
        _ => "",
    };
    let marked = |(name, is_required)| format!("{name}{}", if is_required { "*" } else { "" });
    let arguments: Vec<_> = arguments(item).into_iter().map(marked).collect();
    let arguments = format!("({})", arguments.join(", "));
    // Resources go by their URI, so their name is still to be said.
    let details = match (item.kind, item.text("name").unwrap_or_default()) {
        (ItemKind::Resource, name) => name.to_owned(),
        (ItemKind::Template, name) => format!("{name} {arguments}").trim_start().to_owned(),
        _ => arguments,
    };
    let description = item.text("description").or(item.title()).unwrap_or_default();
    let first_line = description.trim_start().lines().next().unwrap_or_default();
    [&name, mark, &details, first_line].map(escape::line)
}

/// Each with whether it is required.
fn arguments(item: &Item) -> Vec<(&str, bool)> {
    match item.kind {
        ItemKind::Tool => typing::parameters(item.get("inputSchema")),
        ItemKind::Template => {
            let variables = Template::parse(&item.key).map(Template::variables).unwrap_or_default();
            variables.into_iter().map(|it| (it.name, !it.optional)).collect()
        }
        _ => {
            let arguments = item.get("arguments").as_array().into_iter().flatten();
            let is_required = |argument: &Value| argument["required"] == true;
            arguments.filter_map(|it| Some((it["name"].as_str()?, is_required(it)))).collect()
        }
    }
}

fn width(text: &str) -> usize {
    text.chars().map(escape::columns).sum()
}

fn cut(line: &str, room: usize) -> String {
    if width(line) <= room {
        return line.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += escape::columns(*c);
        used < room
    };
    line.chars().take_while(fits).chain(['…']).collect()
}
