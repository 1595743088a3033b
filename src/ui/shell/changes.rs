//! What a restart or a `list_changed` did to the lists.

use std::collections::BTreeSet;

use leptos::prelude::*;

use crate::protocol::item::ItemKind;
use crate::ui::format;
use crate::ui::state::{Changes, Connection, use_connection};
use crate::ui::widgets::{Glyph, IconButton};

/// How many items of each sort are named. The lists mark them all.
const MOST_NAMED: usize = 4;

#[component]
pub fn ChangesNotice() -> impl IntoView {
    let connection = use_connection();
    let changed = Memo::new(move |_| {
        let changes =
            ItemKind::ALL.map(|kind| (kind, connection.list(kind).read().changes.clone()));
        changes.into_iter().filter(|(_, changes)| !changes.is_empty()).collect::<Vec<_>>()
    });
    let dismiss = move |_| {
        for kind in ItemKind::ALL {
            connection.list(kind).write().changes = Changes::default();
        }
    };
    let groups = move || {
        let of_kind = |(kind, Changes { added, changed, removed })| {
            [("added", added), ("changed", changed), ("removed", removed)]
                .into_iter()
                .filter(|(_, keys)| !keys.is_empty())
                .map(move |(verb, keys)| group(connection, kind, verb, &keys))
        };
        changed.get().into_iter().flat_map(of_kind).collect_view()
    };
    view! {
        <Show when=move || !changed.read().is_empty()>
            <section class="banner accent row" aria-label="What changed" aria-live="polite">
                <div class="changes grow">{groups}</div>
                <IconButton glyph=Glyph::CLOSE label="Dismiss changes" on_click=dismiss />
            </section>
        </Show>
    }
}

fn group(connection: Connection, kind: ItemKind, verb: &str, keys: &BTreeSet<String>) -> AnyView {
    let name = |key: &String| {
        let (key, shown) = (key.clone(), format::name(key));
        if verb == "removed" {
            return view! { " " <s class="mono truncate">{shown}</s> }.into_any();
        }
        view! {
            " "
            <button class="link mono" on:click=move |_| connection.show_item(kind, &key)>
                <span class="truncate">{shown}</span>
            </button>
        }
        .into_any()
    };
    view! {
        <span class="row">
            {format!("{} {verb}:", format::plural(keys.len(), kind.noun()))}
            {keys.iter().take(MOST_NAMED).map(name).collect_view()}
            {(keys.len() > MOST_NAMED).then_some(" …")}
        </span>
    }
    .into_any()
}
