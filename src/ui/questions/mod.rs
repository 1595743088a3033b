//! The server's questions.

use leptos::prelude::*;

use crate::client::Client;
use crate::ui::state::Connection;

pub fn install(_connection: &Connection, _client: &Client) {}

#[component]
pub fn QuestionDialog() -> impl IntoView {}
