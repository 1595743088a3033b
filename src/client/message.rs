//! Writes a request as its era wants it.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::{Client, Error};
use crate::protocol::headers::header_params;
use crate::protocol::meta;
use crate::protocol::revision::Revision;
use crate::protocol::server::Transport;
use crate::wire::seam::{Headers, HttpRequest};

pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
/// Most requests fit in so many bytes.
const MESSAGE_ROOM: usize = 512;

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
        let mut text = String::with_capacity(MESSAGE_ROOM);
        text += r#"{"jsonrpc":"2.0","#;
        if draft.is_request {
            _ = write!(text, r#""id":{id},"#);
        }
        _ = write!(text, r#""method":{}"#, Value::from(draft.method.as_str()));
        let own = if draft.is_request { self.meta(draft, id, revision) } else { Vec::new() };
        if !(draft.params.is_null() && own.is_empty()) {
            text += r#","params":"#;
            write_params(&mut text, &draft.params, own);
        }
        text + "}"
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

/// `own` are members for `_meta`, whose names need no escape.
fn write_params(text: &mut String, params: &Value, own: Vec<(&str, Value)>) {
    if own.is_empty() || !(params.is_null() || params.is_object()) {
        _ = write!(text, "{params}");
    } else if let Some(given) = params.get("_meta") {
        let mut params = params.clone();
        for (key, value) in own {
            if (given.is_null() || given.is_object()) && given.get(key).is_none() {
                params["_meta"][key] = value;
            }
        }
        _ = write!(text, "{params}");
    } else {
        // The usual case needs no copy of the params.
        if params.as_object().is_some_and(|members| !members.is_empty()) {
            _ = write!(text, "{params}");
            text.pop();
            text.push(',');
        } else {
            text.push('{');
        }
        *text += r#""_meta":{"#;
        own.iter().for_each(|(key, value)| _ = write!(text, r#""{key}":{value},"#));
        text.pop();
        *text += "}}";
    }
}

pub fn client_info() -> Value {
    json!({ "name": "mcp-loupe", "version": env!("CARGO_PKG_VERSION") })
}
