//! Files and text that the user brings: other clients' servers, a saved log, or tests.

use std::collections::BTreeSet;

use leptos::ev::{self, SubmitEvent};
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{ClipboardEvent, DragEvent};

use super::actions::active_server;
use super::close_modal;
use super::early_input::is_configuration;
use super::save::KeepValues;
use crate::config::entry::{Entry, Imported};
use crate::config::env_file;
use crate::config::target::Address;
use crate::ui::parts::Parts;
use crate::ui::state::{App, Modal, Setup, use_app};
use crate::ui::widgets::{Badge, Dialog, FileButton, Tone, or_toast, read_file, toast};
use crate::ui::{format, frames, testing};
use crate::web::worker;
use crate::worker::config::Job;

/// Beside a hosted page.
pub const TEAM_FILE: &str = "servers.json";

/// The error names the line and the cause.
async fn read_servers(bytes: Vec<u8>, name: &str) -> Result<Imported, String> {
    worker::ask(Job(bytes, name.to_owned())).await.map_err(|error| error.to_string())?
}

pub fn on_file(app: App) -> Callback<(String, Vec<u8>)> {
    Callback::new(move |(name, bytes)| open_file(app, name, bytes))
}

pub fn open_team_file(app: App, bytes: Vec<u8>) {
    spawn_local(async move {
        let found = read_servers(bytes, TEAM_FILE).await;
        let found = found.map_err(|cause| format!("Cannot read this site's {TEAM_FILE}: {cause}"));
        let Some(found) = or_toast(found) else { return };
        for skipped in found.skipped {
            let text = format!("{TEAM_FILE}: {} is left out: {}", skipped.name, skipped.reason);
            toast(Tone::Warning, text);
        }
        for entry in found.entries.iter().filter(|it| !it.disabled) {
            for note in entry.notes.iter().cloned().chain(unread_env_file(entry)) {
                toast(Tone::Warning, format!("{TEAM_FILE}: {}: {note}", entry.name));
            }
        }
        app.team.set(found.entries.into_iter().filter(|it| !it.disabled).map(Into::into).collect());
    });
}

fn open_file(app: App, name: String, bytes: Vec<u8>) {
    spawn_local(async move {
        let opened = match frames::open_saved(&bytes).await {
            Some(log) => log.map(|log| {
                app.modal.set(None);
                app.open_log(name.clone(), log, bytes);
            }),
            None => match (read_servers(bytes.clone(), &name).await, String::from_utf8(bytes)) {
                (Err(_), Ok(text)) if text.contains("\"format\"") && text.contains("\"tests\"") => {
                    let server = active_server(app)
                        .ok_or("it holds tests; connect to a server first".to_owned());
                    server.map(|connection| testing::open(connection, &name, text))
                }
                (found, _) => found.map(|it| app.modal.set(Some(Modal::Import(Some(it))))),
            },
        };
        or_toast(opened.map_err(|cause| format!("Cannot open {name}: {cause}")));
    });
}

/// A configuration that is pasted into the server field is imported: it is no command.
pub fn take_pasted(app: App, event: &ClipboardEvent) {
    let text = event.clipboard_data().and_then(|data| data.get_data("text/plain").ok());
    if let Some(text) = text.filter(|text| is_configuration(text)) {
        event.prevent_default();
        open_file(app, "the pasted text".to_owned(), text.into_bytes());
    }
}

/// The whole page takes dropped files, except where a screen has taken the drop itself.
#[component]
pub fn DropZone() -> impl IntoView {
    let on_file = on_file(use_app());
    let is_over = RwSignal::new(false);
    let has_files = |event: &DragEvent| {
        event.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0))
    };
    window_event_listener(ev::dragover, move |event| {
        is_over.set(has_files(&event) && !event.default_prevented());
        if has_files(&event) {
            event.prevent_default();
        }
    });
    window_event_listener(ev::dragleave, move |_| is_over.set(false));
    window_event_listener(ev::drop, move |event| {
        is_over.set(false);
        let file = event.data_transfer().and_then(|data| data.files()?.get(0));
        if let Some(file) = file.filter(|_| !event.default_prevented()) {
            event.prevent_default();
            read_file(file, on_file);
        }
    });
    view! {
        <div class="drop-zone" hidden=move || !is_over.get()>
            "Drop a configuration file or an exported log"
        </div>
    }
}

