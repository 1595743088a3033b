//! The Tools screen.

use leptos::prelude::*;

#[component]
pub fn ToolsScreen() -> impl IntoView {}
