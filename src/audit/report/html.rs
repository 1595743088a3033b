//! One file for a release record. It has no script or link, and may load nothing.

use super::escape::{code_spans, line, markup};
use super::recorded::{MISTAKES, NOT_IN_VERDICT, TOOLS};
use super::{
    GENERATOR, Record, checks_summary, faults_and_advice, groups, milliseconds, not_checked,
    overall,
};
use crate::audit::baseline::change::{Change, Class, Comparison, Piece};
use crate::audit::finding::{CheckOutcome, Finding, Recorded, Report};
use crate::audit::host::{Checked, HostReport, NO_HOST_WAS_RUN, Standing};
use crate::audit::tried::{self, Tried};
use crate::audit::verdict::{Thresholds, Verdict};

/// How many findings of one kind stay in view, and how many tools the chart has.
const SHOWN: usize = 8;

pub fn audits(records: &[Record], thresholds: Thresholds) -> String {
    let verdict = overall(records, thresholds);
    let (title, first) = match records {
        [only] => (format!("audit of {}", only.title()), String::new()),
        _ => {
            let lines: Vec<_> = records.iter().map(|it| it.summary(thresholds)).collect();
            let servers = format!("{} servers", records.len());
            let first =
                banner(verdict, &servers, &Vec::from_iter(lines.iter().map(String::as_str)));
            (format!("audit of {servers}"), first)
        }
    };
    let body: String = records.iter().map(|it| record(it, thresholds)).collect();
    document(&format!("{}: {title}", verdict.title()), &(first + &body))
}

pub fn changes(comparison: &Comparison, thresholds: Thresholds) -> String {
    let verdict = Verdict::of_comparison(comparison, thresholds);
    let first = banner(verdict, &format!("{}.", comparison.summary()), &comparison.incomplete);
    document(&format!("{}: changes", verdict.title()), &(first + &differences(comparison, 1)))
}

pub(super) fn document(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{}</style>\n<main>\n{body}</main>\n\
         <footer>Made by {GENERATOR}.</footer>\n</html>\n",
        text(title),
        include_str!("report.css"),
    )
}

pub(super) fn text(text: &str) -> String {
    markup(&line(text))
}

fn sentence(sentence: &str) -> String {
    let span =
        |(it, is_code)| if is_code { format!("<code>{}</code>", text(it)) } else { text(it) };
    code_spans(sentence).into_iter().map(span).collect()
}

pub(super) fn badge(tone: &str, label: &str) -> String {
    format!("<span class=\"badge {tone}\">{label}</span>")
}

fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "ok",
        Verdict::Incomplete => "warning",
        Verdict::Fail => "error",
    }
}

pub(super) fn banner(verdict: Verdict, grounds: &str, lines: &[impl AsRef<str>]) -> String {
    let lines: String =
        lines.iter().map(|it| format!("<li>{}</li>", sentence(it.as_ref()))).collect();
    let lines = if lines.is_empty() { lines } else { format!("<ul>{lines}</ul>") };
    format!(
        "<div class=\"verdict {}\"><b>{}</b> {}{lines}</div>\n",
        tone(verdict),
        verdict.title(),
        text(grounds)
    )
}

pub(super) fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("<h2>{title}</h2>\n{body}") }
}

pub(super) fn facts(facts: &[(&str, String)]) -> String {
    let fact =
        |(label, value): &(&str, String)| format!("<dt>{label}</dt><dd>{}</dd>", text(value));
    format!("<dl>{}</dl>\n", facts.iter().map(fact).collect::<String>())
}

fn record(record: &Record, thresholds: Thresholds) -> String {
    let facts = facts(&record.facts());
    let body = match &record.report {
        Ok(report) => {
            let (faults, advice) = faults_and_advice(report);
            [
                section("Findings", faults.into_iter().map(row).collect()),
                report.recorded.iter().map(recorded).collect(),
                section("Tests", record.tests.iter().map(super::testing::html::section).collect()),
                record.comparison.iter().map(|it| differences(it, 2)).collect(),
                section("Tried", tried_table(&report.tried)),
                section("Hosts", hosts(report)),
                section("Advice", advice.into_iter().map(row).collect()),
                section("Not checked", left_out(report)),
                checklist(report),
                costs(report),
            ]
            .concat()
        }
        Err(why) => format!("<pre>{}</pre>", markup(why)),
    };
    let first = banner(record.verdict(thresholds), &record.grounds(), &record.incomplete());
    format!(
        "<article>\n{first}<h1>Audit of {}</h1>\n{facts}{body}</article>\n",
        text(&record.title())
    )
}

