//! What real hosts reject, as dated data from public reports. Hosts change: check before relying.

use crate::audit::finding::Severity::{self, Info, Warning};

pub const READ_ON: &str = "2026-12-25";

pub struct Limit {
    pub severity: Severity,
    pub shape: &'static str,
    hosts: &'static str,
    url: &'static str,
    pub fix: &'static str,
}

impl Limit {
    pub fn source(&self) -> String {
        format!("reported for {}: {}", self.hosts, self.url)
    }
}

pub const TOOL_NAME: Limit = Limit {
    severity: Warning,
    shape: "A tool name outside `[a-zA-Z0-9_-]{1,64}`",
    hosts: "Claude and OpenAI",
    url: "https://github.com/evoila/meho/issues/2745",
    fix: "Use at most 64 letters, digits, underscores and hyphens, and no dots.",
};
pub const PARAMETER_NAME: Limit = Limit {
    severity: Warning,
    shape: "A parameter name outside `[a-zA-Z0-9_.-]{1,64}`",
    hosts: "Claude",
    url: "https://github.com/freee/freee-mcp/issues/15",
    fix: "Rename the parameter, and map it to the old name inside the handler.",
};
pub const ROOT_COMBINATOR: Limit = Limit {
    severity: Warning,
    shape: "`oneOf`, `anyOf` or `allOf` at the root of an input schema",
    hosts: "Claude and OpenAI",
    url: "https://github.com/anthropics/claude-code/issues/5319",
    fix: "Merge the branches into one object, or move the choice into a property.",
};
pub const NO_ITEMS: Limit = Limit {
    severity: Warning,
    shape: "An array without `items`",
    hosts: "VS Code and OpenAI",
    url: "https://github.com/apify/apify-mcp-server/issues/36",
    fix: "Add `items` with the type of the elements.",
};
pub const BOOLEAN_SCHEMA: Limit = Limit {
    severity: Warning,
    shape: "`true` or `false` as a property's schema",
    hosts: "Claude",
    url: "https://github.com/anthropics/claude-code/issues/92900",
    fix: "Write the schema as an object with a type.",
};
pub const UNICODE_CLASS: Limit = Limit {
    severity: Warning,
    shape: "`\\p{…}` in a pattern",
    hosts: "OpenAI",
    url: "https://github.com/langfuse/langfuse/issues/14770",
    fix: "Spell out the ranges, or check the value in the handler.",
};
pub const LONG_TEXT: Limit = Limit {
    severity: Warning,
    shape: "A description or instructions over 4,096 characters, which get cut",
    hosts: "Claude Code",
    url: "https://code.claude.com/docs/en/mcp",
    fix: "Shorten the text, and put what matters first.",
};
pub const TOOL_COUNT: Limit = Limit {
    severity: Warning,
    shape: "Over 128 tools",
    hosts: "OpenAI",
    url: "https://github.com/zed-industries/zed/issues/32946",
    fix: "Merge tools, or let users turn groups of them on.",
};
pub const NO_PROPERTIES: Limit = Limit {
    severity: Info,
    shape: "An input schema without `properties`",
    hosts: "OpenAI",
    url: "https://github.com/github/github-mcp-server/issues/1548",
    fix: "Add an empty `properties` object.",
};
pub const ENUM_VALUE: Limit = Limit {
    severity: Info,
    shape: "An `enum` value that is empty or not a string",
    hosts: "Gemini",
    url: "https://github.com/sbroenne/mcp-server-excel/issues/607",
    fix: "Use only non-empty strings in an `enum`.",
};
pub const TYPE_LIST: Limit = Limit {
    severity: Info,
    shape: "`type` as a list",
    hosts: "Gemini",
    url: "https://github.com/nanbingxyz/5ire/issues/218",
    fix: "Give one type, and leave an optional parameter out of `required`.",
};
pub const OUTPUT_DRAFT_7: Limit = Limit {
    severity: Info,
    shape: "An output schema that names draft-07",
    hosts: "Claude",
    url: "https://github.com/anthropics/claude-code/issues/88882",
    fix: "Leave `$schema` out, or generate the schema as 2020-12.",
};

#[cfg(not(target_arch = "wasm32"))]
pub const ALL: [Limit; 12] = [
    TOOL_NAME,
    PARAMETER_NAME,
    ROOT_COMBINATOR,
    NO_ITEMS,
    BOOLEAN_SCHEMA,
    UNICODE_CLASS,
    LONG_TEXT,
    TOOL_COUNT,
    NO_PROPERTIES,
    ENUM_VALUE,
    TYPE_LIST,
    OUTPUT_DRAFT_7,
];
