//! Writes a request as its era wants it.

use serde_json::{Map, Value, json};

use super::{Client, Error};
use crate::protocol::headers::header_params;
use crate::protocol::meta;
use crate::protocol::revision::Revision;
use crate::protocol::server::Transport;
use crate::wire::seam::{Headers, HttpRequest};

pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// A request as it would be sent.
#[derive(Clone, Debug)]
pub struct Outgoing {
    /// `None` on stdio.
    pub http: Option<HttpRequest>,
    pub body: String,
}

/// A message that lacks only its id and what the connection adds.
#[derive(Clone)]
pub struct Draft {
    pub method: String,
    pub params: Value,
    pub is_request: bool,
    pub follows_tasks: bool,
}

impl Draft {
    pub fn request(method: &str, params: Value) -> Self {
        Self { method: method.to_owned(), params, is_request: true, follows_tasks: true }
    }

    /// The tool call in some raw bytes, if they are one.
    pub fn of_call(bytes: &[u8]) -> Option<Self> {
        let mut message: Value = serde_json::from_slice(bytes).ok()?;
        (message["method"] == "tools/call")
            .then(|| Self::request("tools/call", message["params"].take()))
    }

    pub fn notification(method: &str, params: Value) -> Self {
        Self { is_request: false, ..Self::request(method, params) }
    }
}

impl Client {
    /// The next request, if it were this one. Nothing is sent.
    pub fn preview(&self, method: &str, params: Value) -> Outgoing {
        let mut draft = Draft::request(method, params);
        self.ask_for_task(&mut draft);
        let session = self.0.session.borrow();
        let body = self.write(&draft, self.0.state.borrow().last_rpc_id + 1, session.revision());
        let extra = self.parameter_headers(&draft).unwrap_or_default();
        Outgoing { http: session.post_for(body.as_bytes(), &extra), body }
    }

    pub(super) fn write_next(&self, draft: &Draft, revision: Option<Revision>) -> String {
        self.0.state.borrow_mut().last_rpc_id += u64::from(draft.is_request);
        let id = self.0.state.borrow().last_rpc_id;
        self.write(draft, id, revision)
    }

    /// What the caller put in `_meta` stands, and params that are no object go as they are.
    fn write(&self, draft: &Draft, id: u64, revision: Option<Revision>) -> String {
        let mut params = draft.params.clone();
        let own = if draft.is_request { self.meta(draft, id, revision) } else { Vec::new() };
        for (key, value) in own {
            if (params.is_null() || params.is_object())
                && (params["_meta"].is_null() || params["_meta"].is_object())
                && params["_meta"].get(key).is_none()
            {
                params["_meta"][key] = value;
            }
        }
        let mut message = json!({ "jsonrpc": "2.0" });
        if draft.is_request {
            message["id"] = id.into();
        }
        message["method"] = draft.method.as_str().into();
        if !params.is_null() {
            message["params"] = params;
        }
        message.to_string()
    }

    fn meta(&self, draft: &Draft, id: u64, revision: Option<Revision>) -> Vec<(&str, Value)> {
        let mut members = Vec::new();
        if matches!(draft.method.as_str(), "tools/call" | "resources/read" | "prompts/get") {
            members.push((meta::PROGRESS_TOKEN, id.into()));
        }
        if let Some(revision) = revision.filter(|revision| revision.is_modern()) {
            let mut capabilities = self.capabilities();
            // Tasks have become an extension, in which only the server runs them.
            capabilities.as_object_mut().map(|members| members.shift_remove("tasks"));
            if draft.follows_tasks {
                capabilities["extensions"][TASKS_EXTENSION] = json!({});
            }
            members.push((meta::PROTOCOL_VERSION, revision.name().into()));
            members.push((meta::CLIENT_INFO, client_info()));
            members.push((meta::CLIENT_CAPABILITIES, capabilities));
            let level = self.0.state.borrow().log_level.clone();
            members.extend(level.map(|level| (meta::LOG_LEVEL, level.into())));
        }
        members
    }

    pub(super) fn capabilities(&self) -> Value {
        let state = self.0.state.borrow();
        let answerable = state.answerer.as_ref().map(|answerer| answerer.capabilities());
        let mut capabilities = answerable.filter(Value::is_object).unwrap_or(Map::new().into());
        for (name, settings) in &state.extensions {
            capabilities["extensions"][name] = settings.clone();
        }
        capabilities
    }

    /// The `Mcp-Param-*` headers of a tool call.
    pub(super) fn parameter_headers(&self, draft: &Draft) -> Result<Headers, Error> {
        let state = self.0.state.borrow();
        let mirrors = state.server.as_ref().is_some_and(|server| {
            server.revision.is_modern() && server.transport == Transport::StreamableHttp
        });
        let tool = draft.params["name"].as_str().and_then(|name| state.particular_tools.get(name));
        let (true, "tools/call", Some(tool)) = (mirrors, &*draft.method, tool) else {
            return Ok(Headers::default());
        };
        let params = header_params(tool.get("inputSchema")).map_err(|fault| {
            Error::Usage(format!("Clients must not call {:?} over HTTP: {fault}.", tool.key))
        })?;
        Ok(Headers(params.iter().filter_map(|it| it.header(&draft.params["arguments"])).collect()))
    }
}

pub fn client_info() -> Value {
    json!({ "name": "mcp-loupe", "version": env!("CARGO_PKG_VERSION") })
}
