//! Short messages in the corner.

use std::fmt::Display;
use std::time::Duration;

use leptos::html::Div;
use leptos::prelude::*;

use super::{Glyph, IconButton, Tone};

const MOST_SHOWN: usize = 4;

thread_local! {
    static SHOWN: ArcRwSignal<Vec<(Tone, String)>> = ArcRwSignal::default();
}

/// An error stays until it is dismissed. The same words are never shown twice at once.
pub fn toast(tone: Tone, text: impl Into<String>) {
    show(tone, text.into());
}

fn show(tone: Tone, text: String) {
    dismiss(&text);
    SHOWN.with(|shown| {
        let mut shown = shown.write();
        if shown.len() == MOST_SHOWN {
            shown.remove(0);
        }
        shown.push((tone, text.clone()));
    });
    if tone != Tone::Error {
        let seconds = if tone == Tone::Warning { 12 } else { 4 };
        set_timeout(move || dismiss(&text), Duration::from_secs(seconds));
    }
}

fn dismiss(text: &str) {
    SHOWN.with(|shown| shown.write().retain(|(_, other)| other != text));
}

/// Tells the user of a failure that the page can carry on after.
pub fn or_toast<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| show(Tone::Error, error.to_string())).ok()
}

#[component]
pub fn Toasts() -> impl IntoView {
    let shown = RwSignal::from(SHOWN.with(Clone::clone));
    let layer = NodeRef::<Div>::new();
    // Showing the popover again lifts it above a dialog that has opened since.
    Effect::new(move || {
        shown.track();
        if let Some(layer) = layer.get() {
            _ = layer.hide_popover();
            _ = layer.show_popover();
        }
    });
    view! {
        <div class="toasts" popover="manual" aria-live="polite" node_ref=layer>
            <For each=move || shown.get() key=|(_, text)| text.clone() let((tone, text))>
                <div class=tone.on("toast notice row")>
                    <span class="grow">{text.clone()}</span>
                    <IconButton glyph=Glyph::CLOSE label="Dismiss" on:click=move |_| dismiss(&text) />
                </div>
            </For>
        </div>
    }
}
