//! Snapshots of what a server offers, and the changes between two.
