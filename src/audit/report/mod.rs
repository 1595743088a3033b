//! Audits and comparisons as files to read, to attach or to hand to a pipeline.

pub mod escape;
mod html;
mod json;
mod junit;
mod markdown;
#[cfg(test)]
mod tests;
mod text;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::baseline::change::Comparison;
use super::finding::{Check, Group, Outcome, Report, Severity, Subject};

use crate::protocol::calendar;
use crate::protocol::item::ItemKind;

const GENERATOR: &str = concat!("MCP Loupe ", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Junit,
}

/// One server's audit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Its name in a configuration file.
    pub name: Option<String>,
    /// Its URL or command.
    pub address: String,
    /// Since the Unix epoch.
    pub time: Duration,
    /// Or why there was no audit.
    pub report: Result<Report, String>,
    pub comparison: Option<Comparison>,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Terminal colours, in text.
    pub colour: bool,
    /// Where text wraps, on a terminal.
    pub columns: Option<usize>,
    /// The mildest finding that JUnit counts as a failure.
    pub fails_from: Severity,
}

impl Default for Style {
    fn default() -> Self {
        Self { colour: false, columns: None, fails_from: Severity::Error }
    }
}

/// Give it records that went through [`Record::redacted`].
pub fn audits(records: &[Record], format: Format, style: Style) -> String {
    match format {
        Format::Text => text::audits(records, style),
        Format::Json => json::audits(records),
        Format::Markdown => markdown::audits(records),
        Format::Html => html::audits(records),
        Format::Junit => junit::audits(records, style.fails_from),
    }
}

pub fn changes(comparison: &Comparison, format: Format, style: Style) -> String {
    match format {
        Format::Text => text::changes(comparison, style),
        Format::Json => json::changes(comparison),
        Format::Markdown => markdown::changes(comparison),
        Format::Html => html::changes(comparison),
        Format::Junit => junit::changes(comparison),
    }
}

impl Record {
    /// The same without credentials. The comparison has none, since snapshots have none.
    pub fn redacted(mut self, redacted: &dyn Fn(&str) -> String) -> Self {
        let redact = |text: &mut String| *text = redacted(text);
        redact(&mut self.address);
        let Ok(report) = self.report.as_mut().map_err(redact) else { return self };
        report.server_name.iter_mut().chain(&mut report.server_version).for_each(redact);
        report.called.iter_mut().chain(&mut report.left_out).for_each(redact);
        report.costs.iter_mut().for_each(|cost| redact(&mut cost.name));
        for check in &mut report.checks {
            if let Outcome::NotApplicable(why) | Outcome::NotChecked(why) = &mut check.outcome {
                redact(why);
            }
            for finding in &mut check.findings {
                if let Subject::Method(key) | Subject::Item(_, key) = &mut finding.subject {
                    redact(key);
                }
                redact(&mut finding.message);
                finding.pointer.iter_mut().for_each(redact);
            }
        }
        self
    }

    /// One line: `depot 3.1: 1 error, 0 warnings, 2 info. Against the baseline: 1 breaking.`
    #[cfg(not(target_arch = "wasm32"))]
    pub fn summary(&self) -> String {
        let found = self.report.as_ref().map_or("not audited".to_owned(), findings_summary);
        let changed = self.comparison.as_ref().map(|it| format!(" {}", against_baseline(it)));
        escape::line(&format!("{}: {found}.{}", self.title(), changed.unwrap_or_default()))
    }

    pub fn title(&self) -> String {
        let report = self.report.as_ref().ok();
        let identity = report.and_then(|report| {
            let version = report.server_version.as_deref().unwrap_or_default();
            let name = report.server_name.as_deref().filter(|name| !name.trim().is_empty())?;
            Some(format!("{name} {version}").trim().to_owned())
        });
        match (&self.name, identity) {
            (Some(name), Some(identity)) => format!("{name} ({identity})"),
            (name, identity) => identity.or(name.clone()).unwrap_or(self.address.clone()),
        }
    }

    /// What was audited and how, as labels and values.
    fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = vec![("Server", self.address.clone())];
        if let Ok(report) = &self.report {
            if let Some((revision, binding)) = report.revision.zip(report.binding) {
                facts.push(("Protocol", format!("{revision} over {}", binding.label())));
                let counts = ItemKind::ALL.map(|it| counted(report.counts[it as usize], it.noun()));
                facts.push(("Offers", counts.join(", ")));
            }
            facts.push(("Scope", report.level.label().to_owned()));
            let called = report.called.join(", ");
            facts.push(("Called", if called.is_empty() { "no tool".to_owned() } else { called }));
        }
        facts.push(("Time", calendar::timestamp(self.time)));
        facts
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `2 errors, 1 warning, 3 info`
fn findings_summary(report: &Report) -> String {
    let [info, warnings, errors] =
        [Severity::Info, Severity::Warning, Severity::Error].map(|it| report.count(it));
    let ignored: usize = report.checks.iter().map(|check| check.ignored).sum();
    let ignored = if ignored > 0 { format!(", {ignored} ignored") } else { String::new() };
    format!("{}, {}, {info} info{ignored}", counted(errors, "error"), counted(warnings, "warning"))
}

fn against_baseline(comparison: &Comparison) -> String {
    format!("Against the baseline: {}.", comparison.summary().to_lowercase())
}

/// `30 passed, 2 failed, 4 not checked`
fn checks_summary<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let labels: Vec<_> = checks.into_iter().map(|check| check.outcome.label()).collect();
    let parts =
        ["passed", "failed", "not checked", "not applicable"].into_iter().filter_map(|label| {
            let count = labels.iter().filter(|it| **it == label).count();
            (count > 0).then(|| format!("{count} {label}"))
        });
    parts.collect::<Vec<_>>().join(", ")
}

fn groups(report: &Report) -> impl Iterator<Item = (Group, &[Check])> {
    report.checks.chunk_by(|a, b| a.group == b.group).map(|checks| (checks[0].group, checks))
}

/// Each reason that something was not checked, with the rules that it kept from running.
fn not_checked(report: &Report) -> Vec<(&str, Vec<&str>)> {
    let mut reasons: Vec<_> = report.left_out.iter().map(|it| (it.as_str(), Vec::new())).collect();
    for check in &report.checks {
        let Outcome::NotChecked(reason) = &check.outcome else { continue };
        // A rule may give the first of several reasons, and count the rest.
        match reasons.iter_mut().find(|(known, _)| reason.starts_with(known)) {
            Some((_, rules)) => rules.push(check.rule.as_str()),
            None => reasons.push((reason, vec![&check.rule])),
        }
    }
    reasons
}
