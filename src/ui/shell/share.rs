//! Shows what is about to leave, and lets the user keep a part that was left out.

use std::collections::BTreeSet;
use std::sync::Arc;

use leptos::prelude::*;

use super::close_modal;
use crate::content::text::clipped;
use crate::secrets::Part;
use crate::ui::content::visible;
use crate::ui::format;
use crate::ui::state::{Share, use_app};
use crate::ui::widgets::Dialog;

const SHOWN_BYTES: usize = 20_000;

#[component]
pub fn ShareDialog(share: Arc<Share>) -> impl IntoView {
    let app = use_app();
    let (kept, title, hint) = (RwSignal::new(share.kept.clone()), share.title, share.hint);
    let mut sharer = share.sharer(BTreeSet::new());
    (share.write)(&mut sharer);
    let parts = sharer.parts().to_vec();
    let hint = parts.iter().any(|part| !part.value.is_empty()).then_some(hint);
    let choices = share.choices.as_ref().map(ViewFn::run);
    let share = StoredValue::new(share);
    let text = Memo::new(move |_| share.with_value(|it| (it.write)(&mut it.sharer(kept.get()))));
    let deliver = move |_| {
        let share = share.get_value();
        (share.deliver)(&text.get_untracked(), &mut share.sharer(kept.get_untracked()));
        app.modal.set(None);
    };
    view! {
        <Dialog title on_close=close_modal() wide=true>
            {choices}
            <pre class="code shared" tabindex="0">{move || visible(&clipped(&text.read(), SHOWN_BYTES))}</pre>
            {hint.map(|hint| view! { <p class="hint">{hint}</p> })}
            <Parts parts kept />
            <div class="dialog-actions">
                <button class="primary" autofocus on:click=deliver>{title}</button>
            </div>
        </Dialog>
    }
}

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
