//! Line icons on a grid of 16.

use leptos::prelude::*;

/// An icon's SVG path. A screen may define its own.
#[derive(Clone, Copy, PartialEq)]
pub struct Glyph(pub &'static str);

#[rustfmt::skip]
impl Glyph {
    pub const CHECK: Self = Self("M3 8.5l3.2 3.2L13 4.8");
    pub const CLOSE: Self = Self("M4 4l8 8M12 4l-8 8");
    pub const COPY: Self = Self("M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1");
    pub const DOWNLOAD: Self = Self("M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M3 13.5h10");
    pub const HELP: Self = Self("M8 1.7a6.3 6.3 0 1 0 .01 0zM6.2 6.4a1.8 1.8 0 1 1 2.7 1.5c-.6.4-.9.7-.9 1.3M8 11.4v.1");
    pub const LINK: Self = Self("M6.5 9.5l3-3M7.3 4.5l1-1a3 3 0 0 1 4.2 4.2l-1 1M8.7 11.5l-1 1a3 3 0 0 1-4.2-4.2l1-1");
    pub const LOCKED: Self = Self("M3.5 7.2h9v6.3h-9zM5.4 7.2V5a2.6 2.6 0 0 1 5.2 0v2.2");
    pub const PLAY: Self = Self("M5 3.2v9.6L12.8 8z");
    pub const PLUS: Self = Self("M8 3v10M3 8h10");
    pub const REFRESH: Self = Self("M13.2 9A5.3 5.3 0 1 1 12.5 5.2M13 2.2v3.3H9.7");
    pub const SETTINGS: Self = Self("M2 4.8h6.5M12 4.8h2M2 11.2h2M7.5 11.2H14M10.2 3.1a1.7 1.7 0 1 0 .01 0zM5.8 9.5a1.7 1.7 0 1 0 .01 0z");
    pub const TRASH: Self = Self("M2.8 4.3h10.4M6.2 4.3V2.5h3.6v1.8M4.2 4.3l.6 9.2h6.4l.6-9.2");
    pub const UNLOCKED: Self = Self("M3.5 7.2h9v6.3h-9zM5.4 7.2V4.5a2.6 2.6 0 0 1 5-1");
    pub const WARNING: Self = Self("M8 2.2l6.3 11.1H1.7zM8 6.5v3M8 11.4v.1");
}

#[component]
pub fn Icon(glyph: Glyph) -> impl IntoView {
    view! {
        <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
            <path d=glyph.0 />
        </svg>
    }
}

/// Not `on:click`: on a component, that keeps its first handler when the view is rebuilt.
#[component]
pub fn IconButton(
    glyph: Glyph,
    #[prop(into)] label: String,
    on_click: impl FnMut(leptos::ev::MouseEvent) + 'static,
) -> impl IntoView {
    view! {
        <button type="button" class="quiet icon-only" aria-label=label.clone() title=label.clone() on:click=on_click>
            <Icon glyph />
        </button>
    }
}
