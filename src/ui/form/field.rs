//! One labelled field: its control, whether it is sent at all, and its problems.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use leptos::prelude::*;
use serde_json::Value;

use super::{Draft, groups, inputs};
use crate::content::text::clipped;
use crate::schema::form::entry::Entry;
use crate::schema::form::field::{Control, Field, Schema};
use crate::schema::form::starting::Defaults;
use crate::ui::content::visible;
use crate::ui::widgets::{Glyph, Icon, anew};

const LABEL_BYTES: usize = 200;
const DESCRIPTION_BYTES: usize = 2_000;
/// A union directly inside this many others is typed as JSON: it may contain itself.
const NESTED_UNIONS: u8 = 3;

/// Where a field's value lives in the draft.
#[derive(Clone, Copy)]
pub struct Place {
    pub draft: Draft,
    /// A required member or an element, so that a blank text is sent and not left out.
    pub needed: bool,
    /// It has a row only while it has a value, so a blank number is null and not absent.
    pub is_removable: bool,
    pointer: StoredValue<Arc<str>>,
    id: u32,
    /// Changes when the control has to be drawn afresh from the value.
    revision: RwSignal<u32>,
}

/// What a field is to its parent.
#[derive(Clone, Copy)]
pub enum Role {
    Member {
        required: bool,
    },
    /// An element, or a member that the schema does not name. Its parent removes it.
    Removable(Callback<()>),
}

impl Place {
    pub fn new(draft: Draft, pointer: String, role: Role) -> Self {
        static FIELDS: AtomicU32 = AtomicU32::new(0);
        let id = FIELDS.fetch_add(1, Ordering::Relaxed);
        Self {
            draft,
            needed: !matches!(role, Role::Member { required: false }),
            is_removable: matches!(role, Role::Removable(_)),
            pointer: StoredValue::new(pointer.into()),
            id,
            revision: RwSignal::new(0),
        }
    }

    pub fn pointer(self) -> Arc<str> {
        self.pointer.get_value()
    }

    pub fn id(self, part: &str) -> String {
        format!("field{}{part}", self.id)
    }

    pub fn with<T>(self, read: impl FnOnce(Option<&Value>) -> T) -> T {
        self.draft.with_value_at(&self.pointer(), read)
    }

    pub fn put(self, value: Option<Value>) {
        self.draft.put(&self.pointer(), value);
    }

    pub fn problems(self) -> String {
        let (verdict, pointer) = (self.draft.verdict.read(), self.pointer());
        let here = verdict.iter().flatten().filter(|problem| *problem.pointer == *pointer);
        here.map(|problem| problem.message.as_str()).collect::<Vec<_>>().join("; ")
    }

    /// Moves the focus into the field, once it has been drawn.
    pub fn focus(self, selector: &'static str) {
        let row = self.id("-row");
        request_animation_frame(move || {
            let found = document()
                .get_element_by_id(&row)
                .and_then(|row| row.query_selector(selector).ok()?);
            _ = found
                .map(|it| wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(it).focus());
        });
    }

    fn replace(self, value: Option<Value>) {
        self.put(value);
        *self.revision.write() += 1;
    }
}

pub fn labelled(draft: Draft, pointer: String, name: &str, schema: &Schema, role: Role) -> AnyView {
    let is_required = matches!(role, Role::Member { required: true });
    let place = Place::new(draft, pointer, role);
    let field = schema.field();
    let is_group = !matches!(field.control, Control::Typed(_) | Control::Choice(_));
    let facts = std::iter::once(field.kind()).chain(field.constraints()).collect::<Vec<_>>();
    let is_news = |title: &&str| !title.replace(' ', "_").eq_ignore_ascii_case(name);
    let about = field.text("title").filter(is_news).into_iter().chain(field.text("description"));
    let about = clipped(&about.collect::<Vec<_>>().join(": "), DESCRIPTION_BYTES);
    let problems = Memo::new(move |_| place.problems());
    let presence = presence(place, field.clone(), role);
    let name = visible(&clipped(name, LABEL_BYTES));
    view! {
        <div
            class="form-field"
            id=place.id("-row")
            role=is_group.then_some("group")
            aria-labelledby=is_group.then(|| place.id("-name"))
        >
            <div class="field-head">
                <label class="mono" class:required=is_required id=place.id("-name") for=place.id("")>
                    {name}
                </label>
                <span class="hint">{visible(&clipped(&facts.join(" · "), LABEL_BYTES))}</span>
            </div>
            <div class="field-control">
                {anew(move || {
                    place.revision.track();
                    untrack(|| control(place, field.clone(), 0))
                })}
            </div>
            {presence}
            <div class="field-notes" id=place.id("-notes")>
                <p class="field-problem">{move || visible(&problems.read())}</p>
                <p class="hint prose">{visible(&about)}</p>
            </div>
        </div>
    }
    .into_any()
}

