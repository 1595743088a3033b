//! The Compose screen.

use leptos::prelude::*;

#[component]
pub fn ComposeScreen() -> impl IntoView {}
