//! What a server offers, as a file that has the same bytes for as long as the server is unchanged.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scope::Scope;
use crate::audit::report::escape;
use crate::protocol::item::ItemKind;

pub(super) const FORMAT: u64 = 1;
/// Four lists at their limit, indented.
pub const MAX_BYTES: usize = 512 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub(super) format: u64,
    /// `None` in a file from before scopes were kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    pub protocol_version: String,
    pub server: Value,
    pub capabilities: Value,
    pub instructions: Option<String>,
    /// The lists that could not be read whole, by their member's name.
    pub incomplete: BTreeSet<String>,
    pub(super) tools: Vec<Value>,
    pub(super) resources: Vec<Value>,
    pub(super) resource_templates: Vec<Value>,
    pub(super) prompts: Vec<Value>,
    /// `None` if the server declares none, and in a file from before they were kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) skills: Option<Vec<Value>>,
    /// By resource URI, prompt name and tool name. `answers` says what each holds.
    pub reads: BTreeMap<String, Value>,
    pub renders: BTreeMap<String, Value>,
    pub calls: BTreeMap<String, Value>,
    /// What each `<time>` stands for, by subject and in order. Null is the time of asking.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub times: BTreeMap<String, Vec<Option<String>>>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SnapshotError {
    #[error("it is over {} MB, which no snapshot is", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is not UTF-8 text; save it as UTF-8, or write it with --output")]
    Encoding,
    #[error("it has unresolved merge conflicts")]
    Conflicted,
    #[error("it is not a snapshot; `mcp-loupe snapshot` and the Audit tab make those")]
    Foreign,
    #[error("it has format {0}, and this version of Loupe reads format {FORMAT}; update Loupe")]
    Newer(u64),
    #[error("line {0} has a comment, and a snapshot is plain JSON; take the comment out")]
    Comment(usize),
    #[error("it is damaged: {0}")]
    Damaged(String),
}

impl Snapshot {
    pub fn read(bytes: &[u8]) -> Result<Self, SnapshotError> {
        #[derive(Deserialize)]
        struct Head {
            format: Option<Value>,
            capabilities: Option<serde::de::IgnoredAny>,
            reads: Option<serde::de::IgnoredAny>,
        }
        if bytes.len() > MAX_BYTES {
            return Err(SnapshotError::TooLarge);
        }
        let text = str::from_utf8(bytes).map_err(|_| SnapshotError::Encoding)?;
        let text = text.trim_start_matches('\u{feff}');
        if text.lines().any(|line| line.starts_with("<<<<<<< ")) {
            return Err(SnapshotError::Conflicted);
        }
        if text.trim_start().starts_with('[') || !text.contains("\"format\"") {
            return Err(SnapshotError::Foreign);
        }
        let damaged = |error: serde_json::Error| {
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            match line.as_bytes().get(error.column().saturating_sub(1)) {
                Some(b'/' | b'#') if error.is_syntax() => SnapshotError::Comment(error.line()),
                _ => SnapshotError::Damaged(error.to_string()),
            }
        };
        let head: Head = serde_json::from_str(text).map_err(damaged)?;
        match head.format.as_ref().and_then(Value::as_u64) {
            Some(newer) if newer > FORMAT => return Err(SnapshotError::Newer(newer)),
            _ if head.capabilities.or(head.reads).is_none() => return Err(SnapshotError::Foreign),
            Some(FORMAT) => {}
            _ => {
                return Err(SnapshotError::Damaged(format!(
                    "its format must be the number {FORMAT}"
                )));
            }
        }
        serde_json::from_str(text).map_err(damaged)
    }

    pub fn to_text(&self) -> String {
        escape::json(&serde_json::to_string_pretty(self).unwrap_or_default()) + "\n"
    }

    pub fn items(&self, kind: ItemKind) -> &[Value] {
        match kind {
            ItemKind::Tool => &self.tools,
            ItemKind::Resource => &self.resources,
            ItemKind::Template => &self.resource_templates,
            ItemKind::Prompt => &self.prompts,
            ItemKind::Skill => self.skills.as_deref().unwrap_or_default(),
        }
    }

    /// The server declared skills, and the release that wrote the file did not keep them.
    pub(super) fn lacks_skills(&self) -> bool {
        self.skills.is_none()
            && self.capabilities["extensions"][ItemKind::Skill.capability()].is_object()
    }

    pub fn is_complete(&self, kind: ItemKind) -> bool {
        !self.incomplete.contains(kind.list_member())
    }

    /// `name version`
    pub fn server_label(&self) -> String {
        let name = self.server["name"].as_str().unwrap_or("unnamed server");
        format!("{name} {}", self.server["version"].as_str().unwrap_or_default()).trim().to_owned()
    }
}

pub fn key_of(kind: ItemKind, item: &Value) -> &str {
    item[kind.key_member()].as_str().unwrap_or_default()
}
