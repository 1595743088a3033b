//! What replay says where the recording has nothing to say.

use serde_json::{Map, Value, json};
use strsim::levenshtein;

use super::matching::{Asked, DISCOVER, INITIALIZE, difference};
use super::rewrite::member;
use super::script::{Call, Script};
use crate::protocol::meta;
use crate::protocol::rpc_error::code;
use crate::secrets::{MaskLevel, Secrets};

const PARSE_ERROR: i64 = -32700;
/// How much of a call's params is quoted, or compared in search of the nearest.
const MOST_CHARACTERS: usize = 200;

pub struct Refusal {
    code: i64,
    pub message: String,
    data: Option<Value>,
    /// Over HTTP. A client takes 400 to mean that it tried the wrong era.
    pub status: u16,
}

impl Refusal {
    /// Any other code would be a claim about the server, such as that it has no such resource.
    fn new(message: &str) -> Self {
        let message = Secrets::default().mask(message, MaskLevel::Guessed);
        let message = format!("mcp-loupe replay: {message}");
        Self { code: code::INTERNAL_ERROR, message, data: None, status: 200 }
    }

    pub fn text(&self, id: &str) -> String {
        let mut error = json!({ "code": self.code, "message": self.message });
        if let Some(data) = &self.data {
            error["data"] = data.clone();
        }
        format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
    }

    pub fn unreadable(why: &str) -> Self {
        Self { code: PARSE_ERROR, status: 400, ..Self::new(why) }
    }

    pub fn not_recorded(script: &Script, asked: &Asked) -> Self {
        if let Some(refusal) = Self::of_another_era(script, asked) {
            return refusal;
        }
        let name = name_of(asked);
        let Some(nearest) = nearest(script, asked) else {
            return Self::new(&format!("{name} was not recorded, and nor was any other request."));
        };
        let path = difference(&nearest.asked.params, &asked.params);
        let how = match path.filter(|_| nearest.asked.method == asked.method) {
            Some(path) if path.starts_with(".inputResponses") => {
                format!(", in which the host answered the server differently, at params{path}")
            }
            Some(path) => format!(", which differs at params{path}"),
            None if nearest.asked.method != asked.method => String::new(),
            None if nearest.asked.version != asked.version => {
                ", in another protocol version".to_owned()
            }
            None => {
                ", which came after a tasks/update or tasks/cancel that has not come".to_owned()
            }
        };
        let nearest = quoted(nearest);
        Self::new(&format!("{name} was not recorded. The nearest recorded call is {nearest}{how}."))
    }

    pub fn unanswered(script: &Script, call: &Call) -> Self {
        let status = call.status.filter(|status| *status >= 300);
        let status = status.map(|it| format!(" The server refused it with HTTP {it}."));
        let (call_text, status) = (quoted(call), status.unwrap_or_default());
        Self::of_another_era(script, &call.asked).unwrap_or_else(|| {
            Self::new(&format!("{call_text} was recorded with no answer.{status}"))
        })
    }

    pub fn answered_differently(call: &Call, question: &str, path: &str) -> Self {
        Self::new(&format!(
            "the host answered {question} differently from the recording, at {}. What follows \
             that answer to {} was not recorded.",
            path.trim_start_matches('.'),
            quoted(call),
        ))
    }

    /// As a server of one era turns away the other, so that a client falls back or says why not.
    fn of_another_era(script: &Script, asked: &Asked) -> Option<Self> {
        let supported = &script.modern_versions;
        let requested = match &asked.version {
            None if asked.method == INITIALIZE && !script.has_legacy => {
                asked.params["protocolVersion"].clone()
            }
            Some(version) if !supported.contains(version) => version.as_str().into(),
            None if asked.method == DISCOVER && supported.is_empty() => Value::Null,
            _ => return None,
        };
        let method = &asked.method;
        if !supported.is_empty() {
            let versions = supported.join(", ");
            let message =
                format!("this {method} was not recorded. The recording is of {versions}.");
            let data = Some(json!({ "supported": supported, "requested": requested }));
            return Some(Self {
                code: code::UNSUPPORTED_VERSION,
                data,
                status: 400,
                ..Self::new(&message)
            });
        }
        let message = format!(
            "no answer to this {method} was recorded. The recording is of a protocol version that begins \
             with initialize."
        );
        let refusal = Self { code: code::METHOD_NOT_FOUND, status: 400, ..Self::new(&message) };
        (method != INITIALIZE).then_some(refusal)
    }
}

/// For a recording of a client that knew the era without asking. A client that does ask would take
/// an error to mean the earlier one, so it gets what the recorded results show, and no more.
pub fn discovery(script: &Script, asked: &Asked) -> Option<Value> {
    let is_spoken = asked.version.as_ref().is_some_and(|it| script.modern_versions.contains(it));
    if asked.method != DISCOVER || !is_spoken {
        return None;
    }
    let (mut capabilities, mut own_meta) = (Map::new(), Map::new());
    for call in script.calls.iter().filter(|it| it.succeeded() && it.asked.version.is_some()) {
        match call.asked.method.split('/').next() {
            Some(name @ ("tools" | "prompts" | "resources")) => {
                capabilities.insert(name.to_owned(), json!({}));
            }
            Some("completion") => _ = capabilities.insert("completions".to_owned(), json!({})),
            _ => {}
        }
        if own_meta.is_empty()
            && let Some(answer) = &call.answer
            && let Some(info) = member(&answer.text, &["result", "_meta", meta::SERVER_INFO])
            && let Ok(info) = serde_json::from_str(info)
        {
            own_meta.insert(meta::SERVER_INFO.to_owned(), info);
        }
    }
    Some(json!({
        "resultType": "complete",
        "supportedVersions": script.modern_versions,
        "capabilities": capabilities,
        "ttlMs": 0,
        "cacheScope": "private",
        "_meta": own_meta,
    }))
}

fn nearest<'a>(script: &'a Script, asked: &Asked) -> Option<&'a Call> {
    let requests =
        (0..script.groups.len()).map(|it| script.first_of(it)).filter(|it| it.is_request);
    let (method, subject) = (shortened(&asked.method), shortened(asked.subject()));
    let by_name = |call: &Call| {
        let Asked { method: other, params, .. } = &call.asked;
        let is_other_round = ["requestState", "inputResponses"]
            .map(|name| params.get(name).is_some() != asked.params.get(name).is_some());
        let subjects = levenshtein(&shortened(call.asked.subject()), &subject);
        (levenshtein(&shortened(other), &method), subjects, is_other_round)
    };
    let least = requests.clone().map(by_name).min()?;
    let params = shortened(&asked.params.to_string());
    requests.filter(|call| by_name(call) == least).min_by_key(|call| {
        let recorded = &call.asked.params;
        let distance = levenshtein(&shortened(&recorded.to_string()), &params);
        (difference(recorded, &asked.params).is_some(), distance)
    })
}

/// Without the caller's arguments, which nothing has masked.
fn name_of(asked: &Asked) -> String {
    shortened(format!("{} {}", asked.method, asked.subject()).trim_end())
}

fn quoted(call: &Call) -> String {
    let params = shortened(&call.asked.params.to_string());
    format!("{} {params} (frame {})", call.asked.method, call.frame.0)
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
