//! The pre-release audit: probes gather evidence, and pure rules judge it.

pub mod baseline;
pub mod evidence;
pub mod finding;
pub mod plan;
pub mod report;
