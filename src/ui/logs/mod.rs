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
        let (connection, asked_level) = (use_connection(), RwSignal::<String>::default());
        let ask_again = move |(): &(), _: Option<&()>, _| {
            let (level, client) = (asked_level.get_untracked(), connection.live_client());
            if !level.is_empty() && client.is_some_and(|client| client.log_level().is_none()) {
                ask_for_level(connection, asked_level, level);
            }
        };
        Effect::watch(move || connection.handshake.track(), ask_again, false);
        let shows_stderr = RwSignal::new(true);
        Self {
            choices: Choices::default(),
            shown_level: RwSignal::default(),
            shows_stderr,
            asked_level,
        }
    }
}

/// `shown` ends up as the level in force.
fn ask_for_level(connection: Connection, shown: RwSignal<String>, level: String) {
    let Some(client) = connection.live_client() else { return shown.set(level) };
    spawn_local(async move {
        let refusal = |error| format!("The log level was not set. {error}");
        or_toast(client.set_log_level(&level).await.map_err(refusal));
        shown.try_set(client.log_level().unwrap_or_default());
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
                .then_some("In this protocol version a server logs only for requests that name a level. Ask it for one above."),
        }
    };
    let nothing = "The server's log messages and its stderr will be listed here.";
    view! {
        <div class="toolbar logs-toolbar">
            {feed.filter_field("Filter logs", "Filter…")}
            <label class="check">"Show" {level_menu(shown_level, "all levels", true, move |it| shown_level.set(it))}</label>
            <label class="check"><input type="checkbox" bind:checked=shows_stderr />"stderr"</label>
            <label class="check">"Ask the server for" {level_menu(asked_level, "its default", false, move |it| ask_for_level(connection, asked_level, it))}</label>
            <span class="grow" />
            {feed.controls("line")}
        </div>
        {move || advice().map(|advice| view! { <p class="hint logs-advice">{advice}</p> })}
        {feed.list("Log lines", nothing, |_, _, frame| line::line(frame))}
    }
}

/// The protocol has no way back to a server's default level.
fn level_menu(
    level: RwSignal<String>,
    none: &'static str,
    may_go_back: bool,
    choose: impl Fn(String) + 'static,
) -> AnyView {
    let option = move |name: &'static str| {
        view! { <option value=name>{name} " and up"</option> }
    };
    let menu = NodeRef::<leptos::html::Select>::new();
    // Also when the level stays as it was, which undoes the user's choice.
    Effect::new(move || _ = menu.get().map(|menu| menu.set_value(&level.read())));
    view! {
        <select node_ref=menu on:change=move |event| choose(event_target_value(&event))>
            <option value="" disabled=move || !may_go_back && !level.read().is_empty()>{none}</option>
            {LOG_LEVELS.into_iter().map(option).collect_view()}
        </select>
    }
    .into_any()
}
