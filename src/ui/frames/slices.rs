//! Long work on the main thread, in slices short enough to keep the page alive.

use std::time::Duration;

use crate::web::host::runtime;

const SLICE: Duration = Duration::from_millis(12);

/// Repeats a short step until it gives a value, or until the browser is due a turn.
pub fn one_slice<T>(step: &mut dyn FnMut() -> Option<T>) -> Option<T> {
    let runtime = runtime();
    let end = runtime.now() + SLICE;
    loop {
        let done = step();
        if done.is_some() || runtime.now() >= end {
            return done;
        }
    }
}

/// Repeats a short step until it gives a value.
pub async fn in_slices<T>(step: &mut dyn FnMut() -> Option<T>) -> T {
    loop {
        if let Some(done) = one_slice(step) {
            return done;
        }
        runtime().yield_now().await;
    }
}
