//! Calls to come back to: those that the user has named, and those lately sent from any screen.

use std::time::Duration;

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Compose, Composed};
use crate::secrets::Syntax;
use crate::ui::access::other_port_hint;
use crate::ui::format;
use crate::ui::format::one_line;
use crate::ui::state::{Connection, Share};
use crate::ui::widgets::{Glyph, IconButton, Tone, VirtualList, offer_undo, or_toast, toast};
use crate::web::storage::Stored;

/// For every server, so that a call made on staging can be tried on production.
const CALLS: Stored<Vec<Named>> = Stored::new("calls", 1);

#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    name: String,
    pub message: Composed,
}

pub fn load_saved() -> Vec<Named> {
    or_toast(CALLS.load()).flatten().unwrap_or_default()
}

/// Starts from what is stored, which another tab may have added to. If the browser keeps nothing,
/// the calls last as long as the page.
fn put(compose: Compose, name: &str, message: Option<Composed>) -> Option<Composed> {
    let mut saved = compose.saved.try_write()?;
    let stored = CALLS.load().ok().flatten().filter(|_| compose.is_stored.get_value());
    if let Some(stored) = stored {
        *saved = stored;
    }
    let at = saved.iter().position(|call| call.name == name);
    let old = at.map(|at| saved[at].message.clone());
    match (at, message) {
        (Some(at), Some(message)) => saved[at].message = message,
        (None, Some(message)) => saved.push(Named { name: name.to_owned(), message }),
        (at, None) => _ = at.map(|at| saved.remove(at)),
    }
    compose.is_stored.set_value(or_toast(CALLS.save(&saved)).is_some());
    old
}

/// The same, and what goes can be brought back.
fn replace(compose: Compose, name: &str, message: Option<Composed>) {
    let verb = if message.is_some() { "Replaced" } else { "Deleted" };
    if let Some(old) =
        put(compose, name, message.clone()).filter(|old| Some(old) != message.as_ref())
    {
        let (text, name) = (format!("{verb} {}", one_line(name)), name.to_owned());
        offer_undo(text, move || {
            // The name may have been given to another call since.
            if let Some(newer) = put(compose, &name, Some(old.clone()))
                && Some(&newer) != message.as_ref()
            {
                let text = format!("The newer call is now {} (newer)", one_line(&name));
                replace(compose, &format!("{name} (newer)"), Some(newer));
                toast(Tone::Warning, text);
            }
        });
    }
}

pub fn shelf(connection: Connection, compose: Compose) -> AnyView {
    let name = RwSignal::new(String::new());
    let save = move |event: SubmitEvent| {
        event.prevent_default();
        let (chosen, composed) =
            (name.read_untracked().trim().to_owned(), untrack(|| compose.message()));
        let own = composed.clone();
        let share = Share {
            title: "Save call",
            hint: "These may be secret, so they are left out. What you keep is stored unencrypted.",
            syntax: Syntax::Placeholder,
            deliver: Box::new(move |_, sharer| {
                replace(compose, &chosen, Some(own.shared(sharer)));
                name.try_set(String::new());
            }),
            ..connection.share(move |sharer| match composed.shared(sharer) {
                Composed::Call { method, params, meta } => [method, params, meta].join("\n"),
                Composed::Bytes(text) => text,
            })
        };
        share.start(connection.app);
    };
    let saved_call = move |call: Named| {
        let (label, forgotten) = (one_line(&call.name), call.name.clone());
        let open = move |_| compose.open(connection, call.message.clone());
        view! {
            <li class="row">
                <button class="quiet grow" on:click=open><span class="truncate">{label.clone()}</span></button>
                <IconButton glyph=Glyph::TRASH label=format!("Delete {label}") on_click=move |_| replace(compose, &forgotten, None) />
            </li>
        }
    };
    // The newest is first.
    let past = move |row: usize| connection.history.read().iter().nth_back(row).cloned();
    let selected = RwSignal::new(None);
    Effect::watch(move || connection.history.track(), move |(), _, _| selected.set(None), false);
    let open_past = move |row| {
        selected.set(Some(row));
        if let Some((_, sent)) = untrack(|| past(row)) {
            compose.open(connection, sent);
        }
    };
    let count = Signal::derive(move || connection.history.read().len());
    view! {
        <form class="toolbar" on:submit=save>
            <input class="grow" aria-label="Name for this call" placeholder="Name this call…" bind:value=name />
            <button aria-label="Save call" disabled=move || name.read().trim().is_empty()>
                {move || if compose.saved.read().iter().any(|it| it.name == name.read().trim()) { "Replace" } else { "Save" }}
            </button>
        </form>
        <h3 class="eyebrow shelf-title" hidden=move || compose.saved.read().is_empty()>"Saved calls"</h3>
        <ul class="saved-calls" aria-label="Saved calls">
            {move || compose.saved.get().into_iter().map(saved_call).collect_view()}
        </ul>
        <div class="shelf-title">{move || compose.saved.read().is_empty().then(|| other_port_hint(connection.app))}</div>
        <h3 class="eyebrow shelf-title">"History"</h3>
        <p class="hint shelf-title" hidden={move || count.get() > 0}>"What you send from any screen is listed here."</p>
        <VirtualList
            label="History"
            count
            row=move |row| past(row).map(|(time, sent)| history_row(time, &sent)).into_any()
            selected
            on_select=Callback::new(open_past)
        />
    }
    .into_any()
}

fn history_row(time: Duration, sent: &Composed) -> AnyView {
    let call = sent.call().ok();
    let (method, subject) = match (&call, sent) {
        (Some(call), _) => {
            (call.method.as_str(), call.params["name"].as_str().or(call.params["uri"].as_str()))
        }
        (None, Composed::Bytes(text) | Composed::Call { method: text, .. }) => {
            ("bytes", Some(text.as_str()))
        }
    };
    view! {
        <span class="mono truncate grow">{one_line(method)} " " <span class="muted">{subject.map(one_line)}</span></span>
        <span class="hint">{format::clock(time).get(..8).map(str::to_owned)}</span>
    }
    .into_any()
}
