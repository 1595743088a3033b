//! The server's questions, in either era: elicitation, sampling and roots. They wait in a queue for
//! one dialog.

mod elicitation;
mod model_reply;
mod roots;
mod sampling;

use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use leptos::prelude::*;
use serde_json::Value;

pub use elicitation::required_visits;
pub use roots::RootsButton;

use crate::client::{Answerer, Client, ServerRequest};
use crate::content::text::{clipped, spelled_out};
use crate::protocol::declared;
use crate::protocol::rpc_error::{RpcError, code};
use crate::ui::form::{Draft, Form, JsonEditor, Warnings};
use crate::ui::format;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::{Dialog, Segmented, anew};

type RpcResult = Result<Value, RpcError>;

/// The questions that have no answer yet, oldest first.
#[derive(Clone, Copy, Default)]
struct Queue {
    waiting: RwSignal<Vec<Waiting>>,
    last_id: StoredValue<u32>,
}

struct Waiting {
    id: u32,
    question: ServerRequest,
    answer: oneshot::Sender<RpcResult>,
}

/// Leaves the queue when the question is withdrawn.
struct QueueEntry(Queue, u32);

/// One kind of question, as the dialog shows it.
struct Sheet {
    /// Follows the server's name in the title.
    asks: &'static str,
    body: ViewFn,
    /// What closing the dialog answers.
    dismissal: RpcResult,
}

struct User(Connection);

pub fn install(connection: &Connection, client: &Client) {
    client.set_answerer(Rc::new(User(*connection)));
}

impl Answerer for User {
    fn capabilities(&self) -> Value {
        declared::questions()
    }

    fn answer(&self, question: ServerRequest) -> LocalBoxFuture<'static, RpcResult> {
        let standing = (question.method == roots::METHOD).then(|| roots::standing_answer(self.0));
        if let Some(answer) = standing.flatten() {
            return std::future::ready(Ok(answer)).boxed_local();
        }
        let queue: Queue = self.0.state();
        let (answer, answered) = oneshot::channel();
        *queue.last_id.write_value() += 1;
        let entry = QueueEntry(queue, queue.last_id.get_value());
        queue.waiting.write().push(Waiting { id: entry.1, question, answer });
        Box::pin(async move {
            let _entry = entry;
            answered
                .await
                .unwrap_or_else(|_| Err(RpcError::new(code::INTERNAL_ERROR, "Nobody answered")))
        })
    }
}

impl Queue {
    fn leave(self, id: u32) -> Option<Waiting> {
        let take =
            |all: &mut Vec<Waiting>| Some(all.remove(all.iter().position(|it| it.id == id)?));
        self.waiting.try_update(take).flatten()
    }
}

impl Drop for QueueEntry {
    fn drop(&mut self) {
        self.0.leave(self.1);
    }
}

#[component]
pub fn QuestionDialog() -> impl IntoView {
    let connection = use_connection();
    let queue: Queue = connection.state();
    let first = Memo::new(move |_| {
        queue.waiting.read().first().filter(|_| connection.status.read().is_live()).map(|it| it.id)
    });
    anew(move || {
        let question = queue.waiting.read_untracked().first().map(|it| it.question.clone());
        let draw = |(id, question)| untrack(|| dialog(connection, queue, id, question));
        first.get().zip(question).map(draw).into_any()
    })
}

fn dialog(connection: Connection, queue: Queue, id: u32, question: ServerRequest) -> AnyView {
    let reply = Callback::new(move |answer| _ = queue.leave(id).map(|it| it.answer.send(answer)));
    let Sheet { asks, body, dismissal } = match question.method.as_str() {
        roots::METHOD => roots::sheet(connection, reply),
        "sampling/createMessage" => sampling::sheet(connection, question.params, reply),
        _ => elicitation::sheet(question.params, reply),
    };
    let title = format!("{} {asks}", spelled_out(&clipped(&connection.label(), 80)));
    let dismissal = StoredValue::new(dismissal);
    let is_put_off = RwSignal::new(false);
    let put_off = move |_| {
        is_put_off.set(true);
        connection.show_frame(question.frame, None);
    };
    let others = move || {
        let count = queue.waiting.read().len().checked_sub(1).filter(|count| *count > 0)?;
        Some(format!("{} waiting", format::plural(count, "more question")))
    };
    let shown = move || {
        let (title, body) = (title.clone(), body.clone());
        if is_put_off.get() {
            return view! { <button class="primary question-waits" on:click=move |_| is_put_off.set(false)>{title}"…"</button> }
                .into_any();
        }
        // Made here, so that it goes with this dialog and putting the question off answers nothing.
        let on_close = Callback::new(move |()| reply.run(dismissal.get_value()));
        view! {
            <Dialog title on_close>
                {untrack(|| body.run())}
                <div class="row question-foot">
                    <button class="link" on:click=put_off>"Show its frame, and answer later"</button>
                    <span class="hint">{others}</span>
                </div>
            </Dialog>
        }
        .into_any()
    };
    shown.into_any()
}

/// The form of an answer. `actions` holds its buttons, of which one submits.
fn answer_form(draft: Draft, send: Callback<Value>, actions: AnyView) -> AnyView {
    let mode = RwSignal::new(0);
    let form = NodeRef::<leptos::html::Form>::new();
    // After the dialog has opened, which moves the focus.
    request_animation_frame(move || {
        let first = ".field-control > :is(textarea, select), .primary";
        let first =
            form.try_get_untracked().flatten().and_then(|form| form.query_selector(first).ok()?);
        _ = first
            .map(|it| wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(it).focus());
    });
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        if let Some(value) = draft.submit() {
            send.run(value.to_value());
        }
    };
    let editor = move || match mode.get() {
        0 => view! { <Form draft /> }.into_any(),
        _ => view! { <JsonEditor draft /> }.into_any(),
    };
    view! {
        <form class="stack" novalidate node_ref=form on:submit=submit>
            {editor}
            <Warnings draft />
            <div class="dialog-actions">
                <Segmented label="Edit as" options=&["Form", "JSON"] selected=mode />
                <span class="grow" />
                {actions}
            </div>
        </form>
    }
    .into_any()
}
