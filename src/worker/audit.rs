//! Judging evidence.
