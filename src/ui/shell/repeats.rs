//! An action happens once: the second half of a double click does nothing, nor does a held key.

use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event, KeyboardEvent, MouseEvent};

/// These only move through the page or add to a form, and people press them fast on purpose.
const REPEATABLE: &str = "[role=tab], [aria-pressed], .fields button, .repeats";

pub fn ignore() {
    swallow("click", |event, target| {
        let is_within = |selector| matches!(target.closest(selector), Ok(Some(_)));
        event.dyn_ref::<MouseEvent>().is_some_and(|click| click.detail() > 1)
            && is_within("button")
            && !is_within(REPEATABLE)
    });
    swallow("keydown", |event, target| {
        event.dyn_ref::<KeyboardEvent>().is_some_and(|key| {
            let is_newline = target.matches("textarea:not(.text-box)") == Ok(true)
                && !(key.ctrl_key() || key.meta_key());
            key.repeat() && key.key() == "Enter" && !is_newline
        })
    });
}

/// While the event is on its way down, so that no handler sees it.
fn swallow(name: &str, is_repeat: fn(&Event, &Element) -> bool) {
    let listener = Closure::<dyn Fn(Event)>::new(move |event: Event| {
        let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
        if target.is_some_and(|target| is_repeat(&event, &target)) {
            event.prevent_default();
            event.stop_propagation();
        }
    });
    let listener = listener.into_js_value();
    _ = window().add_event_listener_with_callback_and_bool(name, listener.unchecked_ref(), true);
}
