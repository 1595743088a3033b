//! Tests for a terminal or a log.

use super::{NOTHING, TestsRecord, elapsed, notable_and_plain, place, remarks, tables, tally};
use crate::audit::report::Style;
use crate::audit::report::escape::{line, lines};
use crate::audit::report::text::{BOLD, DIM, GREEN, Page, RED, YELLOW, tone_of};
use crate::audit::testing::result::{TestOutcome, TestResult, TestRun};

/// How many of the tests that only passed are written out.
const SHOWN: usize = 30;
/// Where a test's name begins.
const MARGIN: usize = 12;

pub fn document(record: &TestsRecord, style: Style) -> String {
    let (mut page, verdict) = (Page { text: String::new(), style }, record.verdict());
    page.verdict(verdict, &record.title());
    for (label, value) in record.facts().iter().filter(|(label, _)| *label != "Time") {
        page.write(2, &[(DIM, &format!("{label:9}")), ("", value)]);
    }
    if let Some(error) = &record.error {
        page.write(0, &[]);
        lines(error).lines().for_each(|it| page.write(2, &[(RED, it)]));
    }
    section(&mut page, &record.run);
    // A terminal shows the end, so the verdict comes again.
    page.write(0, &[]);
    page.write(0, &[(tone_of(verdict), &format!("{}: {}", verdict.title(), record.grounds()))]);
    page.text
}

pub fn section(page: &mut Page, run: &TestRun) {
    page.heading(if run.compared.is_some() { "Answers" } else { "Tests" }, &tally(run));
    let (notable, plain) = notable_and_plain(run);
    for result in notable.iter().chain(plain.iter().take(SHOWN)) {
        let colour = match result.outcome {
            TestOutcome::Passed => GREEN,
            TestOutcome::Failed => RED,
            TestOutcome::Skipped => YELLOW,
        };
        let word = format!("{:10}", run.word_for(result.outcome));
        let about = format!("  {}  {}", place(run, result), elapsed(result)).replace("    ", "  ");
        page.write(2, &[(colour, &word), (BOLD, &result.name), (DIM, about.trim_end())]);
        // Neither a value nor a command could be pasted if it were wrapped.
        page.text.extend(details(run, result).iter().map(|it| format!("{:MARGIN$}{it}\n", "")));
    }
    if plain.len() > SHOWN {
        let (more, word) = (plain.len() - SHOWN, run.word_for(TestOutcome::Passed));
        page.write(2, &[(DIM, &format!("and {more} more {word}; the other formats have all"))]);
    }
}

/// Lines that are safe on a terminal.
pub fn details(run: &TestRun, result: &TestResult) -> Vec<String> {
    let mut all = Vec::new();
    for remark in remarks(result) {
        all.extend(lines(&remark).lines().map(line));
    }
    for table in tables(run, result) {
        all.extend((!table.caption.is_empty()).then(|| table.caption.to_owned()));
        let labels = table.sides.map(|side| line(side) + ":");
        let width = labels[0].chars().count().max(labels[1].chars().count());
        for row in &table.rows.first {
            all.push(line(&row.path));
            for (label, value) in labels.iter().zip([&row.expected, &row.got]) {
                for (index, text) in value.as_deref().unwrap_or(NOTHING).lines().enumerate() {
                    let label = if index == 0 { label.as_str() } else { "" };
                    all.push(format!("  {label:width$} {}", line(text)));
                }
            }
            all.extend(row.hint.iter().map(|hint| format!("  {}", line(hint))));
        }
        all.extend(table.rest());
    }
    all.extend(result.command.as_deref().map(line));
    all
}
