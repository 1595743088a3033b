//! The record of everything that crossed the wire.

pub mod frame;
pub mod store;
