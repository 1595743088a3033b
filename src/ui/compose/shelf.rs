//! Calls to come back to: those that the user has named, and those lately sent from any screen.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Compose, Message};
use crate::ui::format;
use crate::ui::frames::one_line;
use crate::ui::state::{Connection, PastCall};
use crate::ui::widgets::{Glyph, IconButton, VirtualList, or_toast};
use crate::web::storage::Stored;

/// For every server, so that a call made on staging can be tried on production.
const CALLS: Stored<Vec<Named>> = Stored::new("calls", 1);

#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    name: String,
    message: Message,
}

pub fn load_saved() -> Vec<Named> {
    or_toast(CALLS.load()).flatten().unwrap_or_default()
}

/// Starts from what is stored, which another tab may have added to. If the browser keeps nothing,
/// the calls last as long as the page.
fn replace(compose: Compose, name: &str, message: Option<Message>) {
    let mut saved = compose.saved.write();
    let stored = CALLS.load().ok().flatten().filter(|_| compose.is_stored.get_value());
    if let Some(stored) = stored {
        *saved = stored;
    }
    let at = saved.iter().position(|call| call.name == name);
    match (at, message) {
        (Some(at), Some(message)) => saved[at].message = message,
        (None, Some(message)) => saved.push(Named { name: name.to_owned(), message }),
        (at, None) => _ = at.map(|at| saved.remove(at)),
    }
    compose.is_stored.set_value(or_toast(CALLS.save(&saved)).is_some());
}

pub fn shelf(connection: Connection, compose: Compose) -> AnyView {
    let name = RwSignal::new(String::new());
    let save = move |event: SubmitEvent| {
        event.prevent_default();
        replace(compose, name.read_untracked().trim(), Some(untrack(|| compose.message())));
    };
    let saved_call = move |call: Named| {
        let (label, forgotten) = (one_line(&call.name), call.name.clone());
        let open = move |_| {
            name.set(call.name.clone());
            compose.load(call.message.clone());
        };
        view! {
            <li class="row">
                <button class="quiet grow" on:click=open><span class="truncate">{label.clone()}</span></button>
                <IconButton glyph=Glyph::TRASH label=format!("Delete {label}") on:click=move |_| replace(compose, &forgotten, None) />
            </li>
        }
    };
    // The newest is first.
    let past = move |row: usize| connection.history.read().iter().nth_back(row).cloned();
    let selected = RwSignal::new(None);
    Effect::watch(move || connection.history.track(), move |(), _, _| selected.set(None), false);
    let open_past = move |row| {
        selected.set(Some(row));
        untrack(|| past(row)).inspect(|past| compose.load(Message::of_past(past)));
    };
    let count = Signal::derive(move || connection.history.read().len());
    view! {
        <form class="toolbar" on:submit=save>
            <input class="grow" aria-label="Name for this call" placeholder="Name this call…" bind:value=name />
            <button aria-label="Save call" disabled=move || name.read().trim().is_empty()>"Save"</button>
        </form>
        <h3 class="eyebrow shelf-title" hidden=move || compose.saved.read().is_empty()>"Saved calls"</h3>
        <ul class="saved-calls" aria-label="Saved calls">
            {move || compose.saved.get().into_iter().map(saved_call).collect_view()}
        </ul>
        <h3 class="eyebrow shelf-title">"History"</h3>
        <p class="hint shelf-title" hidden={move || count.get() > 0}>"What you send from any screen is listed here."</p>
        <VirtualList
            label="History"
            count
            row=move |row| past(row).map(|past| past_call(&past)).into_any()
            selected
            on_select=Callback::new(open_past)
        />
    }
    .into_any()
}

fn past_call(past: &PastCall) -> AnyView {
    let params = past.params.value();
    let subject = [&params["name"], &params["uri"], params].into_iter().find_map(|it| it.as_str());
    let method = if past.method.is_empty() { "bytes" } else { &past.method };
    view! {
        <span class="mono truncate grow">{one_line(method)} " " <span class="muted">{subject.map(one_line)}</span></span>
        <span class="hint">{format::clock(past.time).get(..8).map(str::to_owned)}</span>
    }
    .into_any()
}
