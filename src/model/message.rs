//! A conversation and a reply, in terms that both APIs have.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::{ModelError, Offer};
use crate::wire::json::Json;

/// In one reply.
const MOST_CALLS: usize = 128;

/// All that one request asks of a model.
#[derive(Clone, Default)]
pub struct Prompt {
    pub offer: Offer,
    pub messages: Vec<Message>,
    /// `auto`, `none` or `required`.
    pub tool_choice: Option<String>,
    pub max_tokens: Option<u64>,
    pub temperature: Option<Value>,
    pub stop_sequences: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Image {
        media_type: String,
        base64: String,
    },
    Call(ToolCall),
    Result {
        id: String,
        parts: Vec<Part>,
        is_error: bool,
    },
    /// Reasoning, which a provider wants back as it sent it.
    Thought(Value),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    /// As the model wrote them.
    pub name: String,
    pub arguments: String,
    /// Gemini's signature of the reasoning that led to it.
    pub(super) signature: Option<Value>,
    /// By which the stream adds to it.
    pub(super) index: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    /// At one of the prompt's stop sequences.
    Sequence,
    TokenLimit,
    /// In the API's own word.
    Other(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub(super) thoughts: Vec<Value>,
    /// `None` until the endpoint has said why the reply ends.
    pub stop: Option<Stop>,
    /// `None` where the endpoint gives no count.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// What the endpoint calls the model.
    pub model: Option<String>,
    pub elapsed: Duration,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self { role: Role::User, parts: vec![Part::Text(text.into())] }
    }
}

impl Part {
    /// For where only text can stand.
    pub fn text_of(parts: &[Self]) -> String {
        let texts = parts.iter().filter_map(|part| match part {
            Self::Text(text) => Some(text.clone()),
            Self::Image { media_type, .. } => Some(format!("[An image of type {media_type}]")),
            _ => None,
        });
        Vec::from_iter(texts).join("\n")
    }
}

impl ToolCall {
    /// The error is a clause.
    pub fn input(&self) -> Result<Json, String> {
        // So some endpoints write a call of a tool that takes none.
        if self.arguments.trim().is_empty() {
            return Ok(json!({}).into());
        }
        match Json::parse(self.arguments.trim()) {
            Ok(json) if json.text().starts_with('{') => Ok(json),
            Ok(_) => Err("the arguments are not a JSON object".to_owned()),
            Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
        }
    }

    /// Endpoints refuse a conversation with malformed arguments in it, even their own.
    pub(super) fn input_or_none(&self) -> Json {
        self.input().unwrap_or_else(|_| json!({}).into())
    }
}

impl Reply {
    /// Why it may not be all that the model meant to say, as a clause.
    pub fn shortfall(&self) -> Option<String> {
        match &self.stop {
            Some(Stop::TokenLimit) => Some("the reply reached the token limit".to_owned()),
            Some(Stop::Other(reason)) => {
                Some(format!("the endpoint ended the reply with {reason:?}"))
            }
            _ if self.text.trim().is_empty() && self.calls.is_empty() => {
                Some("the reply is empty".to_owned())
            }
            _ => None,
        }
    }

    /// Only the model that wrote it can use its reasoning.
    #[cfg(any(test, target_arch = "wasm32"))]
    pub fn to_message(&self, is_for_its_model: bool) -> Message {
        let thoughts = self.thoughts.iter().filter(|_| is_for_its_model).cloned();
        let calls = self.calls.iter().map(|call| match is_for_its_model {
            true => call.clone(),
            false => ToolCall { signature: None, ..call.clone() },
        });
        let parts = thoughts.map(Part::Thought).chain([Part::Text(self.text.clone())]);
        Message { role: Role::Assistant, parts: parts.chain(calls.map(Part::Call)).collect() }
    }

    pub(super) fn begin_call(&mut self, call: ToolCall) -> Result<(), ModelError> {
        if self.calls.len() == MOST_CALLS {
            return Err(ModelError::Unreadable(format!("it has over {MOST_CALLS} tool calls")));
        }
        self.calls.push(call);
        Ok(())
    }

    /// Some endpoints give no ids, or the same in each reply, and a result must name its call.
    pub(super) fn give_ids(&mut self, earlier: &[Message]) {
        let id_of =
            |part: &Part| if let Part::Call(call) = part { Some(call.id.clone()) } else { None };
        let mut taken: BTreeSet<_> =
            earlier.iter().flat_map(|it| &it.parts).filter_map(id_of).collect();
        let mut number = taken.len();
        for call in &mut self.calls {
            while call.id.is_empty() || !taken.insert(call.id.clone()) {
                number += 1;
                call.id = format!("call_{number}");
            }
        }
    }
}

/// Adds a piece of a streamed text to a member of an object.
pub(super) fn append(object: &mut Value, member: &str, piece: &str) {
    match &mut object[member] {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}
