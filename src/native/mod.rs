//! Everything that needs an operating system.

pub mod bridge;
pub mod cli;
mod files;
pub(crate) mod host;
mod paths;
pub mod recordings;
mod server_args;
pub(crate) mod sign_in;
mod tls_args;
