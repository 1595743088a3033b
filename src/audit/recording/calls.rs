//! Calls, reads and gets, each from its first request to its final result.

use std::collections::HashMap;
use std::time::Duration;

use crate::audit::rules::result_tokens;
use crate::log::frame::{Frame, FrameId, Kind};
use crate::protocol::item::ItemKind;
use crate::wire::envelope::is_error_result;
use crate::wire::json::{Json, Members};

/// The calls that a further round may belong to.
const MOST_WAITING: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Open,
    Cancelled,
    Succeeded,
    /// A result with `isError`, or a task that failed.
    ToolError,
    RpcError,
    /// An HTTP error with no JSON-RPC error in it.
    HttpError,
    /// The answer came, and cannot be read.
    Unreadable,
}

impl Ending {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::ToolError | Self::RpcError | Self::HttpError)
    }
}

#[derive(Clone)]
pub struct Call {
    pub session: usize,
    pub kind: ItemKind,
    pub key: String,
    /// Its first request.
    pub request: FrameId,
    pub started: Duration,
    /// As the host had last seen it.
    pub definition: Option<Json>,
    /// The request broke the protocol, so the server may refuse it.
    pub is_faulty: bool,
    pub ending: Ending,
    pub answer: Option<FrameId>,
    /// The answer is a member of a task's state.
    pub is_in_task: bool,
    pub elapsed: Duration,
    pub tokens: usize,
}

#[derive(Clone, Default)]
pub struct Calls {
    pub all: Vec<Call>,
    /// Those that were answered with `input_required`, and their `requestState`.
    waiting: Vec<(usize, Option<String>)>,
    tasks: HashMap<String, usize>,
}

pub fn kind_used_by(method: &str) -> Option<ItemKind> {
    match method {
        "tools/call" => Some(ItemKind::Tool),
        "resources/read" => Some(ItemKind::Resource),
        "prompts/get" => Some(ItemKind::Prompt),
        _ => None,
    }
}

impl Calls {
    /// The call of which this request is a further round.
    pub fn resume(&mut self, kind: ItemKind, key: &str, params: &Members) -> Option<usize> {
        params.get("inputResponses").or(params.get("requestState"))?;
        let state = params.string("requestState");
        let at = self.waiting.iter().rposition(|(index, given)| {
            let call = &self.all[*index];
            call.kind == kind && call.key == key && given.as_deref() == state.as_deref()
        })?;
        Some(self.waiting.remove(at).0)
    }

    pub fn of_task(&self, params: &Members) -> Option<usize> {
        self.tasks.get(&*params.string("taskId")?).copied()
    }

    pub fn cancel(&mut self, index: usize) {
        if self.all[index].ending == Ending::Open {
            self.all[index].ending = Ending::Cancelled;
        }
    }

    /// Takes the response to one of a call's requests. True if it is the final one, for rules to
    /// judge. `payload` is its result or its error.
    pub fn answer(
        &mut self,
        index: usize,
        method: &str,
        (id, frame): (FrameId, &Frame),
        payload: Option<&Json>,
    ) -> bool {
        let is_poll = method.starts_with("tasks/") && method != "tasks/result";
        let end = |calls: &mut Self, ending, result: Option<&Json>| {
            let call = &mut calls.all[index];
            (call.ending, call.answer, call.is_in_task) = (ending, Some(id), is_poll);
            call.elapsed = frame.time.saturating_sub(call.started);
            call.tokens = result.map_or(0, |it| result_tokens(&it.to_value()));
        };
        let result = match (frame.kind, payload) {
            (Kind::Result, Some(result)) => result,
            // A poll that fails says nothing of the task, and a cancelled call may get an error.
            _ if is_poll || self.all[index].ending == Ending::Cancelled => return false,
            (Kind::Error, _) => {
                end(self, Ending::RpcError, None);
                return true;
            }
            (Kind::Http, _) => {
                end(self, Ending::HttpError, None);
                return false;
            }
            _ => {
                end(self, Ending::Unreadable, None);
                return false;
            }
        };
        let members = Members::of(result.text()).unwrap_or(Members(Vec::new()));
        if is_poll {
            if self.all[index].answer.is_some() {
                return false;
            }
            match (members.string("status").as_deref(), result.member("result")) {
                (Some("failed"), _) if members.get("error").is_some() => {
                    end(self, Ending::RpcError, None);
                    return true;
                }
                (Some("completed" | "failed"), Some(result)) => {
                    end(self, ending_of(&result), Some(&result));
                    return true;
                }
                // In 2025-11-25 the result comes only if the host asks for it.
                (Some("completed"), None) => end(self, Ending::Succeeded, None),
                (Some("failed"), None) => end(self, Ending::ToolError, None),
                (Some("cancelled"), _) => self.cancel(index),
                _ => {}
            }
            return false;
        }
        let task = match members.string("resultType").as_deref() {
            Some("input_required") => {
                self.waiting.push((index, members.string("requestState").map(Into::into)));
                self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING));
                return false;
            }
            Some("task") => members.string("taskId"),
            _ if method == "tasks/result" => None,
            _ => members.object("task").and_then(|task| task.string("taskId")),
        };
        match &task {
            Some(task) => _ = self.tasks.insert(task.to_string(), index),
            None => end(self, ending_of(result), Some(result)),
        }
        task.is_none()
    }
}

fn ending_of(result: &Json) -> Ending {
    if is_error_result(result.text()) { Ending::ToolError } else { Ending::Succeeded }
}
