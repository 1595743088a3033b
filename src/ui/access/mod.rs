//! Signing in, the diagnosis of a failed connection, and pairing.

mod certificate;
mod failure;
mod login;
mod pair;
mod prompt;
mod recovery;
mod settings;
mod state;
mod status;
mod steps;

pub use self::failure::ConnectionFailure;
pub use self::pair::{PairBridge, other_port_hint};
pub use self::recovery::RecoveryNotice;
pub use self::settings::SignInSettings;
pub use self::state::{authorization, install, without_sign_in};
pub use self::status::{SignInStatus, sign_in_failure};
pub use certificate::certificate_notice;

pub fn follow_other_tabs() {
    leptos::prelude::window_event_listener_untyped("storage", |_| login::Login::adopt_all());
}