#[component]
pub fn ImportDialog(found: Option<Imported>) -> impl IntoView {
    let app = use_app();
    view! {
        <Dialog title="Import servers" on_close=close_modal() wide=true>
            {match found {
                Some(found) => choose(app, found),
                None => paste(app),
            }}
        </Dialog>
    }
}

fn paste(app: App) -> AnyView {
    let text = RwSignal::new(String::new());
    let problem = RwSignal::new(None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let bytes = text.get_untracked().into_bytes();
        spawn_local(async move {
            match read_servers(bytes, "").await {
                Ok(found) => app.modal.set(Some(Modal::Import(Some(found)))),
                Err(cause) => _ = problem.try_set(Some(format!("Cannot read this: {cause}"))),
            }
        });
    };
    view! {
        <form class="stack" on:submit=submit>
            <p class="muted">
                "From Claude, Cursor, VS Code, Windsurf, Gemini, Zed or Codex, or a registry's server.json. Importing starts nothing."
            </p>
            <textarea
                class="mono"
                rows="12"
                aria-label="Configuration"
                placeholder=r#"{ "mcpServers": { "notes": { "command": "uvx", "args": ["notes-server"] } } }"#
                spellcheck="false"
                autofocus
                required
                on:input=move |event| text.set(event_target_value(&event))
            />
            {move || problem.get().map(|text| view! { <p class="notice error" role="alert">{text}</p> })}
            <div class="dialog-actions">
                <FileButton label="Choose a file…" on_file=on_file(app) />
                <button class="primary">"Continue"</button>
            </div>
        </form>
    }
    .into_any()
}

fn choose(app: App, found: Imported) -> AnyView {
    let mut taken = app.saved.get_untracked();
    let mut choices = Vec::new();
    let (mut rows, kept) = (Vec::new(), RwSignal::new(BTreeSet::new()));
    let saved = taken.clone();
    let whole = StoredValue::new(found.clone());
    for (index, entry) in found.entries.iter().enumerate() {
        let is_chosen = RwSignal::new(!entry.disabled);
        let on_env_file = Callback::new(move |(name, bytes): (String, Vec<u8>)| {
            let added = with_env_file(whole.get_value(), index, &name, &bytes);
            or_toast(added).into_iter().for_each(|it| app.modal.set(Some(Modal::Import(Some(it)))));
        });
        let setup = with_free_name(entry.clone().into(), &taken);
        // Importing a file again must not erase what the user chose to store of it.
        let replaced = saved.iter().filter(|old| old.name == setup.name);
        kept.write().extend(replaced.flat_map(Setup::values));
        rows.push(entry_row(entry, &setup, is_chosen, kept, on_env_file));
        taken.push(setup.clone());
        choices.push((setup, is_chosen));
    }
    let has_values = choices.iter().any(|(setup, _)| !setup.parts().is_empty());
    let chosen = Memo::new(move |_| {
        let chosen = choices.iter().filter(|(_, is_chosen)| is_chosen.get());
        chosen.map(|(setup, _)| setup.clone()).collect::<Vec<_>>()
    });
    let keep = RwSignal::new(false);
    let import = move |_| {
        let mut setups = chosen.get_untracked();
        if !keep.get_untracked() {
            setups =
                setups.iter().map(|setup| setup.shared_keeping(&kept.read_untracked())).collect();
        }
        let message = format!("Imported {}", format::plural(setups.len(), "server"));
        if app.save(setups) {
            toast(Tone::Ok, message);
        }
        app.modal.set(None);
        app.activate(None);
    };
    let names_flags = found.entries.iter().flat_map(|it| &it.notes).any(|it| it.contains("use --"));
    let flags_hint = names_flags.then(|| {
        view! { <p class="hint">"Those flags are for the command line. Here, use the server's Settings."</p> }
    });
    let skipped = found.skipped.into_iter().map(|skipped| {
        view! { <p class="notice warning">{format!("{} is left out: {}", skipped.name, skipped.reason)}</p> }
    });
    view! {
        <ul class="import-list">{rows}</ul>
        {flags_hint}
        {skipped.collect_view()}
        {has_values.then(|| view! { <KeepValues keep /> })}
        <div class="dialog-actions">
            <span class="hint grow">"Importing starts nothing."</span>
            <button class="primary" autofocus disabled=move || chosen.read().is_empty() on:click=import>
                {move || format!("Import {}", format::plural(chosen.read().len(), "server"))}
            </button>
        </div>
    }
    .into_any()
}

