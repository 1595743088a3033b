//! Keeps secrets out of whatever leaves the page or the program.
//!
//! A command or URL leaves through a [`Sharer`], which keeps only the parts known to be harmless.
//! A server's text leaves through [`Secrets`], which masks the values that Loupe was given. Guessing
//! by name is a second net, for free text only.

mod guess;
mod harmless;
mod known;
mod mask;
mod names;
mod shapes;
mod share;
#[cfg(test)]
mod tests;
mod unescape;

pub use self::harmless::label;
#[cfg(any(test, target_arch = "wasm32"))]
pub use self::harmless::recipient;
pub use self::known::{Kind, Secrets};
#[cfg(target_arch = "wasm32")]
pub use self::known::{SHORTEST, Secret};
pub use self::mask::{MASK, MaskLevel};
pub use self::names::{hints_at_credential, names_credential};
#[cfg(any(test, target_arch = "wasm32"))]
pub use self::shapes::is_wordy;
pub use self::shapes::looks_like_token;
pub use self::share::{Keep, Part, Sharer, Syntax};
pub use self::unescape::without_colours;
