//! Around the conversation: the model's name, the field, and what Send will send where.

use leptos::ev::{KeyboardEvent, MouseEvent};
use leptos::prelude::*;

use super::chat::{Chat, Entry};
use super::turn::author;
use crate::model::Message;
use crate::protocol::item::ItemKind;
use crate::ui::content::JsonTree;
use crate::ui::format;
use crate::ui::widgets::{Dialog, anew};
use crate::wire::json::Json;

pub fn toolbar(chat: Chat, is_editing: RwSignal<bool>) -> AnyView {
    let connection = chat.connection;
    let shown = RwSignal::new(None::<Json>);
    let preview = move |_| {
        let Some(model) = untrack(|| connection.model()) else { return };
        let (mut prompt, typed) =
            (untrack(|| chat.prompt(&author(&model))), chat.draft.get_untracked());
        prompt.messages.extend((!typed.trim().is_empty()).then(|| Message::user(typed)));
        let body = model.body(&prompt);
        shown
            .set(Some(Json::parse(&body).unwrap_or_else(|_| serde_json::Value::from(body).into())));
    };
    let dialog = move || {
        let on_close = Callback::new(move |()| shown.set(None));
        let dialog = |json| {
            view! {
                <Dialog title="The next request" wide=true on_close>
                    <div class="block chat-request"><JsonTree json label="The request's body" /></div>
                </Dialog>
            }
        };
        shown.get().map(dialog).into_any()
    };
    let tokens = move || {
        let count = |(_, entry): &(u32, Entry)| {
            let Entry::Step(step) = entry else { return None };
            let end = step.end.read();
            let reply = end.as_ref()?.as_ref().ok()?;
            Some(reply.input_tokens?.saturating_add(reply.output_tokens?))
        };
        let total = chat.entries.read().iter().filter_map(count).reduce(u64::saturating_add)?;
        Some(format!("{} counted so far", format::plural(total as usize, "token")))
    };
    view! {
        <div class="toolbar">
            <h2 class="truncate">{move || connection.app.model.endpoint().map(|it| format::name(&it.model))}</h2>
            <button class="quiet" on:click=move |_| is_editing.set(true)>"Change model"</button>
            <span class="hint grow truncate">{tokens}</span>
            <button class="quiet" on:click=preview>"Show the request"</button>
            <button disabled=move || chat.entries.read().is_empty() on:click=move |_| chat.clear()>"New conversation"</button>
        </div>
        {anew(dialog)}
    }
    .into_any()
}

fn disclosure(chat: Chat) -> Option<String> {
    let (offer, destination) = (chat.offer(), chat.connection.model_destination()?);
    let instructions =
        if offer.instructions.is_some() { "the server's instructions, " } else { "" };
    let definitions = format::plural(offer.tools.len(), "tool definition");
    let mut text = format!(
        "Sends this conversation, {instructions}{definitions} and each result to {destination}."
    );
    let mut renamed = offer.tools.iter().filter(|tool| tool.alias != tool.name);
    if let Some(first) = renamed.next() {
        let others = match renamed.count() {
            0 => String::new(),
            count => format!(", and {} likewise", format::count(count)),
        };
        text += &format!(
            " The APIs refuse the name {}, so it goes as {}{others}.",
            format::name(&first.name),
            first.alias
        );
    }
    if chat.connection.list(ItemKind::Tool).read().problem.is_some() {
        text += " The list of tools may be incomplete.";
    }
    Some(text)
}

pub fn composer(chat: Chat) -> AnyView {
    let connection = chat.connection;
    let is_running = move || chat.running.read().is_some();
    let has_draft = move || !chat.draft.read().trim().is_empty();
    let label = move || match chat.entries.read().last() {
        _ if is_running() => "Stop",
        Some((_, Entry::Step(step))) if !has_draft() && chat.awaits_model() => {
            if matches!(*step.end.read(), Some(Err(_))) { "Try again" } else { "Continue" }
        }
        _ => "Send",
    };
    let is_disabled = move || {
        !is_running() && !(connection.is_connected() && (has_draft() || chat.awaits_model()))
    };
    // One button, so that the focus stays on it. The second click of a double one does nothing.
    let pressed = move |event: MouseEvent| match untrack(is_running) {
        _ if event.detail() > 1 => {}
        true => chat.stop(),
        false => chat.send(),
    };
    let key = move |event: KeyboardEvent| {
        if event.key() == "Enter" && !event.shift_key() && !event.is_composing() {
            event.prevent_default();
            if !event.repeat() {
                chat.send();
            }
        }
    };
    view! {
        <div class="chat-composer">
            <div class="chat stack">
                {move || chat.pause.get().map(|it| view! { <p class="notice" role="status">{it}</p> })}
                <div class="row">
                    <textarea class="grow" rows="2" aria-label="Message to the model" aria-describedby="chat-disclosure"
                        placeholder="Enter sends. Shift+Enter starts a new line."
                        prop:value=move || chat.draft.get() on:input=move |event| chat.draft.set(event_target_value(&event)) on:keydown=key />
                    <button class:primary=move || !is_running() disabled=is_disabled on:click=pressed>{label}</button>
                </div>
                <p id="chat-disclosure" class="hint prose">{move || disclosure(chat)}</p>
            </div>
        </div>
    }
    .into_any()
}
