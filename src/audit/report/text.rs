//! For a terminal or a log.

use super::escape::{columns, line, lines};
use super::{
    Record, Style, against_baseline, checks_summary, findings_summary, groups, not_checked,
};
use crate::audit::baseline::change::{Change, Class, Comparison};
use crate::audit::finding::{Finding, Report, Severity};

/// How many findings of one kind, and how many lines of a changed text, are written out.
const SHOWN: usize = 5;

const LONGEST_LABEL: usize = 12;

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "1;31";
const GREEN: &str = "32";
const YELLOW: &str = "1;33";
const BLUE: &str = "34";

struct Page {
    text: String,
    style: Style,
}

pub fn audits(records: &[Record], style: Style) -> String {
    let mut page = Page { text: String::new(), style };
    for record in records {
        page.record(record);
        page.write(0, &[]);
    }
    if records.len() > 1 {
        page.write(0, &[(BOLD, "All servers")]);
        for record in records {
            let summary = record.report.as_ref().map_or("not audited".to_owned(), findings_summary);
            page.write(2, &[("", &record.title()), ("", ": "), (tone_of(record), &summary)]);
        }
    }
    page.text.trim_end().to_owned() + "\n"
}

pub fn changes(comparison: &Comparison, style: Style) -> String {
    let mut page = Page { text: String::new(), style };
    page.comparison(comparison);
    page.text
}

fn tone(severity: Severity) -> &'static str {
    [BLUE, YELLOW, RED][severity as usize]
}

fn tone_of(record: &Record) -> &'static str {
    match record.report.as_ref().map(|report| report.findings().map(|it| it.severity).max()) {
        Ok(None | Some(Severity::Info)) => GREEN,
        Ok(Some(severity)) => tone(severity),
        Err(_) => RED,
    }
}

impl Page {
    /// One line, from runs of text and their colours. Every run is escaped. A first run that is
    /// padded is a label, and on a terminal the rest wraps beside it.
    fn write(&mut self, indent: usize, runs: &[(&str, &str)]) {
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
            let is_coloured = self.style.colour && !code.is_empty();
            self.text += &if is_coloured { format!("\x1b[{code}m{run}\x1b[0m") } else { run };
        }
        self.text.push('\n');
    }

    fn record(&mut self, record: &Record) {
        self.write(0, &[(BOLD, &record.title())]);
        for (label, value) in record.facts().iter().filter(|(label, _)| *label != "Time") {
            self.write(2, &[(DIM, &format!("{label:9}")), ("", value)]);
        }
        self.write(0, &[]);
        let report = match &record.report {
            Ok(report) => report,
            Err(why) => return lines(why).lines().for_each(|it| self.write(2, &[(RED, it)])),
        };
        self.checks(report);
        if let Some(comparison) = &record.comparison {
            self.comparison(comparison);
            self.write(0, &[]);
        }
        let checks = format!(" (checks: {})", checks_summary(&report.checks));
        self.write(0, &[(tone_of(record), &findings_summary(report)), (DIM, &checks)]);
        if let Some(comparison) = &record.comparison {
            let colour = if comparison.breaks() { RED } else { GREEN };
            self.write(0, &[(colour, &against_baseline(comparison))]);
        }
    }

    fn checks(&mut self, report: &Report) {
        for (group, checks) in groups(report) {
            self.write(
                0,
                &[(BOLD, &format!("{:11}", group.title())), (DIM, &checks_summary(checks))],
            );
            checks.iter().flat_map(|check| check.rows()).for_each(|row| self.row(row));
        }
        let reasons = not_checked(report);
        if !reasons.is_empty() {
            self.write(0, &[]);
            self.write(0, &[(BOLD, "Not checked")]);
        }
        for (reason, rules) in reasons {
            let rules =
                if rules.is_empty() { String::new() } else { format!(" ({})", rules.join(", ")) };
            self.write(2, &[("", reason), (DIM, &rules)]);
        }
        self.write(0, &[]);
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
        self.write(0, &[(BOLD, &title), (BOLD, &comparison.summary())]);
        for change in &comparison.changes {
            let colour = [RED, YELLOW, BLUE, GREEN][change.class as usize];
            let class = format!("{:12}", change.class.name());
            self.write(
                2,
                &[(colour, &class), (BOLD, &change.subject), ("", ": "), ("", &change.message)],
            );
            if matches!(change.class, Class::Wording | Class::Review) {
                self.sides(change);
            }
        }
        for sentence in &comparison.not_compared {
            self.write(2, &[(DIM, "Not compared: "), (DIM, sentence)]);
        }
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