/// A page reads only a file that the user hands to it, and the bridge reads none for a page.
fn unread_env_file(entry: &Entry) -> Option<String> {
    Some(format!("the page cannot read its envFile, {}, by itself", entry.env_file.as_ref()?))
}

/// Gives the file's variables to an entry, and to each other that names the same file.
fn with_env_file(
    mut found: Imported,
    index: usize,
    name: &str,
    bytes: &[u8],
) -> Result<Imported, String> {
    let file = env_file::read(bytes).map_err(|cause| format!("Cannot read {name}: {cause}"))?;
    let path = found.entries.get(index).and_then(|entry| entry.env_file.clone());
    for entry in found.entries.iter_mut().filter(|entry| entry.env_file == path) {
        entry.env_file = None;
        entry.notes.extend(file.note().map(|note| format!("{name}: {note}")));
        entry.add_variables(file.variables.clone());
    }
    Ok(found)
}

/// An import never replaces a saved server that differs from it.
fn with_free_name(mut setup: Setup, taken: &[Setup]) -> Setup {
    let wanted = setup.name.clone();
    for number in 2.. {
        match taken.iter().find(|other| other.name == setup.name) {
            Some(other) if *other != setup && !is_stored_form(other, &setup) => {
                setup.name = format!("{wanted} ({number})");
            }
            _ => break,
        }
    }
    setup
}

fn is_stored_form(stored: &Setup, setup: &Setup) -> bool {
    let again = setup.shared_keeping(&stored.values());
    Setup { kept: stored.kept.clone(), found: stored.found, ..again } == *stored
}

fn entry_row(
    entry: &Entry,
    setup: &Setup,
    is_chosen: RwSignal<bool>,
    kept: RwSignal<BTreeSet<String>>,
    on_env_file: Callback<(String, Vec<u8>)>,
) -> AnyView {
    let own = setup.clone();
    let asks = entry.placeholders.iter().map(|ask| format!("asks for {}", ask.name));
    let badges = asks.chain(entry.disabled.then(|| "disabled in the file".to_owned()));
    let has_folder =
        matches!(&entry.target.address, Address::Command(launch) if launch.cwd.is_some());
    let folder = (entry.starts_in_workspace && !has_folder).then_some(
        "VS Code starts it in the workspace: start the bridge there, or set the working folder",
    );
    let notes = entry.notes.iter().map(String::as_str).chain(folder);
    let notes = notes.map(|note| view! { <p class="hint">{note.to_owned()}</p> });
    let env_file = unread_env_file(entry).map(|note| {
        view! { <p class="hint">{note}" " <FileButton label="Choose the file…" on_file=on_env_file /></p> }
    });
    view! {
        <li>
            <label class="check wrap">
                <input
                    type="checkbox"
                    checked=!entry.disabled
                    on:change=move |event| is_chosen.set(event_target_checked(&event))
                />
                <strong>{setup.name.clone()}</strong>
                {badges.map(|text| view! { " " <Badge>{text}</Badge> }).collect_view()}
            </label>
            <p class="mono muted prose">{move || own.shared_keeping(&kept.read()).text()}</p>
            <Parts parts=setup.parts() kept />
            {notes.collect_view()}
            {env_file}
        </li>
    }
    .into_any()
}
