//! One file for a release record. It has no script or link, and may load nothing.

use super::escape::{code_spans, line, markup};
use super::{
    GENERATOR, Record, against_baseline, checks_summary, findings_summary, groups, not_checked,
};
use crate::audit::baseline::change::{Change, Comparison, Piece};
use crate::audit::finding::{Check, Finding, Outcome, Report, Severity};

/// How many findings of one kind stay in view, and how many tools the chart has.
const SHOWN: usize = 8;

pub fn audits(records: &[Record]) -> String {
    let title = match records {
        [only] => format!("Audit of {}", only.title()),
        _ => format!("Audit of {} servers", records.len()),
    };
    document(&title, &records.iter().map(record).collect::<String>())
}

pub fn changes(comparison: &Comparison) -> String {
    document("Changes", &differences(comparison, 1))
}

fn document(title: &str, body: &str) -> String {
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

fn text(text: &str) -> String {
    markup(&line(text))
}

fn sentence(sentence: &str) -> String {
    let span =
        |(it, is_code)| if is_code { format!("<code>{}</code>", text(it)) } else { text(it) };
    code_spans(sentence).into_iter().map(span).collect()
}

fn badge(tone: &str, label: &str) -> String {
    format!("<span class=\"badge {tone}\">{label}</span>")
}

fn record(record: &Record) -> String {
    let fact =
        |(label, value): &(&str, String)| format!("<dt>{label}</dt><dd>{}</dd>", text(value));
    let facts = format!("<dl>{}</dl>\n", record.facts().iter().map(fact).collect::<String>());
    let body = match &record.report {
        Ok(report) => {
            let changes = record.comparison.iter().map(|it| differences(it, 2)).collect::<String>();
            let verdict = verdict(report, record.comparison.as_ref());
            [verdict, facts, findings(report), changes, checklist(report), costs(report)].concat()
        }
        Err(why) => format!(
            "<p class=\"verdict error\"><b>Not audited</b></p>{facts}<pre>{}</pre>",
            markup(why)
        ),
    };
    format!("<article>\n<h1>Audit of {}</h1>\n{body}</article>\n", text(&record.title()))
}

fn verdict(report: &Report, comparison: Option<&Comparison>) -> String {
    let breaks = comparison.is_some_and(Comparison::breaks);
    let tone = match report.findings().map(|finding| finding.severity).max() {
        _ if breaks => "error",
        None | Some(Severity::Info) => "ok",
        Some(gravest) => gravest.name(),
    };
    let since = comparison.map(|it| format!(" {}", against_baseline(it)));
    format!(
        "<p class=\"verdict {tone}\"><b>{}</b> Checks: {}.{}</p>\n",
        findings_summary(report),
        checks_summary(&report.checks),
        since.unwrap_or_default()
    )
}

fn findings(report: &Report) -> String {
    let mut rows: Vec<_> = report.checks.iter().flat_map(Check::rows).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.first().map(|it| it.severity)));
    let gaps = not_checked(report).into_iter().map(|(reason, rules)| {
        let rules: String =
            rules.iter().map(|rule| format!(" <code>{}</code>", text(rule))).collect();
        format!("<li>{}{rules}</li>", sentence(reason))
    });
    let (rows, gaps): (String, String) = (rows.into_iter().map(row).collect(), gaps.collect());
    let rows = if rows.is_empty() { "<p>None.</p>".to_owned() } else { rows };
    let gaps =
        if gaps.is_empty() { gaps } else { format!("<h2>Not checked</h2>\n<ul>{gaps}</ul>\n") };
    format!("<h2>Findings</h2>\n{rows}{gaps}")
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
    let mut html = String::from("<h2>All checks</h2>\n<table>\n");
    for (group, checks) in groups(report) {
        html += &format!("<tr><th colspan=\"3\">{}</th></tr>\n", group.title());
        for check in checks {
            let outcome = match (check.severity(), &check.outcome) {
                (Some(severity), _) => badge(severity.name(), severity.name()),
                (None, Outcome::Passed) => badge("ok", "passed"),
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
        "<h{level}>Changes from {old} to {new}</h{level}>\n<p>{}.</p>\n",
        comparison.summary()
    );
    html.extend(comparison.changes.iter().map(change));
    let not_compared = comparison.not_compared.iter();
    html.extend(
        not_compared.map(|it| format!("<p class=\"muted\">Not compared: {}</p>\n", text(it))),
    );
    html
}

fn change(change: &Change) -> String {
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
    format!(
        "<section class=\"entry\"><p>{} <b>{}</b> {}</p>{sides}</section>\n",
        badge(["error", "warning", "info", "ok"][change.class as usize], change.class.name()),
        text(&change.subject),
        sentence(&change.message)
    )
}
