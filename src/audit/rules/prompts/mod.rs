//! Rules on prompts and what they render.

mod prompt_argument_ignored;
mod prompt_description;
mod prompt_placeholder;
mod prompt_required_argument;
mod prompt_role;
mod prompt_unknown_tool;
mod prompt_unrenderable;

pub const RULES: &[super::Rule] = &[
    prompt_description::RULE,
    prompt_unrenderable::RULE,
    prompt_placeholder::RULE,
    prompt_argument_ignored::RULE,
    prompt_required_argument::RULE,
    prompt_role::RULE,
    prompt_unknown_tool::RULE,
];
