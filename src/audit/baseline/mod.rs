//! Baselines: a snapshot of what a server offers, and the changes between two snapshots.

mod answers;
pub mod change;
pub mod diff;
mod masks;
mod normalize;
mod pairs;
mod schema_diff;
pub mod scope;
mod skills;
pub mod snapshot;
mod taking;
#[cfg(test)]
mod tests;
pub mod usage;
