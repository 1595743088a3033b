//! Baselines: a snapshot of what a server offers, and the changes between two snapshots.

mod answers;
pub mod change;
pub mod diff;
mod schema_diff;
pub mod snapshot;
mod steady;
#[cfg(test)]
mod tests;
