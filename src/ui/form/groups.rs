//! The controls that hold other fields: objects, arrays and unions.

use leptos::ev::KeyboardEvent;
use std::collections::BTreeMap;

use leptos::prelude::*;
use serde_json::Value;

use super::field::{Place, Role, control, labelled};
use crate::content::text::{clipped, spelled_out};
use crate::schema::form::field::{Field, Property, Schema};
use crate::schema::form::starting::Defaults;
use crate::schema::pointer;
use crate::ui::format;
use crate::ui::widgets::{Glyph, Icon, anew};

/// Fields are drawn this many at a time.
const PAGE: usize = 50;
const NEWEST: &str =
    ":scope > .field-control > .fields > .form-field:last-of-type :is(textarea, select, button)";

pub fn object(place: Place, properties: Vec<Property>, extra: Option<Schema>) -> AnyView {
    let properties = StoredValue::new(properties);
    let is_declared = move |name: &str| properties.read_value().iter().any(|it| it.name == name);
    let others = Memo::new(move |_| {
        place.with(|value| {
            let names = value.and_then(Value::as_object).into_iter().flat_map(|all| all.keys());
            names.filter(|name| !is_declared(name)).cloned().collect::<Vec<_>>()
        })
    });
    let child = move |name: &str| pointer::child(&place.pointer(), name);
    let declared = move |index: usize| {
        let Property { name, required, schema } = properties.read_value()[index].clone();
        labelled(place.draft, child(&name), &name, &schema, Role::Member { required })
    };
    let other_schema = extra.clone().unwrap_or_else(Schema::anything);
    let other = move |name: String| {
        let at = child(&name);
        let remove = Callback::new({
            let at = at.clone();
            move |()| place.draft.put(&at, None)
        });
        labelled(place.draft, at, &name, &other_schema, Role::Removable(remove))
    };
    let (count, limit) = (properties.read_value().len(), RwSignal::new(PAGE));
    let others_in_view = move || {
        others.read().iter().take(limit.get().saturating_sub(count)).cloned().collect::<Vec<_>>()
    };
    let is_bare = count == 0 && extra.is_none();
    view! {
        <div class="fields">
            <For each=move || 0..count.min(limit.get()) key=|index| *index children=declared />
            <For each=others_in_view key=String::clone children=other />
            {more(limit, Signal::derive(move || count + others.read().len()))}
            {extra.map(|schema| member_adder(place, schema))}
            {is_bare.then(|| view! { <p class="hint">"Nothing to fill in."</p> })}
        </div>
    }
    .into_any()
}

fn member_adder(place: Place, schema: Schema) -> AnyView {
    let name = RwSignal::new(String::new());
    let add = Callback::new(move |()| {
        let key = name.get_untracked();
        if !key.is_empty()
            && untrack(|| place.with(|all| all.is_some_and(|all| all.get(&key).is_none())))
        {
            place.draft.put(&pointer::child(&place.pointer(), &key), Some(blank(&schema)));
            name.set(String::new());
            place.focus(NEWEST);
        }
    });
    let key_pressed = move |event: KeyboardEvent| {
        if event.key() == "Enter" && !event.is_composing() {
            event.prevent_default();
            add.run(());
        }
    };
    view! {
        <p class="row">
            <input class="mono" aria-label="New member" placeholder="member name" bind:value=name on:keydown=key_pressed />
            <button type="button" disabled=move || name.read().is_empty() on:click=move |_| add.run(())>
                <Icon glyph=Glyph::PLUS />
                "Add member"
            </button>
        </p>
    }
    .into_any()
}

