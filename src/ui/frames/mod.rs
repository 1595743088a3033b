//! The frames pane.

use leptos::prelude::*;

use crate::log::store::SharedLog;

/// `None` if the file is not a saved log at all.
pub async fn open_saved(_bytes: &[u8]) -> Option<Result<SharedLog, String>> {
    None
}

#[component]
pub fn FramesPane() -> impl IntoView {}
