//! What stands between the user and a call: the read-only lock, and the question before a
//! destructive tool.

use leptos::prelude::*;

use super::Connection;
use super::recovery::QUIET;
use crate::client::{Client, Policy};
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

impl Connection {
    /// It is remembered for the server.
    pub fn set_locked(&self, is_locked: bool) {
        self.locked.set(is_locked);
        self.enforce_lock();
        let key = self.key.get_untracked();
        // With another token it is another server, whose lock is its own.
        let holds =
            |open: &Connection| open.locked.get_untracked() && open.key.get_untracked() == key;
        let mut keys = LOCKS.load().ok().flatten().unwrap_or_default();
        keys.retain(|other| !key.is(other));
        if is_locked || self.app.connections.get_untracked().iter().any(holds) {
            keys.push(key.current);
        }
        or_toast(LOCKS.save(&keys));
    }

    /// Follows a stored lock, such as one from another tab. Only the user of this one unlocks it.
    pub(super) fn adopt_lock(&self) {
        let (key, keys) = (self.key.get_untracked(), LOCKS.load().ok().flatten());
        match keys.unwrap_or_default() {
            keys if keys.contains(&key.current) => self.locked.set(true),
            keys if keys.iter().any(|it| key.is(it)) => {
                self.locked.set(true);
                // Other environments of the same command may still need the former key.
                or_toast(LOCKS.save(&[keys, vec![key.current]].concat()));
            }
            _ => {}
        }
        self.enforce_lock();
    }

    /// The session refuses where the bytes leave, so that no screen can get around the lock.
    pub(super) fn enforce_lock(&self) {
        let Some(client) = self.client.get_untracked() else { return };
        client.set_policy(match self.locked.get_untracked() {
            true => Policy::Only(self.list(ItemKind::Tool).read_untracked().read_only_tools()),
            false => Policy::Open,
        });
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
        if call.tool().is_some()
            && let Some(client) = self.live_client()
            && self.doubts_marks(&client)
        {
            client.list(ItemKind::Tool).await;
        }
        if self.agreed.is_disposed() {
            return false;
        }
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

    /// A server at a URL can be redeployed without a word, and a call must be judged as it is now.
    fn doubts_marks(&self, client: &Client) -> bool {
        let list = self.list(ItemKind::Tool).read_untracked();
        let is_at_url =
            self.target.get_untracked().is_some() && !self.setup.read_untracked().is_command();
        if self.locked.get_untracked() {
            return is_at_url || !list.is_current;
        }
        let is_old = runtime().now() >= self.tools_listed.get_value() + QUIET;
        is_at_url && list.is_loaded && is_old && client.unwatched_since().is_some()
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
