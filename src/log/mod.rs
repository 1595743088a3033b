//! The record of everything that crossed the wire.

mod credentials;
pub mod frame;
pub mod redact;
pub mod store;
