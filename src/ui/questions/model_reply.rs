//! The user's model answers a sampling request. The user sees both before they leave.

use futures_util::future::{AbortHandle, Abortable};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::{Value, json};

use crate::model::mcp;
use crate::ui::content::{Messages, visible};
use crate::ui::state::Connection;
use crate::wire::json::Json;

/// Made once for a question, so that the reply stays while the dialog is put off.
#[derive(Clone, Copy)]
pub struct ModelReply {
    connection: Connection,
    params: StoredValue<Json>,
    asking: RwSignal<Option<AbortHandle>>,
    /// The error is a sentence.
    result: RwSignal<Option<Result<Value, String>>>,
}

impl ModelReply {
    pub fn new(connection: Connection, params: Json) -> Self {
        let this = Self {
            connection,
            params: StoredValue::new(params),
            asking: RwSignal::default(),
            result: RwSignal::default(),
        };
        on_cleanup(move || this.stop());
        this
    }

    pub fn is_shown(self) -> bool {
        matches!(*self.result.read(), Some(Ok(_)))
    }

    fn stop(self) {
        self.asking.try_update(Option::take).flatten().iter().for_each(AbortHandle::abort);
    }

    fn ask(self) {
        let Some(model) = untrack(|| self.connection.model()) else { return };
        let prompt = mcp::sampling_prompt(self.params.read_value().value());
        let (handle, registration) = AbortHandle::new_pair();
        self.asking.set(Some(handle));
        self.result.set(None);
        spawn_local(async move {
            let Ok(reply) = Abortable::new(model.reply(&prompt, |_| ()), registration).await else {
                return;
            };
            let result = reply.map_err(|error| model.explain(&error)).and_then(|reply| {
                let result = mcp::sampling_result(&prompt.offer, &reply, &model.endpoint.model);
                result.map_err(|cause| format!("The model's reply cannot be used: {cause}."))
            });
            self.result.try_set(Some(result));
            self.asking.try_set(None);
        });
    }

    pub fn view(self, send: Callback<Value>) -> AnyView {
        let Some(destination) = self.connection.model_destination() else {
            return view! { <p class="hint">"Write the reply yourself, or name a model in the Model tab."</p> }.into_any();
        };
        let is_asking = move || self.asking.read().is_some();
        let pressed = move |event: leptos::ev::MouseEvent| match untrack(is_asking) {
            _ if event.detail() > 1 => {}
            true => self.stop(),
            false => self.ask(),
        };
        let outcome = move || {
            Some(match self.result.get()? {
                Err(sentence) => {
                    view! { <p class="notice error prose" role="alert">{visible(&sentence)}</p> }
                        .into_any()
                }
                Ok(result) => {
                    let (json, reason) = (
                        Json::from(json!([result])),
                        format!("stopReason {}", result["stopReason"]),
                    );
                    view! {
                        <Messages json follow=None />
                        <div class="row">
                            <span class="hint mono grow">{visible(&reason)}</span>
                            <button type="button" on:click=move |_| self.result.set(None)>"Discard it"</button>
                            <button type="button" class="primary" on:click=move |_| send.run(result.clone())>"Send the model's reply"</button>
                        </div>
                    }
                    .into_any()
                }
            })
        };
        view! {
            <section class="card stack" aria-label="The model's reply">
                <div class="row">
                    <button type="button" on:click=pressed>{move || if is_asking() { "Stop" } else { "Ask the model" }}</button>
                    <span class="spinner" hidden=move || !is_asking() />
                    <span class="hint prose">{format!("Sends the request above to {destination}.")}</span>
                </div>
                {outcome}
            </section>
        }
        .into_any()
    }
}
