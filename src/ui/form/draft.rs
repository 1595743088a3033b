//! What the user has entered so far, and what its schema makes of it.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::Value;

use super::Completer;
use crate::schema::form::draft::{SyntaxError, parse, put, write};
use crate::schema::form::field::Schema;
use crate::schema::form::starting::Defaults;
use crate::schema::validate::Problem;
use crate::web::host::runtime;
use crate::web::worker::ask;
use crate::wire::json::Json;
use crate::worker::content::{Job, Output};

/// A value is checked once typing has paused for this long.
const CHECK_PAUSE: Duration = Duration::from_millis(150);

/// The text is the one source: the form and the editor both write it, and its value is what is sent.
#[derive(Clone, Copy)]
pub struct Draft {
    pub text: RwSignal<String>,
    pub value: Memo<Result<Json, SyntaxError>>,
    pub(super) schema: StoredValue<Json>,
    /// The problems, or why the value could not be checked.
    pub(super) verdict: RwSignal<Result<Vec<Problem>, String>>,
    pub(super) completer: Option<Completer>,
    /// Changes when something other than a field has changed the text.
    pub(super) revision: RwSignal<u32>,
    /// A form that nobody has touched draws no complaint.
    is_touched: RwSignal<bool>,
    /// Until then, nor does a field that is still blank.
    was_submitted: RwSignal<bool>,
}

impl Draft {
    pub fn new(schema: Json, saved: Option<String>, defaults: Defaults) -> Self {
        let is_touched = RwSignal::new(saved.is_some());
        let text = RwSignal::new(saved.unwrap_or_else(|| starting_text(&schema, defaults)));
        let draft = Self {
            text,
            value: Memo::new(move |_| parse(&text.read())),
            schema: StoredValue::new(schema),
            verdict: RwSignal::new(Ok(Vec::new())),
            completer: None,
            revision: RwSignal::new(0),
            is_touched,
            was_submitted: RwSignal::new(false),
        };
        Effect::new(move || {
            if let (Ok(value), true) = (draft.value.get(), is_touched.get()) {
                draft.was_submitted.track();
                spawn_local(draft.check(value));
            }
        });
        draft
    }

    pub fn with_completer(self, completer: Completer) -> Self {
        Self { completer: Some(completer), ..self }
    }

    /// The value to send. From now on its problems show.
    pub fn submit(self) -> Option<Json> {
        self.is_touched.set(true);
        self.was_submitted.set(true);
        self.value.get_untracked().ok()
    }

    pub fn clear(self) {
        self.is_touched.set(false);
        self.was_submitted.set(false);
        self.verdict.set(Ok(Vec::new()));
        self.replace(starting_text(&self.schema.read_value(), Defaults::LeftToServer));
    }

    pub fn fill_defaults(self) {
        let Ok(mut value) = self.value.get_untracked().map(|it| it.to_value()) else { return };
        Schema::new(self.schema.get_value()).field().fill_defaults(&mut value);
        self.replace(write(&value));
    }

    pub fn replace(self, text: String) {
        self.text.set(text);
        *self.revision.write() += 1;
    }

    pub(super) fn edit(self, text: String) {
        self.is_touched.set(true);
        self.text.set(text);
    }

    pub(super) fn put(self, at: &str, value: Option<Value>) {
        let Ok(whole) = self.value.get_untracked() else { return };
        let mut whole = whole.value().clone();
        put(&mut whole, at, value);
        self.edit(write(&whole));
    }

    pub(super) fn with_value_at<T>(self, at: &str, read: impl FnOnce(Option<&Value>) -> T) -> T {
        read(self.value.read().as_ref().ok().and_then(|whole| whole.value().pointer(at)))
    }

    async fn check(self, value: Json) {
        let is_current = || self.value.try_get_untracked() == Some(Ok(value.clone()));
        runtime().sleep(CHECK_PAUSE).await;
        let Some(schema) = self.schema.try_get_value().filter(|_| is_current()) else { return };
        let verdict = match ask(Job::Check { schema, value: value.clone() }).await {
            Ok(Output::Validation(verdict)) => verdict.map_err(|cause| cause.to_string()),
            Ok(Output::Markdown(_)) => return,
            Err(cause) => Err(cause.to_string()),
        };
        if is_current() {
            let is_due = |problem: &Problem| {
                self.was_submitted.get_untracked()
                    || value.value().pointer(&problem.pointer).is_some_and(|it| it != "")
            };
            self.verdict.set(verdict.map(|problems| problems.into_iter().filter(is_due).collect()));
        }
    }
}

fn starting_text(schema: &Json, defaults: Defaults) -> String {
    let value = Schema::new(schema.clone()).field().starting_value(defaults);
    value.filter(Value::is_object).as_ref().map_or("{}".to_owned(), write)
}
