//! Talking to a language model at the user's own endpoint, in either of two APIs.

mod anthropic;
mod endpoint;
mod error;
mod exchange;
#[cfg(any(test, target_arch = "wasm32"))]
pub mod mcp;
mod message;
mod offer;
mod openai;
#[cfg(test)]
mod tests;

#[cfg(target_arch = "wasm32")]
pub use self::endpoint::ModelFlags;
pub use self::endpoint::{Api, Endpoint};
pub use self::error::ModelError;
pub use self::exchange::Model;
pub use self::message::{Message, Part, Prompt, Reply, Role, Stop, ToolCall};
pub use self::offer::Offer;
