//! The parts that may be secret, in something that is about to leave the page.

use std::collections::BTreeSet;

use leptos::prelude::*;

use super::format;
use crate::secrets::Part;

/// A box to tick for each part, which keeps its value.
#[component]
pub fn Parts(parts: Vec<Part>, kept: RwSignal<BTreeSet<String>>) -> impl IntoView {
    let row = move |Part { name, value, is_credential, .. }: Part| {
        let (shown, own) = (format::secret(&value, is_credential), value.clone());
        let toggle = move |event| match event_target_checked(&event) {
            true => _ = kept.write().insert(own.clone()),
            false => _ = kept.write().remove(&own),
        };
        view! {
            <li>
                <label class="check">
                    <input type="checkbox" aria-label=format!("Keep {name}") prop:checked=move || kept.read().contains(&value) on:change=toggle />
                    "Keep "
                    <code>{name.clone()}</code>
                    <span class="mono muted truncate">{shown}</span>
                </label>
            </li>
        }
    };
    let rows = parts.into_iter().filter(|part| !part.value.is_empty()).map(row).collect_view();
    view! { <ul class="parts">{rows}</ul> }
}
