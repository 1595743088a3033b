//! The Prompts screen.

use leptos::prelude::*;
use serde_json::json;

use crate::ui::state::{Connection, Tab};
use crate::ui::workbench::{
    Request, Selection, Workbench, completer, nothing_selected, saved_draft, string_schema,
};

#[component]
pub fn PromptsScreen() -> impl IntoView {
    view! { <Workbench tab=Tab::Prompts detail /> }
}

fn detail(connection: Connection, selection: Selection) -> AnyView {
    let Some(prompt) = &selection.item else { return nothing_selected(connection, selection) };
    let arguments = prompt.get("arguments").as_array().into_iter().flatten();
    let schema = string_schema(
        arguments.filter_map(|it| Some((it["name"].as_str()?, it["required"] == true, it))),
    );
    let name = prompt.key.clone();
    let completer = completer(connection, json!({ "type": "ref/prompt", "name": name }));
    let draft = saved_draft(connection, prompt, schema).with_completer(completer);
    let params = Signal::derive(move || {
        Some(json!({ "name": name, "arguments": draft.value.get().ok()?.value() }))
    });
    view! { <Request selection action="Get" params draft=Some(draft) /> }.into_any()
}
