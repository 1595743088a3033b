//! The menu that downloads a report.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::format;
use super::state::Connection;
use super::widgets::{download, or_toast};
use crate::audit::report::Format;
use crate::web::worker::ask;
use crate::worker::audit::{Job, Output};

/// With the name, the file's ending and its media type.
const FORMATS: [(Format, &str, &str, &str); 5] = [
    (Format::Html, "HTML", "html", "text/html"),
    (Format::Markdown, "Markdown", "md", "text/markdown"),
    (Format::Json, "JSON", "json", "application/json"),
    (Format::Junit, "JUnit", "xml", "application/xml"),
    (Format::Text, "Text", "txt", "text/plain"),
];

/// `kind` goes into the file's name, and `job` writes the report.
pub fn report_menu(
    connection: Connection,
    kind: &'static str,
    is_disabled: Signal<bool>,
    job: impl Fn(Format) -> Option<Job> + Send + 'static,
) -> AnyView {
    let save = move |event| {
        let select: web_sys::HtmlSelectElement = event_target(&event);
        let chosen = FORMATS.into_iter().find(|(_, name, ..)| *name == select.value());
        select.set_selected_index(0);
        let Some((format, _, ending, media_type)) = chosen else { return };
        let Some(job) = untrack(|| job(format)) else { return };
        let name =
            format!("{}.{kind}.{ending}", format::file_stem(&untrack(|| connection.label())));
        spawn_local(async move {
            if let Some(Output::Text(text)) = or_toast(ask(job).await) {
                download(&name, media_type, text.as_bytes());
            }
        });
    };
    view! {
        <select aria-label="Download report" disabled=move || is_disabled.get() on:change=save>
            <option>"Report…"</option>
            {FORMATS.map(|(_, name, ..)| view! { <option>{name}</option> })}
        </select>
    }
    .into_any()
}
