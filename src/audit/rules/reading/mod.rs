//! How rules read prose, content, schemas and sizes.

pub mod content;
pub mod failures;
pub mod schemas;
pub mod text;
pub mod tokens;
