//! The Logs screen: the server's log messages and its stderr, as lines of text.

mod line;

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::protocol::LOG_LEVELS;
use crate::ui::frames::{Choices, Feed};
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::or_toast;

#[derive(Clone, Copy)]
struct Logs {
    choices: Choices,
    /// The least severe level that is listed. Empty for all.
    shown_level: RwSignal<String>,
    shows_stderr: RwSignal<bool>,
    /// The level that the server is asked for. Empty until the user asks.
    asked_level: RwSignal<String>,
}

impl Default for Logs {
    fn default() -> Self {
        let (connection, asked_level) = (use_connection(), RwSignal::default());
        // It runs again after a restart, so that the new session has the level too.
        Effect::new(move || ask_for_level(connection, asked_level.get()));
        let shows_stderr = RwSignal::new(true);
        Self {
            choices: Choices::default(),
            shown_level: RwSignal::default(),
            shows_stderr,
            asked_level,
        }
    }
}

fn ask_for_level(connection: Connection, level: String) {
    let is_due = connection.is_connected() && !level.is_empty();
    let (true, Some(client)) = (is_due, connection.client.get()) else { return };
    spawn_local(async move {
        let refusal = |error| format!("The log level was not set. {error}");
        or_toast(client.set_log_level(&level).await.map_err(refusal));
    });
}

#[component]
pub fn LogsScreen() -> impl IntoView {
    let connection = use_connection();
    let Logs { choices, shown_level, shows_stderr, asked_level } = connection.state();
    let terms = Signal::derive(move || {
        let kinds = if shows_stderr.get() { "log,stderr,exit" } else { "log" };
        format!("is:{kinds} level:{}", shown_level.read())
    });
    let feed = Feed::new(connection, choices, terms);
    let advice = move || {
        let server = connection.server.get()?;
        match server.supports("/logging") {
            false => Some("This server does not declare logging, so expect only its stderr."),
            true => (server.revision.is_modern() && asked_level.read().is_empty())
                .then_some("In this revision a server logs only for requests that name a level. Ask it for one above."),
        }
    };
    let nothing = "The server's log messages and its stderr will be listed here.";
    view! {
        <div class="toolbar logs-toolbar">
            {feed.filter_field("Filter logs", "Filter…")}
            <label class="check">"Show" {level_menu(shown_level, "all levels", true)}</label>
            <label class="check"><input type="checkbox" bind:checked=shows_stderr />"stderr"</label>
            <label class="check">"Ask the server for" {level_menu(asked_level, "its default", false)}</label>
            <span class="grow" />
            {feed.controls("line")}
        </div>
        {move || advice().map(|advice| view! { <p class="hint logs-advice">{advice}</p> })}
        {feed.list("Log lines", nothing, |_, _, frame| line::line(frame))}
    }
}

/// The protocol has no way back to a server's default level.
fn level_menu(level: RwSignal<String>, none: &'static str, may_go_back: bool) -> AnyView {
    let option = move |name: &'static str| {
        view! { <option value=name selected=*level.read_untracked() == name>{name} " and up"</option> }
    };
    view! {
        <select on:change=move |event| level.set(event_target_value(&event))>
            <option value="" disabled=move || !may_go_back && !level.read().is_empty()>{none}</option>
            {LOG_LEVELS.into_iter().map(option).collect_view()}
        </select>
    }
    .into_any()
}
