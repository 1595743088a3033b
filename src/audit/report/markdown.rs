//! For a pull request, release notes or a pipeline's summary.

use super::escape::{fence, lines, markdown, markdown_code};
use super::{GENERATOR, Record, checks_summary, findings_summary, groups, not_checked};
use crate::audit::baseline::change::{Change, Class, Comparison};
use crate::audit::finding::{Finding, Report};

/// How many findings of one kind are written out.
const SHOWN: usize = 20;

pub fn audits(records: &[Record]) -> String {
    records.iter().map(record).collect::<String>() + &format!("Made by {GENERATOR}.\n")
}

pub fn changes(comparison: &Comparison) -> String {
    differences(comparison, "#").trim_end().to_owned() + "\n"
}

fn record(record: &Record) -> String {
    let mut text = format!("# Audit of {}\n\n", markdown(&record.title()));
    if let Ok(report) = &record.report {
        text += &format!(
            "**{}.** Checks: {}.\n\n",
            findings_summary(report),
            checks_summary(&report.checks)
        );
    }
    for (label, value) in record.facts() {
        let value = if label == "Server" { markdown_code(&value) } else { markdown(&value) };
        text += &format!("- {label}: {value}\n");
    }
    text += &match &record.report {
        Ok(report) => format!("\n{}", findings(report)),
        Err(why) => format!("\n**Not audited.**\n\n{}\n", block("text", why, "")),
    };
    text.extend(record.comparison.iter().map(|comparison| differences(comparison, "##")));
    text
}

fn findings(report: &Report) -> String {
    let mut text = String::new();
    for (group, checks) in groups(report) {
        text += &format!("## {}\n\n{}.\n\n", group.title(), checks_summary(checks));
        let rows: String = checks.iter().flat_map(|check| check.rows()).map(row).collect();
        text += &if rows.is_empty() { rows } else { rows + "\n" };
    }
    let reasons = not_checked(report);
    if !reasons.is_empty() {
        let item = |(reason, rules): (&str, Vec<&str>)| {
            let rules: String = rules.iter().map(|rule| format!(" `{rule}`")).collect();
            format!("- **Reason:** {}{rules}\n", markdown(reason))
        };
        text +=
            &format!("## Not checked\n\n{}\n", reasons.into_iter().map(item).collect::<String>());
    }
    text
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
    let mut text =
        format!("{heading} Changes from {old} to {new}\n\n**{}.**\n\n", comparison.summary());
    for class in Class::ALL {
        let items: String = comparison.of_class(class).map(change).collect();
        if !items.is_empty() {
            text += &format!("{heading}# {}\n\n{}\n\n{items}\n", class.name(), class.meaning());
        }
    }
    text.extend(
        comparison.not_compared.iter().map(|it| format!("Not compared: {}\n\n", markdown(it))),
    );
    text
}

fn change(change: &Change) -> String {
    let text = format!("- {}: {}\n", markdown_code(&change.subject), markdown(&change.message));
    let signed = |sign: &str, side: &Option<String>| -> String {
        side.iter().flat_map(|it| it.lines()).map(|line| format!("{sign} {line}\n")).collect()
    };
    let sides = signed("-", &change.before) + &signed("+", &change.after);
    let needs_sides = matches!(change.class, Class::Wording | Class::Review) && !sides.is_empty();
    if needs_sides { text + &block("diff", &sides, "  ") } else { text }
}

fn block(language: &str, content: &str, indent: &str) -> String {
    let fence = fence(content, 3);
    let fenced = format!("{fence}{language}\n{}\n{fence}", lines(content).trim_end());
    fenced.lines().map(|line| format!("{indent}{line}\n")).collect()
}
