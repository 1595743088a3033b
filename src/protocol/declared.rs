//! What Loupe declares of itself. Servers offer other tools to other clients, so the page and an
//! audit on the command line must declare the same.

use serde_json::{Value, json};

use super::apps::MEDIA_TYPE;

/// The capabilities behind a server's questions.
pub fn questions() -> Value {
    json!({
        "elicitation": { "form": {}, "url": {} },
        "sampling": { "tools": {} },
        "roots": { "listChanged": true },
        "tasks": {
            "cancel": {},
            "requests": { "elicitation": { "create": {} }, "sampling": { "createMessage": {} } },
        },
    })
}

/// The name and the settings of the extension for MCP Apps.
pub fn apps() -> (&'static str, Value) {
    ("io.modelcontextprotocol/ui", json!({ "mimeTypes": [MEDIA_TYPE] }))
}
