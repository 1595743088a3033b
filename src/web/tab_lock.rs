//! A lock that this origin's tabs take in turn.

use std::time::Duration;

use futures_channel::oneshot;
use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::host::runtime;

/// What the holder has stored takes a moment to reach another tab's process.
const SETTLING: Duration = Duration::from_millis(200);

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn request(name: &str, holder: &JsValue) -> Result<Promise, JsValue>;
}

/// Held until it is dropped.
pub struct TabLock {
    _release: oneshot::Sender<()>,
}

impl TabLock {
    /// Off https and localhost a browser has no locks, and this comes at once.
    pub async fn take(name: &str) -> Self {
        let ((grant, granted), (_release, released)) = (oneshot::channel(), oneshot::channel());
        let holder = Closure::once_into_js(move || {
            _ = grant.send(());
            future_to_promise(async {
                _ = released.await;
                runtime().sleep(SETTLING).await;
                Ok(JsValue::NULL)
            })
        });
        if request(name, &holder).is_ok() {
            _ = granted.await;
        }
        Self { _release }
    }
}
