//! What the probes saw. It is plain data, so that the page can gather it and the worker judge it.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::finding::Subject;
use super::plan::Plan;
use crate::log::frame::FrameId;
use crate::protocol::headers;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::revision::Revision;
use crate::protocol::rpc_error::RpcError;
use crate::protocol::server::Server;
use crate::wire::flaw::Flaws;
use crate::wire::json::{Json, Members};
use crate::wire::seam::HttpHead;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub plan: Plan,
    /// `None` when the handshake failed.
    pub server: Option<Server>,
    /// Known even when the handshake failed.
    pub over_stdio: bool,
    /// The lists that were asked for. See `Evidence::list`.
    pub lists: Vec<List>,
    /// Every request and its answer, the handshake and the pages of the lists included.
    pub probes: Vec<Probe>,
    /// Frames that the session marked as malformed: the first few of each kind.
    pub flawed: Vec<FlawedFrame>,
    pub http: Vec<HttpProbe>,
    pub gaps: Vec<Gap>,
    /// Why the audit ended early: it was cancelled, or the server exited or hung.
    pub stopped: Option<String>,
}

impl Evidence {
    pub fn list(&self, kind: ItemKind) -> Option<&List> {
        self.lists.iter().find(|list| list.kind == kind)
    }

    pub fn items(&self, kind: ItemKind) -> &[Listed] {
        self.list(kind).map_or(&[], |list| &list.items)
    }

    pub fn probes_for(&self, purpose: Purpose) -> impl Iterator<Item = &Probe> {
        self.probes.iter().filter(move |probe| probe.purpose == purpose)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct List {
    pub kind: ItemKind,
    /// As the first read gave them, duplicates included.
    pub items: Vec<Listed>,
    /// Nothing is missing: every page was read, or the server has no such list.
    pub complete: bool,
    /// The page that gave a cursor for the second time.
    pub repeated_cursor: Option<FrameId>,
    /// The keys from a second whole read.
    pub reread: Option<Vec<String>>,
    /// The server announced a change while the list was being read.
    pub change_announced: bool,
}

impl List {
    pub fn new(kind: ItemKind, items: Vec<Listed>, complete: bool) -> Self {
        Self { kind, items, complete, repeated_cursor: None, reread: None, change_announced: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub struct Listed {
    pub item: Item,
    /// The response that held it, and its position there.
    pub frame: FrameId,
    pub index: usize,
}

/// The page hands the worker thousands of entries in one task, so each crosses as little as can be.
type Packed = (ItemKind, Json, FrameId, usize);

impl From<Listed> for Packed {
    fn from(Listed { item, frame, index }: Listed) -> Self {
        (item.kind, item.json, frame, index)
    }
}

impl From<Packed> for Listed {
    fn from((kind, json, frame, index): Packed) -> Self {
        Self { item: Item::new(kind, json), frame, index }
    }
}

/// Why a request was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Greeting,
    /// A page of a list. The result is kept without its items.
    Page,
    UnknownMethod,
    Completion,
    /// Reads a listed resource.
    Read,
    /// Reads a resource that does not exist.
    ReadMissing,
    /// Reads a template's expansion.
    ReadExpanded,
    /// Reads the resource of a tool's app.
    ReadApp,
    /// Gets a prompt with a value for every argument. The values are the same in every audit.
    Render,
    /// The same, with one argument changed.
    RenderVaried,
    /// A try at values that the prompt would accept, which it did not.
    RenderRefused,
    /// Gets a prompt without one required argument.
    RenderIncomplete,
    /// Calls a tool with the user's arguments.
    CallGiven,
    /// Calls a tool with arguments made from its schema.
    Call,
    /// The same, with only the required ones.
    CallMinimal,
    /// The same, with one value that is invalid or names nothing.
    CallInvalid,
    /// The user sent it, outside any audit.
    Ordinary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub purpose: Purpose,
    pub subject: Subject,
    pub method: String,
    pub params: Json,
    pub answer: Answer,
    /// The response, or the request if there was none.
    pub frame: Option<FrameId>,
    pub elapsed: Duration,
    /// Of the HTTP response that carried the answer.
    pub status: Option<u16>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Result(Json),
    Error(RpcError),
    /// The server sent something else, such as an HTTP error page. The text says what.
    Unusable(String),
    /// The time ran out or the server went away. The text says which.
    Silence(String),
    /// No fault of the server's: it wants a sign-in or asks a question, or a limit of ours was hit.
    Unobserved(String),
}

impl Probe {
    pub fn result(&self) -> Option<&Json> {
        match &self.answer {
            Answer::Result(result) => Some(result),
            _ => None,
        }
    }

    pub fn error(&self) -> Option<&RpcError> {
        match &self.answer {
            Answer::Error(error) => Some(error),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlawedFrame {
    pub frame: FrameId,
    pub flaws: Flaws,
    pub method: String,
    pub rpc_id: String,
    /// How the frame begins.
    pub excerpt: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HttpPurpose {
    /// A request of the session's own.
    Request,
    Notification,
    Get,
    UnknownSession,
    ForeignOrigin,
    Preflight,
    /// A request as a page on this machine would send it.
    LocalOrigin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpProbe {
    pub purpose: HttpPurpose,
    /// The JSON-RPC method that it carried, if any.
    pub method: String,
    pub frame: Option<FrameId>,
    /// With only the headers that rules read, or why there is no response to judge.
    pub head: Result<HttpHead, String>,
}

/// A part of the evidence that rules depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Area {
    Handshake,
    /// All the traffic of an audit that ran to its end.
    Whole,
    List(ItemKind),
    UnknownMethod,
    Http,
    Calls,
    Apps,
    Reads,
    Expansions,
    MissingResource,
    Renders,
}

/// Something that was not gathered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub area: Area,
    /// A whole sentence.
    pub reason: String,
}

impl Gap {
    /// The reason for each area that a running audit has yet to reach.
    pub const PENDING: &str = "The audit has not got this far.";
}

/// The headers that a browser client would ask leave to send.
pub fn browser_headers(revision: Revision, has_session: bool) -> Vec<&'static str> {
    let all = [
        (true, "Content-Type"),
        (revision.traits().version_header, headers::PROTOCOL_VERSION),
        (has_session, headers::SESSION_ID),
        (revision.is_modern(), headers::METHOD),
        (revision.is_modern(), headers::NAME),
    ];
    all.into_iter().filter_map(|(is_sent, name)| is_sent.then_some(name)).collect()
}

/// A page of a list with its array emptied, so that the items are held and parsed only once.
pub fn without_items(kind: ItemKind, page: &Json) -> Json {
    let Some(Members(members)) = Members::of(page.text()) else { return page.clone() };
    let member = |(name, text): &(Cow<str>, &str)| {
        let is_items = name == kind.list_member() && text.starts_with('[');
        format!("{}:{}", serde_json::Value::from(&**name), if is_items { "[]" } else { text })
    };
    Json::checked(&format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(",")))
}
