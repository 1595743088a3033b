//! Where an item's arguments come from: the last visit, and the server's suggestions.

use futures_util::FutureExt;
use leptos::prelude::*;
use serde_json::{Map, Value, json};

use crate::protocol::item::Item;
use crate::protocol::revision::Revision;
use crate::schema::form::starting::Defaults;
use crate::ui::form::{Completer, Draft, Suggestions};
use crate::ui::state::Connection;
use crate::wire::json::Json;

/// A draft that begins where the user left this item, and is kept as it changes.
pub fn saved_draft(connection: Connection, item: &Item, schema: Json) -> Draft {
    let (kind, key) = (item.kind, item.key.clone());
    let draft = Draft::new(schema, connection.draft(kind, &key), Defaults::LeftToServer);
    let keep =
        move |text: &String, _: Option<&String>, _| connection.set_draft(kind, &key, text.clone());
    Effect::watch(move || draft.text.get(), keep, false);
    draft
}

/// The schema of arguments that are all strings, each as its name, whether it is required, and an
/// object with its title and description.
pub fn string_schema<'a>(arguments: impl Iterator<Item = (&'a str, bool, &'a Value)>) -> Json {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, is_required, about) in arguments {
        let mut schema = json!({ "type": "string" });
        for word in ["title", "description"].into_iter().filter(|word| about[word].is_string()) {
            schema[word] = about[word].clone();
        }
        if properties.insert(name.to_owned(), schema).is_none() && is_required {
            required.push(name);
        }
    }
    json!({ "type": "object", "properties": properties, "required": required }).into()
}

/// Asks the server about the arguments of the prompt or template that `reference` names.
pub fn completer(connection: Connection, reference: Value) -> Completer {
    Callback::new(move |(name, text, all): (String, String, Json)| {
        let revision = connection.server.read_untracked().as_ref().and_then(|server| {
            // The first revision has completion, but no capability for it.
            let completes =
                server.supports("/completions") || server.revision == Revision::V2024_11_05;
            completes.then_some(server.revision)
        });
        let others = all.value().as_object().into_iter().flatten();
        let others = others.filter(|(other, value)| {
            **other != name && value.as_str().is_some_and(|it| !it.is_empty())
        });
        let others: Map<_, _> = others.map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut params = json!({ "ref": reference, "argument": { "name": name, "value": text } });
        if !others.is_empty() && revision >= Some(Revision::V2025_06_18) {
            params["context"] = json!({ "arguments": others });
        }
        let client = revision.and(connection.client.get_untracked());
        async move {
            let reply = client?.request("completion/complete", params).await.result.ok()?;
            let completion = &reply.value()["completion"];
            let values = completion["values"].as_array()?.iter().filter_map(Value::as_str);
            let values = values.map(str::to_owned).collect();
            Some(Suggestions { values, has_more: completion["hasMore"] == true })
        }
        .map(Option::unwrap_or_default)
        .boxed_local()
    })
}
