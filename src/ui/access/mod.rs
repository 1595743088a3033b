//! Signing in, the diagnosis of a failed connection, and pairing.

mod failure;
mod login;
mod pair;
mod prompt;
mod settings;
mod state;
mod status;
mod steps;

pub use self::failure::ConnectionFailure;
pub use self::pair::PairBridge;
pub use self::settings::SignInSettings;
pub use self::state::{authorization, install, without_sign_in};
pub use self::status::SignInStatus;
