//! Changes one test in a file's text. All else stays as the user wrote it.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use serde::{Deserialize, Serialize};

use super::syntax::{self, BOM, indent_at};
use super::{FORMAT, file};
use crate::config::splice::spliced;

/// A test as it was read. It is found again even if the file has changed around it since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Original {
    pub index: usize,
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Edit {
    /// Tests whose lines are not indented yet.
    Append(Vec<String>),
    /// Each with its new text, indented as the old one was.
    Replace(Vec<(Original, String)>),
    Remove(Original),
}

struct Layout {
    /// The list of tests, with its brackets.
    list: Range<usize>,
    tests: Vec<Range<usize>>,
    comments: Vec<Range<usize>>,
}

/// The result is a file that can be read. The error is a clause.
pub fn apply(text: &str, edit: &Edit) -> Result<String, String> {
    file::read(text)?;
    let (bom, body) = text.split_at(text.len() - text.trim_start_matches(BOM).len());
    let mut body = match body.trim() {
        "" => format!("{{\n  \"format\": {FORMAT},\n  \"tests\": []\n}}\n"),
        _ => body.to_owned(),
    };
    let layout = Layout::of(&body).ok_or("the file has no list of tests")?;
    let mut changes = match edit {
        Edit::Append(sources) => layout.append(&body, sources),
        Edit::Remove(original) => layout.remove(&body, layout.find(&body, original)?),
        Edit::Replace(pairs) => {
            let mut changes = Vec::new();
            for (original, source) in pairs {
                file::read_test(source)?;
                changes.push((layout.tests[layout.find(&body, original)?].clone(), source.clone()));
            }
            changes
        }
    };
    if body.contains("\r\n") {
        for (_, new) in &mut changes {
            *new = new.replace("\r\n", "\n").replace('\n', "\r\n");
        }
    }
    body = format!("{bom}{}", spliced(&body, changes).ok_or(CHANGED)?);
    file::read(&body).map(|_| body)
}

const CHANGED: &str = "the test has been changed or removed in the file since it was read";

impl Layout {
    fn of(text: &str) -> Option<Self> {
        let document = syntax::parse(text).ok()?;
        let list = document.root.as_object()?.get_array("tests")?;
        Some(Self {
            list: list.start()..list.end(),
            tests: list.elements.iter().map(|it| it.start()..it.end()).collect(),
            comments: document.comments.iter().map(|it| it.start..it.end).collect(),
        })
    }

    fn find(&self, text: &str, original: &Original) -> Result<usize, &'static str> {
        let is_it = |index: &usize| {
            self.tests.get(*index).is_some_and(|it| text[it.clone()] == original.source)
        };
        [original.index].into_iter().chain(0..self.tests.len()).find(is_it).ok_or(CHANGED)
    }

    /// The comma after a test, if it has one.
    fn comma(&self, text: &str, index: usize) -> Option<usize> {
        let end = self.tests.get(index + 1).map_or(self.list.end, |next| next.start);
        let is_comma = |at: &usize| {
            text.as_bytes()[*at] == b',' && !self.comments.iter().any(|it| it.contains(at))
        };
        (self.tests[index].end..end).find(is_comma)
    }

    fn append(&self, text: &str, sources: &[String]) -> Vec<(Range<usize>, String)> {
        let (closing, outer) = (self.list.end - 1, indent_at(text, self.list.start));
        let indent = match self.tests.last().map(|last| indent_at(text, last.start)) {
            Some(indent) if indent.len() > outer.len() => indent.to_owned(),
            _ => format!("{outer}  "),
        };
        let indented =
            |source: &String| format!("\n{source}").replace('\n', &format!("\n{indent}"));
        let mut added = Vec::from_iter(sources.iter().map(indented)).join(",");
        let mut changes = Vec::new();
        if let Some(last) = self.tests.last() {
            match self.comma(text, self.tests.len() - 1) {
                Some(_) => added.push(','),
                None => changes.push((last.end..last.end, ",".to_owned())),
            }
        }
        changes.push((text[..closing].trim_end().len()..closing, format!("{added}\n{outer}")));
        if sources.is_empty() { Vec::new() } else { changes }
    }

    /// The comments around it stay.
    fn remove(&self, text: &str, index: usize) -> Vec<(Range<usize>, String)> {
        let Range { start, end } = self.tests[index];
        let before = text[..start].trim_end().len();
        // A line comment needs the line break after it.
        let follows_comment = self.comments.iter().any(|it| it.contains(&(before - 1)));
        let mut changes = vec![(if follows_comment { start } else { before }..end, String::new())];
        let comma = self.comma(text, index).or_else(|| self.comma(text, index.checked_sub(1)?));
        changes.extend(comma.map(|at| (at..at + 1, String::new())));
        changes
    }
}

/// A test's text as [`Edit::Append`] takes it.
pub fn unindented(source: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let rest = source.lines().skip(1).filter(|line| !line.trim().is_empty());
    let shared = rest.map(indent).min().unwrap_or(0);
    Vec::from_iter(source.lines().map(|line| &line[indent(line).min(shared)..])).join("\n")
}
