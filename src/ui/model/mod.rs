//! The Model screen: a conversation with a model that has the server's tools.

mod call;
mod chat;
mod composer;
mod settings;
mod step;
mod turn;

use leptos::html::Div;
use leptos::prelude::*;
use serde_json::Value;

use self::chat::{Chat, Entry};
use crate::model::{Message, Offer, Part, Role, mcp};
use crate::ui::content::TextView;
use crate::ui::state::{Connection, Tab, use_connection};
use crate::ui::widgets::{Empty, anew};

/// How near its end the conversation must be scrolled to follow new entries.
const NEAR_END: i32 = 40;

/// Adds a rendered prompt's messages. They leave when the user presses Send.
pub fn open_prompt(connection: Connection, messages: &Value) {
    let chat: Chat = connection.state();
    chat.stop();
    chat.add(mcp::messages(messages, &Offer::default()));
    connection.tab.set(Tab::Model);
}

#[component]
pub fn ModelScreen() -> impl IntoView {
    let connection = use_connection();
    let (chat, is_editing): (Chat, _) = (connection.state(), RwSignal::new(false));
    let shows_settings =
        Memo::new(move |_| is_editing.get() || connection.app.model.endpoint().is_none());
    anew(move || {
        match shows_settings.get() {
        true => untrack(|| settings::form(chat, is_editing)),
        false => view! { {composer::toolbar(chat, is_editing)} {conversation(chat)} {composer::composer(chat)} }.into_any(),
    }
    })
}

fn conversation(chat: Chat) -> AnyView {
    let (pane, follows, last_top) =
        (NodeRef::<Div>::new(), StoredValue::new(true), StoredValue::new(0));
    // Only the user scrolls up; what is added below must not end the following.
    let scrolled = move |_| {
        let Some(pane) = pane.get_untracked() else { return };
        let top = pane.scroll_top();
        if pane.scroll_height() - top - pane.client_height() < NEAR_END {
            follows.set_value(true);
        } else if top < last_top.get_value() {
            follows.set_value(false);
        }
        last_top.set_value(top);
    };
    Effect::new(move || {
        chat.grew.track();
        request_animation_frame(move || {
            if let (Some(Some(pane)), Some(true)) =
                (pane.try_get_untracked(), follows.try_get_value())
            {
                // A call that waits may have others queued below it.
                match pane.query_selector(".waits") {
                    Ok(Some(call)) => call.scroll_into_view_with_bool(false),
                    _ => pane.set_scroll_top(pane.scroll_height()),
                }
                last_top.set_value(pane.scroll_top());
            }
        });
    });
    let entry = move |(_, entry)| match entry {
        Entry::Given(message) => given(&message),
        Entry::Step(step) => step::view(chat, step),
    };
    view! {
        <div class="scroll pad" node_ref=pane on:scroll=scrolled tabindex="0" role="region" aria-label="Conversation">
            <div class="chat stack">
                <Show when=move || chat.entries.read().is_empty()>
                    <Empty title="Ask what a user would ask">
                        "You see each tool that the model chooses, its arguments and the result. A tool that is not marked read-only runs only when you press Run."
                    </Empty>
                </Show>
                <For each=move || chat.entries.get() key=|(id, _)| *id children=entry />
            </div>
        </div>
    }
    .into_any()
}

fn given(message: &Message) -> AnyView {
    let (class, who) = match message.role {
        Role::User => ("chat-entry chat-user", "User"),
        Role::Assistant => ("chat-entry", "Assistant, from the prompt"),
    };
    let text = Part::text_of(&message.parts);
    view! { <article class=class><h3 class="eyebrow">{who}</h3><TextView text label="Message" /></article> }.into_any()
}