fn recorded(recorded: &Recorded) -> String {
    let rows: String = recorded.rows().into_iter().map(row).collect();
    let rows =
        if rows.is_empty() { rows } else { format!("<p>{}</p>\n{rows}", text(NOT_IN_VERDICT)) };
    section(MISTAKES, rows) + &section(TOOLS, recorded.tools_as_html())
}

fn left_out(report: &Report) -> String {
    let item = |(reason, rules): (&str, Vec<&str>)| {
        let rules: String =
            rules.iter().map(|rule| format!(" <code>{}</code>", text(rule))).collect();
        format!("<li>{}{rules}</li>", sentence(reason))
    };
    let items: String = not_checked(report).into_iter().map(item).collect();
    if items.is_empty() { items } else { format!("<ul>{items}</ul>\n") }
}

fn tried_table(rows: &[Tried]) -> String {
    let row = |row: &Tried| {
        let tone = match row.outcome {
            tried::TriedOutcome::Failed => "error",
            tried::TriedOutcome::Unknown => "warning",
            tried::TriedOutcome::Succeeded => "ok",
            _ => "",
        };
        format!(
            "<tr><td>{}</td><td><details><summary><b>{}</b> {} {}</summary><pre>{}</pre></details></td>\
             <td>{}</td><td>{}</td><td>{}</td></tr>\n",
            badge(tone, row.outcome.name()),
            text(&row.subject.to_string()),
            text(&row.arguments()),
            text(&row.detail),
            text(&row.command),
            row.revision,
            milliseconds(row.elapsed),
            row.tokens,
        )
    };
    if rows.is_empty() {
        return String::new();
    }
    format!(
        "<p>{}. Open a row for the command that repeats it.</p>\n<table class=\"tried\">\n\
         <tr><th>Outcome</th><th>What</th><th>Version</th><th>Time</th><th>Tokens</th></tr>\n{}</table>\n",
        tried::summary(rows),
        rows.iter().map(row).collect::<String>()
    )
}

fn hosts(report: &Report) -> String {
    let requirement = |it: &Checked| {
        let tone = match it.standing {
            Standing::Met => "ok",
            Standing::Broken(_) => "error",
            Standing::Unknown(_) => "warning",
            _ => "",
        };
        format!(
            "<tr><td>{}</td><td>{}{}<div>{}</div><span class=\"muted\">{}, as of {}</span></td></tr>\n",
            badge(tone, it.standing.label()),
            if it.for_directory { "For the directory: " } else { "" },
            sentence(&it.requirement),
            sentence(it.standing.detail()),
            it.source,
            it.date,
        )
    };
    let host = |it: &HostReport| {
        let directory = it.directory_verdict().map(|verdict| {
            let badge = badge(tone(verdict), &format!("directory: {}", verdict.name()));
            format!("{badge} {}", it.counts(true))
        });
        format!(
            "<details class=\"entry\"><summary><b>{}</b> {} {} {}</summary><table>{}</table></details>\n",
            it.host.title(),
            badge(tone(it.verdict()), it.verdict().name()),
            it.counts(false),
            directory.unwrap_or_default(),
            it.checked.iter().map(requirement).collect::<String>(),
        )
    };
    let hosts: String = report.hosts.iter().map(host).collect();
    if hosts.is_empty() { hosts } else { format!("<p>{NO_HOST_WAS_RUN}</p>\n{hosts}") }
}

