//! Each tool, resource and prompt that the audit tried, and how that went.

use leptos::prelude::*;

use super::AuditState;
use crate::audit::report::escape::line;
use crate::audit::tried::{self, Tried, TriedOutcome};
use crate::ui::commands::{self, server_of};
use crate::ui::format;
use crate::ui::widgets::{Badge, Empty, Tone};

/// How many rows each click adds.
const PAGE: usize = 200;
const SHOWN_CHARS: usize = 300;

#[component]
pub fn TriedTable(audit: AuditState) -> impl IntoView {
    let shown = RwSignal::new(PAGE);
    move || {
        let report = audit.report.get()?;
        if report.tried.is_empty() {
            let empty = view! {
                <Empty title="Nothing was tried">"No tool was called, no resource read and no prompt rendered."</Empty>
            };
            return Some(empty.into_any());
        }
        let rows = report.tried.iter().take(shown.get()).map(|it| row(audit, it)).collect_view();
        let more = (report.tried.len() > shown.get()).then(|| {
            view! { <button on:click=move |_| *shown.write() += PAGE>"Show more"</button> }
        });
        let table = view! {
            <section class="scroll pad stack" aria-label="Tried" tabindex="0">
                <p class="muted">{tried::summary(&report.tried)}"."</p>
                <table class="audit-table">
                    <thead>
                        <tr>
                            <th>"Outcome"</th>
                            <th>"What, and with which arguments"</th>
                            <th>"Version"</th>
                            <th class="audit-number">"Time"</th>
                            <th class="audit-number">"Tokens"</th>
                            <th>"Repeat"</th>
                        </tr>
                    </thead>
                    <tbody>{rows}</tbody>
                </table>
                {more}
            </section>
        };
        Some(table.into_any())
    }
}

fn row(audit: AuditState, row: &Tried) -> AnyView {
    let tone = match row.outcome {
        TriedOutcome::Failed => Tone::Error,
        TriedOutcome::Unknown => Tone::Warning,
        TriedOutcome::Succeeded => Tone::Ok,
        TriedOutcome::Asked | TriedOutcome::Refused => Tone::Neutral,
    };
    let (own, frame, outcome) = (row.clone(), row.frame, row.outcome.name());
    let copy_command = move |_| {
        let (row, server) = (own.clone(), server_of(audit.connection));
        commands::copy_command(audit.connection, move |sharer| {
            let words = server.words(sharer);
            row.write_command(sharer, &words)
        });
    };
    let show =
        move |_| frame.into_iter().for_each(|frame| audit.connection.show_frame(frame, None));
    let arguments = row.short_arguments(SHOWN_CHARS);
    view! {
        <tr>
            <td><Badge tone>{outcome}</Badge></td>
            <td class="audit-wide">
                <button class="link" title="Show the frame" on:click=show>{format::name(&row.subject.to_string())}</button>
                " "<code class="muted">{line(&arguments)}</code>
                <div>{line(&row.detail)}</div>
            </td>
            <td class="muted">{row.revision.name()}</td>
            <td class="audit-number">{format!("{} ms", row.elapsed.as_millis())}</td>
            <td class="audit-number">{format::count(row.tokens)}</td>
            <td><button class="link" on:click=copy_command>"Copy command"</button></td>
        </tr>
    }
    .into_any()
}
