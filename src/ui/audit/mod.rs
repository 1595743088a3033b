//! The Audit tab, and the marks that findings leave in the lists and on the frames.

mod checklist;
mod costs;
mod findings;
mod hosts;
mod marks;
mod options;
mod passive;
mod state;
mod toolbar;
mod tried;
mod verdict;

use leptos::prelude::*;

use self::checklist::Checklist;
use self::costs::Costs;
pub use self::findings::list_of as list_of_findings;
use self::findings::{Findings, finding_list};
use self::hosts::Hosts;
pub use self::marks::{add as add_mark, badge};
use self::options::OptionsForm;
pub use self::state::AuditState;
use self::toolbar::Toolbar;
use self::tried::TriedTable;
use self::verdict::VerdictBar;
pub use self::verdict::tone as verdict_tone;
use crate::audit::report::escape;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::Split;

const VIEWS: &[&str] = &["Checks", "Tried", "Hosts", "Token cost", "Baseline", "Options"];

pub fn install(connection: &Connection) {
    let audit = AuditState::of(connection);
    audit.follow_server();
    passive::follow_log(audit);
    marks::follow_findings(audit);
}

/// `baseline` draws the Baseline view, which builds on the audit.
#[component]
pub fn AuditScreen(#[prop(into)] baseline: ViewFn) -> impl IntoView {
    let audit = AuditState::of(&use_connection());
    let has_report = Memo::new(move |_| audit.report.read().is_some());
    let body = move || match VIEWS[audit.view.get()] {
        "Baseline" => baseline.run(),
        "Options" => view! { <OptionsForm audit /> }.into_any(),
        _ if !has_report.get() => view! { <Introduction audit /> }.into_any(),
        "Tried" => view! { <TriedTable audit /> }.into_any(),
        "Hosts" => view! { <Hosts audit /> }.into_any(),
        "Token cost" => view! { <Costs audit /> }.into_any(),
        _ => view! {
            <Split
                id="audit"
                initial=0.36
                first=move || view! { <Checklist audit /> }
                second=move || view! { <Findings audit /> }
            />
        }
        .into_any(),
    };
    view! {
        <Toolbar audit />
        <VerdictBar audit />
        {body}
    }
}

#[component]
fn Introduction(audit: AuditState) -> impl IntoView {
    let noticed = move || {
        let findings = audit.noticed();
        (!findings.is_empty()).then(|| {
            view! {
                <h3 class="eyebrow audit-heading">"Already seen in ordinary use"</h3>
                {finding_list(audit, findings)}
            }
        })
    };
    view! {
        <section class="scroll" aria-label="Findings" tabindex="0">
            <div class="audit-introduction stack">
                <h2>"Check this server before a release"</h2>
                <p class="muted">
                    "The audit reads every list, resource and prompt, and judges them by the "
                    "specification and by what real hosts reject. It calls no tool unless you "
                    "choose that, and then it first shows which."
                </p>
            </div>
            {noticed}
        </section>
    }
}

/// A sentence that may quote the server, with its `code` set as code.
fn sentence(text: &str) -> AnyView {
    let span = |(text, is_code): (&str, bool)| match (text.to_owned(), is_code) {
        (text, true) => view! { <code>{text}</code> }.into_any(),
        (text, false) => text.into_any(),
    };
    escape::code_spans(&escape::line(text)).into_iter().map(span).collect_view().into_any()
}