/// With a default, an absent list is not an empty one.
pub fn list(place: Place, leading: Vec<Schema>, rest: Schema, has_default: bool) -> AnyView {
    let schemas = StoredValue::new((leading, rest));
    let schema_at = move |index: usize| {
        schemas.with_value(|(leading, rest)| leading.get(index).unwrap_or(rest).clone())
    };
    let length =
        Memo::new(move |_| place.with(|all| all.and_then(Value::as_array).map_or(0, Vec::len)));
    let (limit, removals) = (RwSignal::new(PAGE), RwSignal::new(0_u32));
    let child = move |index: usize| format!("{}/{index}", place.pointer());
    let element = move |(_, index): (u32, usize)| {
        let remove = Callback::new(move |()| {
            if length.get_untracked() == 1 && !place.needed && !has_default {
                place.put(None);
            } else {
                place.draft.put(&child(index), None);
            }
            // The rows after it now show other values.
            *removals.write() += 1;
            place.focus(":scope > .field-control > .fields > p:last-child > button");
        });
        let parent = pointer::segments(&place.pointer()).last().unwrap_or_default();
        let name = format!("{parent}[{index}]");
        labelled(place.draft, child(index), &name, &schema_at(index), Role::Removable(remove))
    };
    let add = move |_| {
        let index = length.get_untracked();
        if index == 0 {
            place.put(Some(Value::Array(Vec::new())));
        }
        place.draft.put(&child(index), Some(blank(&schema_at(index))));
        limit.update(|limit| *limit = (*limit).max(index + 1));
        place.focus(NEWEST);
    };
    let rows = move || {
        let removals = removals.get();
        (0..length.get().min(limit.get())).map(move |index| (removals, index))
    };
    view! {
        <div class="fields">
            <For each=rows key=|row| *row children=element />
            {more(limit, length.into())}
            <p>
                <button type="button" aria-describedby=place.id("-name") on:click=add>
                    <Icon glyph=Glyph::PLUS />
                    "Add item"
                </button>
            </p>
        </div>
    }
    .into_any()
}

pub fn union(place: Place, branches: Vec<Schema>, default: Option<&Value>, unions: u8) -> AnyView {
    let first = place.with(|value| Some(Field::branch_for(&branches, value.or(default)?)));
    let first = first.unwrap_or_default();
    let branch = RwSignal::new(first);
    let option = |(index, schema): (usize, &Schema)| {
        view! { <option selected=index == first>{spelled_out(&clipped(&schema.branch_label(), 80))}</option> }
    };
    let options = branches.iter().enumerate().map(option).collect_view();
    let branches = StoredValue::new(branches);
    let field_of = move |index: usize| branches.read_value().get(index).map(Schema::field);
    // What was typed in a branch is there again when the user comes back to it.
    let left = StoredValue::new(BTreeMap::new());
    let chosen = move |event| {
        let index = event_target::<web_sys::HtmlSelectElement>(&event).selected_index() as usize;
        let Some(field) = field_of(index) else { return };
        let old = untrack(|| place.with(|old| old.cloned().filter(|old| !old.is_null())));
        let value = left.write_value().remove(&index).or_else(|| field.value_after(old.as_ref()));
        left.write_value().extend(old.map(|old| (branch.get_untracked(), old)));
        place.put(value.or(Some(0.into())));
        branch.set(index);
    };
    let shown = anew(move || {
        field_of(branch.get()).map(|field| untrack(|| control(place, field, unions + 1))).into_any()
    });
    view! {
        <select class="branch" aria-label="Variant" aria-describedby=place.id("-name") on:change=chosen>
            {options}
        </select>
        {shown}
    }
    .into_any()
}

fn blank(schema: &Schema) -> Value {
    schema.field().starting_value(Defaults::Filled).unwrap_or(0.into())
}

fn more(limit: RwSignal<usize>, total: Signal<usize>) -> impl IntoView {
    move || {
        let left = total.get().checked_sub(limit.get()).filter(|left| *left > 0)?;
        Some(view! {
            <p>
                <button type="button" on:click=move |_| *limit.write() += PAGE>
                    "Show more: "{format::count(left)}" left"
                </button>
            </p>
        })
    }
}
