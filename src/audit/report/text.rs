//! For a terminal or a log.

use super::escape::{columns, line, lines};
use super::recorded::{MISTAKES, NOT_IN_VERDICT};
use super::{Record, Style, checks_summary, faults_and_advice, milliseconds, not_checked, overall};
use crate::audit::baseline::change::{Change, Class, Comparison};
use crate::audit::finding::{Finding, Report, Severity};
use crate::audit::host::{NO_HOST_WAS_RUN, Standing};
use crate::audit::tried::{self, TriedOutcome};
use crate::audit::verdict::Verdict;

/// How many findings of one kind, and how many lines of a changed text, are written out.
const SHOWN: usize = 5;

/// How many rows of what was tried are written out, beside those that need attention.
const SHOWN_ROWS: usize = 30;
const SHOWN_ARGUMENTS: usize = 80;
const LONGEST_LABEL: usize = 12;

pub(super) const BOLD: &str = "1";
pub(super) const DIM: &str = "2";
pub(super) const RED: &str = "1;31";
pub(super) const GREEN: &str = "32";
pub(super) const YELLOW: &str = "1;33";
const BLUE: &str = "34";

pub(super) struct Page {
    pub(super) text: String,
    pub(super) style: Style,
}

pub fn audits(records: &[Record], style: Style) -> String {
    let mut page = Page { text: String::new(), style };
    if records.len() > 1 {
        page.verdict(overall(records, style.thresholds), &format!("{} servers", records.len()));
        for record in records {
            let colour = tone_of(record.verdict(style.thresholds));
            page.write(2, &[(colour, &record.summary(style.thresholds))]);
        }
        page.write(0, &[]);
    }
    for record in records {
        page.record(record);
        page.write(0, &[]);
    }
    page.text.trim_end().to_owned() + "\n"
}

pub fn changes(comparison: &Comparison, style: Style) -> String {
    let mut page = Page { text: String::new(), style };
    page.verdict(Verdict::of_comparison(comparison, style.thresholds), &comparison.summary());
    page.incomplete(&comparison.incomplete);
    page.comparison(comparison);
    page.text
}

fn tone(severity: Severity) -> &'static str {
    match severity {
        Severity::Info => BLUE,
        Severity::Warning => YELLOW,
        Severity::Error => RED,
    }
}

pub(super) fn tone_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => GREEN,
        Verdict::Incomplete => YELLOW,
        Verdict::Fail => RED,
    }
}

impl Page {
    /// One line, from runs of text and their colours. Every run is escaped. A first run that is
    /// padded is a label, and on a terminal the rest wraps beside it.
    pub(super) fn write(&mut self, indent: usize, runs: &[(&str, &str)]) {
        let label = runs.first().filter(|(_, text)| runs.len() > 1 && text.ends_with(' '));
        let margin = indent + label.map_or(2, |(_, text)| text.len().min(LONGEST_LABEL));
        let room = self.style.columns.unwrap_or(usize::MAX);
        self.text += &" ".repeat(indent);
        let mut used = indent;
        for (code, text) in runs {
            let mut run = String::new();
            for word in line(text).split_inclusive(|c| c == ' ' || columns(c) > 1) {
                let width = |text: &str| text.chars().map(columns).sum::<usize>();
                if used > margin && used + width(word) > room {
                    run += &format!("\n{:margin$}", "");
                    used = margin;
                }
                run += word;
                used += width(word);
            }
            let is_coloured = self.style.colour && !code.is_empty() && !run.is_empty();
            self.text += &if is_coloured { format!("\x1b[{code}m{run}\x1b[0m") } else { run };
        }
        self.text.push('\n');
    }

    pub(super) fn verdict(&mut self, verdict: Verdict, about: &str) {
        self.write(0, &[(tone_of(verdict), verdict.title()), ("", ": "), (BOLD, about)]);
    }

    pub(super) fn heading(&mut self, title: &str, remark: &str) {
        self.write(0, &[]);
        let remark = if remark.is_empty() { String::new() } else { format!("  {remark}") };
        self.write(0, &[(BOLD, title), (DIM, &remark)]);
    }

