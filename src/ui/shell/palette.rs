//! The command palette and the sheet of shortcuts.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::actions::{self, Action, active_server, focus};
use super::close_modal;
use crate::protocol::item::ItemKind;
use crate::ui::format;
use crate::ui::state::{App, Connection, Setup, Tab, use_app};
use crate::ui::widgets::Dialog;

const MOST_SHOWN: usize = 50;

#[derive(Clone)]
enum Choice {
    Action(&'static Action),
    Tab(Connection, Tab),
    Item(Connection, ItemKind),
    Switch(Connection),
    Open(Box<Setup>),
}

#[derive(Clone)]
struct Entry {
    title: String,
    /// What sort of thing it is, or its key.
    aside: String,
    choice: Choice,
}

impl Entry {
    fn perform(self, app: App) {
        match self.choice {
            Choice::Action(action) => action.perform(app),
            Choice::Tab(connection, tab) => {
                connection.tab.set(tab);
                focus(&format!("#tab-{}", tab.name()));
            }
            Choice::Item(connection, kind) => {
                connection.show_item(kind, &self.title);
                focus("#screen [role='listbox']");
            }
            Choice::Switch(connection) => app.activate(Some(connection)),
            Choice::Open(setup) => _ = app.open(*setup),
        }
    }
}

fn entries(app: App) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut add =
        |title: String, aside: String, choice| entries.push(Entry { title, aside, choice });
    for action in actions::all().filter(|action| action.is_available(app)) {
        add(action.title.into(), action.key_name().unwrap_or_default(), Choice::Action(action));
    }
    for open in app.connections.get().into_iter().filter(|open| Some(*open) != app.active.get()) {
        add(format!("Switch to {}", open.label()), "open".into(), Choice::Switch(open));
    }
    for setup in [app.offered(), app.team.get(), app.saved.get()].concat() {
        add(format!("Open {}", setup.label()), "server".into(), Choice::Open(Box::new(setup)));
    }
    if let Some(server) = active_server(app) {
        for (tab, key) in Tab::ALL.into_iter().zip(1..) {
            add(format!("Go to {}", tab.name()), key.to_string(), Choice::Tab(server, tab));
        }
        for kind in ItemKind::ALL {
            for item in server.list(kind).read().items.iter() {
                add(item.key.clone(), kind.noun().into(), Choice::Item(server, kind));
            }
        }
    }
    entries
}

/// The entries that hold every word, with those that begin with the query first.
fn matching(entries: &[Entry], query: &str) -> Vec<Entry> {
    let query = query.trim().to_lowercase();
    let mut ranks = [Vec::new(), Vec::new(), Vec::new()];
    for entry in entries {
        let title = entry.title.to_lowercase();
        if query.split_whitespace().all(|word| title.contains(word) || entry.aside == word) {
            ranks[usize::from(title != query) + usize::from(!title.starts_with(&query))]
                .push(entry);
        }
    }
    ranks.into_iter().flatten().take(MOST_SHOWN).cloned().collect()
}

#[component]
pub fn Palette() -> impl IntoView {
    let app = use_app();
    let all = StoredValue::new(untrack(|| entries(app)));
    let shown = RwSignal::new(matching(&all.read_value(), ""));
    let at = RwSignal::new(0_usize);
    let perform = move |index: usize| {
        let Some(entry) = shown.read_untracked().get(index).cloned() else { return };
        app.modal.set(None);
        entry.perform(app);
    };
    let key_pressed = move |event: KeyboardEvent| {
        let count = shown.read_untracked().len().max(1);
        match event.key().as_str() {
            "ArrowDown" => at.update(|at| *at = (*at + 1) % count),
            "ArrowUp" => at.update(|at| *at = (*at + count - 1) % count),
            "Enter" if !event.is_composing() => perform(at.get_untracked()),
            _ => return,
        }
        event.prevent_default();
    };
    let active_id = move || format!("palette-{}", at.get());
    Effect::new(move || {
        let options = web_sys::ScrollIntoViewOptions::new();
        options.set_block(web_sys::ScrollLogicalPosition::Nearest);
        if let Some(option) = document().get_element_by_id(&active_id()) {
            option.scroll_into_view_with_scroll_into_view_options(&options);
        }
    });
    let option = move |(index, entry): (usize, Entry)| {
        let aside = match entry.aside.len() {
            1 => view! { <kbd>{entry.aside}</kbd> }.into_any(),
            _ => view! { <span class="hint">{entry.aside}</span> }.into_any(),
        };
        view! {
            <div
                class="vlist-row"
                role="option"
                id=format!("palette-{index}")
                aria-selected=move || (at.get() == index).to_string()
                on:click=move |_| perform(index)
            >
                <span class="grow truncate">{format::name(&entry.title)}</span>
                " "
                {aside}
            </div>
        }
    };
    let is_empty = move || shown.read().is_empty();
    view! {
        <Dialog title="Command palette" on_close=close_modal()>
            <input
                class="palette-query"
                role="combobox"
                aria-label="Command, tool, resource or prompt"
                aria-controls="palette"
                aria-expanded=move || (!is_empty()).to_string()
                aria-activedescendant=move || (!is_empty()).then(active_id)
                placeholder="Type a command, or the name of a tool, resource or prompt…"
                autocomplete="off"
                autofocus
                on:input=move |event| {
                    shown.set(matching(&all.read_value(), &event_target_value(&event)));
                    at.set(0);
                }
                on:keydown=key_pressed
            />
            <div id="palette" role="listbox" aria-label="Matches" hidden=is_empty>
                {move || shown.get().into_iter().enumerate().map(option).collect_view()}
            </div>
            <p class="muted" hidden=move || !is_empty()>"Nothing matches. Try fewer words."</p>
        </Dialog>
    }
}

#[component]
pub fn HelpSheet() -> impl IntoView {
    let general = [(actions::palette_keys(), "Command palette"), ("1 – 9", "Go to a tab")];
    let in_place = [
        ("Ctrl Enter", "Run, read or get"),
        ("↑ ↓ Home End", "Move in a list"),
        ("← →", "Move between tabs, or resize a pane"),
        ("Esc", "Close a dialog, or undo an edit of the server field"),
    ];
    let owned = |(key, title): (&str, &'static str)| (key.to_owned(), title);
    let actions = actions::all().filter_map(|action| Some((action.key_name()?, action.title)));
    let keys = general.map(owned).into_iter().chain(actions).chain(in_place.map(owned));
    let rows = keys.map(|(key, title)| view! { <dt><kbd>{key}</kbd></dt> <dd>{title}</dd> });
    let rows = rows.collect_view();
    view! {
        <Dialog title="Keyboard shortcuts" on_close=close_modal()>
            <dl class="facts">{rows}</dl>
            <p class="hint">"While you type in a field, hold Alt with a letter: Alt R restarts."</p>
        </Dialog>
    }
}
