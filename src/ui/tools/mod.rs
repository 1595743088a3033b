//! The Tools screen.

use leptos::prelude::*;
use serde_json::json;

use crate::protocol::item::Item;
use crate::ui::questions::RootsButton;
use crate::ui::state::{Connection, Tab};
use crate::ui::workbench::{Request, Selection, Workbench, nothing_selected, saved_draft};

#[component]
pub fn ToolsScreen() -> impl IntoView {
    view! { <Workbench tab=Tab::Tools detail actions=|| view! { <RootsButton /> } /> }
}

fn detail(connection: Connection, selection: Selection) -> AnyView {
    let Some(tool) = selection.item.clone() else { return nothing_selected(connection, selection) };
    let schema = tool.json.member("inputSchema").filter(|schema| schema.text().starts_with('{'));
    let lacks_schema = schema.is_none().then(|| {
        view! { <p class="notice warning">"The server gives this tool no inputSchema, which every tool must have."</p> }
    });
    let draft = saved_draft(
        connection,
        &tool,
        schema.unwrap_or_else(|| json!({ "type": "object" }).into()),
    );
    let as_task = RwSignal::new(false);
    let task_choice = task_choice(connection, &tool, as_task);
    let params = Signal::derive(move || {
        let mut params = json!({ "name": tool.key, "arguments": draft.value.get().ok()?.value() });
        if as_task.get() {
            params["task"] = json!({});
        }
        Some(params)
    });
    view! {
        <Request selection action="Run" params draft=Some(draft)>
            {lacks_schema}
            {task_choice}
        </Request>
    }
    .into_any()
}

/// In 2025-11-25 the client asks for a task. Since then the server decides.
fn task_choice(connection: Connection, tool: &Item, as_task: RwSignal<bool>) -> Option<AnyView> {
    let is_legacy = connection.server.read().as_ref().is_some_and(|it| !it.revision.is_modern());
    let support = tool.get("execution")["taskSupport"].as_str();
    let support = support.filter(|it| is_legacy && matches!(*it, "optional" | "required"))?;
    let is_required = support == "required";
    as_task.set(is_required);
    let choice = view! {
        <label class="check">
            <input type="checkbox" disabled=is_required bind:checked=as_task />
            "Run as a task"
            {is_required.then(|| view! { <span class="hint">"The tool requires it"</span> })}
        </label>
    };
    Some(choice.into_any())
}
