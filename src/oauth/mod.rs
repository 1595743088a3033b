//! OAuth as MCP has it: discovery, client identity, grants, refresh and sign-out.
//!
//! An [`Account`] holds what is known of one server. It reaches the network through [`Web`] and a
//! person through [`UserAgent`], and records each [`Step`] that it takes.

mod account;
mod approval;
mod assertion;
mod challenge;
mod discovery;
mod dpop;
mod flow;
mod identity;
mod issuer;
pub mod jwt;
mod link;
#[cfg(any(target_arch = "wasm32", test))]
mod saved;
mod scopes;
mod settings;
mod survey;
#[cfg(test)]
mod tests;
mod token;

pub use account::{Account, Refusal};
#[cfg(target_arch = "wasm32")]
pub use approval::Turn;
pub use approval::{Ask, UserAgent, Window, is_answer_to};
pub use challenge::Challenge;
#[cfg(any(target_arch = "wasm32", test))]
pub use flow::StepOutcome;
pub use flow::{Failure, Stage, Web, WebResponse};
#[cfg(target_arch = "wasm32")]
pub use identity::{CLIENT_DOCUMENT, site_document};
#[cfg(any(target_arch = "wasm32", test))]
pub use settings::Choice;
#[cfg(not(target_arch = "wasm32"))]
pub use settings::{IdentityProvider, ProofKey, TokenSource};
pub use settings::{Settings, Signer};
pub use survey::{Concessions, Published, Survey, survey};
#[cfg(target_arch = "wasm32")]
pub use {flow::Step, scopes::Scopes, token::Grant};
