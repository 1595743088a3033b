//! Keeps each server's latest lists in the browser, to compare the next session with.

use std::sync::Arc;
use std::time::Duration;

use futures_util::lock::Mutex;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::jobs;
use crate::audit::evidence::{Evidence, List, Listed};
use crate::audit::plan::{Level, Plan};
use crate::log::frame::FrameId;
use crate::protocol::item::ItemKind;
use crate::ui::state::Connection;
use crate::web::host::runtime;
use crate::web::storage::files;
use crate::worker::baseline::{Keep, Named};

/// Larger lists are not kept unasked.
const MAX_BYTES: usize = 8 << 20;
/// Lists of this size wait, so that the page is first free to show them.
const LARGE: (usize, Duration) = (200_000, Duration::from_secs(2));

#[derive(Clone, Default)]
pub struct LastSession {
    /// The snapshot of the lists of the session before this one.
    pub text: ArcRwSignal<Option<String>>,
    /// The handshake of the session that wrote last. The lock keeps the writes in order.
    writer: Arc<Mutex<Option<FrameId>>>,
}

pub fn keep(connection: Connection) {
    let last: LastSession = connection.state();
    let changes = StoredValue::new(0_u32);
    Effect::new(move || {
        *changes.write_value() += 1;
        let (change, last) = (changes.get_value(), last.clone());
        let Some(bytes) = settled_bytes(&connection).filter(|it| *it <= MAX_BYTES) else { return };
        let Some((session, _)) = connection.handshake.get_untracked() else { return };
        spawn_local(async move {
            if bytes > LARGE.0 {
                runtime().sleep(LARGE.1).await;
            }
            if changes.try_get_value() == Some(change) {
                last.replace(&connection, session).await;
            }
        });
    });
}

impl LastSession {
    /// The session before the one that runs now, even if that has only just begun.
    pub async fn settled(&self, connection: &Connection) -> Option<String> {
        let (session, _) = connection.handshake.get_untracked()?;
        self.replace(connection, session).await;
        self.text.get_untracked()
    }

    /// Nobody asked for this, so a failure only leaves the comparison unavailable.
    async fn replace(&self, connection: &Connection, session: FrameId) {
        let Some(key) = connection.key.try_get_untracked() else { return };
        let [key, former] = key.in_order().map(|key| format!("last-session/{key}"));
        let (lists, is_mixed) = (lists(connection), connection.may_be_redeployed.get_value());
        let mut writer = self.writer.lock().await;
        if writer.replace(session) != Some(session) {
            self.text.set(match files::get(&key).await {
                Ok(None) => files::get(&former).await.ok().flatten(),
                found => found.ok().flatten(),
            });
        }
        if !is_mixed
            && !connection.setup.is_disposed()
            && let Ok(snapshot) = jobs::take(connection, lists, Keep::AsBaseline).await
        {
            _ = files::put(&key, &snapshot.text).await;
        }
    }
}

/// The size of the lists, once the session has loaded them all.
fn settled_bytes(connection: &Connection) -> Option<usize> {
    let lists = ItemKind::ALL.map(|kind| connection.list(kind).read());
    let items = lists.iter().flat_map(|list| list.items.iter());
    let is_settled = connection.is_connected() && lists.iter().all(|list| !list.loading);
    is_settled.then(|| items.map(|item| item.json.text().len()).sum())
}

fn lists(connection: &Connection) -> Arc<Evidence> {
    let list = |kind| {
        let list = connection.list(kind).read_untracked();
        let listed = list.items.iter().cloned().enumerate();
        let listed = listed.map(|(index, item)| Listed { item, frame: FrameId(0), index });
        List::new(kind, listed.collect(), list.problem.is_none())
    };
    let server = connection.server.get_untracked();
    let (plan, now) = (Plan { level: Level::ListsOnly, ..Plan::default() }, runtime().now());
    Arc::new(Evidence {
        plan,
        server,
        span: now..now,
        lists: ItemKind::ALL.map(list).into(),
        ..Evidence::default()
    })
}

/// A snapshot of the lists, which are read again for it.
pub async fn present(connection: &Connection) -> Result<Named, String> {
    connection.live_client().ok_or("Connect to the server first.")?;
    let client = connection.greeted().await.map_err(|error| error.to_string())?;
    for kind in ItemKind::ALL {
        if client.server().is_some_and(|server| server.declares(kind)) {
            client.list(kind).await;
        }
    }
    if connection.setup.is_disposed() {
        return Err("The server is closed.".to_owned());
    }
    jobs::take(connection, lists(connection), Keep::ToCompare).await
}
