//! Tests in one file for a release record.

use super::{NOTHING, Table, TestsRecord, elapsed, notable_and_plain, place, remarks, tables};
use crate::audit::report::escape::markup;
use crate::audit::report::html::{self, badge, banner, facts, text};
use crate::audit::testing::result::{TestOutcome, TestResult, TestRun};

pub fn document(record: &TestsRecord) -> String {
    let (verdict, title) = (record.verdict(), record.title());
    let error = record.error.as_deref().map(|error| format!("<pre>{}</pre>\n", markup(error)));
    let body = format!(
        "<article>\n{}<h1>{}</h1>\n{}{}{}</article>\n",
        banner(verdict, &record.grounds(), &record.incomplete()),
        text(&(title[..1].to_uppercase() + &title[1..])),
        facts(&record.facts()),
        error.unwrap_or_default(),
        section(&record.run),
    );
    html::document(&format!("{}: {title}", verdict.title()), &body)
}

pub fn section(run: &TestRun) -> String {
    let (notable, plain) = notable_and_plain(run);
    notable.into_iter().chain(plain).map(|result| entry(run, result)).collect()
}

fn entry(run: &TestRun, result: &TestResult) -> String {
    let tone = match result.outcome {
        TestOutcome::Passed => "ok",
        TestOutcome::Failed => "error",
        TestOutcome::Skipped => "warning",
    };
    let subject = (result.subject != result.name).then(|| result.subject.clone());
    let mut about =
        Vec::from_iter(subject.into_iter().chain([place(run, result), elapsed(result)]));
    about.retain(|it| !it.is_empty());
    let mut html = format!(
        "<section class=\"entry test\"><p>{} <b>{}</b> <span class=\"muted\">{}</span></p>",
        badge(tone, run.word_for(result.outcome)),
        text(&result.name),
        text(&about.join(" · ")),
    );
    html.extend(remarks(result).iter().map(|it| format!("<p class=\"remark\">{}</p>", markup(it))));
    html.extend(tables(run, result).map(table));
    html.extend(result.command.iter().map(|command| {
        format!("<p class=\"muted\">Run it again:</p><pre>{}</pre>", text(command))
    }));
    html + "</section>\n"
}

fn table(table: Table) -> String {
    let mut html = String::new();
    if !table.caption.is_empty() {
        html = format!("<p>{}</p>", table.caption);
    }
    for row in &table.rows.first {
        let side = |label: &str, value: &Option<String>| {
            let value = value.as_deref().map_or(format!("<i>{NOTHING}</i>"), markup);
            format!("<div><span class=\"muted\">{}</span><pre>{value}</pre></div>", text(label))
        };
        html += &format!(
            "<p><code>{}</code> {}</p><div class=\"sides\">{}{}</div>",
            text(&row.path),
            text(row.hint.as_deref().unwrap_or_default()),
            side(table.sides[0], &row.expected),
            side(table.sides[1], &row.got),
        );
    }
    html.extend(table.rest().map(|rest| format!("<p class=\"muted\">{rest}</p>")));
    html
}