    fn record(&mut self, record: &Record) {
        let verdict = record.verdict(self.style.thresholds);
        self.verdict(verdict, &record.title());
        for (label, value) in record.facts().iter().filter(|(label, _)| *label != "Time") {
            self.write(2, &[(DIM, &format!("{label:9}")), ("", value)]);
        }
        let report = match &record.report {
            Ok(report) => report,
            Err(why) => {
                self.heading("Not audited", "");
                return lines(why).lines().for_each(|it| self.write(2, &[(RED, it)]));
            }
        };
        let (faults, advice) = faults_and_advice(report);
        self.incomplete(&record.incomplete());
        self.rows("Findings", &faults);
        if let Some(recorded) = &report.recorded {
            if !recorded.mistakes.is_empty() {
                self.heading(MISTAKES, NOT_IN_VERDICT);
            }
            recorded.rows().iter().for_each(|row| self.row(row));
            recorded.write_tools(self);
        }
        record.tests.iter().for_each(|run| super::testing::text::section(self, run));
        record.comparison.iter().for_each(|comparison| self.comparison(comparison));
        self.tried(report);
        self.hosts(report);
        self.rows("Advice", &advice);
        let reasons = not_checked(report);
        if !reasons.is_empty() {
            self.heading("Not checked", "");
        }
        for (reason, rules) in reasons {
            let rules =
                if rules.is_empty() { String::new() } else { format!(" ({})", rules.join(", ")) };
            self.write(2, &[("", reason), (DIM, &rules)]);
        }
        // A terminal shows the end, so the verdict comes again.
        self.write(0, &[]);
        let checks = format!(" Checks: {}.", checks_summary(&report.checks));
        self.write(
            0,
            &[
                (tone_of(verdict), &format!("{}: {}", verdict.title(), record.grounds())),
                (DIM, &checks),
            ],
        );
    }

    fn incomplete(&mut self, reasons: &[impl AsRef<str>]) {
        if !reasons.is_empty() {
            self.heading("Could not be checked", "");
        }
        reasons.iter().for_each(|reason| self.write(2, &[("", reason.as_ref())]));
    }

    fn rows(&mut self, title: &str, rows: &[&[Finding]]) {
        if !rows.is_empty() {
            self.heading(title, "");
        }
        rows.iter().for_each(|row| self.row(row));
    }

    fn tried(&mut self, report: &Report) {
        if report.tried.is_empty() {
            return;
        }
        self.heading("Tried", &tried::summary(&report.tried));
        let urgent = report.tried.iter().filter(|row| row.outcome.needs_attention()).count();
        let plain =
            report.tried.iter().filter(|row| !row.is_spoiled || row.outcome.needs_attention());
        let rows: Vec<_> = plain.take(urgent.max(SHOWN_ROWS)).collect();
        let shown = rows.len();
        for row in rows {
            let colour = match row.outcome {
                TriedOutcome::Failed => RED,
                TriedOutcome::Unknown => YELLOW,
                TriedOutcome::Succeeded => GREEN,
                TriedOutcome::Asked | TriedOutcome::Refused => BLUE,
            };
            let arguments = row.short_arguments(SHOWN_ARGUMENTS);
            let era =
                report.other_revision.map(|_| format!(", {}", row.revision)).unwrap_or_default();
            let what = format!("{} {arguments}", row.subject);
            let cost = format!(
                "  {}, {}{era}",
                milliseconds(row.elapsed),
                super::counted(row.tokens, "token")
            );
            self.write(
                2,
                &[
                    (colour, &format!("{:10}", row.outcome.name())),
                    ("", what.trim_end()),
                    (DIM, &cost),
                ],
            );
            if !row.detail.is_empty() {
                self.write(12, &[(DIM, &row.detail)]);
            }
            if row.outcome.needs_attention() {
                // A wrapped command could not be pasted.
                self.text += &format!("{:12}{}\n", "", line(&row.command));
            }
        }
        if report.tried.len() > shown {
            self.write(
                2,
                &[(
                    DIM,
                    &format!("and {} more; the other formats have all", report.tried.len() - shown),
                )],
            );
        }
    }

