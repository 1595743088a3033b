//! MCP's vocabulary: revisions, headers, and tolerant views of what a server offers.

pub mod apps;
pub mod card;
pub mod declared;
pub mod headers;
pub mod item;
pub mod revision;
pub mod rpc_error;
pub mod server;

/// Keys of `_meta` that the specification reserves.
pub mod meta {
    pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    pub const PROGRESS_TOKEN: &str = "progressToken";
}

/// From the least severe to the most.
pub const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
