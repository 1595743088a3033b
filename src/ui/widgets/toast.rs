//! Short messages in the corner.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use leptos::html::Div;
use leptos::prelude::*;

use super::{Glyph, IconButton, Tone};

const MOST_SHOWN: usize = 4;

thread_local! {
    static SHOWN: ArcRwSignal<Vec<(Tone, String)>> = ArcRwSignal::default();
    /// By the text of the toast that offers it.
    static UNDOS: RefCell<BTreeMap<String, Rc<dyn Fn()>>> = RefCell::default();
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

/// Says what has just gone, with a button that brings it back.
pub fn offer_undo(text: String, undo: impl Fn() + 'static) {
    show(Tone::Warning, text.clone());
    UNDOS.with_borrow_mut(|undos| undos.insert(text, Rc::new(undo)));
}

fn undo_button(text: String) -> Option<AnyView> {
    let undo = UNDOS.with_borrow(|undos| undos.get(&text).cloned())?;
    let pressed = move |_| {
        // A later toast with the same words has the later thing to undo.
        let undo = UNDOS.with_borrow(|undos| undos.get(&text).cloned()).unwrap_or(undo.clone());
        dismiss(&text);
        undo();
    };
    Some(view! { <button on:click=pressed>"Undo"</button> }.into_any())
}

fn dismiss(text: &str) {
    UNDOS.with_borrow_mut(|undos| undos.remove(text));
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
                    {undo_button(text.clone())}
                    <IconButton glyph=Glyph::CLOSE label="Dismiss" on_click=move |_| dismiss(&text) />
                </div>
            </For>
        </div>
    }
}
