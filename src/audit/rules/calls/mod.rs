//! Rules on what calls return.

mod binary_content;
mod empty_content;
pub mod error_unflagged;
mod ghost_tool;
mod output_schema;
mod oversized;
mod schema_mismatch;
mod tool_failure;
mod tool_required_argument;
mod unsafe_integer;
mod unstructured_result;

pub const RULES: &[super::Rule] = &[
    ghost_tool::RULE,
    tool_failure::RULE,
    schema_mismatch::RULE,
    tool_required_argument::RULE,
    empty_content::RULE,
    output_schema::RULE,
    error_unflagged::RULE,
    binary_content::RULE,
    unstructured_result::RULE,
    oversized::RULE,
    unsafe_integer::RULE,
];