/// `unions` is how many unions this field is a direct branch of.
pub fn control(place: Place, field: Field, unions: u8) -> AnyView {
    let held = place.with(|value| value.map(|value| field.holds(value)));
    let is_null = place.with(|value| value.is_some_and(Value::is_null));
    match field.control.clone() {
        Control::Choice(choices) => inputs::dropdown(place, &field, choices),
        Control::Typed(entry) if held != Some(false) || is_null => {
            inputs::text_box(place, &field, entry)
        }
        Control::Union(branches) if unions < NESTED_UNIONS => {
            groups::union(place, branches, field.default(), unions)
        }
        Control::Object { properties, extra } if held == Some(true) => {
            groups::object(place, properties, extra)
        }
        Control::List { leading, rest } if held != Some(false) || is_null => {
            let has_default =
                field.default().is_some_and(|it| it.as_array().is_some_and(|it| !it.is_empty()));
            groups::list(place, leading, rest, has_default)
        }
        Control::Object { .. } if held.is_none() || is_null => opener(place, field),
        // What the proper control cannot show is still shown, since it will be sent.
        _ => inputs::text_box(place, &field, Entry::Any),
    }
}

/// Stands for an object that is not there, so that a schema that contains itself opens on demand.
fn opener(place: Place, field: Field) -> AnyView {
    let open = move |_| {
        place.replace(field.starting_value(Defaults::Filled));
        place.focus(".field-control :is(textarea, select, input, button)");
    };
    view! {
        <button type="button" aria-describedby=place.id("-name") on:click=open>
            <Icon glyph=Glyph::PLUS />
            "Fill in"
        </button>
    }
    .into_any()
}

/// Absent, null and empty are three states, and each can be chosen here.
fn presence(place: Place, field: Field, role: Role) -> AnyView {
    let is_text = matches!(field.control, Control::Typed(Entry::Text | Entry::Any));
    let is_list = matches!(field.control, Control::List { .. });
    let state = Memo::new(move |_| {
        place.with(|value| match value {
            None => "absent",
            Some(Value::Null) => "null",
            Some(value) if value == "" && is_text => "empty",
            Some(Value::Array(elements)) if elements.is_empty() && is_list => "empty",
            Some(_) => "value",
        })
    });
    let chosen = move |event| {
        match (event_target_value(&event).as_str(), role) {
            ("absent", Role::Removable(remove)) => return remove.run(()),
            ("absent", _) => place.replace(None),
            ("null", _) => place.replace(Some(Value::Null)),
            ("empty", _) if is_list => place.replace(Some(Value::Array(Vec::new()))),
            ("empty", _) => place.replace(Some("".into())),
            _ => place.replace(Some(field.starting_value(Defaults::Filled).unwrap_or(0.into()))),
        }
        event_target::<web_sys::HtmlSelectElement>(&event).set_value(state.get_untracked());
    };
    // A blank text is "empty", so there "value" comes about by typing.
    let is_typed_only = move || is_text && state.get() != "value";
    let option = move |name: &'static str| {
        view! {
            <option prop:selected=move || state.get() == name disabled=move || name == "value" && is_typed_only()>
                {name}
            </option>
        }
    };
    let states: &[_] = if is_text || is_list {
        &["value", "empty", "null", "absent"]
    } else {
        &["value", "null", "absent"]
    };
    let remove = match role {
        Role::Removable(remove) => Some(view! {
            <button type="button" class="quiet icon-only" aria-label="Remove" title="Remove"
                aria-describedby=place.id("-name") on:click=move |_| remove.run(())>
                <Icon glyph=Glyph::CLOSE />
            </button>
        }),
        Role::Member { .. } => None,
    };
    view! {
        <div class="field-presence">
            <select aria-label="Send as" title="Send as" aria-describedby=place.id("-name") on:change=chosen>
                {states.iter().copied().map(option).collect_view()}
            </select>
            {remove}
        </div>
    }
    .into_any()
}
