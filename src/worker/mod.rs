//! Heavy, pure jobs that run off the page's main thread.

pub mod audit;
pub mod baseline;
pub mod config;
