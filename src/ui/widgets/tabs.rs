//! A row of tabs that the arrow keys move through.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

/// A small switch between views of one thing.
#[component]
pub fn Segmented(
    label: &'static str,
    options: &'static [&'static str],
    selected: RwSignal<usize>,
) -> impl IntoView {
    let option = move |(index, name): (usize, &&'static str)| {
        let is_selected = move || selected.get() == index;
        view! {
            <button
                type="button"
                role="tab"
                aria-selected=move || is_selected().to_string()
                tabindex=move || if is_selected() { "0" } else { "-1" }
                on:click=move |_| selected.set(index)
            >
                {*name}
            </button>
        }
    };
    view! {
        <div class="segmented" role="tablist" aria-label=label on:keydown=move_among_tabs>
            {options.iter().enumerate().map(option).collect_view()}
        </div>
    }
}

/// The `keydown` handler of a tab list whose children are its tabs.
pub fn move_among_tabs(event: KeyboardEvent) {
    let tab: Element = event_target(&event);
    let Some(list) = tab.parent_element() else { return };
    let next = match event.key().as_str() {
        "ArrowRight" => tab.next_element_sibling().or_else(|| list.first_element_child()),
        "ArrowLeft" => tab.previous_element_sibling().or_else(|| list.last_element_child()),
        "Home" => list.first_element_child(),
        "End" => list.last_element_child(),
        _ => None,
    };
    if let Some(next) = next.map(JsCast::unchecked_into::<HtmlElement>) {
        event.prevent_default();
        next.click();
        _ = next.focus();
    }
}
