//! The Resources screen: listed resources, templates, skills, and any URI that the user types.

mod skill;

use leptos::prelude::*;
use serde_json::{Value, json};

pub use self::skill::verification;
use crate::content::text::{clipped, readable};
use crate::protocol::item::{Item, ItemKind};
use crate::schema::form::entry::Entry;
use crate::schema::template::Template;
use crate::ui::content::visible;
use crate::ui::form::Draft;
use crate::ui::state::{Connection, Tab, use_connection};
use crate::ui::workbench::{
    Request, Selection, Subscription, Workbench, completer, nothing_selected, saved_draft,
    string_schema,
};

const URI_BYTES: usize = 2_000;

#[component]
pub fn ResourcesScreen() -> impl IntoView {
    let connection = use_connection();
    let deselect =
        move |_| Tab::Resources.kinds().for_each(|kind| connection.selected(kind).set(None));
    let actions =
        move || view! { <button class="quiet" on:click=deselect>"Type an address…"</button> };
    view! { <Workbench tab=Tab::Resources detail actions /> }
}

fn detail(connection: Connection, selection: Selection) -> AnyView {
    match (selection.kind, selection.item.clone()) {
        (ItemKind::Skill, Some(item)) => skill::detail(connection, selection, item),
        (ItemKind::Template, None) => nothing_selected(connection, selection),
        (ItemKind::Template, Some(item)) => match Template::parse(&item.key) {
            Ok(template) => templated(connection, selection, &item, template),
            Err(error) => typed(
                connection,
                selection,
                format!("This is {error}. Write the URI out yourself."),
            ),
        },
        (_, Some(_)) => typed(connection, selection, String::new()),
        (_, None) => typed(
            connection,
            selection,
            "Choose from the list, or type any URI. It need not be listed.".into(),
        ),
    }
}

fn typed(connection: Connection, selection: Selection, hint: String) -> AnyView {
    let (kind, is_free) = (selection.kind, selection.key.is_empty());
    let saved = if is_free { connection.draft(kind, "") } else { None };
    let text = RwSignal::new(saved.unwrap_or(selection.key.clone()));
    let keep = move |event| {
        text.set(event_target_value(&event));
        if is_free {
            connection.set_draft(kind, "", text.get_untracked());
        }
    };
    let uri = Signal::derive(move || Some(text.get()).filter(|uri| !uri.is_empty()));
    let fields = view! {
        <label class="field">
            <span>"URI"</span>
            <input class="mono" spellcheck="false" placeholder="file:///notes.txt" prop:value=text on:input=keep />
        </label>
        {move || letters(&text.read())}
        {(!hint.is_empty()).then(|| view! { <p class="hint">{hint}</p> })}
    };
    request(selection, None, uri, fields.into_any())
}

fn letters(uri: &str) -> Option<AnyView> {
    let shown = Some(readable(uri)).filter(|shown| shown != uri)?;
    Some(view! { <p class="hint mono prose">{visible(&clipped(&shown, URI_BYTES))}</p> }.into_any())
}

fn templated(
    connection: Connection,
    selection: Selection,
    item: &Item,
    template: Template,
) -> AnyView {
    let variables = template.variables();
    let schema = string_schema(variables.iter().map(|it| (it.name, !it.optional, &Value::Null)));
    let completer = completer(connection, json!({ "type": "ref/resource", "uri": item.key }));
    let draft = saved_draft(connection, item, schema).with_completer(completer);
    let source = item.key.clone();
    let uri = Signal::derive(move || {
        let values = draft.value.get().ok()?;
        let given = values.value().as_object()?.iter().filter(|(_, value)| !value.is_null());
        let texts: Vec<_> =
            given.map(|(name, value)| (name.as_str(), Entry::Text.show(value))).collect();
        Some(
            Template::parse(&source)
                .ok()?
                .expand(texts.iter().map(|(name, text)| (*name, text.as_str()))),
        )
    });
    let facts = view! {
        <dl class="facts">
            <dt>"Template"</dt>
            <dd class="mono">{visible(&clipped(&item.key, URI_BYTES))}</dd>
            <dt>"Expands to"</dt>
            <dd class="mono">{move || uri.get().map(|uri| visible(&clipped(&uri, URI_BYTES)))}</dd>
        </dl>
        {move || letters(&uri.get()?)}
    };
    request(selection, Some(draft), uri, facts.into_any())
}

fn request(
    selection: Selection,
    draft: Option<Draft>,
    uri: Signal<Option<String>>,
    fields: AnyView,
) -> AnyView {
    let params = Signal::derive(move || Some(json!({ "uri": uri.get()? })));
    let subject = (selection.kind, selection.key.clone());
    view! {
        <Request selection action="Read" params draft>
            {fields}
            <Subscription subject uri />
        </Request>
    }
    .into_any()
}
