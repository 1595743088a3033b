//! Keeps the reader's place in a resource that is read again.

use leptos::prelude::*;
use web_sys::Element;

/// A result is drawn over a few animation frames.
const FRAMES: u8 = 20;

/// Each scrolled element, as a selector and its place among the matches, and how far.
#[derive(Clone, Copy, Default)]
pub struct Scrolling(StoredValue<Vec<(String, u32, i32)>>);

impl Scrolling {
    pub fn note(self, pane: &Element, scrolled: &Element) {
        let Some(class) = scrolled.class_list().item(0) else { return };
        let selector = format!(".{class}");
        let Ok(all) = pane.query_selector_all(&selector) else { return };
        let is_it = |at: &u32| scrolled.is_same_node(all.item(*at).as_ref());
        let Some(at) = (0..all.length()).find(is_it) else { return };
        let mut places = self.0.write_value();
        places.retain(|(other, other_at, _)| (other, *other_at) != (&selector, at));
        places.push((selector, at, scrolled.scroll_top()));
    }

    pub fn forget(self) {
        self.0.write_value().clear();
    }

    pub fn restore(self, pane: Element) {
        scroll(pane, self.0.get_value(), FRAMES);
    }
}

fn scroll(pane: Element, mut places: Vec<(String, u32, i32)>, tries: u8) {
    places.retain(|(selector, at, top)| {
        let found = pane.query_selector_all(selector).ok().and_then(|all| all.item(*at));
        let Some(element) = found.map(wasm_bindgen::JsCast::unchecked_into::<Element>) else {
            return true;
        };
        element.set_scroll_top(*top);
        element.scroll_top() != *top
    });
    if tries > 0 && !places.is_empty() {
        request_animation_frame(move || scroll(pane, places, tries - 1));
    }
}
