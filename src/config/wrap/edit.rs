//! The changes of text that wrap and unwrap one entry.
//!
//! The command moves into the list as it was spelled, so unwrapping only has to move it back. What
//! that cannot restore is an entry that had no list. A list made for one is written with no space
//! after its commas, and the spaces inside its brackets say what stood there: see [`Made`]. If a
//! host formats the file afresh they are lost, and the entry keeps a list that means the same.

use serde_json::Value;

use super::{END_OF_FLAGS, RECORD};
use crate::config::import::is_whole_line;
use crate::config::import::source::{Content, Node};
use crate::config::splice::{Change, spliced};
use crate::config::words;

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub file: &'a str,
    pub is_toml: bool,
}

/// What the command was in an entry with no list. Its number is of the spaces after the `[`. A
/// space before the `]` says that `args` was null, and not absent.
#[derive(Clone, Copy, PartialEq)]
enum Made {
    Program = 0,
    Line = 1,
    LineWithDoubleQuotes = 2,
    /// In a string between single quotes.
    LiteralLine = 3,
}

const LINES: [Made; 3] = [Made::Line, Made::LineWithDoubleQuotes, Made::LiteralLine];
const UNKNOWN_LAYOUT: &str = "its command is not written in a way that can be edited";

impl Made {
    /// The string that holds these words as one line.
    fn line(self, argv: &[String]) -> Option<String> {
        let double_quoted = || {
            let quote = |word: &String| match word.contains(' ') {
                true => format!("\"{word}\""),
                false => word.clone(),
            };
            argv.iter().map(quote).collect::<Vec<_>>().join(" ")
        };
        let line = if self == Self::Line { words::join(argv) } else { double_quoted() };
        if !is_whole_line(&line) || words::split(&line).ok()? != argv {
            return None;
        }
        match self {
            Self::LiteralLine => (!line.contains('\'')).then(|| format!("'{line}'")),
            _ => Some(quoted(&line)),
        }
    }

    fn list(self, command: &[String], was_null: bool) -> String {
        let (before, after) = (" ".repeat(self as usize), if was_null { " " } else { "" });
        format!("[{before}\"{RECORD}\",\"{END_OF_FLAGS}\",{}{after}]", command.join(","))
    }
}

/// TOML reads JSON's strings too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// The nodes of an entry's program and of its `args`.
fn parts(entry: &Node) -> Result<(&Node, Option<&Node>), &'static str> {
    let command = entry.get("command").ok_or(UNKNOWN_LAYOUT)?;
    Ok(match command.get("path") {
        Some(path) => (path, command.get("args")),
        None => (command, entry.get("args")),
    })
}

