//! A request from start to end, which may take several rounds or become a task.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{AbortHandle, AbortRegistration, Abortable, LocalBoxFuture};
use serde_json::Value;

use super::message::Draft;
use super::pump::OnUpdate;
use super::{Client, Error, RequestOutcome, Update};
use crate::session::{Timeouts, back_off};
use crate::wire::json::{Json, Members};
use crate::wire::limits;

/// Nothing is sent until it is awaited. Dropping its future cancels it.
#[must_use]
pub struct PendingCall {
    client: Client,
    content: Content,
    timeouts: Timeouts,
    on_update: Option<OnUpdate>,
    canceller: Canceller,
    cancellation: AbortRegistration,
}

enum Content {
    Message(Draft),
    Raw(Vec<u8>),
}

#[derive(Clone)]
pub struct Canceller {
    abort: AbortHandle,
    /// Set while the call follows a task, which only its server can end.
    task: Arc<Mutex<Option<oneshot::Sender<()>>>>,
}

impl Canceller {
    /// A task's call goes on until the server says how it ended, or until this is called again.
    pub fn cancel(&self) {
        match self.task.lock().ok().and_then(|mut task| task.take()) {
            Some(task) => _ = task.send(()),
            None => self.abort.abort(),
        }
    }

    pub(super) fn hand_to_task(&self) -> oneshot::Receiver<()> {
        let (cancel, cancelled) = oneshot::channel();
        _ = self.task.lock().map(|mut task| *task = Some(cancel));
        cancelled
    }
}

impl Client {
    /// `params` may be null, or hold a `_meta` whose members replace ours.
    pub fn request(&self, method: &str, params: Value) -> PendingCall {
        self.call(Content::Message(Draft::request(method, params)))
    }

    /// Sends bytes as they are. Unless they are a request, the result is `null`.
    pub fn send_raw(&self, bytes: Vec<u8>) -> PendingCall {
        self.call(Content::Raw(bytes))
    }

    fn call(&self, content: Content) -> PendingCall {
        let (handle, cancellation) = AbortHandle::new_pair();
        PendingCall {
            client: self.clone(),
            content,
            timeouts: self.usual_timeouts(),
            on_update: None,
            canceller: Canceller { abort: handle, task: Arc::default() },
            cancellation,
        }
    }

    /// Answers the server's questions and follows its task, until there is a final result. What is
    /// rare is boxed, since every call moves this future.
    async fn see_through(
        &self,
        mut draft: Draft,
        timeouts: Timeouts,
        news: OnUpdate,
        canceller: &Canceller,
    ) -> RequestOutcome {
        let asked_for_task = draft.params.get("task").is_some();
        let is_modern = self.server().is_some_and(|server| server.revision.is_modern());
        let (mut rounds, mut pauses, mut asked) = (0, 0, self.0.runtime.now());
        loop {
            let outcome = self.exchange(&draft, timeouts, Some(news.clone())).await;
            let Some(result) = outcome.result.clone().ok().filter(|_| draft.follows_tasks) else {
                return outcome;
            };
            let task = match is_modern.then(|| result_type(&result)).flatten().as_deref() {
                Some("input_required") => None,
                Some("task") => Some(result.clone()),
                _ if asked_for_task && !is_modern && result.member("task").is_some() => {
                    result.member("task")
                }
                _ => {
                    self.notice_list(&draft, &result);
                    return outcome;
                }
            };
            if let Some(task) = task {
                return Box::pin(self.follow_task(outcome, task, news, canceller)).await;
            }
            let fail = |error| RequestOutcome { result: Err(error), ..outcome.clone() };
            let questions = result.value()["inputRequests"].as_object().filter(|it| !it.is_empty());
            let mut answers = None;
            if let Some(questions) = questions {
                if rounds == limits::INPUT_ROUNDS {
                    let text = format!("The server still had questions after {rounds} rounds.");
                    return fail(Error::Limit(text));
                }
                match Box::pin(self.answer_each(questions, &outcome)).await {
                    Ok(given) => answers = Some(given),
                    Err(error) => return fail(error),
                }
                (rounds, pauses, asked) = (rounds + 1, 0, self.0.runtime.now());
            } else {
                // With no question, the server is only saying "not yet".
                let timeout = timeouts.timeout.unwrap_or(timeouts.longest);
                if self.0.runtime.now() >= asked + timeout {
                    return fail(Error::TimedOut(timeout));
                }
                self.0.runtime.sleep(back_off(pauses) / 4).await;
                pauses += 1;
            }
            draft.params = with_answers(draft.params, &result, answers);
        }
    }
}

fn result_type(result: &Json) -> Option<String> {
    Some(Members::of(result.text())?.string("resultType")?.into_owned())
}

/// Nothing of an earlier round is carried over, and the state goes back untouched.
fn with_answers(params: Value, result: &Json, answers: Option<Value>) -> Value {
    let mut params = if let Value::Object(params) = params { params } else { Default::default() };
    let state = result.value().get("requestState").cloned();
    for (key, value) in [("inputResponses", answers), ("requestState", state)] {
        match value {
            Some(value) => params.insert(key.to_owned(), value),
            None => params.shift_remove(key),
        };
    }
    params.into()
}

impl PendingCall {
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.timeout = Some(timeout);
        self
    }

    /// Waits at least this long.
    pub fn allowing(mut self, time: Option<Duration>) -> Self {
        self.timeouts.timeout = self.timeouts.timeout.max(time);
        self
    }

    pub fn without_timeout(mut self) -> Self {
        self.timeouts.timeout = None;
        self
    }

    /// Takes the first answer as it is: no question is answered and no task followed.
    pub fn without_follow_up(mut self) -> Self {
        if let Content::Message(draft) = &mut self.content {
            draft.follows_tasks = false;
        }
        self
    }

    pub fn on_update(mut self, on_update: impl Fn(Update) + 'static) -> Self {
        self.on_update = Some(Rc::new(on_update));
        self
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    async fn run(self) -> RequestOutcome {
        let Self { client, content, timeouts, on_update, cancellation, canceller } = self;
        let first = Rc::new(Cell::new(None));
        let news: OnUpdate = Rc::new({
            let (first, runtime) = (first.clone(), client.runtime());
            move |update| {
                if let (Update::Sent(frame), None) = (&update, first.get()) {
                    first.set(Some((*frame, runtime.now())));
                }
                on_update.iter().for_each(|on_update| on_update(update.clone()));
            }
        });
        let work = async {
            match content {
                Content::Message(mut draft) => {
                    client.ask_for_task(&mut draft);
                    client.see_through(draft, timeouts, news, &canceller).await
                }
                Content::Raw(bytes) => Box::pin(client.deliver(&bytes, timeouts, news)).await,
            }
        };
        let ended = Abortable::new(work, cancellation).await;
        let mut outcome = ended.unwrap_or_else(|_| Err(Error::Cancelled).into());
        // What took several requests is reported from the first.
        if let Some((frame, sent)) = first.get().filter(|(it, _)| Some(*it) != outcome.request) {
            outcome.request = Some(frame);
            outcome.elapsed = client.0.runtime.now().saturating_sub(sent);
        }
        outcome
    }
}

impl IntoFuture for PendingCall {
    type Output = RequestOutcome;
    type IntoFuture = LocalBoxFuture<'static, RequestOutcome>;

    fn into_future(self) -> Self::IntoFuture {
        self.run().boxed_local()
    }
}
