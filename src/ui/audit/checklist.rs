//! Every rule and how it went, filling in while the audit runs.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use super::AuditState;
use super::marks::tone;
use crate::audit::finding::{Check, CheckOutcome, Severity};
use crate::ui::format;
use crate::ui::widgets::{Glyph, Icon, Tone};

const DASH: Glyph = Glyph("M5 8h6");
const RING: Glyph = Glyph("M8 4a4 4 0 1 0 .01 0z");
const INFO: Glyph = Glyph("M8 1.7a6.3 6.3 0 1 0 .01 0zM8 7.4v3.6M8 5v.1");
const ERROR: Glyph = Glyph("M8 1.7a6.3 6.3 0 1 0 .01 0zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4");

#[component]
pub fn Checklist(audit: AuditState) -> impl IntoView {
    let groups = move || {
        let report = audit.report.get()?;
        let is_growing = audit.source.read().is_none();
        let group = |checks: &[Check]| {
            let title = checks[0].group.title();
            view! {
                <div role="group" aria-label=title>
                    <div class="eyebrow audit-group" aria-hidden="true">{title}</div>
                    {checks.iter().map(|check| row(audit, check, is_growing)).collect_view()}
                </div>
            }
        };
        Some(report.checks.chunk_by(|a, b| a.group == b.group).map(group).collect_view())
    };
    view! {
        <div
            class="scroll audit-checklist"
            role="listbox"
            aria-label="Checks"
            tabindex="0"
            aria-activedescendant=move || audit.rule.read().as_deref().map(row_id)
            on:keydown=move |event| move_selection(audit, &event)
        >
            {groups}
        </div>
    }
}

fn row_id(rule: &str) -> String {
    format!("check-{rule}")
}

fn row(audit: AuditState, check: &Check, is_growing: bool) -> AnyView {
    let (tone, glyph, note) = match (&check.outcome, check.severity()) {
        (_, Some(severity)) => {
            let glyph = match severity {
                Severity::Info => INFO,
                Severity::Warning => Glyph::WARNING,
                Severity::Error => ERROR,
            };
            (tone(severity), glyph, format::count(check.findings.len()))
        }
        (CheckOutcome::Passed, _) => (Tone::Ok, Glyph::CHECK, "passed".to_owned()),
        (CheckOutcome::NotChecked(_), _) if is_growing => {
            (Tone::Neutral, RING, "waiting".to_owned())
        }
        (outcome @ CheckOutcome::NotChecked(_), _) => {
            (Tone::Neutral, RING, outcome.label().to_owned())
        }
        (outcome, _) => (Tone::Neutral, DASH, outcome.label().to_owned()),
    };
    let rule = StoredValue::new(Some(check.rule.clone()));
    let is_selected = move || rule.with_value(|rule| *audit.rule.read() == *rule);
    let toggle =
        move |_| audit.rule.set(if untrack(is_selected) { None } else { rule.get_value() });
    view! {
        <div
            id=row_id(&check.rule)
            class=tone.on("audit-check")
            role="option"
            title=check.rule.clone()
            aria-selected=move || is_selected().to_string()
            on:click=toggle
        >
            <Icon glyph />
            <span class="truncate grow">{check.title.clone()}</span>
            <span class=if check.findings.is_empty() { "hint" } else { "badge" }>{note}</span>
        </div>
    }
    .into_any()
}

fn move_selection(audit: AuditState, event: &KeyboardEvent) {
    let Some(report) = audit.report.get_untracked() else { return };
    let (rule, last) = (audit.rule.get_untracked(), report.checks.len().saturating_sub(1));
    let at = report.checks.iter().position(|check| Some(&check.rule) == rule.as_ref());
    let to = match event.key().as_str() {
        "ArrowDown" => Some(at.map_or(0, |at| last.min(at + 1))),
        "ArrowUp" => at.and_then(|at| at.checked_sub(1)),
        "Home" => Some(0),
        "End" => Some(last),
        "Escape" => None,
        _ => return,
    };
    event.prevent_default();
    let rule = to.and_then(|to| Some(report.checks.get(to)?.rule.clone()));
    if let Some(row) = rule.as_ref().and_then(|rule| document().get_element_by_id(&row_id(rule))) {
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        row.scroll_into_view_with_scroll_into_view_options(&options);
    }
    audit.rule.set(rule);
}
