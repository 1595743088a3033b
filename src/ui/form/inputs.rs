//! The controls for single values.

use leptos::prelude::*;
use serde_json::Value;

use super::completion::Completion;
use super::editor::submit_on_enter;
use super::field::Place;
use crate::content::text::{clipped, spelled_out};
use crate::schema::form::entry::Entry;
use crate::schema::form::field::{Choice, Field};

const PLACEHOLDER_BYTES: usize = 120;

/// It keeps its own text, since `1.` is on the way to `1.5` while the value is still `1`. It is a
/// text area so that pasted line breaks survive.
pub fn text_box(place: Place, field: &Field, entry: Entry) -> AnyView {
    let shown = |value: Option<&Value>| value.filter(|it| !it.is_null()).map(|it| entry.show(it));
    let text = RwSignal::new(place.with(shown).unwrap_or_default());
    let enter = Callback::new(move |typed: String| {
        let value = entry.read(&typed, place.needed);
        place.put(value.or_else(|| place.is_removable.then_some(Value::Null)));
        text.set(typed);
    });
    let default = field.default().map(|value| format!("default: {}", Entry::Any.show(value)));
    let example = field.example().map(|example| format!("such as {example}"));
    let format = (entry == Entry::Any).then(|| "text or JSON".to_owned());
    let placeholder = move || {
        let hint = place.with(|value| match value {
            Some(Value::Null) => Some("null".to_owned()),
            Some(_) => example.clone().or(format.clone()),
            None => default.clone().or(example.clone()).or(format.clone()),
        });
        hint.map(|hint| clipped(&hint, PLACEHOLDER_BYTES))
    };
    let completion = Completion::new(place, text, enter);
    view! {
        <textarea
            id=place.id("")
            class="text-box mono"
            spellcheck="false"
            autocapitalize="off"
            rows=move || text.read().split('\n').take(12).count()
            placeholder=placeholder
            aria-required=place.needed.to_string()
            aria-invalid=move || (!place.problems().is_empty()).to_string()
            aria-describedby=place.id("-notes")
            aria-autocomplete=completion.map(|_| "list")
            aria-activedescendant=move || completion.and_then(Completion::active_id)
            prop:value=text
            on:input=move |event| {
                enter.run(event_target_value(&event));
                completion.into_iter().for_each(Completion::ask);
            }
            on:focus=move |_| _ = completion.map(Completion::ask)
            on:blur=move |_| _ = completion.map(Completion::close)
            on:keydown=move |event| {
                if !completion.is_some_and(|completion| completion.takes(&event)) {
                    submit_on_enter(&event);
                }
            }
        />
        {completion.map(Completion::view)}
    }
    .into_any()
}

pub fn dropdown(place: Place, field: &Field, mut choices: Vec<Choice>) -> AnyView {
    let current = place.with(|value| value.cloned());
    if let Some(value) = current.clone().filter(|value| !field.holds(value)) {
        choices.push(Choice { label: value.to_string(), value });
    }
    let label = |text: &str| spelled_out(&clipped(text, PLACEHOLDER_BYTES));
    let blank =
        field.default().map(|value| label(&format!("(default: {})", Entry::Any.show(value))));
    let option = |choice: &Choice| {
        let is_chosen = Some(&choice.value) == current.as_ref();
        let value = Entry::Any.show(&choice.value);
        view! { <option value=value selected=is_chosen>{label(&choice.label)}</option> }
    };
    let options = choices.iter().map(option).collect_view();
    let has_blank = !place.needed || current.is_none();
    let chosen = move |event| {
        let index = event_target::<web_sys::HtmlSelectElement>(&event).selected_index();
        let choice =
            usize::try_from(index - i32::from(has_blank)).ok().and_then(|at| choices.get(at));
        place.put(choice.map(|choice| choice.value.clone()));
    };
    view! {
        <select
            id=place.id("")
            aria-required=place.needed.to_string()
            aria-invalid=move || (!place.problems().is_empty()).to_string()
            aria-describedby=place.id("-notes")
            on:change=chosen
        >
            {has_blank.then(|| view! { <option value="">{blank.unwrap_or("(not sent)".to_owned())}</option> })}
            {options}
        </select>
    }
    .into_any()
}
