//! What stands between the user and a call: the read-only lock, and the question before a
//! destructive tool.

use leptos::prelude::*;

use super::Connection;
use super::recovery::QUIET;
use crate::client::{Client, Policy};
use crate::config::call::Call;
use crate::protocol::item::{Item, ItemKind};
use crate::ui::format;
use crate::ui::widgets::{Tone, confirm, or_toast, toast};
use crate::web::host::runtime;
use crate::web::storage::Stored;
use crate::workspace::composed::Composed;
use crate::workspace::locks::Locks;

const LOCKS: Stored<Locks> = Stored::new("locks", 1);
const HISTORY_LENGTH: usize = 200;

fn stored_locks() -> Locks {
    LOCKS.load().ok().flatten().unwrap_or_default()
}

impl Connection {
    /// It is remembered for the server.
    pub fn set_locked(&self, is_locked: bool) {
        self.locked.set(is_locked);
        self.enforce_lock();
        let (key, stored) = (self.key.get_untracked(), stored_locks());
        let mut locks = stored.clone();
        if is_locked {
            locks.lock(&key);
        } else {
            locks.unlock(&key);
        }
        if locks != stored {
            or_toast(LOCKS.save(&locks));
        }
    }

    /// Follows a stored lock, such as one from another tab. Only the user of this one unlocks it.
    pub(super) fn adopt_lock(&self) {
        if !stored_locks().holds(&self.key.get_untracked()) {
            return;
        }
        // Without its values, it is not yet one of the servers that hold the lock.
        if self.setup.read_untracked().asks.is_empty() {
            self.set_locked(true);
        } else {
            self.locked.set(true);
        }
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
            && self.doubts_marks(&client, self.locked.get_untracked())
        {
            client.list(ItemKind::Tool).await;
        }
        if self.agreed.is_disposed() {
            return false;
        }
        if self.is_scripted.get_value() {
            toast(
                Tone::Warning,
                "Nothing was sent, because a test is answering this server's questions.",
            );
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

    /// For calls that nobody presses a button for, and which rest on the marks as the lock does.
    pub async fn refresh_marks(&self) {
        if let Some(client) = self.live_client()
            && client.server().is_some_and(|server| server.declares(ItemKind::Tool))
            && self.doubts_marks(&client, true)
        {
            client.list(ItemKind::Tool).await;
        }
    }

    /// A server at a URL can be redeployed without a word, and a call must be judged as it is now.
    fn doubts_marks(&self, client: &Client, is_strict: bool) -> bool {
        let list = self.list(ItemKind::Tool).read_untracked();
        let is_at_url =
            self.target.get_untracked().is_some() && !self.setup.read_untracked().is_command();
        if is_strict {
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
