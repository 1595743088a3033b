//! The pre-release audit: probes gather evidence, and pure rules judge it.

pub mod baseline;
pub mod consent;
pub mod evidence;
pub mod finding;
pub mod host;
pub mod judge;
#[cfg(not(target_arch = "wasm32"))]
pub mod load;
pub mod passive;
pub mod phrases;
pub mod plan;
pub mod probes;
pub mod recording;
pub mod report;
pub mod rules;
pub mod scanner;
pub mod testing;
pub mod tried;
pub mod verdict;
