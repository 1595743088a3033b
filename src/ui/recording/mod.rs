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

pub fn findings_screen(connection: Connection) -> AnyView {
    let reading: Reading = connection.state();
    let section = move |title: &'static str, is_of_host: bool| {
        let findings = move || {
            let is_its = |finding: &&Finding| is_hosts(finding) == is_of_host;
            match Vec::from_iter(reading.findings.read().iter().filter(is_its).cloned()) {
                none if none.is_empty() => {
                    let text =
                        if reading.is_judging.get() { "Looking…" } else { "None was seen." };
                    view! { <p class="muted pad">{text}</p> }.into_any()
                }
                findings => list_of_findings(connection, None, findings),
            }
        };
        view! { <section aria-label=title><h3 class="eyebrow audit-heading">{title}</h3>{findings}</section> }
    };
    let unjudged = move || {
        let count = Some(reading.unjudged.get()).filter(|count| *count > 0)?;
        Some(
            view! { <p class="notice warning">{format!("{} of the traffic could not be judged.", format::plural(count, "part"))}</p> },
        )
    };
    view! {
        <section class="scroll" aria-label="Findings" tabindex="0">
            <div class="audit-introduction stack">
                <p class="muted">
                    "Only what was recorded is judged, and nothing is sent. For a verdict and a report, run "
                    <code>"mcp-loupe audit --recording FILE"</code> "."
                </p>
                {unjudged}
            </div>
            {section("The host's mistakes", true)}
            {section("The server's faults", false)}
        </section>
    }
    .into_any()
}