impl Text<'_> {
    pub fn wrap(self, entry: &Node, program: &str) -> Result<Vec<Change>, &'static str> {
        let (command, args) = parts(entry)?;
        let mut added = vec![quoted(RECORD), quoted(END_OF_FLAGS)];
        if command.list().is_some() {
            added.insert(0, quoted(program));
            return Ok(vec![self.prepend(command, &added)]);
        }
        let (written, value) = (self.of(command), command.text().ok_or(UNKNOWN_LAYOUT)?);
        if value.trim() != value {
            return Err("its command has spaces around it; take them out first");
        }
        let renamed = (command.range.clone(), quoted(program));
        if let Some(args) = args.filter(|args| args.list().is_some()) {
            added.push(written.to_owned());
            return Ok(vec![renamed, self.prepend(args, &added)]);
        }
        let list = if is_whole_line(value) {
            let argv = words::split(value).map_err(|_| UNKNOWN_LAYOUT)?;
            let made = LINES.into_iter().find(|it| it.line(&argv).as_deref() == Some(written));
            let made = made.ok_or(
                "its command is a whole line, with spacing or quotes that unwrap could not \
                 restore; write it as command and args first",
            )?;
            made.list(&Vec::from_iter(argv.iter().map(|it| quoted(it))), args.is_some())
        } else {
            Made::Program.list(&[written.to_owned()], args.is_some())
        };
        let end = command.range.end;
        Ok(match args {
            Some(null) => vec![renamed, (null.range.clone(), list)],
            None => vec![renamed, (end..end, self.lead_in(command) + &list)],
        })
    }

    pub fn unwrap(self, entry: &Node) -> Result<Vec<Change>, &'static str> {
        let (command, args) = parts(entry)?;
        let list = if command.list().is_some() { command } else { args.ok_or(UNKNOWN_LAYOUT)? };
        let elements = list.list().ok_or(UNKNOWN_LAYOUT)?;
        let own = elements.iter().position(|it| it.text() == Some(END_OF_FLAGS));
        let own = own.filter(|at| at + 1 < elements.len()).ok_or(UNKNOWN_LAYOUT)? + 1;
        if command.list().is_some() {
            return Ok(self.remove(&elements[..own]));
        }
        if let Some(changes) = self.unmake(command, list, &elements[own..]) {
            return Ok(changes);
        }
        let mut changes = self.remove(&elements[..=own]);
        // A formatter has put our words on lines of their own, and there are no others.
        let inside = list.range.start + 1..list.range.end - 1;
        let is_blank = |text: String| text.trim().is_empty();
        if self.file[inside.clone()].starts_with(char::is_whitespace)
            && spliced(&self.file[..inside.end], changes.clone())
                .is_some_and(|mut rest| is_blank(rest.split_off(inside.start)))
        {
            changes = vec![(inside, String::new())];
        }
        changes.push((command.range.clone(), self.of(&elements[own]).to_owned()));
        Ok(changes)
    }

    /// Takes away a list that is just as [`Made::list`] writes one.
    fn unmake(self, command: &Node, list: &Node, rest: &[Node]) -> Option<Vec<Change>> {
        let written: Vec<_> = rest.iter().map(|it| self.of(it).to_owned()).collect();
        let was_null = !self.is_toml && self.of(list).ends_with(" ]");
        let is_it = |made: &Made| made.list(&written, was_null) == self.of(list);
        let made = LINES.into_iter().chain([Made::Program]).find(is_it)?;
        let argv: Option<Vec<_>> = rest.iter().map(|it| it.text().map(str::to_owned)).collect();
        let original = match (made, &argv?[..]) {
            (Made::Program, [program]) if !is_whole_line(program) => written[0].clone(),
            (Made::Program, _) => return None,
            (line, argv) => line.line(argv)?,
        };
        let restored = (command.range.clone(), original);
        if was_null {
            return Some(vec![restored, (list.range.clone(), "null".to_owned())]);
        }
        // An editor may have changed the line endings or the indent since.
        let between = self.file.get(command.range.end..list.range.start)?;
        let is_ours = between.split_whitespace().eq(self.lead_in(command).split_whitespace());
        is_ours.then(|| vec![restored, (command.range.end..list.range.end, String::new())])
    }

    fn of(&self, node: &Node) -> &str {
        &self.file[node.range.clone()]
    }

    /// What stands between a command and a new list after it, in the style of the command's member.
    fn lead_in(self, command: &Node) -> String {
        let before = self.file[..command.key.start].trim_start_matches('\u{feff}');
        let stops: &[char] = if command.is_in_braces { &['\n', '{', ','] } else { &['\n'] };
        let (earlier, front) = before.split_at(before.rfind(stops).map_or(0, |at| at + 1));
        let (indent, dotted_keys) = front.split_at(front.len() - front.trim_start().len());
        let space = if command.is_in_braces && !earlier.ends_with('\n') {
            " ".to_owned()
        } else if earlier.ends_with("\r\n") || earlier.is_empty() && self.file.contains("\r\n") {
            format!("\r\n{indent}")
        } else {
            format!("\n{indent}")
        };
        let comma = if command.is_in_braces { "," } else { "" };
        match self.is_toml {
            true => format!("{comma}{space}{dotted_keys}args = "),
            false => format!("{comma}{space}\"args\": "),
        }
    }

    /// Each word gets a line of its own if the list's first has one.
    fn prepend(self, list: &Node, words: &[String]) -> Change {
        let open = list.range.start + 1;
        if matches!(&list.content, Content::List(elements) if elements.is_empty()) {
            return (open..open, words.join(", "));
        }
        let first = self.after_spaces(open);
        let spaces = &self.file[open..first];
        let space = match spaces.rfind('\n') {
            Some(at) => &spaces[spaces[..at].trim_end_matches('\r').len()..],
            None => " ",
        };
        (first..first, words.iter().map(|word| format!("{word},{space}")).collect())
    }

    /// With their commas, and without any comment among them.
    fn remove(self, elements: &[Node]) -> Vec<Change> {
        let mut ranges = Vec::new();
        for element in elements {
            ranges.push(element.range.clone());
            let next = self.after_comments(element.range.end);
            if self.file[next..].starts_with(',') {
                ranges.push(next..self.after_spaces(next + 1));
            }
        }
        ranges.into_iter().map(|range| (range, String::new())).collect()
    }

    fn after_spaces(self, at: usize) -> usize {
        self.file.len() - self.file[at..].trim_start().len()
    }

    fn after_comments(self, mut at: usize) -> usize {
        loop {
            at = self.after_spaces(at);
            let rest = &self.file[at..];
            let (opening, closing) = match rest.as_bytes() {
                [b'/', b'*', ..] => (2, "*/"),
                [b'/', b'/', ..] | [b'#', ..] => (1, "\n"),
                _ => return at,
            };
            at +=
                rest[opening..].find(closing).map_or(rest.len(), |it| opening + it + closing.len());
        }
    }
}
