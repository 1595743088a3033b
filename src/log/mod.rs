//! The record of everything that crossed the wire.

mod credentials;
pub mod diff;
pub mod escapes;
pub mod filter;
pub mod frame;
pub mod matches;
mod needle;
pub mod redact;
#[cfg(test)]
mod sample;
pub mod saved;
pub mod store;
pub mod timeline;
