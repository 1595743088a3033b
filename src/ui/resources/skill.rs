//! A skill: its frontmatter, its files, and whether each is what the entry says.

use std::collections::BTreeMap;

use leptos::prelude::*;
use leptos::task::{spawn_local, spawn_local_scoped_with_cancellation};
use serde_json::{Value, json};

use crate::content::skill::{Skill, Verification};
use crate::content::text::clipped;
use crate::protocol::item::{Item, ItemKind};
use crate::ui::content::visible;
use crate::ui::format;
use crate::ui::state::Connection;
use crate::ui::widgets::{Badge, Tone};
use crate::ui::workbench::{Request, Runs, Selection};
use crate::web::worker::ask;
use crate::wire::json::Json;
use crate::worker::skill::Job;

const TEXT_BYTES: usize = 300;
const MOST_FIELDS: usize = 24;
/// Twice what a host must accept.
const MOST_FILES: usize = 1024;

/// The error says why there is no verdict.
type Checked = Result<Verification, String>;

fn label(text: &str) -> AnyView {
    visible(&clipped(text, TEXT_BYTES))
}

pub fn detail(connection: Connection, selection: Selection, item: Item) -> AnyView {
    let skill = Skill(item.json.value());
    let chosen = RwSignal::new(item.key.clone());
    let checked = RwSignal::new(BTreeMap::<String, Checked>::new());
    // Counts the rounds, so that one which was overtaken stops.
    let (round, is_busy) = (StoredValue::new(0), RwSignal::new(false));
    Effect::new(move || {
        connection.changed.track();
        *round.write_value() += 1;
        checked.write().clear();
        is_busy.set(false);
    });
    // A later read is the newer evidence, and has its own verdict.
    let key = item.key.clone();
    let latest = Memo::new(move |_| Runs::about(connection, (ItemKind::Skill, &key)).pop());
    Effect::new(move || {
        let uri = latest.get().map(|run| run.params.value()["uri"].clone()).unwrap_or_default();
        checked.write().retain(|file, _| uri != **file);
    });
    let entry = item.json.clone();
    let verify_all = move |_| {
        let (Some(client), entry, own) =
            (connection.live_client(), entry.clone(), round.get_value())
        else {
            return;
        };
        checked.write().clear();
        is_busy.set(true);
        spawn_local(async move {
            for uri in Skill(entry.value()).files().into_iter().take(MOST_FILES) {
                let outcome =
                    match client.request("resources/read", json!({ "uri": uri })).await.result {
                        Ok(result) => check(entry.clone(), uri.to_owned(), result).await,
                        Err(error) => Err(error.to_string()),
                    };
                if round.try_get_value() != Some(own) {
                    return;
                }
                checked.write().insert(uri.to_owned(), outcome);
            }
            is_busy.set(false);
        });
    };
    let sizes: BTreeMap<_, _> = (item.get("resources").as_array().into_iter().flatten())
        .filter_map(|file| Some((file["uri"].as_str()?, file["size"].as_u64()?)))
        .collect();
    let row = |uri: &str| {
        let uri = StoredValue::new(uri.to_owned());
        let outcome = move || checked.read().get(&*uri.read_value()).cloned();
        let size = sizes.get(uri.read_value().as_str()).map(|size| format::size(*size as usize));
        view! {
            <li>
                <label class="row">
                    <input type="radio" name="skill-file" prop:checked=move || *chosen.read() == *uri.read_value()
                        on:change=move |_| chosen.set(uri.get_value()) />
                    <span class="mono grow truncate">{label(&skill.path(&uri.read_value()))}</span>
                    {move || outcome().as_ref().map(badge)}
                    <span class="hint">{size}</span>
                </label>
                {move || outcome().as_ref().and_then(reason).map(|why| view! { <p class="hint prose">{label(why)}</p> })}
            </li>
        }
    };
    let files = skill.files();
    let count = match files.len() {
        _ if skill.is_dynamic() => "It is dynamic, and lists no files".to_owned(),
        all if all > MOST_FILES => format!("The first {MOST_FILES} of {all} files"),
        all => format::plural(all, "file"),
    };
    let rows = files.into_iter().take(MOST_FILES).map(row).collect_view();
    let fields = view! {
        {frontmatter(&item)}
        <div class="row">
            <span class="muted grow">{count}</span>
            <button type="button" disabled=move || is_busy.get() || !connection.is_connected() on:click=verify_all>
                "Verify all files"
            </button>
        </div>
        <ul class="skill-files" aria-label="Files">{rows}</ul>
    };
    let fields = fields.into_any();
    let params = Signal::derive(move || Some(json!({ "uri": chosen.get() })));
    view! { <Request selection action="Read" params draft=None>{fields}</Request> }.into_any()
}

fn frontmatter(item: &Item) -> AnyView {
    let fields = item.get("frontmatter").as_object().into_iter().flatten();
    let fields = fields.filter(|(name, _)| !matches!(name.as_str(), "name" | "description"));
    let field = |(name, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        view! { <dt>{label(name)}</dt> <dd class="mono">{label(&text)}</dd> }
    };
    view! {
        <dl class="facts">
            <dt>"URI"</dt> <dd class="mono">{label(&item.key)}</dd>
            {fields.take(MOST_FIELDS).map(field).collect_view()}
        </dl>
    }
    .into_any()
}

async fn check(entry: Json, uri: String, result: Json) -> Checked {
    ask(Job { entry, uri, result }).await.map_err(|error| error.to_string())
}

fn badge(checked: &Checked) -> AnyView {
    let (tone, text) = match checked {
        Ok(Verification::Verified) => (Tone::Ok, "verified"),
        Ok(Verification::Dynamic) => (Tone::Neutral, "no digest"),
        Ok(Verification::Failed(_)) => (Tone::Error, "mismatch"),
        Err(_) => (Tone::Warning, "not verified"),
    };
    view! { <Badge tone>{text}</Badge> }.into_any()
}

fn reason(checked: &Checked) -> Option<&str> {
    match checked {
        Ok(Verification::Failed(why)) | Err(why) => Some(why),
        Ok(_) => None,
    }
}

/// What stands above a file that has been read.
pub fn verification(entry: Json, uri: String, result: Json) -> AnyView {
    let checked = RwSignal::new(None);
    spawn_local_scoped_with_cancellation(async move {
        checked.set(Some(check(entry, uri, result).await))
    });
    let notice = move || {
        let (class, text) = match checked.get() {
            None => ("notice", "Verifying…".to_owned()),
            Some(Ok(Verification::Verified)) => (
                "notice ok",
                "It matches the digest and the size that were listed when it was read.".to_owned(),
            ),
            Some(Ok(Verification::Dynamic)) => {
                ("notice", "The skill is dynamic, so it has no digest to verify.".to_owned())
            }
            Some(Ok(Verification::Failed(why))) => {
                ("notice error", format!("{why} A host must not use it."))
            }
            Some(Err(why)) => ("notice warning", format!("Not verified: {why}")),
        };
        view! { <p class=class>{visible(&clipped(&text, 2 * TEXT_BYTES))}</p> }
    };
    notice.into_any()
}
