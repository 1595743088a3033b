//! For a pull request, release notes or a pipeline's summary.

use super::escape::{fence, lines, markdown, markdown_code};
use super::recorded::{MISTAKES, NOT_IN_VERDICT, TOOLS};
use super::{
    GENERATOR, Record, checks_summary, faults_and_advice, milliseconds, not_checked, overall,
};
use crate::audit::baseline::change::{Change, Class, Comparison};
use crate::audit::finding::{Finding, Report};
use crate::audit::host::{NO_HOST_WAS_RUN, Standing};
use crate::audit::verdict::{Thresholds, Verdict};

/// How many findings of one kind are written out.
const SHOWN: usize = 20;

pub fn audits(records: &[Record], thresholds: Thresholds) -> String {
    let mut text = String::new();
    if records.len() > 1 {
        text = format!("# {}: {} servers\n\n", overall(records, thresholds).title(), records.len());
        text.extend(records.iter().map(|it| format!("- {}\n", markdown(&it.summary(thresholds)))));
        text.push('\n');
    }
    text.extend(records.iter().map(|it| record(it, thresholds)));
    text + &format!("Made by {GENERATOR}.\n")
}

pub fn changes(comparison: &Comparison, thresholds: Thresholds) -> String {
    let verdict = Verdict::of_comparison(comparison, thresholds).title();
    let text = format!("# {verdict}: {}\n\n", comparison.summary().to_lowercase());
    (text + &unseen(&comparison.incomplete) + &differences(comparison, "##")).trim_end().to_owned()
        + "\n"
}

fn record(record: &Record, thresholds: Thresholds) -> String {
    let (verdict, title) = (record.verdict(thresholds).title(), markdown(&record.title()));
    let mut text = format!("# {verdict}: audit of {title}\n\n**{}**", record.grounds());
    text.extend(record.report.iter().map(|it| format!(" Checks: {}.", checks_summary(&it.checks))));
    text += "\n\n";
    for (label, value) in record.facts() {
        let value = if label == "Server" { markdown_code(&value) } else { markdown(&value) };
        text += &format!("- {label}: {value}\n");
    }
    text.push('\n');
    let report = match &record.report {
        Ok(report) => report,
        Err(why) => return text + &block("text", why, "") + "\n",
    };
    let (faults, advice) = faults_and_advice(report);
    text += &unseen(&record.incomplete());
    text += &section("Findings", faults.into_iter().map(row).collect());
    if let Some(recorded) = &report.recorded {
        let rows: String = recorded.rows().into_iter().map(row).collect();
        if !rows.is_empty() {
            text += &section(MISTAKES, format!("{NOT_IN_VERDICT}\n\n{rows}"));
        }
        text += &section(TOOLS, recorded.tools_as_markdown());
    }
    text.extend(
        record
            .tests
            .iter()
            .map(|run| format!("## Tests\n\n{}", super::testing::markdown::section(run, "###"))),
    );
    text.extend(record.comparison.iter().map(|comparison| differences(comparison, "##")));
    text += &section("Tried", tried(report));
    text += &section("Hosts", hosts(report));
    text += &section("Advice", advice.into_iter().map(row).collect());
    let reason = |(reason, rules): (&str, Vec<&str>)| {
        let rules: String = rules.iter().map(|rule| format!(" `{rule}`")).collect();
        format!("- **Reason:** {}{rules}\n", markdown(reason))
    };
    text + &section("Not checked", not_checked(report).into_iter().map(reason).collect())
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("## {title}\n\n{body}\n") }
}

fn unseen(reasons: &[impl AsRef<str>]) -> String {
    let items = reasons.iter().map(|it| format!("- **Unknown:** {}\n", markdown(it.as_ref())));
    section("Incomplete", items.collect())
}

