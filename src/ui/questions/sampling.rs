//! A server asks for a model's reply, and the user writes it.

use leptos::prelude::*;
use serde_json::{Value, json};

use super::{RpcResult, Sheet, answer_form};
use crate::content::text::clipped;
use crate::protocol::rpc_error::{RpcError, code};
use crate::schema::form::starting::Defaults;
use crate::ui::content::{Messages, TextView, visible};
use crate::ui::form::Draft;
use crate::wire::json::{Json, Members};

const SETTING_BYTES: usize = 300;
const REPLY: &str = r#"{"type": "object", "required": ["text", "model"], "properties": {
    "text": {"type": "string", "description": "What the model would say. Shift+Enter starts a new line."},
    "model": {"type": "string", "default": "typed-in-loupe"},
    "stopReason": {"type": "string", "default": "endTurn", "description": "endTurn, stopSequence, maxTokens or your own"}
}}"#;

pub(super) fn sheet(params: Json, reply: Callback<RpcResult>) -> Sheet {
    let rejection =
        || Err(RpcError::new(code::USER_REJECTED, "The user rejected the sampling request"));
    let draft = Draft::new(Json::checked(REPLY), None, Defaults::Filled);
    let send = Callback::new(move |typed| reply.run(Ok(result_of(typed))));
    let body = move || {
        let actions = view! {
            <button type="button" on:click=move |_| reply.run(rejection())>"Reject"</button>
            <button class="primary">"Send"</button>
        };
        (request(&params), answer_form(draft, send, actions.into_any()))
    };
    Sheet { asks: "asks for a model's reply", body: body.into(), dismissal: rejection() }
}

/// `text` is short for text content. Any other member goes as typed, `content` and `role` too.
fn result_of(typed: Value) -> Value {
    let Value::Object(mut members) = typed else { return typed };
    if let Some(text) = members.shift_remove("text") {
        members.entry("content").or_insert(json!({ "type": "text", "text": text }));
    }
    members.entry("role").or_insert("assistant".into());
    members.into()
}

fn request(params: &Json) -> AnyView {
    let members = Members::of(params.text()).unwrap_or(Members(Vec::new()));
    let system = members.string("systemPrompt").map(|text| {
        view! {
            <div class="block description">
                <div class="block-head row muted">"systemPrompt"</div>
                <TextView text label="System prompt" />
            </div>
        }
    });
    let messages = members
        .get("messages")
        .map(|text| view! { <Messages json=Json::checked(text) follow=None /> });
    let settings = members
        .0
        .iter()
        .filter(|(name, _)| !["systemPrompt", "messages", "_meta"].contains(&&**name));
    let settings =
        settings.take(12).map(|(name, value)| clipped(&format!("{name} {value}"), SETTING_BYTES));
    let settings = visible(&settings.collect::<Vec<_>>().join(" · "));
    view! { {system}{messages}<p class="hint mono prose">{settings}</p> }.into_any()
}
