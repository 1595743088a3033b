//! The record of everything that crossed the wire.

pub mod diff;
pub mod escapes;
pub mod filter;
pub mod frame;
pub mod matches;
mod needle;
#[cfg(test)]
mod sample;
pub mod saved;
pub mod store;
pub mod timeline;
