//! Baselines.

use leptos::prelude::*;

use crate::ui::state::Connection;

pub fn install(_connection: &Connection) {}

#[component]
pub fn BaselinePanel() -> impl IntoView {}
