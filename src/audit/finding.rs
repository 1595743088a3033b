//! What an audit concludes: findings, the checks that hold them, and the report.

use std::cmp::{Ordering, Reverse};
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::host::HostReport;
use super::plan::Level;
use super::recording::ToolUse;
use super::tried::Tried;
use crate::log::frame::FrameId;
use crate::protocol::item::ItemKind;
use crate::protocol::revision::Revision;
use crate::protocol::server::Transport;

/// More findings of one kind than this fold into one row.
const UNFOLDED: usize = 3;

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// The sections of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    Protocol,
    Http,
    Authorization,
    Tools,
    Calls,
    Resources,
    Prompts,
    Extensions,
    /// The host of a recording.
    Client,
}

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Self::Protocol => "Protocol",
            Self::Http => "HTTP",
            Self::Authorization => "Authorization",
            Self::Tools => "Tools",
            Self::Calls => "Tool calls",
            Self::Resources => "Resources",
            Self::Prompts => "Prompts",
            Self::Extensions => "Extensions",
            Self::Client => "The host, in a recording",
        }
    }
}

/// What a finding or a probe is about. It displays as `tool get_order`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    Server,
    /// The one in a recording.
    Host,
    Method(String),
    Item(ItemKind, String),
}

impl Subject {
    pub fn of_request(method: &str, params: &serde_json::Value) -> Self {
        let kind = match method {
            "initialize" | "server/discover" => return Self::Server,
            "tools/call" => ItemKind::Tool,
            "resources/read" => ItemKind::Resource,
            "prompts/get" => ItemKind::Prompt,
            _ => return Self::Method(method.to_owned()),
        };
        Self::Item(kind, params[kind.key_member()].as_str().unwrap_or_default().to_owned())
    }

    /// The name without its noun.
    pub fn key(&self) -> &str {
        match self {
            Self::Server => "server",
            Self::Host => "host",
            Self::Method(key) | Self::Item(_, key) => key,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Server | Self::Host => f.write_str(self.key()),
            Self::Method(method) => write!(f, "method {method}"),
            Self::Item(kind, key) => write!(f, "{} {key}", kind.noun()),
        }
    }
}

/// The subject and the message may quote the server, so whoever shows them escapes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub subject: Subject,
    pub message: String,
    /// The same for all findings of one kind.
    pub fix: String,
    pub frame: Option<FrameId>,
    /// To the offending value, from the root of the frame's message.
    pub pointer: Option<String>,
}

impl Finding {
    /// The gravest first, and those with one fix together, so that they fold into one row.
    pub fn order(&self, other: &Self) -> Ordering {
        (Reverse(self.severity), &self.fix).cmp(&(Reverse(other.severity), &other.fix))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckOutcome {
    /// For all that the scope let it judge. It may have advice.
    Passed,
    /// It has a warning or an error.
    Failed,
    NotApplicable(String),
    /// It saw nothing, or not all that the scope asked for, and found no fault.
    NotChecked(String),
}

impl CheckOutcome {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NotApplicable(_) => "not applicable",
            Self::NotChecked(_) => "not checked",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Passed | Self::Failed => None,
            Self::NotApplicable(reason) | Self::NotChecked(reason) => Some(reason),
        }
    }
}

/// How one server did by one rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub rule: String,
    pub group: Group,
    /// What holds when it passes.
    pub title: String,
    pub outcome: CheckOutcome,
    /// If it was not checked, that is only because of the scope.
    pub is_left_out: bool,
    /// The gravest first, and those of one kind together.
    pub findings: Vec<Finding>,
    /// How many more findings the user chose to ignore.
    pub ignored: usize,
    /// Whether one of those is an error.
    pub ignores_error: bool,
}

impl Check {
    pub fn severity(&self) -> Option<Severity> {
        self.findings.first().map(|finding| finding.severity)
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Finding]> {
        rows(&self.findings)
    }
}

/// Each row holds one finding, or many neighbours of one kind. None is empty.
pub fn rows(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    let kinds = findings.chunk_by(|a, b| a.severity == b.severity && a.fix == b.fix);
    kinds.flat_map(|kind| kind.chunks(if kind.len() > UNFOLDED { kind.len() } else { 1 }))
}

/// The estimated tokens that a tool's definition takes from a model's context.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCost {
    pub name: String,
    pub tokens: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub server_name: Option<String>,
    pub server_version: Option<String>,
    /// `None`, like the transport, when the handshake failed.
    pub revision: Option<Revision>,
    pub transport: Option<Transport>,
    /// The revision in which its other era was audited.
    pub other_revision: Option<Revision>,
    pub level: Level,
    pub elapsed: Duration,
    /// In the order of `ItemKind::ALL`.
    pub counts: [usize; ItemKind::ALL.len()],
    /// The tools for which a call was sent.
    pub called: Vec<String>,
    /// Every rule, group by group.
    pub checks: Vec<Check>,
    /// Sentences on what the scope asked for and the audit did not see. With one, there is no pass.
    pub incomplete: Vec<String>,
    /// Sentences on what lies outside the scope.
    pub left_out: Vec<String>,
    /// The worst first.
    pub tried: Vec<Tried>,
    pub hosts: Vec<HostReport>,
    /// The heaviest first.
    pub costs: Vec<ToolCost>,
    /// Only in the audit of a recording.
    pub recorded: Option<Recorded>,
}

/// What a recording shows beside the server's findings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    pub frames: u32,
    /// Each as `name version`.
    pub hosts: Vec<String>,
    /// Which of the report's counts are of a whole list.
    pub whole_lists: [bool; ItemKind::ALL.len()],
    pub tools: Vec<ToolUse>,
    /// The host's, the gravest first.
    pub mistakes: Vec<Finding>,
    /// How many more of them the user chose to ignore.
    pub ignored: usize,
}

impl Report {
    /// Skills are left out where there are none.
    pub fn counted_kinds(&self) -> impl Iterator<Item = (ItemKind, usize)> {
        let counts = ItemKind::ALL.into_iter().zip(self.counts);
        counts.filter(|(kind, count)| *kind != ItemKind::Skill || *count > 0)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.checks.iter().flat_map(|check| &check.findings)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings().filter(|finding| finding.severity == severity).count()
    }
}
