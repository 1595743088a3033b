//! Client.

pub mod diagnosis;
