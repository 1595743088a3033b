//! The Resources screen.

use leptos::prelude::*;

#[component]
pub fn ResourcesScreen() -> impl IntoView {}
