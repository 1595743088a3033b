//! Rules on the host. Only a recording shows one, so they are no part of an ordinary audit, and
//! `audit/recording` finds their faults.

use super::Words;
use crate::audit::finding::{Group, Severity};
use crate::audit::recording::Mistake;

pub const MISTAKES: [Mistake; 8] = [
    Mistake::Malformed,
    Mistake::Handshake,
    Mistake::Header,
    Mistake::UnlistedTool,
    Mistake::Arguments,
    Mistake::Pagination,
    Mistake::StaleList,
    Mistake::NoResponse,
];

pub fn rule_of(mistake: Mistake) -> Words {
    let (id, severity, title, explanation, fix) = match mistake {
        Mistake::Malformed => (
            "client-malformed",
            Severity::Error,
            "The host sends well-formed JSON-RPC",
            "The host sent something that is not JSON-RPC 2.0, or text where only messages \
             belong. Servers refuse such a message or drop it, and the host then waits in vain.",
            "Write each message with an SDK or a JSON library, and nothing else to the server.",
        ),
        Mistake::Handshake => (
            "client-handshake",
            Severity::Error,
            "The host completes the handshake",
            "Up to 2025-11-25, a request came with no `initialize` or no \
             `notifications/initialized` before it. In 2026-07-28, a request's `_meta` lacks the \
             client's capabilities. Strict servers refuse such requests.",
            "Send `initialize`, wait for its result, and send `notifications/initialized`. In \
             2026-07-28, put the protocol version and the capabilities in each request's `_meta`.",
        ),
        Mistake::Header => (
            "client-header",
            Severity::Error,
            "The host sends the required HTTP headers",
            "A request over Streamable HTTP has the wrong `Accept` or `Content-Type`, or lacks \
             the `Mcp-Session-Id` that the server gave or, from 2025-06-18, \
             `MCP-Protocol-Version`. In 2026-07-28, that header, `Mcp-Method` and `Mcp-Name` must \
             also repeat the body.",
            "Send the header with every request, and check that no proxy takes it out.",
        ),
        Mistake::UnlistedTool => (
            "client-unlisted-tool",
            Severity::Warning,
            "The host calls only tools that it was offered",
            "The host read the whole list of tools, called a name that no list held, and the \
             call failed. A model may have made the name up, or the host left its own prefix on.",
            "Check a model's choice against the list, and send the name as the server gave it.",
        ),
        Mistake::Arguments => (
            "client-arguments",
            Severity::Error,
            "The host's arguments fit the schema",
            "A call's arguments break the `inputSchema` that the host had read, or lack an \
             argument that a prompt requires. Numbers and objects sent as strings are the usual \
             case. It is a warning if the server took them all the same.",
            "Give the model the whole schema, keep the JSON types of its arguments, and check \
             them before the call.",
        ),
        Mistake::Pagination => (
            "client-pagination",
            Severity::Warning,
            "The host reads every page of a list",
            "A page had a `nextCursor`, and the host went on to other requests without asking \
             for the next, within 5 seconds or by the end of the recording. Its model never \
             learns of the other tools. For the other lists this is advice.",
            "Repeat the request with `cursor` until a page has no `nextCursor`.",
        ),
        Mistake::StaleList => (
            "client-stale-list",
            Severity::Warning,
            "The host follows changes to the tools",
            "The server sent `notifications/tools/list_changed`, and the host called a tool that \
             was gone. It then went on without reading the list again. An ignored change that \
             made no call fail is not reported.",
            "Read the list again after each `notifications/tools/list_changed`.",
        ),
        Mistake::NoResponse => (
            "client-no-response",
            Severity::Warning,
            "The host answers the server's requests",
            "A request that needs no user, such as `ping` or `roots/list`, had no response when \
             the host sent one of its own 5 seconds or more later. Elicitation and sampling may \
             take any time, so they are not judged.",
            "Answer every request, with error -32601 if the host does not support it.",
        ),
    };
    Words { group: Group::Client, id, severity, passive: false, title, explanation, fix }
}
