//! Tests for a pull request or a pipeline's summary.

use super::{
    NOTHING, Table, TestsRecord, elapsed, notable_and_plain, on_one_line, place, remarks, tables,
};
use crate::audit::report::GENERATOR;
use crate::audit::report::escape::{markdown, markdown_code};
use crate::audit::report::markdown::block;
use crate::audit::testing::result::{TestOutcome, TestResult, TestRun};

pub fn document(record: &TestsRecord) -> String {
    let (verdict, title) = (record.verdict().title(), markdown(&record.title()));
    let mut text = format!("# {verdict}: {title}\n\n**{}**\n\n", record.grounds());
    for (label, value) in record.facts() {
        text += &format!("- {label}: {}\n", markdown_code(&value));
    }
    text.push('\n');
    text.extend(record.error.iter().map(|error| block("text", error, "") + "\n"));
    text + &section(&record.run, "##") + &format!("Made by {GENERATOR}.\n")
}

pub fn section(run: &TestRun, heading: &str) -> String {
    let (notable, plain) = notable_and_plain(run);
    let mut text: String = notable.iter().map(|result| entry(run, result, heading)).collect();
    if !plain.is_empty() {
        let word = run.word_for(TestOutcome::Passed);
        text += &format!(
            "{heading} {} {word}\n\n| Test | Where | Time |\n|---|---|--:|\n",
            plain.len()
        );
        for result in plain {
            let (name, place) = (cell(&result.name), cell(&place(run, result)));
            text += &format!("| {name} | {place} | {} |\n", elapsed(result));
        }
        text.push('\n');
    }
    text
}

/// In a table, a bar ends the cell even inside code.
fn cell(text: &str) -> String {
    if text.is_empty() { String::new() } else { markdown_code(text).replace('|', "\\|") }
}

fn entry(run: &TestRun, result: &TestResult, heading: &str) -> String {
    let word = run.word_for(result.outcome);
    let mut text = format!("{heading} {word}: {}\n\n", markdown_code(&result.name));
    if result.line > 0 {
        let [place, subject] = [&place(run, result), &result.subject].map(|it| markdown_code(it));
        text += &format!("{place}, {subject}\n\n");
    }
    // After a label, nothing that a remark begins with can make it a list.
    text.extend(remarks(result).iter().map(|it| format!("**Note:** {}\n\n", markdown(it))));
    text.extend(tables(run, result).map(table));
    // Not `sh`: it may be PowerShell's.
    text.extend(result.command.iter().map(|command| block("text", command, "") + "\n"));
    text
}

fn table(table: Table) -> String {
    let mut text = String::new();
    if !table.caption.is_empty() {
        text = format!("{}\n\n", table.caption);
    }
    let [left, right] = table.sides.map(|side| markdown(&side.replace('`', "'")));
    text += &format!("| Path | {left} | {right} |\n|---|---|---|\n");
    for row in &table.rows.first {
        let [expected, got] = [&row.expected, &row.got].map(|side| match side {
            Some(value) => cell(&on_one_line(value)),
            None => format!("*{NOTHING}*"),
        });
        let hint = row.hint.as_deref().map(|hint| format!(" {}", markdown(hint)));
        text +=
            &format!("| {}{} | {expected} | {got} |\n", cell(&row.path), hint.unwrap_or_default());
    }
    text.extend(table.rest().map(|rest| format!("\n{rest}\n")));
    text + "\n"
}
