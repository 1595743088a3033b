//! Where the user was, kept for the tab so that a reload brings them back.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};

use super::{App, Connection, Setup, Source, Tab};
use crate::log::store::SharedLog;
use crate::protocol::item::ItemKind;
use crate::secrets::{Keep, Sharer, Syntax};
use crate::ui::widgets::{Tone, toast};
use crate::web::storage::Stored;
use crate::workspace::composed::Composed;

const PLACE: Stored<Place> = Stored::for_tab("place", 1);
/// Browsers give a tab little more.
const MOST_DRAFT_BYTES: usize = 4 << 20;
/// What is still kept when not everything fits.
const SMALL_DRAFT_BYTES: usize = 200_000;

#[derive(Serialize, Deserialize)]
struct Place {
    open: Vec<Open>,
    active: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Open {
    /// Without its values.
    setup: Setup,
    /// It is not one of the bridge's servers or a saved one, however like one it looks without them.
    #[serde(default)]
    is_typed: bool,
    live: bool,
    tab: Tab,
    selected: Vec<(ItemKind, String)>,
    drafts: Vec<(ItemKind, String, String)>,
    #[serde(default)]
    composed: Vec<Composed>,
    /// The key of an opened log's file.
    #[serde(default)]
    log: Option<String>,
    /// A draft held something that looked like a credential.
    #[serde(default)]
    is_abridged: bool,
}

impl App {
    /// Stores the place from now on.
    pub fn keep_place(self) {
        // The start screen says when storage fails; a warning at every keystroke would not help.
        let save = move |most| PLACE.save(&untrack(|| self.place(most))).is_ok();
        // Returns whether it had to leave something out.
        let store = move || {
            let open = self.connections.get_untracked();
            let fits = open.iter().map(draft_bytes).sum::<usize>() <= MOST_DRAFT_BYTES;
            !(fits && save(MOST_DRAFT_BYTES)) && save(SMALL_DRAFT_BYTES)
        };
        spawn_local(super::kept_log::remove_old());
        let is_due = StoredValue::new(false);
        Effect::new(move || {
            self.active.track();
            for open in self.connections.get() {
                open.setup.track();
                open.status.track();
                open.tab.track();
                open.drafts.track();
                open.composed.track();
                open.kept_log.track();
                ItemKind::ALL.into_iter().for_each(|kind| open.selected(kind).track());
            }
            if !std::mem::replace(&mut *is_due.write_value(), true) {
                let store_once = move || {
                    is_due.set_value(false);
                    store();
                };
                set_timeout(store_once, Duration::from_millis(300));
            }
        });
        // Before `pagehide`, a browser may have closed the bridge's socket already.
        window_event_listener_untyped("beforeunload", move |event| {
            // Then the browser asks before it drops what does not fit.
            if store() {
                event.prevent_default();
            }
        });
    }

    fn place(self, draft_bytes: usize) -> Place {
        let open = self.connections.get();
        let active = open.iter().position(|it| Some(*it) == self.active.get());
        Place { open: open.iter().map(|it| Open::of(it, draft_bytes)).collect(), active }
    }

    /// Returns whether there was a place to go back to.
    pub fn restore_place(self, may_start: bool) -> bool {
        let Ok(Some(place)) = PLACE.load() else { return false };
        let known = [self.offered(), self.saved.get_untracked()].concat();
        let restored: Vec<_> =
            place.open.into_iter().map(|it| it.restore(self, &known, may_start)).collect();
        self.activate(place.active.and_then(|index| restored.get(index).copied()));
        !restored.is_empty()
    }
}

fn draft_bytes(connection: &Connection) -> usize {
    let arguments: usize = connection.drafts.read_untracked().values().map(String::len).sum();
    arguments + connection.composed.read_untracked().iter().map(Composed::bytes).sum::<usize>()
}

impl Open {
    fn of(connection: &Connection, draft_bytes: usize) -> Self {
        let selected = |kind| Some((kind, connection.selected(kind).get()?));
        let drafts = connection.drafts.read();
        let drafts = drafts.iter().filter(|(_, text)| text.len() <= draft_bytes);
        let (setup, secrets) = (connection.setup.read(), connection.secrets());
        let mut sharer = Sharer::new(&secrets, Syntax::Placeholder, Keep::Only(setup.kept.clone()));
        let known = [connection.app.offered(), connection.app.saved.get()].concat();
        let shared_setup = setup.shared(&mut sharer);
        let mut typed = connection.composed.get();
        typed.retain(|it| it.bytes() <= draft_bytes);
        let composed = Vec::from_iter(typed.iter().map(|it| it.shared(&mut sharer)));
        let mut is_abridged = composed != typed;
        let drafts = Vec::from_iter(drafts.map(|((kind, key), typed)| {
            let text = sharer.rewrite_json_text(typed);
            is_abridged |= text != *typed;
            (*kind, key.clone(), text)
        }));
        Self {
            setup: shared_setup,
            is_typed: known.iter().all(|it| it.source != setup.source),
            live: connection.is_wanted(),
            tab: connection.tab.get(),
            selected: ItemKind::ALL.into_iter().filter_map(selected).collect(),
            drafts,
            composed,
            is_abridged,
            log: connection.kept_log.get(),
        }
    }

    /// The values come back only from the bridge, or from a server that was saved with them.
    fn restore(self, app: App, known: &[Setup], may_start: bool) -> Connection {
        let mut setup = self.setup;
        let has_values = |known: &&Setup| {
            !self.is_typed
                && known.name == setup.name
                && [setup.text(), setup.shared_keeping(&setup.kept).text()]
                    .contains(&known.shared_keeping(&setup.kept).text())
        };
        if let Some(known) = known.iter().find(has_values) {
            (setup.source, setup.asks) = (known.source.clone(), known.asks.clone());
        }
        if self.is_abridged {
            toast(
                Tone::Warning,
                "Arguments that looked like credentials were not kept. Type them again.",
            );
        }
        let is_complete = setup.asks.is_empty();
        let connection = app.add(setup, SharedLog::default());
        connection.tab.set(self.tab);
        connection.composed.set(self.composed);
        if connection.setup.read_untracked().source == Source::Log {
            connection.restore_log(self.log);
        }
        for (kind, key) in self.selected {
            connection.selected(kind).set(Some(key));
        }
        for (kind, key, text) in self.drafts {
            connection.set_draft(kind, &key, text);
        }
        if self.live && is_complete && may_start {
            connection.restart();
        }
        connection
    }
}