    fn hosts(&mut self, report: &Report) {
        if report.hosts.is_empty() {
            return;
        }
        self.heading("Hosts", NO_HOST_WAS_RUN);
        for host in &report.hosts {
            self.write(2, &[(BOLD, &format!("{:10}", host.host.title())), ("", &host.summary())]);
            let mut has_more = false;
            for it in &host.checked {
                let (requirement, detail) = (&it.requirement, it.standing.detail());
                let text = match it.standing {
                    Standing::Met | Standing::NotApplicable => continue,
                    // Most servers aim at no directory.
                    _ if it.for_directory && !host.is_required => {
                        has_more = true;
                        continue;
                    }
                    Standing::Broken(_) => format!("broken by {detail}: {requirement}"),
                    _ => format!("{} whether {requirement}: {detail}", it.standing.label()),
                };
                let whose = if it.for_directory { "directory: " } else { "" };
                let source = format!(" ({}, as of {})", it.source, it.date);
                self.write(12, &[("", whose), ("", &text), (DIM, &source)]);
            }
            if has_more {
                let hint = format!("`--for {}` gives the directory's reasons.", host.host.id());
                self.write(12, &[(DIM, &hint)]);
            }
        }
    }

    fn row(&mut self, row: &[Finding]) {
        let Some(first) = row.first() else { return };
        let level = format!("{:9}", first.severity.name());
        let about =
            if row.len() == 1 { first.subject.to_string() } else { format!("{} times", row.len()) };
        self.write(
            2,
            &[(tone(first.severity), &level), (BOLD, &first.rule), ("", "  "), ("", &about)],
        );
        for finding in row.iter().take(SHOWN) {
            let subject =
                if row.len() == 1 { String::new() } else { format!("{}: ", finding.subject) };
            self.write(11, &[("", &subject), ("", &finding.message)]);
        }
        if row.len() > SHOWN {
            self.write(
                11,
                &[(DIM, &format!("and {} more; --format json has all", row.len() - SHOWN))],
            );
        }
        self.write(11, &[(DIM, "Fix: "), (DIM, &first.fix)]);
    }

    fn comparison(&mut self, comparison: &Comparison) {
        let title = format!("From {} to {}: ", comparison.old_server, comparison.new_server);
        self.heading(&(title + &comparison.summary()), "");
        self.write(2, &[(DIM, &comparison.extent())]);
        for change in &comparison.changes {
            let colour = match change.class {
                Class::Breaking => RED,
                Class::Review => YELLOW,
                Class::Wording => BLUE,
                Class::Compatible => GREEN,
            };
            let class = format!("{:12}", change.class.name());
            self.write(
                2,
                &[(colour, &class), (BOLD, &change.subject), ("", ": "), ("", &change.message)],
            );
            comparison.impact_of(change).iter().for_each(|it| self.write(14, &[("", it)]));
            if matches!(change.class, Class::Wording | Class::Review) {
                self.sides(change);
            }
        }
        for sentence in &comparison.not_compared {
            self.write(2, &[(DIM, "Not compared: "), (DIM, sentence)]);
        }
        if comparison.usage.is_some() {
            self.heading("Real calls", "");
        }
        comparison.usage_sentences().iter().for_each(|it| self.write(2, &[("", it)]));
    }

    /// The lines that only one side has.
    fn sides(&mut self, change: &Change) {
        let [before, after] =
            [&change.before, &change.after].map(|it| it.as_deref().unwrap_or_default());
        for (sign, colour, own, other) in
            [("- ", "31", before, after), ("+ ", GREEN, after, before)]
        {
            let differing: Vec<_> =
                own.lines().filter(|it| other.lines().all(|other| other != *it)).collect();
            differing
                .iter()
                .take(SHOWN)
                .for_each(|text| self.write(14, &[(colour, sign), (colour, text)]));
            if differing.len() > SHOWN {
                self.write(14, &[(DIM, &format!("  and {} more lines", differing.len() - SHOWN))]);
            }
        }
    }
}
