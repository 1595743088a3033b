//! Editing one test, or the whole file, as text.

use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::jobs;
use super::state::Tests;
use super::store::Store;
use crate::audit::testing::FORMAT;
use crate::audit::testing::edit::{Edit, Original, unindented};
use crate::ui::content::visible;
use crate::ui::widgets::offer_undo;
use crate::wire::file::WriteError;

const BOM: &str = "\u{feff}";

#[derive(Clone)]
enum Subject {
    /// With its text when the editing began.
    File(Option<String>),
    Test(Original),
}

#[derive(Clone)]
pub struct Editing {
    store: Store,
    subject: Subject,
    /// As a text field has it, with no byte-order mark and no carriage return.
    shown_first: String,
    typed: String,
}

impl Editing {
    pub fn file(store: Store, text: Option<String>) -> Self {
        let shown = match text.as_deref().filter(|text| !text.trim().is_empty()) {
            Some(text) => text.trim_start_matches(BOM).replace("\r\n", "\n"),
            None => format!("{{\n  \"format\": {FORMAT},\n  \"tests\": [\n  ]\n}}\n"),
        };
        Self { store, subject: Subject::File(text), shown_first: shown.clone(), typed: shown }
    }

    pub fn test(store: Store, original: Original) -> Self {
        let shown = unindented(&original.source);
        Self { store, subject: Subject::Test(original), shown_first: shown.clone(), typed: shown }
    }

    pub fn is_changed(&self) -> bool {
        self.typed != self.shown_first
    }

    async fn save(self, tests: Tests) -> Result<(), String> {
        let app = tests.connection.app;
        match self.subject {
            Subject::Test(original) => {
                // Back to the depth that it has in the file.
                let last_lines = [&original.source, &self.shown_first]
                    .map(|it| it.lines().last().unwrap_or_default());
                let indent = last_lines[0].strip_suffix(last_lines[1]).unwrap_or_default();
                let source = self.typed.trim().replace('\n', &format!("\n{indent}"));
                self.store.edit(app, Edit::Replace(vec![(original, source)])).await?;
            }
            Subject::File(old) => {
                jobs::read(self.typed.clone()).await?;
                let before = old.as_deref().unwrap_or_default();
                let mut new =
                    self.typed.replace('\n', if before.contains("\r\n") { "\r\n" } else { "\n" });
                new.insert_str(0, if before.starts_with(BOM) { BOM } else { "" });
                self.store.write(app, old, new).await.map_err(|error| match error {
                    WriteError::Changed => {
                        "the file has changed since you began. Copy what you need, cancel, and edit it anew".to_owned()
                    }
                    other => other.to_string(),
                })?;
            }
        }
        tests.reload().await;
        Ok(())
    }
}

pub fn editor(tests: Tests) -> AnyView {
    let Some(first) = tests.editing.get_untracked() else { return ().into_any() };
    let (problem, is_saving) = (RwSignal::new(None), RwSignal::new(false));
    let save = move || {
        let Some(editing) = tests.editing.get_untracked().filter(|_| !is_saving.get_untracked())
        else {
            return;
        };
        is_saving.set(true);
        spawn_local(async move {
            match editing.save(tests).await {
                Ok(()) => _ = tests.editing.try_set(None),
                Err(cause) => _ = problem.try_set(Some(format!("Not saved: {cause}."))),
            }
            is_saving.try_set(false);
        });
    };
    let cancel = move |_| {
        if let Some(dropped) = tests.editing.write().take().filter(Editing::is_changed) {
            offer_undo("Dropped your edit".to_owned(), move || {
                tests.editing.try_update(|editing| _ = editing.get_or_insert(dropped.clone()));
            });
        }
    };
    let typed = move |event| {
        // Nothing that is drawn depends on it.
        tests.editing.update_untracked(|it| {
            it.iter_mut().for_each(|it| it.typed = event_target_value(&event))
        });
    };
    let key_pressed = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
            event.prevent_default();
            save();
        }
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        save();
    };
    let title = match first.subject {
        Subject::File(_) => format!("The tests in {}", first.store.name(tests.connection.app)),
        Subject::Test(_) => "This test".to_owned(),
    };
    view! {
        <form class="pane test-editor" on:submit=submit on:keydown=key_pressed>
            <div class="toolbar">
                <h2 class="grow truncate">{title}</h2>
                <button type="button" on:click=cancel>"Cancel"</button>
                <button class="primary" title="Ctrl+Enter" disabled=move || is_saving.get()>"Save"</button>
            </div>
            {move || problem.get().map(|it| view! { <p class="notice error prose" role="alert">{visible(&it)}</p> })}
            <textarea class="mono" aria-label="Text of the tests" spellcheck="false" wrap="off"
                readonly=move || is_saving.get() prop:value=first.typed on:input=typed />
        </form>
    }
    .into_any()
}
