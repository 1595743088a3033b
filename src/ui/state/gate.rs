//! What stands between the user and a call: the read-only lock, and the question before a
//! destructive tool.

use std::collections::BTreeSet;

use leptos::prelude::*;

use super::{Connection, Setup};
use crate::client::Policy;
use crate::config::call::Call;
use crate::protocol::item::{Item, ItemKind};
use crate::ui::format;
use crate::ui::widgets::{confirm, or_toast};
use crate::web::host::runtime;
use crate::web::storage::Stored;
use crate::workspace::composed::Composed;

/// The keys of the locked servers.
const LOCKS: Stored<Vec<String>> = Stored::new("locks", 1);
const HISTORY_LENGTH: usize = 200;

pub(super) fn was_locked(setup: &Setup) -> bool {
    LOCKS.load().ok().flatten().is_some_and(|keys| keys.contains(&setup.key()))
}

impl Connection {
    /// Applies to every open connection to this server, and is remembered for it.
    pub fn set_locked(&self, is_locked: bool) {
        let key = self.key();
        for open in self.app.connections.get_untracked().iter().filter(|open| open.key() == key) {
            open.locked.set(is_locked);
            open.enforce_lock();
        }
        let mut keys = LOCKS.load().ok().flatten().unwrap_or_default();
        keys.retain(|other| *other != key);
        keys.extend(is_locked.then_some(key));
        or_toast(LOCKS.save(&keys));
    }

    /// Follows a lock from another tab. Only the user of this one unlocks it.
    pub(super) fn adopt_lock(&self) {
        if was_locked(&self.setup.read_untracked()) {
            self.locked.set(true);
            self.enforce_lock();
        }
    }

    /// The session refuses where the bytes leave, so that no screen can get around the lock.
    pub(super) fn enforce_lock(&self) {
        let Some(client) = self.client.get_untracked() else { return };
        if !self.locked.get_untracked() {
            return client.set_policy(Policy::Open);
        }
        // What an earlier session listed says nothing of the program that runs now.
        let list = self.list(ItemKind::Tool).read_untracked();
        let tools = if list.is_from(self.session.get_value()) { &*list.items } else { &[] };
        let names = |is_read_only: bool| -> BTreeSet<String> {
            let tools = tools.iter().filter(|tool| tool.is_read_only() == is_read_only);
            tools.map(|tool| tool.key.clone()).collect()
        };
        // A name that is listed twice must be read-only both times.
        client.set_policy(Policy::Only(&names(true) - &names(false)));
    }

    /// Comes before every request that the user makes. False if they think better of it.
    pub async fn admit(&self, call: &Call) -> bool {
        let is_agreed = self.consent(call).await;
        if is_agreed {
            self.remember(Composed::of(call.clone()));
        }
        is_agreed
    }

    /// Asks before the first call of a destructive tool.
    pub async fn consent(&self, call: &Call) -> bool {
        if let Some(tool) = call.tool()
            && self.needs_consent(tool)
        {
            let text = "The server marks this tool as destructive: it may delete or overwrite \
                        data. Loupe asks once for each such tool.";
            if !confirm(&format!("Call {}?", format::name(tool)), text, "Call it").await {
                return false;
            }
            self.agreed.write_value().insert(tool.to_owned());
        }
        true
    }

    pub fn remember(&self, sent: Composed) {
        let mut history = self.history.write();
        if history.len() == HISTORY_LENGTH {
            history.remove(0);
        }
        history.push((runtime().now(), sent));
    }

    /// Under the lock there is nothing to ask: the call is refused.
    fn needs_consent(&self, tool: &str) -> bool {
        let is_it = |item: &Item| {
            item.key == tool && item.hints.destructive == Some(true) && !item.is_read_only()
        };
        !self.locked.get_untracked()
            && !self.agreed.read_value().contains(tool)
            && self.list(ItemKind::Tool).read_untracked().items.iter().any(is_it)
    }
}
