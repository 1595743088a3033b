//! In 2025-11-25 a server may have the client run one of its requests as a task, and poll it.

use std::collections::VecDeque;

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, LocalBoxFuture, Shared, abortable, ready};
use serde_json::{Value, json};

use super::{Client, ServerRequest};
use crate::protocol::meta;
use crate::protocol::rpc_error::{RpcError, code};
use crate::wire::calendar::timestamp;
use crate::wire::limits;

type RpcResult = Result<Value, RpcError>;
const POLL_MS: u64 = 1000;

#[derive(Default)]
pub struct HostedTasks(VecDeque<HostedTask>);

struct HostedTask {
    /// As `tasks/get` gives it.
    state: Value,
    answer: Shared<LocalBoxFuture<'static, RpcResult>>,
    withdraw: AbortHandle,
}

impl HostedTask {
    fn is_working(&self) -> bool {
        self.state["status"] == "working"
    }

    fn end(&mut self, status: &str, now: String) {
        if self.is_working() {
            (self.state["status"], self.state["lastUpdatedAt"]) = (status.into(), now.into());
        }
    }
}

impl HostedTasks {
    fn find(&mut self, id: &Value) -> Option<&mut HostedTask> {
        self.0.iter_mut().find(|task| task.state["taskId"] == *id)
    }

    /// The oldest task that has ended gives way to a new one.
    fn make_room(&mut self) -> bool {
        let ended = self.0.iter().position(|task| !task.is_working());
        self.0.len() < limits::SERVER_REQUESTS || ended.and_then(|at| self.0.remove(at)).is_some()
    }

    pub fn withdraw_all(&mut self) {
        self.0.drain(..).for_each(|task| task.withdraw.abort());
    }
}

impl Client {
    /// Answers the request in the background, and gives the result that names its task.
    pub(super) fn ask_as_task(&self, request: ServerRequest) -> RpcResult {
        if !self.0.state.borrow_mut().hosted_tasks.make_room() {
            return Err(RpcError::new(code::INTERNAL_ERROR, "Too many tasks are waiting"));
        }
        let (id, now) = (json!(format!("question-{}", request.frame.0)), self.timestamp());
        let state = json!({
            "taskId": id, "status": "working", "createdAt": now, "lastUpdatedAt": now,
            "ttl": null, "pollInterval": POLL_MS,
        });
        let (answer, withdraw) = abortable(self.ask(request));
        let cancelled = |_| Err(RpcError::new(code::INVALID_PARAMS, "The task was cancelled"));
        let answer = answer.map(move |it| it.unwrap_or_else(cancelled)).boxed_local().shared();
        let task = HostedTask { state: state.clone(), answer: answer.clone(), withdraw };
        self.0.state.borrow_mut().hosted_tasks.0.push_back(task);
        let client = self.clone();
        self.0.runtime.spawn(Box::pin(async move {
            let status = if answer.await.is_ok() { "completed" } else { "failed" };
            if let Some(task) = client.0.state.borrow_mut().hosted_tasks.find(&id) {
                task.end(status, client.timestamp());
            }
        }));
        Ok(json!({ "task": state }))
    }

    /// Answers `tasks/get`, `tasks/result` or `tasks/cancel`.
    pub(super) fn report_task(
        &self,
        request: &ServerRequest,
    ) -> LocalBoxFuture<'static, RpcResult> {
        let refuse = |why| ready(Err(RpcError::new(code::INVALID_PARAMS, why))).boxed_local();
        let id = request.params.value()["taskId"].clone();
        let mut state = self.0.state.borrow_mut();
        let Some(task) = state.hosted_tasks.find(&id) else {
            return refuse("There is no such task");
        };
        match request.method.as_str() {
            "tasks/result" => {
                let related = move |mut result: Value| {
                    if let Some(members) = result.as_object_mut() {
                        members.insert(
                            "_meta".into(),
                            json!({ meta::RELATED_TASK: { "taskId": id } }),
                        );
                    }
                    result
                };
                return task.answer.clone().map(|answer| answer.map(related)).boxed_local();
            }
            "tasks/cancel" if !task.is_working() => return refuse("The task has ended"),
            "tasks/cancel" => {
                task.end("cancelled", self.timestamp());
                task.withdraw.abort();
            }
            _ => {}
        }
        ready(Ok(task.state.clone())).boxed_local()
    }

    fn timestamp(&self) -> String {
        timestamp(self.0.runtime.now())
    }
}
