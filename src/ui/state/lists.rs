//! The four lists, which load by themselves, and what changed in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Connection;
use crate::protocol::item::{Item, ItemKind};
use crate::web::host::runtime;
use crate::wire::json::Json;

/// A server that announces a change after every listing must not keep the page busy.
const REFRESH_PAUSE: Duration = Duration::from_millis(250);

/// The old items stay while the new ones load.
#[derive(Clone, Default)]
pub struct ListState {
    pub items: Arc<[Item]>,
    pub loading: bool,
    /// False until the server has listed them, and for a kind that it does not declare.
    pub is_loaded: bool,
    /// Why the list may be incomplete.
    pub problem: Option<String>,
    pub changes: Changes,
    /// The session whose request is under way.
    loading_in: u32,
    /// Another change was announced while it loaded.
    is_stale: bool,
    loaded_in: u32,
}

/// The keys of the items that differ from the listing before.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub added: BTreeSet<String>,
    pub changed: BTreeSet<String>,
    pub removed: BTreeSet<String>,
}

impl Changes {
    fn between(old: &[Item], new: &[Item]) -> Self {
        let (old, new) = (by_key(old), by_key(new));
        let mut changes = Self::default();
        for (key, now) in &new {
            match old.get(key) {
                None => _ = changes.added.insert((*key).to_owned()),
                // Some servers order an object's members differently on each start.
                Some(before) if before != now && before.to_value() != now.to_value() => {
                    changes.changed.insert((*key).to_owned());
                }
                Some(_) => {}
            }
        }
        changes
            .removed
            .extend(old.into_keys().filter(|key| !new.contains_key(key)).map(Into::into));
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.changed.is_empty() && self.removed.is_empty()
    }
}

fn by_key(items: &[Item]) -> BTreeMap<&str, &Json> {
    let mut map = BTreeMap::new();
    map.extend(items.iter().map(|item| (item.key.as_str(), &item.json)));
    map
}

impl Connection {
    pub fn list(&self, kind: ItemKind) -> RwSignal<ListState> {
        self.lists[kind as usize]
    }

    /// Lists again. However often this is called, one request at a time is under way.
    pub fn refresh(&self, kind: ItemKind) {
        let (this, list, session) = (*self, self.list(kind), self.session.get_value());
        let client = self.client.get_untracked().filter(|_| untrack(|| self.is_connected()));
        let Some(client) = client else { return };
        if !self.server.read_untracked().as_ref().is_some_and(|server| server.declares(kind)) {
            let changes = Changes::between(&list.read_untracked().items, &[]);
            return list.set(ListState { changes, ..ListState::default() });
        }
        if list.with_untracked(|list| list.loading && list.loading_in == session) {
            return list.write_untracked().is_stale = true;
        }
        list.update(|list| (list.loading, list.loading_in) = (true, session));
        spawn_local(async move {
            while this.is_current(session) {
                list.write_untracked().is_stale = false;
                let listing = client.list(kind).await;
                if !this.is_current(session) {
                    return;
                }
                let problem = listing.incomplete.as_ref().map(ToString::to_string);
                list.write().take(listing.items, problem, session);
                this.enforce_lock();
                if !list.read_untracked().loading {
                    return;
                }
                runtime().sleep(REFRESH_PAUSE).await;
            }
        });
    }

    pub(super) fn stop_loading(&self) {
        self.lists.iter().for_each(|list| list.write().loading = false);
    }
}

impl ListState {
    pub(super) fn is_from(&self, session: u32) -> bool {
        self.is_loaded && self.loaded_in == session
    }

    fn take(&mut self, items: Vec<Item>, problem: Option<String>, session: u32) {
        let are_comparable = self.is_loaded && self.problem.is_none() && problem.is_none();
        let changes =
            if are_comparable { Changes::between(&self.items, &items) } else { Changes::default() };
        // Within a session, a listing that brings no news leaves the last news in view.
        if !changes.is_empty() || self.loaded_in != session {
            self.changes = changes;
        }
        self.items = items.into();
        self.problem = problem;
        (self.loading, self.is_loaded, self.loaded_in) = (self.is_stale, true, session);
    }
}
