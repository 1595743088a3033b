//! Spreads the reading of a large result over several of the browser's tasks.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::web::host::runtime;

/// Several passes over this much text fit in one task.
const AT_ONCE_BYTES: usize = 500_000;

/// Draws now, or in a task of its own if that means reading many `bytes`.
pub fn in_turn(bytes: usize, draw: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    if bytes <= AT_ONCE_BYTES {
        return draw();
    }
    let is_due = RwSignal::new(false);
    spawn_local(async move {
        runtime().yield_now().await;
        is_due.try_set(true);
    });
    (move || is_due.get().then(|| untrack(&draw))).into_any()
}
