//! Puts findings where the user works: in the lists, on the frames and on the tab.

use leptos::prelude::*;

use super::AuditState;
use crate::audit::finding::{Finding, Severity, Subject};
use crate::audit::report::escape;
use crate::ui::format;
use crate::ui::state::{Mark, Marks};
use crate::ui::widgets::Tone;

/// On one item or frame. The Audit tab has the rest.
const MOST_MARKS: usize = 20;

pub fn tone(severity: Severity) -> Tone {
    match severity {
        Severity::Info => Tone::Accent,
        Severity::Warning => Tone::Warning,
        Severity::Error => Tone::Error,
    }
}

pub fn follow_findings(audit: AuditState) {
    Effect::new(move || {
        let report = audit.report.get().filter(|_| audit.evidence.read().is_some());
        let audited = report.iter().flat_map(|report| report.findings());
        let audited: Vec<_> = audited.filter(|finding| finding.severity > Severity::Info).collect();
        let mut marks = Marks::default();
        audited.iter().for_each(|finding| add(&mut marks, finding));
        audit.each_noticed(|finding| add(&mut marks, finding));
        let previous = audit.connection.marks.read_untracked();
        let is_still_empty =
            previous.frames.is_empty() && marks.frames.is_empty() && marks.items.is_empty();
        drop(previous);
        if !is_still_empty {
            audit.connection.marks.set(marks);
        }

        let severities: Vec<_> = match report {
            Some(_) => audited.iter().map(|finding| finding.severity).collect(),
            None => audit.noticed().iter().map(|finding| finding.severity).collect(),
        };
        audit.connection.audit_badge.set(badge(&severities));
    });
}

/// Their number, in the tone of the gravest.
pub fn badge(severities: &[Severity]) -> Option<Mark> {
    Some(Mark { tone: tone(*severities.iter().max()?), text: format::count(severities.len()) })
}

pub fn add(marks: &mut Marks, finding: &Finding) {
    let put = |marks: &mut Vec<Mark>, about: &str| {
        if marks.len() < MOST_MARKS {
            let Finding { message, fix, rule, .. } = finding;
            let text = escape::line(&format!("{about}{message} {fix} ({rule})"));
            let mark = Mark { tone: tone(finding.severity), text };
            if !marks.contains(&mark) {
                marks.push(mark);
            }
        }
    };
    let mut about = String::new();
    if let Subject::Item(kind, key) = &finding.subject {
        put(marks.items.entry((*kind, key.clone())).or_default(), "");
        about = format!("{}: ", finding.subject);
    }
    if let Some(frame) = finding.frame {
        put(marks.frames.entry(frame).or_default(), &about);
    }
}
