//! Binds the elements that index.html holds. They last as long as the page, so nothing is undone.

use leptos::ev::EventDescriptor;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::HtmlElement;

pub fn element(selector: &str) -> HtmlElement {
    let found = document().query_selector(selector).ok().flatten();
    found.unwrap_or_else(|| panic!("index.html has no {selector}")).unchecked_into()
}

/// Adds the view after the element's children.
pub fn mount_in(selector: &str, view: impl IntoView + 'static) {
    leptos::mount::mount_to(element(selector), || view).forget();
}

pub fn listen<E>(selector: &str, event: E, handler: impl FnMut(E::EventType) + 'static)
where
    E: EventDescriptor<EventType: From<JsValue>> + Send + 'static,
{
    std::mem::forget(element(selector).on(event, handler));
}

pub fn toggle_class(selector: &str, class: &'static str, is_on: impl Fn() -> bool + 'static) {
    let classes = element(selector).class_list();
    Effect::new(move || _ = classes.toggle_with_force(class, is_on()));
}
