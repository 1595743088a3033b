//! The calls lately sent from any screen.

use std::time::Duration;

use leptos::prelude::*;

use super::{Compose, Composed};
use crate::ui::format;
use crate::ui::format::one_line;
use crate::ui::state::Connection;
use crate::ui::widgets::VirtualList;

pub fn history(connection: Connection, compose: Compose) -> AnyView {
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
        <div class="toolbar"><h2>"History"</h2></div>
        <p class="hint pad" hidden={move || count.get() > 0}>"What you send from any screen is listed here."</p>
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
