//! Follows a task to its result, as 2025-11-25 has it and as the 2026 extension does.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::message::Draft;
use super::pump::OnUpdate;
use super::{Client, Error, RequestOutcome, Update};
use crate::protocol::rpc_error::RpcError;
use crate::wire::json::Json;

const USUAL_POLL_MS: u64 = 1000;
const SHORTEST_POLL_MS: u64 = 50;
const LONGEST_POLL_MS: u64 = 60_000;

/// Cancels the task unless it has ended.
struct Running {
    client: Client,
    /// The params that name the task.
    params: Value,
    has_ended: bool,
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.has_ended {
            // Not `once`: a server refuses this from a client that does not declare the extension.
            let call = self.client.request("tasks/cancel", self.params.take());
            self.client.0.runtime.spawn(Box::pin(async { drop(call.await) }));
        }
    }
}

impl Client {
    /// In 2025-11-25 the client asks for a task, and must where the tool requires one.
    pub(super) fn ask_for_task(&self, draft: &mut Draft) {
        let state = self.0.state.borrow();
        let is_legacy = state.server.as_ref().is_some_and(|server| !server.revision.is_modern());
        let tool = draft.params["name"].as_str().and_then(|name| state.particular_tools.get(name));
        let is_required = tool.is_some_and(|it| it.get("execution")["taskSupport"] == "required");
        if is_legacy
            && draft.method == "tools/call"
            && draft.follows_tasks
            && is_required
            && let Some(params) = draft.params.as_object_mut()
        {
            params.entry("task").or_insert_with(|| json!({}));
        }
    }

    /// `last` is the answer that held `task`.
    pub(super) async fn follow_task(
        &self,
        mut last: RequestOutcome,
        task: Json,
        news: OnUpdate,
    ) -> RequestOutcome {
        let result = self.poll_task(&mut last, task, &news).await;
        RequestOutcome { result, ..last }
    }

    async fn poll_task(
        &self,
        last: &mut RequestOutcome,
        mut task: Json,
        news: &OnUpdate,
    ) -> Result<Json, Error> {
        let id = task.value()["taskId"].as_str().map(str::to_owned);
        let id = id.ok_or(Error::Protocol("The server's task has no taskId.".to_owned()))?;
        let params = json!({ "taskId": id });
        let mut running =
            Running { client: self.clone(), params: params.clone(), has_ended: false };
        let is_modern = self.server().is_some_and(|server| server.revision.is_modern());
        let (longest, usual) = (self.0.options.longest, self.usual_timeouts());
        let deadline = self.0.runtime.now() + longest;
        let mut answered = BTreeSet::new();
        // The result that makes a task has none of its details.
        let mut is_detailed = false;
        loop {
            let fields = task.value();
            let status = fields["status"].as_str().unwrap_or_default();
            let message = fields["statusMessage"].as_str().map(str::to_owned);
            news(Update::Task { id: id.clone(), status: status.to_owned(), message });
            running.has_ended = matches!(status, "completed" | "failed" | "cancelled");
            match status {
                "cancelled" => return Err(Error::Cancelled),
                // This request stays open while the server asks its questions.
                "completed" | "failed" | "input_required" if !is_modern => {
                    let draft = Draft::request("tasks/result", params);
                    *last = self.exchange(&draft, self.timeouts(Some(longest)), None).await;
                    running.has_ended |= last.response.is_some();
                    return last.result.clone();
                }
                "completed" | "failed" if is_detailed => return ending_of(&task),
                "input_required" if is_detailed => {
                    let open = fields["inputRequests"].as_object().into_iter().flatten();
                    let new = open.filter(|(key, _)| answered.insert((*key).clone()));
                    let new: Map<_, _> = new.map(|(key, it)| (key.clone(), it.clone())).collect();
                    if !new.is_empty() {
                        let mut params = params.clone();
                        params["inputResponses"] = self.answer_each(&new, last).await?;
                        *last = self
                            .exchange(&Draft::request("tasks/update", params), usual, None)
                            .await;
                        last.result.clone()?;
                    }
                }
                _ => {}
            }
            if self.0.runtime.now() >= deadline {
                return Err(Error::TimedOut(longest));
            }
            if is_detailed || status == "working" {
                self.0.runtime.sleep(poll_interval(fields)).await;
            }
            *last = self.exchange(&Draft::request("tasks/get", params.clone()), usual, None).await;
            (task, is_detailed) = (last.result.clone()?, true);
        }
    }
}

fn ending_of(task: &Json) -> Result<Json, Error> {
    match (task.member("result"), task.member("error")) {
        (_, Some(error)) if task.value()["status"] == "failed" => Err(Error::Rpc(RpcError(error))),
        (Some(result), _) => Ok(result),
        _ => Err(Error::Protocol("The task ended with neither a result nor an error.".to_owned())),
    }
}

fn poll_interval(task: &Value) -> Duration {
    let asked = task["pollIntervalMs"].as_u64().or(task["pollInterval"].as_u64());
    Duration::from_millis(asked.unwrap_or(USUAL_POLL_MS).clamp(SHORTEST_POLL_MS, LONGEST_POLL_MS))
}
