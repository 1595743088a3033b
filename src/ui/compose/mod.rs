//! The Compose screen: any message or any bytes, written by hand or taken from a frame.

mod answer;
mod editor;
mod history;
mod send;

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::audit::testing::draft::Draft;
use crate::client::{Canceller, RequestOutcome};
use crate::log::frame::Frame;
use crate::ui::format;
use crate::ui::state::{Connection, Tab, use_connection};
use crate::ui::testing;
use crate::ui::widgets::{Split, Tone, offer_undo, or_toast, toast};
use crate::workspace::composed::Composed;
use crate::workspace::new_test;

/// More would make each keystroke in the editor slow.
const EDITABLE_BYTES: usize = 2_000_000;
const MESSAGE: usize = 0;
const BYTES: usize = 1;

#[derive(Clone, Copy)]
struct Compose {
    mode: RwSignal<usize>,
    method: RwSignal<String>,
    params: RwSignal<String>,
    meta: RwSignal<String>,
    bytes: RwSignal<String>,
    /// The message that the bytes were made from, and what they were before the user edited them.
    bytes_source: StoredValue<(Composed, String)>,
    progress: RwSignal<Progress>,
    /// Counts what was sent, so that a late answer does not replace a newer one.
    sent: StoredValue<u32>,
    /// The message that `progress` is about.
    last_sent: StoredValue<Option<Composed>>,
}

#[derive(Clone)]
enum Progress {
    Unsent,
    Waiting(Canceller),
    Done(RequestOutcome),
}

impl Default for Compose {
    fn default() -> Self {
        let compose = Self {
            mode: RwSignal::new(MESSAGE),
            method: RwSignal::default(),
            params: RwSignal::default(),
            meta: RwSignal::default(),
            bytes: RwSignal::default(),
            progress: RwSignal::new(Progress::Unsent),
            sent: StoredValue::default(),
            last_sent: StoredValue::default(),
            bytes_source: StoredValue::default(),
        };
        let kept = use_connection().composed;
        kept.get_untracked().into_iter().for_each(|message| compose.load(message));
        Effect::watch(move || compose.drafts(), move |it, _, _| kept.set(it.clone()), false);
        compose
    }
}

impl Compose {
    fn fields(self) -> Composed {
        Composed::Call {
            method: self.method.get(),
            params: self.params.get(),
            meta: self.meta.get(),
        }
    }

    fn message(self) -> Composed {
        if self.mode.get() == BYTES { Composed::Bytes(self.bytes.get()) } else { self.fields() }
    }

    /// The message, and then the bytes if they are on show.
    fn drafts(self) -> Vec<Composed> {
        let mut drafts = vec![self.fields(), self.message()];
        drafts.dedup();
        drafts
    }

    /// A draft that has not been sent can be brought back.
    fn open(self, connection: Connection, message: Composed) {
        let (old, drafts) = untrack(|| (self.message(), self.drafts()));
        let is_same = |it: &Composed| *it == old || it.call().is_ok() && it.call() == old.call();
        let is_kept = old.bytes() == 0
            || is_same(&message)
            || connection.history.read_untracked().iter().any(|(_, it)| is_same(it));
        self.load(message);
        if !is_kept {
            offer_undo("Replaced your draft in Compose".to_owned(), move || {
                if !self.mode.is_disposed() {
                    drafts.iter().for_each(|it| self.load(it.clone()));
                }
            });
        }
    }

    fn load(self, message: Composed) {
        match message {
            Composed::Call { method, params, meta } => {
                self.method.set(method);
                self.params.set(params);
                self.meta.set(meta);
                self.bytes.set(String::new());
                self.mode.set(MESSAGE);
            }
            Composed::Bytes(text) => {
                self.bytes.set(text);
                self.bytes_source.set_value((untrack(|| self.fields()), String::new()));
                self.mode.set(BYTES);
            }
        }
    }

    /// With its answer, if it is what was last sent.
    fn save_as_test(self, connection: Connection) {
        let message = untrack(|| self.message());
        let is_last_sent = self.last_sent.read_value().as_ref() == Some(&message);
        let draft = match (message.call(), self.progress.get_untracked()) {
            (Ok(call), Progress::Done(outcome)) if is_last_sent => {
                new_test::of_outcome(&connection.log().borrow(), call, &outcome)
            }
            _ => Draft::of(new_test::request_of(&message)),
        };
        testing::save(connection, draft);
    }

    fn send(self, connection: Connection) {
        let Some(client) = connection.client.get_untracked() else { return };
        let message = untrack(|| self.message());
        spawn_local(async move {
            let turn = std::cell::Cell::new(None);
            let on_start = |canceller| {
                *self.sent.write_value() += 1;
                turn.set(Some(self.sent.get_value()));
                self.progress.set(Progress::Waiting(canceller));
            };
            let Some(outcome) = send::send(connection, client, &message, &on_start).await else {
                return;
            };
            if turn.get().is_none() || turn.get() == self.sent.try_get_value() {
                self.last_sent.try_set_value(Some(message));
                self.progress.try_set(Progress::Done(outcome));
            }
        });
    }
}

/// Opens a frame in Compose.
pub fn edit(connection: Connection, frame: &Frame) {
    if frame.body.len() > EDITABLE_BYTES {
        let most = format::size(EDITABLE_BYTES);
        return toast(
            Tone::Error,
            format!("This frame is larger than {most}, the most that can be edited."),
        );
    }
    open(connection, Composed::of_frame(frame));
}

pub fn open(connection: Connection, message: Composed) {
    connection.state::<Compose>().open(connection, message);
    connection.tab.set(Tab::Compose);
}

/// For a message from another connection, so that the screen shows it beside its answer.
pub fn open_and_send(connection: Connection, message: Composed) {
    open(connection, message);
    connection.state::<Compose>().send(connection);
}

/// Sends a message from wherever the user is, and selects what came of it in the frames.
pub fn replay(connection: Connection, message: Composed) {
    let Some(client) = connection.client.get_untracked() else { return };
    spawn_local(async move {
        let Some(outcome) = send::send(connection, client, &message, &drop).await else { return };
        if outcome.response.is_none() {
            or_toast(outcome.result);
        }
        if let Some(frame) =
            outcome.response.or(outcome.request).filter(|_| !connection.frame.is_disposed())
        {
            connection.show_frame(frame, None);
        }
    });
}

#[component]
pub fn ComposeScreen() -> impl IntoView {
    let connection = use_connection();
    let compose: Compose = connection.state();
    let panes = move || {
        view! {
            <Split
                id="request"
                initial=0.46
                first=move || editor::editor(connection, compose)
                second=move || answer::answer(connection, compose)
            />
        }
    };
    view! { <Split id="items" initial=0.22 first=move || history::history(connection, compose) second=panes /> }
}
