//! One connection's conversation. What the model is sent is derived from what the page shows.

use futures_channel::oneshot;
use futures_util::future::AbortHandle;
use leptos::prelude::*;

use crate::client::{Error, RequestOutcome};
use crate::log::frame::FrameId;
use crate::model::{Message, Offer, Part, Prompt, Reply, Role, ToolCall, mcp};
use crate::protocol::item::ItemKind;
use crate::schema::validate::Validation;
use crate::ui::state::{Connection, use_connection};
use crate::wire::envelope::is_error_result;

#[derive(Clone, Copy)]
pub struct Chat {
    pub connection: Connection,
    /// Each with a number that no other has had.
    pub entries: RwSignal<Vec<(u32, Entry)>>,
    pub draft: RwSignal<String>,
    pub running: RwSignal<Option<AbortHandle>>,
    /// Why the model has not been asked again, though it has results that it has not seen.
    pub pause: RwSignal<Option<String>>,
    /// Takes the user's word on the call that waits.
    pub decision: StoredValue<Option<oneshot::Sender<bool>>>,
    pub grew: Trigger,
    last_id: StoredValue<u32>,
}

#[derive(Clone)]
pub enum Entry {
    /// Typed, or of a rendered prompt.
    Given(Message),
    Step(Step),
}

/// One request to the model.
#[derive(Clone, Copy)]
pub struct Step {
    /// The model's name and address.
    pub author: StoredValue<(String, String)>,
    /// As far as it has come.
    pub text: RwSignal<String>,
    /// The error is a sentence. The model never sees such a step again.
    pub end: RwSignal<Option<Result<Reply, String>>>,
    pub calls: RwSignal<Vec<Call>>,
    /// The calls that failed since the user last spoke, if this is the model's answer.
    pub answered_over: RwSignal<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Call {
    pub asked: StoredValue<ToolCall>,
    /// The server's name for it. `None` for a tool that the model was not offered.
    pub tool: StoredValue<Option<String>>,
    pub validation: RwSignal<Option<Result<Validation, String>>>,
    pub frame: RwSignal<Option<FrameId>>,
    pub state: RwSignal<CallState>,
}

#[derive(Clone)]
pub enum CallState {
    Queued,
    /// For the user, with the reason.
    Waiting(String),
    Running,
    Ended(RequestOutcome),
    /// With the sentence that the model is told.
    NotRun(String),
}

impl Default for Chat {
    fn default() -> Self {
        let chat = Self {
            connection: use_connection(),
            entries: RwSignal::default(),
            draft: RwSignal::default(),
            running: RwSignal::default(),
            pause: RwSignal::default(),
            decision: StoredValue::default(),
            grew: Trigger::new(),
            last_id: StoredValue::default(),
        };
        // Neither a click nor a read-only mark holds for a program that has taken another's place.
        let connection = chat.connection;
        let session =
            Memo::new(move |_| connection.handshake.get().filter(|_| connection.is_connected()));
        let stop = move |now: &Option<_>, before: Option<&Option<_>>, _| {
            if before != Some(now) && chat.running.read_untracked().is_some() {
                chat.stop();
                chat.pause.set(Some(
                    "It stopped, because the server restarted or is no longer connected."
                        .to_owned(),
                ));
            }
        };
        Effect::watch(move || session.get(), stop, false);
        chat
    }
}

impl Chat {
    pub fn push(self, entry: Entry) {
        *self.last_id.write_value() += 1;
        self.entries.write().push((self.last_id.get_value(), entry));
        self.grew.notify();
    }

    pub fn add(self, messages: Vec<Message>) {
        self.pause.set(None);
        messages.into_iter().for_each(|message| self.push(Entry::Given(message)));
    }

    pub fn clear(self) {
        self.stop();
        self.pause.set(None);
        self.entries.write().clear();
    }

    /// Every call gets an end, since no API takes a conversation with a call left open.
    pub fn stop(self) {
        let Some(running) = self.running.try_update(Option::take).flatten() else { return };
        running.abort();
        self.decide(false);
        let Some((_, Entry::Step(step))) = self.entries.read_untracked().last().cloned() else {
            return;
        };
        if step.end.read_untracked().is_none() {
            step.end.set(Some(Err("It was stopped before the reply was complete.".to_owned())));
        }
        for call in step.calls.get_untracked() {
            call.state.set(match call.state.get_untracked() {
                CallState::Running if call.frame.get_untracked().is_some() => {
                    CallState::Ended(RequestOutcome {
                        request: call.frame.get_untracked(),
                        ..Err(Error::Cancelled).into()
                    })
                }
                state @ (CallState::Ended(_) | CallState::NotRun(_)) => state,
                _ => CallState::NotRun(
                    "The conversation was stopped before this call was made.".to_owned(),
                ),
            });
        }
    }

    /// The last word is not the model's, so it can be asked with no new message.
    pub fn awaits_model(self) -> bool {
        let awaits = |(_, entry): &(u32, Entry)| match entry {
            Entry::Given(_) => Some(true),
            Entry::Step(step) => {
                step.end.read().as_ref()?.as_ref().ok().map(|reply| !reply.calls.is_empty())
            }
        };
        self.entries.read().iter().rev().find_map(awaits).unwrap_or(false)
    }

    pub fn offer(self) -> Offer {
        let (server, tools) =
            (self.connection.server.read(), self.connection.list(ItemKind::Tool).read());
        Offer::new(server.as_ref().and_then(|it| it.instructions()), &tools.items)
    }

    pub fn prompt(self, author: &(String, String)) -> Prompt {
        let mut messages = Vec::new();
        for (_, entry) in self.entries.get() {
            match entry {
                Entry::Given(message) => messages.push(message),
                Entry::Step(step) => {
                    let Some(Ok(reply)) = step.end.get() else { continue };
                    messages.push(reply.to_message(*step.author.read_value() == *author));
                    let parts = step.calls.get().into_iter().map(Call::result).collect();
                    messages.push(Message { role: Role::User, parts });
                }
            }
        }
        Prompt { offer: self.offer(), messages, ..Prompt::default() }
    }
}

impl Call {
    pub fn name(self) -> String {
        self.tool.get_value().unwrap_or_else(|| self.asked.read_value().name.clone())
    }

    pub fn has_failed(self) -> bool {
        match &*self.state.read() {
            CallState::Ended(outcome) => {
                outcome.result.as_ref().map_or(true, |it| is_error_result(it.text()))
            }
            CallState::NotRun(_) => true,
            _ => false,
        }
    }

    pub fn result(self) -> Part {
        let id = &self.asked.read_value().id;
        match &*self.state.read() {
            CallState::Ended(outcome) => match &outcome.result {
                Ok(result) => mcp::result(id, result.value()),
                Err(Error::Cancelled) => {
                    mcp::failure(id, "The call was cancelled. It may have run all the same.")
                }
                // Its stderr is nothing that a host would pass on.
                Err(Error::Exited { exit, .. }) => mcp::failure(id, &format!("The server {exit}.")),
                Err(error) => mcp::failure(id, &error.to_string()),
            },
            CallState::NotRun(sentence) => mcp::failure(id, sentence),
            _ => mcp::failure(id, "This call has no result yet."),
        }
    }
}
