//! A recording or an exported log, as its host saw the server.

mod calls;
mod list;
mod reading;

use leptos::prelude::*;

pub use self::calls::{latest_calls, tool_use};
pub use self::list::{RecordingList, recorder};
use self::reading::Reading;
use crate::audit::finding::Finding;
use crate::audit::recording::{SeenHost, is_hosts};
use crate::ui::audit::list_of_findings;
use crate::ui::format;
use crate::ui::state::{Connection, Following};

pub fn install(connection: &Connection) {
    connection.state::<Reading>().follow_log(*connection);
}

pub fn host(connection: Connection) -> Option<SeenHost> {
    connection.state::<Reading>().host.get()
}

/// Says that what is shown may not be all.
pub fn notice(connection: Connection) -> Option<AnyView> {
    let cause = match connection.following.get() {
        Following::NoBridge => "there is no bridge that lets this page read it".to_owned(),
        Following::Stopped(cause) => format::one_line(&cause),
        _ => return None,
    };
    Some(view! { <div class="banner warning" role="alert">"No more of this recording can be read: " {cause} "."</div> }.into_any())
}

/// What failed or is missing, for which no rule has a finding.
pub fn gaps(connection: Connection) -> AnyView {
    let gaps = connection.state::<Reading>().gaps;
    let lines =
        move || gaps.read().iter().map(|it| view! { <p>{format::one_line(it)}</p> }).collect_view();
    view! { <section class="notice warning" aria-label="Failures and gaps" hidden=move || gaps.read().is_empty()>{lines}</section> }.into_any()
}

pub fn findings_screen(connection: Connection) -> AnyView {
    let reading: Reading = connection.state();
    let section = move |title: &'static str, is_of_host: bool| {
        let findings = move || {
            let is_its = |finding: &&Finding| is_hosts(finding) == is_of_host;
            match Vec::from_iter(reading.findings.read().iter().filter(is_its).cloned()) {
                none if none.is_empty() => {
                    let text = match reading.is_judging.get() {
                        true => "Looking…",
                        false if is_of_host || reading.gaps.read().is_empty() => "None was seen.",
                        false => "No rule has a finding, but see above.",
                    };
                    view! { <p class="muted pad">{text}</p> }.into_any()
                }
                findings => list_of_findings(connection, None, findings),
            }
        };
        view! { <section aria-label=title><h3 class="eyebrow audit-heading">{title}</h3>{findings}</section> }
    };
    let command = move || {
        let file = connection.recording_file().unwrap_or_else(|| "FILE".to_owned());
        connection.app.shell.get().command("mcp-loupe audit --recording", &[file])
    };
    view! {
        <section class="scroll" aria-label="Findings" tabindex="0">
            <div class="audit-introduction stack">
                <p class="muted">
                    "Only what was recorded is judged, and nothing is sent. For a verdict and a report, run "
                    <code>{command}</code> "."
                </p>
                {gaps(connection)}
            </div>
            {section("The host's mistakes", true)}
            {section("The server's faults", false)}
        </section>
    }
    .into_any()
}
