//! MCP Loupe: an inspector and pre-release audit for Model Context Protocol servers.
//!
//! The product is its programs. This library holds their code and promises no Rust API.
//! `docs/architecture.md` has the map.

// The page uses nearly all of the engine and the native programs a part of it, so dead code is
// judged in the wasm build.
#![cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]

mod audit;
mod client;
mod config;
mod content;
mod demo;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod log;
mod model;
#[cfg(not(target_arch = "wasm32"))]
#[warn(dead_code)]
#[doc(hidden)]
pub mod native;
mod oauth;
mod protocol;
mod recorder;
#[cfg(not(target_arch = "wasm32"))]
#[warn(dead_code)]
mod replay;
mod schema;
mod secrets;
mod session;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod ui;
#[cfg(target_arch = "wasm32")]
mod web;
mod wire;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod worker;
#[cfg(any(test, target_arch = "wasm32"))]
mod workspace;
