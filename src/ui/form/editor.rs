//! The two views of a draft, and the warnings about it as a whole.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::Draft;
use super::field::{Place, Role, control};
use crate::content::text::clipped;
use crate::schema::form::field::{Control, Schema};
use crate::schema::validate::Problem;
use crate::ui::content::visible;
use crate::ui::format;
use crate::ui::widgets::anew;

/// Each keystroke in a form writes the whole value again.
const FORM_BYTES: usize = 1 << 20;
const LISTED_PROBLEMS: usize = 8;

/// It belongs inside a `<form>`, which Enter submits.
#[component]
pub fn Form(draft: Draft) -> impl IntoView {
    let shown = move || {
        draft.revision.track();
        let refusal = match draft.value.get_untracked() {
            Ok(value) if value.text().len() > FORM_BYTES => {
                "These values are too large for a form."
            }
            Ok(value) if !value.value().is_object() => "The JSON is not an object.",
            Ok(_) => return untrack(|| fields(draft)),
            Err(_) => "The form needs well-formed JSON.",
        };
        view! {
            <p class="hint">{refusal}</p>
            <JsonEditor draft />
            <div><button type="button" on:click=move |_| *draft.revision.write() += 1>"Back to the form"</button></div>
        }
        .into_any()
    };
    view! { <div class="fields">{anew(shown)}</div> }
}

fn fields(draft: Draft) -> AnyView {
    let field = Schema::new(draft.schema.get_value()).field();
    let field = match field.control {
        Control::Object { .. } | Control::Union(_) => field,
        _ => Schema::new(serde_json::json!({ "type": "object" }).into()).field(),
    };
    control(Place::new(draft, String::new(), Role::Member { required: true }), field, 0)
}

#[component]
pub fn JsonEditor(draft: Draft) -> impl IntoView {
    view! {
        <textarea
            class="json-editor mono"
            aria-label="Arguments as JSON"
            spellcheck="false"
            aria-invalid=move || draft.value.read().is_err().to_string()
            rows=move || draft.text.read().lines().take(24).count().max(6) + 1
            prop:value=draft.text
            on:input=move |event| draft.edit(event_target_value(&event))
            on:keydown=move |event| {
                if event.ctrl_key() || event.meta_key() {
                    submit_on_enter(&event);
                }
            }
        />
    }
}

pub(super) fn submit_on_enter(event: &KeyboardEvent) {
    // An input method uses Enter to confirm a word.
    if event.key() == "Enter" && !event.shift_key() && !event.is_composing() {
        event.prevent_default();
        _ = event_target::<web_sys::HtmlTextAreaElement>(event)
            .form()
            .map(|form| form.request_submit());
    }
}

/// A syntax error stops the value from being sent. A problem with the schema does not.
#[component]
pub fn Warnings(draft: Draft) -> impl IntoView {
    let warning = move || {
        if let Err(error) = &*draft.value.read() {
            let text = format!("{error}. Nothing is sent until this is JSON.");
            return Some(view! { <p class="notice error">{text}</p> }.into_any());
        }
        let verdict = draft.verdict.read();
        let problems = match &*verdict {
            Ok(problems) if problems.is_empty() => return None,
            Ok(problems) => problems,
            Err(cause) => {
                return Some(
                    view! { <p class="notice">"Not checked: "{visible(cause)}"."</p> }.into_any(),
                );
            }
        };
        let count = format::plural(problems.len(), "problem");
        let notice = view! {
            <div class="notice warning">
                "This does not match the schema: "{count}". You can send it anyway, to test the server."
                {problem_list(problems)}
            </div>
        };
        Some(notice.into_any())
    };
    view! { <div class="warnings" aria-live="polite">{warning}</div> }
}

pub fn problem_list(problems: &[Problem]) -> AnyView {
    let line = |problem: &Problem| {
        view! { <li><code>{visible(&clipped(&problem.pointer, 200))}</code>" "{visible(&problem.message)}</li> }
    };
    let lines = problems.iter().take(LISTED_PROBLEMS).map(line).collect_view();
    let more = problems.len().checked_sub(LISTED_PROBLEMS).filter(|more| *more > 0);
    let more = more.map(|more| view! { <li>{format!("and {more} more")}</li> });
    view! { <ul class="problems">{lines}{more}</ul> }.into_any()
}
