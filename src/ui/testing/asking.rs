//! Tests that ask a model: where they go, how often, and with which definitions.

use leptos::prelude::*;

use super::jobs;
use super::state::Tests;
use crate::audit::testing::Request;
use crate::audit::testing::ask::{Asker, MOST_RUNS};
use crate::ui::format;
use crate::ui::state::Tab;

/// `None` if the user has named no model. The error is a sentence.
pub async fn asker(tests: Tests) -> Result<Option<Asker>, String> {
    let Some(model) = untrack(|| tests.connection.model()) else { return Ok(None) };
    let snapshot =
        tests.connection.baseline.get_untracked().filter(|_| tests.asks_baseline.get_untracked());
    let repeat = tests.repeat.get_untracked();
    tests.asked.set_value(Some(model.endpoint.flags(repeat)));
    let baseline = match snapshot {
        Some(snapshot) => Some(
            jobs::baseline(snapshot.text)
                .await
                .map_err(|cause| format!("The baseline cannot be used: {cause}."))?,
        ),
        None => None,
    };
    Ok(Some(Asker::new(model, repeat, baseline)))
}

/// Shows while the file has such tests, so that nothing goes to a model unannounced.
pub fn notice(tests: Tests) -> AnyView {
    let connection = tests.connection;
    let count = Memo::new(move |_| {
        let file = tests.file.read();
        file.iter()
            .flat_map(|file| &file.tests)
            .filter(|it| matches!(it.request, Request::Ask(_)))
            .count()
    });
    let set_repeat = move |event| {
        tests.repeat.set(event_target_value(&event).parse().unwrap_or(1).clamp(1, MOST_RUNS));
    };
    let baseline = move || {
        let name = format::name(&connection.baseline.read().as_ref()?.name);
        Some(view! {
            <label class="check">
                <input type="checkbox" prop:checked=move || tests.asks_baseline.get() on:change=move |event| tests.asks_baseline.set(event_target_checked(&event)) />
                {format!("Also ask with the definitions of {name}")}
            </label>
        })
    };
    let shown = move || {
        let questions = (count.get() > 0).then(|| format::plural(count.get(), "question"))?;
        let body = match connection.model_destination() {
            None => view! {
                <span class="hint">{format!("No model is named, so {questions} cannot be asked.")}</span>
                <button class="link" on:click=move |_| connection.tab.set(Tab::Model)>"Name a model"</button>
            }
            .into_any(),
            Some(destination) => view! {
                <span class="hint prose">{format!("A run sends {questions}, the server's instructions and its tool definitions to {destination}.")}</span>
                <label class="row">
                    "Repeat"
                    <input class="test-repeat" type="number" min="1" max=MOST_RUNS prop:value=move || tests.repeat.get() on:change=set_repeat />
                </label>
                {baseline}
            }
            .into_any(),
        };
        Some(view! { <section class="toolbar" aria-label="Questions for a model">{body}</section> })
    };
    shown.into_any()
}