fn row(row: &[Finding]) -> String {
    let Some(first) = row.first() else { return String::new() };
    let item = |it: &Finding| {
        format!("<li><b>{}</b> {}</li>", text(&it.subject.to_string()), sentence(&it.message))
    };
    let list = |findings: &[Finding]| {
        format!("<ul>{}</ul>", findings.iter().map(item).collect::<String>())
    };
    let (shown, folded) = row.split_at(row.len().min(SHOWN));
    let folded = match folded.len() {
        0 => String::new(),
        more => format!("<details><summary>{more} more</summary>{}</details>", list(folded)),
    };
    format!(
        "<section class=\"entry\"><p>{} <code>{}</code></p>{}{folded}<p class=\"muted\">Fix: {}</p></section>\n",
        badge(first.severity.name(), first.severity.name()),
        text(&first.rule),
        list(shown),
        sentence(&first.fix)
    )
}

fn checklist(report: &Report) -> String {
    let mut html =
        format!("<h2>All checks</h2>\n<p>{}.</p>\n<table>\n", checks_summary(&report.checks));
    for (group, checks) in groups(report) {
        html += &format!("<tr><th colspan=\"3\">{}</th></tr>\n", group.title());
        for check in checks {
            let outcome = match (check.severity(), &check.outcome) {
                (Some(severity), _) => badge(severity.name(), severity.name()),
                (None, CheckOutcome::Passed) => badge("ok", "passed"),
                (None, other) => badge("", other.label()),
            };
            let ignored = (check.ignored > 0).then(|| format!("{} ignored.", check.ignored));
            let remark = check.outcome.reason().map(sentence).or(ignored).unwrap_or_default();
            html += &format!(
                "<tr><td>{outcome}</td><td><code>{}</code></td><td>{} <span class=\"muted\">{remark}</span></td></tr>\n",
                text(&check.rule),
                sentence(&check.title),
            );
        }
    }
    html + "</table>\n"
}

fn costs(report: &Report) -> String {
    let Some(heaviest) = report.costs.first() else { return String::new() };
    let rows = report.costs.iter().take(SHOWN).map(|cost| {
        let share = 100 * cost.tokens / heaviest.tokens.max(1);
        let bar = format!("<div class=\"bar\" style=\"width:{share}%\"></div>");
        format!(
            "<tr><td><code>{}</code></td><td>{}</td><td>{bar}</td></tr>\n",
            text(&cost.name),
            cost.tokens
        )
    });
    format!(
        "<h2>Context cost</h2>\n<p>The tool definitions take about {} tokens. The heaviest:</p>\n\
         <table class=\"costs\">\n{}</table>\n",
        report.costs.iter().map(|cost| cost.tokens).sum::<usize>(),
        rows.collect::<String>()
    )
}

fn differences(comparison: &Comparison, level: u8) -> String {
    let [old, new] = [&comparison.old_server, &comparison.new_server].map(|it| text(it));
    let mut html = format!(
        "<h{level}>Changes from {old} to {new}</h{level}>\n<p>{}. {}</p>\n",
        comparison.summary(),
        comparison.extent()
    );
    html.extend(comparison.changes.iter().map(|it| change(it, comparison)));
    let not_compared = comparison.not_compared.iter();
    html.extend(
        not_compared.map(|it| format!("<p class=\"muted\">Not compared: {}</p>\n", text(it))),
    );
    let usage = comparison.usage_sentences();
    html + &section("Real calls", usage.iter().map(|it| format!("<p>{}</p>\n", text(it))).collect())
}

fn change(change: &Change, comparison: &Comparison) -> String {
    let impact = comparison.impact_of(change).map(|it| format!("<p>{it}</p>")).unwrap_or_default();
    let side = |pieces: &[Piece], element: &str| {
        let piece = |(it, differs): &Piece| {
            if *differs { format!("<{element}>{}</{element}>", markup(it)) } else { markup(it) }
        };
        format!("<pre>{}</pre>", pieces.iter().map(piece).collect::<String>())
    };
    let sides = match change.sides() {
        [before, after] if before.is_empty() && after.is_empty() => String::new(),
        [before, after] => {
            format!("<div class=\"sides\">{}{}</div>", side(&before, "del"), side(&after, "ins"))
        }
    };
    let tone = match change.class {
        Class::Breaking => "error",
        Class::Review => "warning",
        Class::Wording => "info",
        Class::Compatible => "ok",
    };
    format!(
        "<section class=\"entry\"><p>{} <b>{}</b> {}</p>{impact}{sides}</section>\n",
        badge(tone, change.class.name()),
        text(&change.subject),
        sentence(&change.message)
    )
}
