//! The requests that the user has sent from these screens, under way or ended.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::Value;

use crate::client::{Canceller, RequestOutcome, Update};
use crate::config::call::Call;
use crate::log::frame::FrameId;
use crate::protocol::item::{Item, ItemKind};
use crate::ui::state::Connection;
use crate::web::host::runtime;
use crate::wire::json::Json;

/// Past either limit the oldest results go. The frames still have them.
const KEPT_RUNS: usize = 100;
const KEPT_BYTES: usize = 64 << 20;

/// An item's kind and key.
pub type Subject = (ItemKind, String);

#[derive(Clone)]
pub struct Run {
    pub subject: Subject,
    /// As it was listed when the request left.
    pub item: Option<Item>,
    pub params: Json,
    /// Since the Unix epoch.
    pub began: Duration,
    pub news: ArcRwSignal<News>,
    pub outcome: ArcRwSignal<Option<RequestOutcome>>,
    pub canceller: Canceller,
}

/// The latest of each kind of [`Update`].
#[derive(Clone, Default)]
pub struct News {
    pub frame: Option<FrameId>,
    /// How far, and of how much.
    pub progress: Option<(f64, Option<f64>)>,
    /// The task's id and status.
    pub task: Option<(String, String)>,
    /// Of the latest progress, and of the task.
    pub messages: [Option<String>; 2],
    /// What the server said when it was asked to cancel the task.
    pub cancelling: Option<String>,
}

/// Oldest first.
#[derive(Clone, Copy, Default)]
pub struct Runs(RwSignal<Vec<Run>>);

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.outcome == other.outcome
    }
}

impl Run {
    pub fn is_under_way(&self) -> bool {
        self.outcome.read().is_none()
    }

    fn bytes(&self) -> usize {
        let outcome = self.outcome.read_untracked();
        outcome.as_ref().and_then(|it| it.result.as_ref().ok()).map_or(0, |it| it.text().len())
    }
}

impl News {
    fn take(&mut self, update: Update) {
        match update {
            Update::Sent(frame) => _ = self.frame.get_or_insert(frame),
            Update::Progress { progress, total, message } => {
                (self.progress, self.messages[0]) = (Some((progress, total)), message);
            }
            Update::Task { id, status, message } => {
                (self.task, self.messages[1]) = (Some((id, status)), message);
            }
            Update::CancelAnswered(refusal) => {
                self.cancelling = Some(refusal.map_or_else(
                    || "The server was asked to cancel it.".to_owned(),
                    |refusal| format!("It was not cancelled. {refusal}"),
                ));
            }
        }
    }
}

impl Runs {
    pub fn about(connection: Connection, (kind, key): (ItemKind, &str)) -> Vec<Run> {
        let runs = connection.state::<Self>().0.read();
        runs.iter().filter(|run| run.subject.0 == kind && run.subject.1 == key).cloned().collect()
    }

    /// Sends what the user asked for, if they stand by it, and adds it to the history.
    pub fn start(connection: Connection, subject: Subject, params: Value) {
        let call = Call::new(method_for(subject.0), params);
        spawn_local(async move {
            if connection.admit(&call).await {
                Self::send(connection, subject, call.params).await;
            }
        });
    }

    pub async fn send(connection: Connection, subject: Subject, params: Value) {
        let Some(client) = connection.client.try_get_untracked().flatten() else { return };
        let (news, outcome) = (ArcRwSignal::<News>::default(), ArcRwSignal::new(None));
        let call = client.request(method_for(subject.0), params.clone()).on_update({
            let news = news.clone();
            move |update| news.write().take(update)
        });
        let items = connection.list(subject.0).read_untracked().items.clone();
        let run = Run {
            item: items.iter().find(|item| item.key == subject.1).cloned(),
            subject,
            params: params.into(),
            began: runtime().now(),
            news,
            outcome: outcome.clone(),
            canceller: call.canceller(),
        };
        connection.state::<Self>().keep(run);
        let ended = call.await;
        // Drawing a large result is not added to the time that reading it took.
        runtime().yield_now().await;
        outcome.set(Some(ended));
    }

    fn keep(self, run: Run) {
        let mut runs = self.0.write();
        let (mut count, mut bytes) = (runs.len(), runs.iter().map(Run::bytes).sum::<usize>());
        runs.retain(|old| {
            let stays =
                (count < KEPT_RUNS && bytes <= KEPT_BYTES) || untrack(|| old.is_under_way());
            if !stays {
                (count, bytes) = (count - 1, bytes - old.bytes());
            }
            stays
        });
        runs.push(run);
    }
}

pub fn method_for(kind: ItemKind) -> &'static str {
    match kind {
        ItemKind::Tool => "tools/call",
        ItemKind::Resource | ItemKind::Template | ItemKind::Skill => "resources/read",
        ItemKind::Prompt => "prompts/get",
    }
}
