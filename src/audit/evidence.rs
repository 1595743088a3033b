//! What the probes saw. It is plain data, so that the page can gather it and the worker judge it.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Subject};
use super::plan::Plan;
use crate::client::FoundCard;
use crate::log::frame::FrameId;
use crate::oauth::Survey;
use crate::protocol::headers;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::revision::Revision;
use crate::protocol::rpc_error::RpcError;
use crate::protocol::server::Server;
use crate::secrets::Secrets;
use crate::wire::flaw::Flaws;
use crate::wire::host::CertificateCheck;
use crate::wire::json::{Json, Members};
use crate::wire::seam::HttpHead;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub plan: Plan,
    /// `None` when the handshake failed.
    pub server: Option<Server>,
    /// Known even when the handshake failed.
    pub over_stdio: bool,
    pub is_loopback: bool,
    /// `None` for a server that only this machine or its network can reach.
    pub is_https: Option<bool>,
    pub certificate_check: CertificateCheck,
    /// When the audit began and ended, since the Unix epoch.
    pub span: Range<Duration>,
    /// The lists that were asked for. See `Evidence::list`.
    pub lists: Vec<List>,
    /// Every request and its answer, the handshake and the pages of the lists included.
    pub probes: Vec<Probe>,
    /// Frames that the session marked as malformed: the first few of each kind.
    pub flawed: Vec<FlawedFrame>,
    pub http: Vec<HttpProbe>,
    /// Requests that a server must refuse.
    pub defective: Vec<Defective>,
    /// What the server sent of its own accord and should not have: the first few of each kind.
    pub untimely: Vec<Untimely>,
    /// How many progress notifications came.
    pub progress: usize,
    /// The requests that were turned away because the server did not know their session.
    pub lost_sessions: Vec<FrameId>,
    /// What the server and its authorization server publish, once it has asked for a token.
    pub authorization: Option<Survey>,
    pub card: Option<FoundCard>,
    /// The same audit in the server's other era, if it speaks both.
    pub other_era: Option<Box<Evidence>>,
    /// What ordinary use of the same program showed, in requests that the audit did not repeat.
    pub noticed: Vec<Finding>,
    pub gaps: Vec<Gap>,
    /// What Loupe was given, which the server must not give away.
    pub secrets: Secrets,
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

    /// Changes the plan of both eras.
    #[cfg(target_arch = "wasm32")]
    pub fn set_plan(&mut self, plan: Plan) {
        if let Some(other) = &mut self.other_era {
            other.plan = plan.clone();
        }
        self.plan = plan;
    }

    pub fn is_whole(&self, kind: ItemKind) -> bool {
        self.list(kind).is_some_and(|list| list.complete)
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
    /// `notifications/initialized`, which is kept only if it was not accepted.
    Initialized,
    Ping,
    /// Uses a capability that the server declares, such as `logging`.
    Capability,
    /// `subscriptions/listen`. Its first notification, with the request's id, stands for a result.
    Listen,
    /// Asks for a page with a cursor that the server never gave.
    InvalidCursor,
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
    /// Reads a file of a listed skill.
    ReadSkill,
    /// `skills/get` for a listed skill.
    GetSkill,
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
    /// The same, without one required argument.
    CallIncomplete,
    /// The user sent it, outside any audit.
    Ordinary,
}

impl Purpose {
    /// The request is one that a server may well refuse.
    pub fn invites_refusal(self) -> bool {
        matches!(
            self,
            Self::UnknownMethod
                | Self::InvalidCursor
                | Self::ReadMissing
                | Self::RenderVaried
                | Self::RenderRefused
                | Self::RenderIncomplete
                | Self::CallInvalid
                | Self::CallIncomplete
        )
    }
}

/// Who chose a request's values. Of several, the last of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Origin {
    /// There are none, or they are its own listed URI, defaults or examples.
    #[default]
    Server,
    User,
    Invented,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub purpose: Purpose,
    pub origin: Origin,
    pub subject: Subject,
    pub method: String,
    pub params: Json,
    pub answer: ProbeAnswer,
    /// The response, or the request if there was none.
    pub frame: Option<FrameId>,
    pub elapsed: Duration,
    /// The server asked the user or a model something before it answered.
    pub was_questioned: bool,
    /// Of the HTTP response that carried the answer.
    pub status: Option<u16>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ProbeAnswer {
    Result(Json),
    Error(RpcError),
    /// The server sent something else, such as an HTTP error page. The text says what.
    Unusable(String),
    /// The time ran out or the server went away. The text says which.
    Silence(String),
    /// The request did not get to its handler: it needs a sign-in, or a limit was hit.
    Unobserved(String),
    /// The server asks the user something first, and an audit answers for nobody.
    Question,
}

impl Probe {
    pub fn result(&self) -> Option<&Json> {
        match &self.answer {
            ProbeAnswer::Result(result) => Some(result),
            _ => None,
        }
    }

    pub fn error(&self) -> Option<&RpcError> {
        match &self.answer {
            ProbeAnswer::Error(error) => Some(error),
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
    /// The same with a foreign `Host`, as after DNS rebinding.
    ForeignHost,
    Preflight,
    /// A request as a page on this machine would send it.
    LocalOrigin,
    /// A request without the user's credentials.
    Anonymous,
    /// A request without the cookies that the server has set.
    Cookieless,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpProbe {
    pub purpose: HttpPurpose,
    /// The JSON-RPC method that it carried, if any.
    pub method: String,
    pub frame: Option<FrameId>,
    /// With only the headers that rules read, or why there is no response to judge.
    pub head: Result<HttpHead, Gap>,
    /// The JSON-RPC error in the body, for the audit's own requests.
    pub error: Option<RpcError>,
}

/// What is wrong with a request that a server must refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Defect {
    UnsupportedVersion,
    MissingMeta,
    MissingMethodHeader,
    WrongMethodHeader,
    WrongNameHeader,
    WrongVersionHeader,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Defective {
    pub defect: Defect,
    pub frame: Option<FrameId>,
    /// `None` on stdio.
    pub status: Option<u16>,
    pub error: Option<RpcError>,
}

impl Defective {
    pub fn was_served(&self) -> bool {
        self.error.is_none() && self.status.is_none_or(|status| status < 300)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lapse {
    ProgressNotRising,
    ProgressWithUnknownToken,
    ProgressAfterResponse,
    Request,
    /// A request that only a client sends.
    Echo,
    Log,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Untimely {
    pub lapse: Lapse,
    pub frame: FrameId,
    pub method: String,
}

/// A part of the evidence that rules depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Area {
    Handshake,
    /// All the traffic of an audit that ran to its end.
    Whole,
    List(ItemKind),
    /// The second read of the lists.
    Rereads,
    /// `ping`, the declared capabilities, and requests that must be refused.
    Conformance,
    UnknownMethod,
    Http,
    Authorization,
    OtherEra,
    /// The values that the user gave.
    Values,
    Calls,
    Apps,
    Reads,
    Expansions,
    MissingResource,
    Renders,
    /// The files of the skills.
    Skills,
    Card,
}

/// Something that was not gathered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub area: Area,
    /// A whole sentence.
    pub reason: String,
    /// The user's scope asked for it, so there can be no pass without it.
    pub in_scope: bool,
}

impl Gap {
    pub fn missed(area: Area, reason: impl Into<String>) -> Self {
        Self { area, reason: reason.into(), in_scope: true }
    }

    pub fn left_out(area: Area, reason: impl Into<String>) -> Self {
        Self { area, reason: reason.into(), in_scope: false }
    }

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
