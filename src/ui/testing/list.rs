//! The tests in the file, and the values that they need from the user.

use leptos::prelude::*;

use super::failure::tone;
use super::state::Tests;
use crate::audit::testing::inputs;
use crate::audit::testing::result::{TestOutcome, TestRun};
use crate::secrets::hints_at_credential;
use crate::ui::format;
use crate::ui::widgets::{Glyph, Icon, VirtualList};

const SKIPPED: Glyph = Glyph("M4 8h8");
const MOST_FIELDS: usize = 100;

pub fn list(tests: Tests) -> AnyView {
    let count =
        Signal::derive(move || tests.file.read().as_ref().map_or(0, |file| file.tests.len()));
    let names = Memo::new(move |_| {
        tests.file.read().as_ref().map(|file| inputs(&file.tests)).unwrap_or_default()
    });
    let fields = move || {
        names.get().into_iter().take(MOST_FIELDS).map(|name| field(tests, name)).collect_view()
    };
    view! {
        <VirtualList
            label="Tests"
            count
            row=move |at| row(tests, at).into_any()
            row_height=26.0
            selected=tests.selected
            on_select=Callback::new(move |at| tests.selected.set(Some(at)))
        />
        <section class="test-variables stack" aria-label="Variables" hidden=move || names.read().is_empty()>
            <h3 class="eyebrow" title="Their values are never stored">"Variables"</h3>
            {fields}
        </section>
    }
    .into_any()
}

fn row(tests: Tests, at: usize) -> Option<AnyView> {
    let name = format::name(&tests.file.read().as_ref()?.tests.get(at)?.name);
    let result = tests.entry(at).map(|entry| entry.result);
    let mark = result.as_ref().map(|result| {
        let glyph = match result.outcome {
            TestOutcome::Passed => Glyph::CHECK,
            TestOutcome::Failed => Glyph::CLOSE,
            TestOutcome::Skipped => SKIPPED,
        };
        let word = TestRun { compared: tests.compared.get(), ..TestRun::default() }
            .word_for(result.outcome);
        let class = if tests.doubt().is_some() {
            "muted".to_owned()
        } else {
            tone(result.outcome).on("toned")
        };
        view! { <span class=class role="img" aria-label=word><Icon glyph /></span> }
    });
    let view = view! {
        <span class="test-mark">{mark}</span>
        <span class="truncate grow">{name}</span>
        <span class="hint">{result.and_then(|it| it.elapsed).map(format::duration)}</span>
    };
    Some(view.into_any())
}

fn field(tests: Tests, name: String) -> AnyView {
    let (label, own) = (format::name(&name), name.clone());
    let kind = if hints_at_credential(&name) { "password" } else { "text" };
    let typed = move |event| match event_target_value(&event) {
        value if value.is_empty() => _ = tests.given.write().remove(&own),
        value => _ = tests.given.write().insert(own.clone(), value),
    };
    view! {
        <label class="row">
            <code class="truncate">{label}</code>
            <input class="grow" type=kind autocomplete="off" spellcheck="false"
                prop:value=move || tests.given.read().get(&name).cloned().unwrap_or_default() on:input=typed />
        </label>
    }
    .into_any()
}
