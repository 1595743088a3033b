//! The members of each result and list entry. What another rule judges is left out.
//!
//! The official clients check a member that they know in every revision, so an optional one is
//! checked here even in a revision that does not have it yet.

use crate::protocol::item::ItemKind;
use crate::protocol::meta;
use Type::*;

pub enum Type {
    Text,
    Flag,
    Integer,
    /// A whole number from 0 up.
    Count,
    /// From 0 to 1.
    Fraction,
    /// A string or an integer.
    Token,
    /// With a time zone.
    Timestamp,
    OneOf(&'static [&'static str]),
    List(&'static Type),
    /// An object whose members all have one type.
    Map(&'static Type),
    /// An object with these members, and any others.
    Object(&'static [Member]),
    /// A content block, by its `type`.
    Block,
    /// A resource's text or blob.
    Contents,
}

pub struct Member {
    pub name: &'static str,
    pub kind: Type,
    pub is_required: bool,
}

const fn required(name: &'static str, kind: Type) -> Member {
    Member { name, kind, is_required: true }
}

const fn optional(name: &'static str, kind: Type) -> Member {
    Member { name, kind, is_required: false }
}

const ANY_OBJECT: Type = Object(&[]);
const META: Member = optional("_meta", ANY_OBJECT);
const TITLE: Member = optional("title", Text);
const DESCRIPTION: Member = optional("description", Text);
const MIME_TYPE: Member = optional("mimeType", Text);
const LIST_CHANGED: Member = optional("listChanged", Flag);
const ICON: Type = Object(&[
    required("src", Text),
    MIME_TYPE,
    optional("sizes", List(&Text)),
    optional("theme", OneOf(&["light", "dark"])),
]);
const ICONS: Member = optional("icons", List(&ICON));
const ANNOTATIONS: Member = optional(
    "annotations",
    Object(&[
        optional("audience", List(&OneOf(&["user", "assistant"]))),
        optional("priority", Fraction),
        optional("lastModified", Timestamp),
    ]),
);
/// Its name and version have a rule of their own.
const IMPLEMENTATION: Type = Object(&[TITLE, DESCRIPTION, ICONS, optional("websiteUrl", Text)]);
const TASKS: Type = Object(&[
    optional("list", ANY_OBJECT),
    optional("cancel", ANY_OBJECT),
    optional("requests", Object(&[optional("tools", Object(&[optional("call", ANY_OBJECT)]))])),
]);
const CAPABILITIES: Type = Object(&[
    optional("tools", Object(&[LIST_CHANGED])),
    optional("prompts", Object(&[LIST_CHANGED])),
    optional("resources", Object(&[LIST_CHANGED, optional("subscribe", Flag)])),
    optional("logging", ANY_OBJECT),
    optional("completions", ANY_OBJECT),
    optional("experimental", Map(&ANY_OBJECT)),
    optional("extensions", Map(&ANY_OBJECT)),
    optional("tasks", TASKS),
]);
const INSTRUCTIONS: Member = optional("instructions", Text);
const NEXT_CURSOR: Member = optional("nextCursor", Text);

const TOOL: &[Member] = &[
    required("name", Text),
    required("inputSchema", ANY_OBJECT),
    optional("outputSchema", ANY_OBJECT),
    optional(
        "annotations",
        Object(&[
            TITLE,
            optional("readOnlyHint", Flag),
            optional("destructiveHint", Flag),
            optional("idempotentHint", Flag),
            optional("openWorldHint", Flag),
        ]),
    ),
    optional(
        "execution",
        Object(&[optional("taskSupport", OneOf(&["forbidden", "optional", "required"]))]),
    ),
    TITLE,
    DESCRIPTION,
    ICONS,
    META,
];
const RESOURCE: &[Member] = &[
    required("uri", Text),
    required("name", Text),
    optional("size", Count),
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    ANNOTATIONS,
    ICONS,
    META,
];
const TEMPLATE: &[Member] = &[
    required("uriTemplate", Text),
    required("name", Text),
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    ANNOTATIONS,
    ICONS,
    META,
];
const ARGUMENT: Type =
    Object(&[required("name", Text), optional("required", Flag), TITLE, DESCRIPTION]);
const PROMPT: &[Member] = &[
    required("name", Text),
    optional("arguments", List(&ARGUMENT)),
    TITLE,
    DESCRIPTION,
    ICONS,
    META,
];

pub const TEXT_BLOCK: &[Member] = &[required("text", Text), ANNOTATIONS, META];
pub const MEDIA_BLOCK: &[Member] = &[required("data", Text), MIME_TYPE, ANNOTATIONS, META];
pub const LINK_BLOCK: &[Member] = RESOURCE;
pub const RESOURCE_BLOCK: &[Member] = &[required("resource", Contents), ANNOTATIONS, META];
pub const UNTYPED_BLOCK: &[Member] = &[required("type", Text)];
pub const TEXT_CONTENTS: &[Member] =
    &[required("uri", Text), required("text", Text), MIME_TYPE, META];
pub const BLOB_CONTENTS: &[Member] =
    &[required("uri", Text), required("blob", Text), MIME_TYPE, META];

pub const EVERY_RESULT: &[Member] = &[optional(
    "_meta",
    Object(&[
        optional(meta::PROGRESS_TOKEN, Token),
        optional(meta::RELATED_TASK, Object(&[required("taskId", Text)])),
        optional(meta::SERVER_INFO, IMPLEMENTATION),
    ]),
)];
/// From 2026-07-28. A question and a task are results too, but not final ones.
pub const MODERN_RESULT: &[Member] = &[required("resultType", OneOf(&["complete"]))];
pub const CACHEABLE_RESULT: &[Member] =
    &[required("ttlMs", Count), required("cacheScope", OneOf(&["public", "private"]))];
/// Before 2026-07-28.
pub const LEGACY_CALL_RESULT: &[Member] = &[optional("structuredContent", ANY_OBJECT)];
const OBJECT_SCHEMA: Type = Object(&[optional("properties", Map(&ANY_OBJECT))]);
pub const LEGACY_TOOL: &[Member] =
    &[optional("inputSchema", OBJECT_SCHEMA), optional("outputSchema", OBJECT_SCHEMA)];

pub fn of_item(kind: ItemKind) -> &'static [Member] {
    match kind {
        ItemKind::Tool => TOOL,
        ItemKind::Resource => RESOURCE,
        ItemKind::Template => TEMPLATE,
        ItemKind::Prompt => PROMPT,
        ItemKind::Skill => &[],
    }
}

const INITIALIZE: &[Member] =
    &[required("capabilities", CAPABILITIES), optional("serverInfo", IMPLEMENTATION), INSTRUCTIONS];
const DISCOVER: &[Member] = &[
    required("capabilities", CAPABILITIES),
    optional("supportedVersions", List(&Text)),
    INSTRUCTIONS,
];
const CALL: &[Member] = &[required("content", List(&Block)), optional("isError", Flag)];
const READ: &[Member] = &[required("contents", List(&Contents))];
const MESSAGE: Type = Object(&[required("role", Text), required("content", Block)]);
const GET: &[Member] = &[required("messages", List(&MESSAGE)), DESCRIPTION];
const COMPLETE: &[Member] = &[required(
    "completion",
    Object(&[
        required("values", List(&Text)),
        optional("total", Integer),
        optional("hasMore", Flag),
    ]),
)];
// The entries of a list are checked one by one, under their own names.
const TOOLS: &[Member] = &[required("tools", List(&ANY_OBJECT)), NEXT_CURSOR];
const RESOURCES: &[Member] = &[required("resources", List(&ANY_OBJECT)), NEXT_CURSOR];
const TEMPLATES: &[Member] = &[required("resourceTemplates", List(&ANY_OBJECT)), NEXT_CURSOR];
const PROMPTS: &[Member] = &[required("prompts", List(&ANY_OBJECT)), NEXT_CURSOR];
const SKILLS: &[Member] = &[required("skills", List(&ANY_OBJECT)), NEXT_CURSOR];
const SKILL: &[Member] = &[required("skill", ANY_OBJECT)];

/// `None` for a method that the table does not have.
pub fn of_result(method: &str) -> Option<&'static [Member]> {
    Some(match method {
        "initialize" => INITIALIZE,
        "server/discover" => DISCOVER,
        "tools/list" => TOOLS,
        "resources/list" => RESOURCES,
        "resources/templates/list" => TEMPLATES,
        "prompts/list" => PROMPTS,
        "skills/list" => SKILLS,
        "skills/get" => SKILL,
        "tools/call" => CALL,
        "resources/read" => READ,
        "prompts/get" => GET,
        "completion/complete" => COMPLETE,
        "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" => &[],
        _ => return None,
    })
}
