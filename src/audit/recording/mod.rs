//! What is read out of a recording, in which [`Direction::Out`](crate::log::frame::Direction) is
//! some host and not Loupe.
//!
//! [`Seen`] follows the log. [`Judging`] cuts what it has seen into jobs, and [`findings`] judges
//! one, which in the page only the worker does. [`Findings`] keeps each of them once.

mod calls;
mod conduct;
mod fit;
pub mod gaps;
mod headers;
#[cfg(not(target_arch = "wasm32"))]
pub mod impact;
mod job;
mod judge;
pub mod lists;
#[cfg(not(target_arch = "wasm32"))]
pub mod report;
mod seen;
pub mod sessions;
#[cfg(test)]
mod tests;
mod tools;

pub use self::conduct::{Mistake, is_hosts};
pub use self::job::{Findings, Judging};
#[cfg(any(test, target_arch = "wasm32"))]
pub use self::judge::findings;
pub use self::lists::Extent;
pub use self::seen::Seen;
pub use self::tools::ToolUse;
#[cfg(target_arch = "wasm32")]
pub use self::{
    calls::{Call, Ending},
    job::Job,
    sessions::SeenHost,
};
