//! The verdict of a finished audit, above all its views.

use leptos::prelude::*;

use super::{AuditState, sentence};
use crate::audit::finding::{CheckOutcome, Severity};
use crate::audit::verdict::{Thresholds, Verdict};
use crate::ui::format;
use crate::ui::state::Status;
use crate::ui::widgets::Tone;

const MOST_REASONS: usize = 50;

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Pass => Tone::Ok,
        Verdict::Incomplete => Tone::Warning,
        Verdict::Fail => Tone::Error,
    }
}

#[component]
pub fn VerdictBar(audit: AuditState) -> impl IntoView {
    move || {
        let report =
            audit.report.get().filter(|_| !audit.running.get() && audit.source.read().is_some())?;
        let (comparison, thresholds) = (audit.comparison.get(), Thresholds::default());
        let of_changes = comparison.as_ref().map(|it| Verdict::of_comparison(it, thresholds));
        let verdict =
            Verdict::of_report(&report, thresholds).max(of_changes.unwrap_or(Verdict::Pass));

        let passed =
            report.checks.iter().filter(|check| check.outcome == CheckOutcome::Passed).count();
        let mut grounds = match report.count(Severity::Error) {
            0 => format!("No errors. {} passed", format::plural(passed, "check")),
            errors => format!(
                "{}. {} passed",
                format::plural(errors, "error"),
                format::plural(passed, "check")
            ),
        };
        let revisions = report.revision.into_iter().chain(report.other_revision);
        let revisions: Vec<_> = revisions.map(|revision| revision.name()).collect();
        grounds += &format!(", with {}.", revisions.join(" and "));
        if report.called.is_empty() {
            grounds += " No tool was called.";
        }
        grounds.extend(
            comparison
                .iter()
                .map(|it| format!(" Against the baseline: {}.", it.summary().to_lowercase())),
        );
        grounds.extend(audit.source.read().iter().map(|it| it.0.certificate_check.caveat()));
        let is_lost = matches!(*audit.connection.status.read(), Status::Lost(_));
        let (title, tone) = if is_lost || audit.evidence.read().is_none() {
            grounds += " The server may have restarted or changed since.";
            (format!("Earlier: {}", verdict.title()), Tone::Neutral)
        } else {
            (verdict.title().to_owned(), tone(verdict))
        };
        let reasons = report.incomplete.iter().take(MOST_REASONS);
        let reasons = reasons.map(|it| view! { <li>{sentence(it)}</li> }).collect_view();
        let reasons = (!report.incomplete.is_empty())
            .then(|| view! { <ul aria-label="Could not be checked" tabindex="0">{reasons}</ul> });
        Some(view! {
            <section class=tone.on("audit-verdict") aria-label="Verdict">
                <p><strong>{title}</strong>" "{grounds}</p>
                {reasons}
            </section>
        })
    }
}
