//! What a server offers, as a file that has the same bytes for as long as the server is unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answers;
use super::steady::{Clock, sort_list, sort_schema};
use crate::audit::evidence::{Answer, Evidence, Probe, Purpose};
use crate::audit::report::escape;
use crate::log::redact::{Secrets, is_commonplace};
use crate::protocol::item::{Item, ItemKind};

const FORMAT: u64 = 1;
/// Four lists at their limit, indented.
pub const MAX_BYTES: usize = 512 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    format: u64,
    pub protocol_version: String,
    pub server: Value,
    pub capabilities: Value,
    pub instructions: Option<String>,
    /// The lists that could not be read whole, by their member's name.
    pub incomplete: BTreeSet<String>,
    tools: Vec<Value>,
    resources: Vec<Value>,
    resource_templates: Vec<Value>,
    prompts: Vec<Value>,
    /// By resource URI, prompt name and tool name. `answers` says what each holds.
    pub reads: BTreeMap<String, Value>,
    pub renders: BTreeMap<String, Value>,
    pub calls: BTreeMap<String, Value>,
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
    /// `None` when the handshake failed. `now` tells today's date from other dates.
    pub fn of(evidence: &Evidence, now: Duration, secrets: &Secrets) -> Option<Self> {
        let server = evidence.server.as_ref()?;
        let clock = Clock::at(now);
        // A mask in a name or an enum reads as a breaking change, so a password that is a plain
        // word is masked only in prose, and a mere setting nowhere.
        let in_prose = secrets.certain(|_| true);
        let in_names = secrets.certain(|secret| !is_commonplace(secret.as_bytes()));
        let steady = |text: &str| clock.stopped(&in_prose.words(text));
        let redact = |text: &str| in_names.words(text);
        let stored = |mut value: Value| {
            for_each_string("", &mut value, &|member, text| match member {
                "description" => steady(text),
                _ => redact(text),
            });
            value.sort_all_objects();
            value
        };
        let [tools, resources, resource_templates, prompts] = ItemKind::ALL.map(|kind| {
            let items = evidence.items(kind).iter().map(|it| stored(definition(&it.item)));
            let mut items: Vec<_> = items.collect();
            items.sort_by_cached_key(|item| (key_of(kind, item).to_owned(), item.to_string()));
            items
        });
        let answered = |purposes: &[Purpose], summary: &dyn Fn(Value) -> Value| {
            let probes = purposes.iter().flat_map(|&purpose| evidence.probes_for(purpose));
            let entry = |probe: &Probe| {
                let answer = match &probe.answer {
                    Answer::Result(result) => summary(result.to_value()),
                    Answer::Error(error) => serde_json::json!({ "error": error.code() }),
                    _ => return None,
                };
                Some((redact(probe.subject.key()), stored(answer)))
            };
            probes.filter_map(entry).collect()
        };
        let is_incomplete = |kind: &ItemKind| !evidence.list(*kind).is_some_and(|it| it.complete);
        let incomplete = ItemKind::ALL.into_iter().filter(is_incomplete);
        Some(Self {
            format: FORMAT,
            protocol_version: server.revision.name().to_owned(),
            server: stored(server.identity().clone()),
            capabilities: stored(server.capabilities().clone()),
            instructions: server.instructions().map(steady),
            incomplete: incomplete.map(|kind| kind.list_member().to_owned()).collect(),
            tools,
            resources,
            resource_templates,
            prompts,
            reads: answered(&[Purpose::Read], &|result| answers::read(&result, &steady)),
            renders: answered(&[Purpose::Render], &|result| answers::render(&result, &steady)),
            calls: answered(&[Purpose::Call, Purpose::CallGiven], &|it| {
                answers::call(&it, &steady)
            }),
        })
    }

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
        [&self.tools, &self.resources, &self.resource_templates, &self.prompts][kind as usize]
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

fn definition(item: &Item) -> Value {
    let mut definition = item.json.to_value();
    for (member, value) in definition.as_object_mut().into_iter().flatten() {
        match (member.as_str(), value) {
            ("inputSchema" | "outputSchema", schema) => sort_schema(schema),
            ("arguments", Value::Array(arguments)) => {
                sort_list(arguments);
                arguments.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
            }
            ("icons", Value::Array(icons)) => sort_list(icons),
            ("annotations", Value::Object(annotations)) => {
                annotations.shift_remove("lastModified");
                if let Some(Value::Array(audience)) = annotations.get_mut("audience") {
                    sort_list(audience);
                }
            }
            _ => {}
        }
    }
    definition
}

/// `replace` is given the name of the member that holds the string, and the string.
fn for_each_string(member: &str, value: &mut Value, replace: &dyn Fn(&str, &str) -> String) {
    match value {
        Value::String(text) => *text = replace(member, text),
        Value::Array(list) => list.iter_mut().for_each(|it| for_each_string("", it, replace)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(name, it)| for_each_string(name, it, replace));
        }
        _ => {}
    }
}
