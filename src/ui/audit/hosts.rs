//! A verdict for each host, with the requirements that it rests on.

use leptos::prelude::*;

use super::{AuditState, sentence, verdict};
use crate::audit::host::{Checked, HostReport, NO_HOST_WAS_RUN, Standing};
use crate::ui::widgets::{Badge, Tone};

#[component]
pub fn Hosts(audit: AuditState) -> impl IntoView {
    let hosts = move || audit.report.get().map(|it| it.hosts.iter().map(host).collect_view());
    view! {
        <section class="scroll pad stack" aria-label="Hosts" tabindex="0">
            <p class="muted">{NO_HOST_WAS_RUN}</p>
            {hosts}
        </section>
    }
}

fn host(report: &HostReport) -> AnyView {
    let own = report.verdict();
    let directory = report.directory_verdict().map(|it| {
        view! { <Badge tone=verdict::tone(it)>"directory: "{it.name()}</Badge> }
    });
    view! {
        <div class="stack" role="group" aria-label=report.host.title()>
            <div class="row">
                <h3>{report.host.title()}</h3>
                <Badge tone=verdict::tone(own)>{own.name()}</Badge>
                {directory}
            </div>
            <table class="audit-table audit-requirements">
                <tbody>{report.checked.iter().map(requirement).collect_view()}</tbody>
            </table>
        </div>
    }
    .into_any()
}

fn requirement(checked: &Checked) -> AnyView {
    let tone = match checked.standing {
        Standing::Met => Tone::Ok,
        Standing::Broken(_) => Tone::Error,
        Standing::Unknown(_) => Tone::Warning,
        Standing::NotChecked(_) | Standing::NotApplicable => Tone::Neutral,
    };
    let (label, whose) =
        (checked.standing.label(), checked.for_directory.then_some("For the directory: "));
    view! {
        <tr>
            <td><Badge tone>{label}</Badge></td>
            <td class="audit-wide">
                {whose}{sentence(&checked.requirement)}
                <div class="muted">{sentence(checked.standing.detail())}</div>
            </td>
            <td class="muted">
                <a href=checked.source.clone() target="_blank" rel="noreferrer">"Source"</a>
                {format!(", as of {}", checked.date)}
            </td>
        </tr>
    }
    .into_any()
}
