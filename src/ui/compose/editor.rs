//! The fields of a message, and the buttons that send or copy it.

use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;

use super::{BYTES, Compose};
use crate::client::Outgoing;
use crate::config::call::Call;
use crate::log::escapes;
use crate::protocol::item::ItemKind;
use crate::protocol::revision::Era;
use crate::secrets::MASK;
use crate::ui::commands;
use crate::ui::state::{Connection, Tab};
use crate::ui::widgets::{Glyph, Icon, Segmented, offer_undo, or_toast};
use crate::workspace::composed::Composed;

/// Each with the params that it needs, and the era if only one has it.
const METHODS: [(&str, &str, Option<Era>); 17] = [
    ("tools/list", "", None),
    ("tools/call", r#"{ "name": "", "arguments": {} }"#, None),
    ("resources/list", "", None),
    ("resources/templates/list", "", None),
    ("resources/read", r#"{ "uri": "" }"#, None),
    ("prompts/list", "", None),
    ("prompts/get", r#"{ "name": "", "arguments": {} }"#, None),
    (
        "completion/complete",
        r#"{ "ref": { "type": "ref/prompt", "name": "" }, "argument": { "name": "", "value": "" } }"#,
        None,
    ),
    ("tasks/get", r#"{ "taskId": "" }"#, None),
    ("tasks/cancel", r#"{ "taskId": "" }"#, None),
    ("notifications/cancelled", r#"{ "requestId": 0 }"#, None),
    ("server/discover", "", Some(Era::Modern)),
    (
        "subscriptions/listen",
        r#"{ "notifications": { "toolsListChanged": true } }"#,
        Some(Era::Modern),
    ),
    ("ping", "", Some(Era::Legacy)),
    ("logging/setLevel", r#"{ "level": "debug" }"#, Some(Era::Legacy)),
    ("resources/subscribe", r#"{ "uri": "" }"#, Some(Era::Legacy)),
    ("tasks/list", "", Some(Era::Legacy)),
];

pub fn editor(connection: Connection, compose: Compose) -> AnyView {
    let is_bytes = move || compose.mode.get() == BYTES;
    // Bytes begin as the call would have gone, which is the easiest thing to break.
    Effect::new(move || {
        if is_bytes() {
            untrack(|| follow_message(connection, compose));
        }
    });
    let problem = Memo::new(move |_| {
        let is_checked = !is_bytes() && !compose.method.read().is_empty();
        compose.fields().call().err().filter(|_| is_checked)
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        compose.send(connection);
    };
    let key_pressed = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
            event.prevent_default();
            compose.send(connection);
        }
    };
    let copy_curl = move |_| {
        if let Some(Outgoing { http: Some(request), body }) =
            or_toast(untrack(|| outgoing(connection, &compose.fields())))
        {
            commands::copy_curl(connection, request, body.into_bytes());
        }
    };
    let open_form = move |_| {
        if let Some((kind, name, arguments)) = untrack(|| form_for(&compose.fields())) {
            let typed = connection.draft(kind, &name).filter(|it| *it != arguments && it != "{}");
            connection.set_draft(kind, &name, arguments);
            connection.show_item(kind, &name);
            if let Some(typed) = typed {
                offer_undo("Replaced the arguments in the form".to_owned(), move || {
                    if !connection.tab.is_disposed() {
                        connection.set_draft(kind, &name, typed.clone());
                        // A form reads its draft when it is opened.
                        connection.tab.set(Tab::Compose);
                    }
                });
            }
        }
    };
    let is_command = move || connection.setup.read().is_command();
    let cannot_copy = move || is_bytes() || connection.target.read().is_none();
    view! {
        <form class="pane compose" on:submit=submit on:keydown=key_pressed>
            <div class="toolbar">
                <Segmented label="Write it as" options={&["Message", "Bytes"]} selected=compose.mode />
                <span class="grow" />
                <button type="button" class="quiet" title="Open these arguments in the item's form"
                    hidden=move || is_bytes() || form_for(&compose.fields()).is_none() on:click=open_form>
                    "To form"
                </button>
                <button type="button" class="quiet" aria-label="Copy as curl" title="Copy as curl"
                    hidden=move || cannot_copy() || is_command() on:click=copy_curl>
                    <Icon glyph=Glyph::COPY />
                    "curl"
                </button>
                <button type="button" class="quiet" aria-label="Copy as mcp-loupe call" title="Copy as mcp-loupe call"
                    hidden=cannot_copy on:click=move |_| commands::copy_call(connection, &untrack(|| compose.fields()))>
                    <Icon glyph=Glyph::COPY />
                    "call"
                </button>
                <button type="button" class="quiet" disabled=move || compose.message().bytes() == 0
                    on:click=move |_| compose.save_as_test(connection)>"Save as test"</button>
                <button class="primary" title="Ctrl+Enter" disabled=move || !connection.is_connected()>"Send"</button>
            </div>
            <div class="scroll pad stack" hidden=is_bytes>
                {method_field(connection, compose)}
                {text_field("Params", "{}", compose.params)}
                <p class="notice warning" hidden=move || !compose.params.read().contains(MASK)>
                    {MASK} " stands for a masked value. Put the real one in its place, or it is sent as it is."
                </p>
                {text_field("_meta", "{}", compose.meta)}
                <p class="hint">
                    "Loupe adds the id and the _meta that the protocol version needs; a member of yours replaces its own. A method under notifications/ goes without an id."
                </p>
            </div>
            <div class="scroll pad stack" hidden=move || !is_bytes()>
                {text_field("Bytes to send", "", compose.bytes)}
                <p class="hint">
                    "They go as they are, however broken. Write " <code>"\\xff"</code>
                    " for any byte. On stdio a newline follows them."
                </p>
            </div>
            <p class="feed-problem toned error" role="status">{problem}</p>
        </form>
    }
    .into_any()
}

fn follow_message(connection: Connection, compose: Compose) {
    let (fields, old) = (compose.fields(), compose.bytes.get());
    let (source, made) = compose.bytes_source.get_value();
    let Ok(outgoing) = outgoing(connection, &fields) else { return };
    if source == fields && !old.is_empty() {
        return;
    }
    let new = escapes::to_text(outgoing.body.as_bytes());
    compose.bytes_source.set_value((fields, new.clone()));
    compose.bytes.set(new);
    if !old.is_empty() && old != made {
        let undo = move || _ = compose.bytes.try_set(old.clone());
        offer_undo("The changed message has replaced the bytes that you wrote.".to_owned(), undo);
    }
}

/// The tool or prompt that a call is for, and its arguments as JSON.
fn form_for(composed: &Composed) -> Option<(ItemKind, String, String)> {
    let Call { method, params } = composed.call().ok()?;
    let kind = match method.as_str() {
        "tools/call" => ItemKind::Tool,
        "prompts/get" => ItemKind::Prompt,
        _ => return None,
    };
    let arguments = params.get("arguments").map_or("{}".to_owned(), |it| format!("{it:#}"));
    Some((kind, params["name"].as_str()?.to_owned(), arguments))
}

fn outgoing(connection: Connection, composed: &Composed) -> Result<Outgoing, String> {
    let call = composed.call()?;
    let client = connection.client.get().ok_or("The server is not connected.")?;
    let mut outgoing = client.preview(&call.method, call.params.clone());
    // An id of its own, since the connection has yet to use the one in the preview.
    let mut message: serde_json::Value = serde_json::from_str(&outgoing.body).unwrap_or_default();
    message["id"] = format!("compose-{}", connection.log().borrow().next_id().0).into();
    if call.is_notification()
        && let Some(members) = message.as_object_mut()
    {
        members.retain(|key, _| key != "id" && key != "params");
        members.extend((!call.params.is_null()).then(|| ("params".to_owned(), call.params)));
    }
    outgoing.body = message.to_string();
    Ok(outgoing)
}

fn method_field(connection: Connection, compose: Compose) -> AnyView {
    let known = move || {
        let era = connection.server.read().as_ref().map(|server| server.revision.era());
        let methods = METHODS.iter().filter(|(.., only)| only.is_none() || *only == era);
        methods.map(|(method, ..)| view! { <option value=*method /> }).collect_view()
    };
    // Params that the user has not touched follow the method.
    let typed = move |event| {
        let method = event_target_value(&event);
        let is_untouched =
            METHODS.iter().any(|(_, params, _)| *params == *compose.params.read_untracked());
        if is_untouched {
            let known = METHODS.iter().find(|(known, ..)| *known == method);
            compose.params.set(known.map_or("", |(_, params, _)| params).to_owned());
        }
        compose.method.set(method);
    };
    view! {
        <label class="field">
            <span>"Method"</span>
            <input class="mono" list="methods" spellcheck="false" autocomplete="off" placeholder="tools/list"
                prop:value=compose.method on:input=typed />
        </label>
        <datalist id="methods">{known}</datalist>
    }
    .into_any()
}

fn text_field(label: &'static str, placeholder: &'static str, text: RwSignal<String>) -> AnyView {
    view! {
        <label class="field">
            <span>{label}</span>
            <textarea class="mono" spellcheck="false" placeholder=placeholder bind:value=text />
        </label>
    }
    .into_any()
}
