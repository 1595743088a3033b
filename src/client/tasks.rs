//! Follows a task to its result, as 2025-11-25 has it and as the 2026 extension does.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{Either, Fuse, FusedFuture, LocalBoxFuture, select};
use serde_json::{Map, Value, json};

use super::message::Draft;
use super::pump::OnUpdate;
use super::{Canceller, Client, Error, RequestOutcome, Update};
use crate::protocol::rpc_error::RpcError;
use crate::session::{Timeouts, back_off};
use crate::wire::envelope::Envelope;
use crate::wire::json::Json;

const USUAL_POLL_MS: u64 = 1000;
const SHORTEST_POLL_MS: u64 = 50;
const LONGEST_POLL_MS: u64 = 60_000;

/// Dropping it cancels the task, unless that has ended.
struct Task<'a> {
    client: &'a Client,
    id: String,
    news: OnUpdate,
    /// The latest answer about it.
    last: RequestOutcome,
    has_ended: bool,
    /// The keys of the questions that have been answered.
    answered: BTreeSet<String>,
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            let call = self.client.request("tasks/cancel", json!({ "taskId": self.id }));
            self.client.0.runtime.spawn_before_exit(Box::pin(async { drop(call.await) }));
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

    /// `last` is the answer that held `state`.
    pub(super) async fn follow_task(
        &self,
        last: RequestOutcome,
        state: Json,
        news: OnUpdate,
        canceller: &Canceller,
    ) -> RequestOutcome {
        let Some(id) = state.value()["taskId"].as_str().map(str::to_owned) else {
            let error = Error::Protocol("The server's task has no taskId.".to_owned());
            return RequestOutcome { result: Err(error), ..last };
        };
        let token = self.progress_token_of(&last);
        let mut progress = pin!(async {
            let token = token?;
            Some(self.wait(Some(news.clone()), |it, id| it.follow_progress(id, token)).await)
        });
        // It never ends, and reports for as long as it is held.
        _ = progress.as_mut().now_or_never();
        let (news, answered) = (news.clone(), BTreeSet::new());
        let mut task = Task { client: self, id, news, last, has_ended: false, answered };
        let result = task.follow(state, canceller).await;
        RequestOutcome { result, ..task.last.clone() }
    }

    fn progress_token_of(&self, outcome: &RequestOutcome) -> Option<String> {
        Envelope::scan(&self.0.log.borrow().get(outcome.request?)?.text())?.progress_token()
    }

    /// For a request that only reads, so that one bad moment does not cost a long task.
    async fn ask_until_answered(&self, draft: Draft, timeouts: Timeouts) -> RequestOutcome {
        let mut deadline = None;
        for failures in 0.. {
            let outcome = self.exchange(&draft, timeouts, None).await;
            let now = self.0.runtime.now();
            let is_cut_off = |error: &Error| {
                matches!(error, Error::Protocol(_)) && outcome.response.is_none()
                    || error.is_transient() && !matches!(error, Error::TimedOut(_))
            };
            let is_worth_it = outcome.result.as_ref().is_err_and(is_cut_off)
                && self.closed().is_none()
                && now < *deadline.get_or_insert(now + self.0.options.timeout);
            if !is_worth_it {
                return outcome;
            }
            self.0.runtime.sleep(back_off(failures)).await;
        }
        Err(Error::Closed).into()
    }
}

impl<'a> Task<'a> {
    async fn follow(&mut self, mut state: Json, canceller: &Canceller) -> Result<Json, Error> {
        let client = self.client;
        let is_modern = client.server().is_some_and(|server| server.revision.is_modern());
        let longest = client.0.options.longest;
        let deadline = client.0.runtime.now() + longest;
        let mut cancelled = canceller.hand_to_task();
        // In 2025-11-25 this request stays open while the server asks its questions.
        let mut result = Fuse::terminated();
        // The result that makes a task has none of its details.
        let mut is_detailed = false;
        loop {
            let status = self.report(&state);
            if !is_modern && status != "working" && result.is_terminated() {
                result = self.ask("tasks/result", client.timeouts(Some(longest))).fuse();
            }
            match status {
                "cancelled" => return Err(Error::Cancelled),
                "completed" | "failed" if !is_modern => return self.take(result.await),
                "completed" | "failed" if is_detailed => return ending_of(&state),
                "input_required" if is_modern && is_detailed => self.answer(&state).await?,
                _ => {}
            }
            if client.0.runtime.now() >= deadline {
                return Err(Error::TimedOut(longest));
            }
            if is_detailed || status == "working" || !is_modern {
                let pause = client.0.runtime.sleep(poll_interval(state.value()));
                match select(&mut result, select(&mut cancelled, pause)).await {
                    Either::Left((outcome, _)) => return self.finish(outcome).await,
                    Either::Right((Either::Left(_), _)) => {
                        cancelled = self.cancel(canceller).await;
                    }
                    Either::Right(_) => {}
                }
            }
            let outcome = self.ask("tasks/get", client.usual_timeouts()).await;
            (state, is_detailed) = (self.take(outcome)?, true);
        }
    }

    fn ask(&self, method: &str, timeouts: Timeouts) -> LocalBoxFuture<'a, RequestOutcome> {
        let draft = Draft::request(method, json!({ "taskId": self.id }));
        self.client.ask_until_answered(draft, timeouts).boxed_local()
    }

    fn take(&mut self, outcome: RequestOutcome) -> Result<Json, Error> {
        self.last = outcome;
        self.last.result.clone()
    }

    /// Gives its status.
    fn report<'s>(&mut self, state: &'s Json) -> &'s str {
        let status = state.value()["status"].as_str().unwrap_or_default();
        let message = state.value()["statusMessage"].as_str().map(str::to_owned);
        (self.news)(Update::Task { id: self.id.clone(), status: status.to_owned(), message });
        self.has_ended = matches!(status, "completed" | "failed" | "cancelled");
        status
    }

    /// The result came between two polls, and says nothing of how the task ended.
    async fn finish(&mut self, outcome: RequestOutcome) -> Result<Json, Error> {
        if outcome.response.is_some() {
            let draft = Draft::request("tasks/get", json!({ "taskId": self.id }));
            let last = self.client.exchange(&draft, self.client.usual_timeouts(), None).await;
            let is_cancelled = last.result.is_ok_and(|state| self.report(&state) == "cancelled");
            self.has_ended = true;
            if is_cancelled {
                return Err(Error::Cancelled);
            }
        }
        self.take(outcome)
    }

    /// Only the next poll shows what came of it. Gives what hears of the user's next try.
    async fn cancel(&mut self, canceller: &Canceller) -> oneshot::Receiver<()> {
        let draft = Draft::request("tasks/cancel", json!({ "taskId": self.id }));
        let outcome = self.client.exchange(&draft, self.client.usual_timeouts(), None).await;
        (self.news)(Update::CancelAnswered(outcome.result.err().map(|it| it.to_string())));
        canceller.hand_to_task()
    }

    async fn answer(&mut self, state: &Json) -> Result<(), Error> {
        let open = state.value()["inputRequests"].as_object().into_iter().flatten();
        let new = open.filter(|(key, _)| self.answered.insert((*key).clone()));
        let new: Map<_, _> = new.map(|(key, it)| (key.clone(), it.clone())).collect();
        if !new.is_empty() {
            let answers = self.client.answer_each(&new, &self.last).await?;
            let params = json!({ "taskId": self.id, "inputResponses": answers });
            let draft = Draft::request("tasks/update", params);
            self.take(self.client.exchange(&draft, self.client.usual_timeouts(), None).await)?;
        }
        Ok(())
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
