//! Sign-in, diagnosis and pairing.

mod pair;

use leptos::prelude::*;

pub use self::pair::PairBridge;
use crate::client::Client;
use crate::ui::state::Connection;

pub fn install(_connection: &Connection, _client: &Client) {}

#[component]
pub fn ConnectionFailure() -> impl IntoView {}

#[component]
pub fn SignInStatus() -> impl IntoView {}

#[component]
pub fn SignInSettings(url: Signal<String>) -> impl IntoView {
    _ = url;
}
