//! The lists, which load by themselves and follow every listing, whoever asked for it.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Connection;
use crate::client::Listing;
use crate::protocol::item::ItemKind;
use crate::web::host::runtime;
use crate::workspace::catalog::List;

/// A server that announces a change after every listing must not keep the page busy.
const REFRESH_PAUSE: Duration = Duration::from_millis(250);

/// The request for a list that is under way.
#[derive(Clone, Copy, Default)]
pub struct Refresh {
    session: Option<u32>,
    /// Another change was announced meanwhile.
    is_outdated: bool,
}

impl Connection {
    pub fn list(&self, kind: ItemKind) -> RwSignal<List> {
        self.lists[kind as usize].0
    }

    pub fn refresh_all(self) {
        ItemKind::ALL.into_iter().for_each(|kind| self.refresh(kind));
    }

    /// The user's Refresh. A redeployed server may also have another version and other capabilities.
    pub fn reread(self, kinds: Vec<ItemKind>) {
        let (session, Some(client)) = (self.session.get_value(), self.live_client()) else {
            return;
        };
        spawn_local(async move {
            let before = client.first_frame();
            let is_same = client.greet_again().await.is_ok() && client.first_frame() == before;
            if is_same && self.is_current(session) {
                kinds.into_iter().for_each(|kind| self.refresh(kind));
            }
        });
    }

    /// Lists again. However often this is called, one request at a time is under way.
    pub fn refresh(&self, kind: ItemKind) {
        let (this, (list, refresh)) = (*self, self.lists[kind as usize]);
        let (session, Some(client)) = (self.session.get_value(), self.live_client()) else {
            return;
        };
        if !self.declares(kind) {
            list.write().withdraw();
            return self.enforce_lock();
        }
        if refresh.get_value().session == Some(session) {
            return refresh.write_value().is_outdated = true;
        }
        refresh.write_value().session = Some(session);
        list.write().loading = true;
        spawn_local(async move {
            while this.is_current(session) {
                refresh.write_value().is_outdated = false;
                client.list(kind).await;
                if this.is_current(session) && !refresh.get_value().is_outdated {
                    refresh.set_value(Refresh::default());
                    return list.write().loading = false;
                }
                runtime().sleep(REFRESH_PAUSE).await;
            }
        });
    }

    fn declares(&self, kind: ItemKind) -> bool {
        self.server.read_untracked().as_ref().is_some_and(|server| server.declares(kind))
    }

    pub(super) fn take_listing(&self, kind: ItemKind, listing: &Listing) {
        if kind == ItemKind::Tool {
            self.tools_listed.set_value(runtime().now());
        }
        let was_current = self.list(kind).read_untracked().is_current;
        if self.declares(kind) && self.list(kind).write().take(listing) {
            self.changed.notify();
            if was_current {
                self.suspect_redeployment();
            }
        }
        self.enforce_lock();
    }

    /// A list has changed unannounced, so the version and the other lists may have too.
    fn suspect_redeployment(self) {
        let Some(client) = self.live_client() else { return };
        if !self.setup.read_untracked().is_command()
            && !std::mem::replace(&mut *self.may_be_redeployed.write_value(), true)
            && !client.is_auditing()
        {
            self.reread(ItemKind::ALL.into());
        }
    }

    /// Until it is listed again, the lock lets no tool through.
    pub(super) fn doubt_list(&self, kind: ItemKind) {
        self.list(kind).write_untracked().is_current = false;
        self.enforce_lock();
    }

    pub(super) fn stop_loading(&self) {
        self.lists.iter().for_each(|(list, _)| list.write().loading = false);
    }
}
