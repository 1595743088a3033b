//! Views that are made again from nothing.

use leptos::either::Either;
use leptos::prelude::*;

/// Leptos gives a view the elements of the one before it, if their types agree. What the browser
/// keeps in an element, such as typed text, a menu's choice or a dialog's events, would go to the
/// next item or server.
pub fn anew(draw: impl Fn() -> AnyView + Send + Sync + 'static) -> AnyView {
    let mut is_left = false;
    let view = move || {
        is_left = !is_left;
        if is_left { Either::Left(draw()) } else { Either::Right(draw()) }
    };
    view.into_any()
}