fn tried(report: &Report) -> String {
    // In a table, a bar ends the cell even inside code.
    let code = |text: &str| {
        if text.is_empty() { String::new() } else { markdown_code(text).replace('|', "\\|") }
    };
    let mut text = String::new();
    for row in &report.tried {
        text += &format!(
            "| **{}** {} | {} | {} | {} | {} | {} |\n",
            row.outcome.name(),
            code(&row.detail),
            code(&row.subject.to_string()),
            code(&row.arguments()),
            milliseconds(row.elapsed),
            row.tokens,
            code(&row.command),
        );
    }
    if text.is_empty() {
        return text;
    }
    format!(
        "| Outcome | What | Arguments | Time | Tokens | Repeat it |\n|---|---|---|--:|--:|---|\n{text}"
    )
}

fn hosts(report: &Report) -> String {
    let mut text = String::new();
    for host in &report.hosts {
        text += &format!("- **{}:** {}\n", host.host.title(), host.summary());
        for it in host
            .checked
            .iter()
            .filter(|it| !matches!(it.standing, Standing::Met | Standing::NotApplicable))
        {
            let whose = if it.for_directory { ", for the directory" } else { "" };
            text += &format!(
                "  - *{}{whose}:* {} (`{}`, as of {}): {}\n",
                it.standing.label(),
                markdown(&it.requirement),
                it.source,
                it.date,
                markdown(it.standing.detail()),
            );
        }
    }
    if text.is_empty() { text } else { format!("{NO_HOST_WAS_RUN}\n\n{text}") }
}

fn row(row: &[Finding]) -> String {
    let Some(first) = row.first() else { return String::new() };
    let mut text = format!("- **{}** `{}`\n", first.severity.name(), first.rule);
    for finding in row.iter().take(SHOWN) {
        let subject = markdown_code(&finding.subject.to_string());
        text += &format!("  - {subject}: {}\n", markdown(&finding.message));
    }
    if row.len() > SHOWN {
        text += &format!("  - And {} more.\n", row.len() - SHOWN);
    }
    text + &format!("  - *Fix:* {}\n", markdown(&first.fix))
}

fn differences(comparison: &Comparison, heading: &str) -> String {
    let [old, new] = [&comparison.old_server, &comparison.new_server].map(|it| markdown(it));
    let mut text = format!(
        "{heading} Changes from {old} to {new}\n\n**{}.** {}\n\n",
        comparison.summary(),
        comparison.extent()
    );
    for class in Class::ALL {
        let items: String = comparison.of_class(class).map(|it| change(it, comparison)).collect();
        if !items.is_empty() {
            text += &format!("{heading}# {}\n\n{}\n\n{items}\n", class.name(), class.meaning());
        }
    }
    text.extend(
        comparison.not_compared.iter().map(|it| format!("Not compared: {}\n\n", markdown(it))),
    );
    if comparison.usage.is_some() {
        text += &format!("{heading}# Real calls\n\n");
    }
    text.extend(comparison.usage_sentences().iter().map(|it| format!("- {}\n", markdown(it))));
    text
}

fn change(change: &Change, comparison: &Comparison) -> String {
    let impact = comparison.impact_of(change).map(|it| format!(" **{it}**")).unwrap_or_default();
    let (subject, message) = (markdown_code(&change.subject), markdown(&change.message));
    let text = format!("- {subject}: {message}{impact}\n");
    let signed = |sign: &str, side: &Option<String>| -> String {
        side.iter().flat_map(|it| it.lines()).map(|line| format!("{sign} {line}\n")).collect()
    };
    let sides = signed("-", &change.before) + &signed("+", &change.after);
    let needs_sides = matches!(change.class, Class::Wording | Class::Review) && !sides.is_empty();
    if needs_sides { text + &block("diff", &sides, "  ") } else { text }
}

pub(super) fn block(language: &str, content: &str, indent: &str) -> String {
    let fence = fence(content, 3);
    let fenced = format!("{fence}{language}\n{}\n{fence}", lines(content).trim_end());
    fenced.lines().map(|line| format!("{indent}{line}\n")).collect()
}
