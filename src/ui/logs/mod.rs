//! The Logs screen.

use leptos::prelude::*;

#[component]
pub fn LogsScreen() -> impl IntoView {}
