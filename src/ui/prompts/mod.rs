//! The Prompts screen.

use leptos::prelude::*;

#[component]
pub fn PromptsScreen() -> impl IntoView {}
