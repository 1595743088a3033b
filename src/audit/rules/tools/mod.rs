//! Rules on the definitions of tools.

mod annotation_conflict;
mod app_resource;
mod context_cost;
mod default_invalid;
mod header_annotation;
pub mod hidden_text;
mod host_compatibility;
pub mod host_reports;
mod host_requirement;
mod parameter_description;
mod parameter_type;
mod required_undefined;
mod required_with_default;
mod schema_invalid;
mod tool_description;
mod tool_name;

pub const RULES: &[super::Rule] = &[
    tool_name::RULE,
    tool_description::RULE,
    parameter_description::RULE,
    schema_invalid::RULE,
    required_undefined::RULE,
    required_with_default::RULE,
    default_invalid::RULE,
    parameter_type::RULE,
    annotation_conflict::RULE,
    header_annotation::RULE,
    hidden_text::RULE,
    host_compatibility::RULE,
    host_requirement::RULE,
    context_cost::RULE,
    app_resource::RULE,
];
