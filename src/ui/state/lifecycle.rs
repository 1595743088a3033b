//! Starting, restarting and ending a connection's session.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Connection, Modal, RouteChoice, Setup, Source, Status};
use crate::client::{Client, ClientEvent, Options};
use crate::config::target::Target;
use crate::demo;
use crate::protocol::item::ItemKind;
use crate::web::host::{direct, runtime};
use crate::wire::host::Io;

impl Connection {
    pub fn disconnect(&self) {
        if self.status.read_untracked().is_live() {
            self.end_session(Status::Closed("You disconnected from the server.".to_owned()));
        }
        self.wanted.set_value(false);
    }

    /// The user's Restart, which takes the settings that they have changed since.
    pub fn restart_as_edited(&self) {
        match self.app.edits_of(*self) {
            Some(setup) if !setup.is_same_server(&self.setup.read_untracked()) => {
                self.app.replace(*self, setup);
            }
            Some(setup) => {
                self.change_setup(setup);
                self.restart();
            }
            None => self.restart(),
        }
    }

    /// Ends the session, if there is one, and starts another. The log and the user's place stay.
    pub fn restart(&self) {
        let setup = self.setup.get_untracked();
        if !setup.asks.is_empty() {
            return self.app.modal.set(Some(Modal::Fill(setup)));
        }
        if setup.is_command() && self.app.bridge.read_untracked().is_some() && self.has_moved() {
            if self.server.read_untracked().is_some() {
                return self.app.replace(*self, setup);
            }
            self.folder.set(self.app.folder());
            self.adopt_lock();
        }
        self.start_session(None);
    }

    /// The bridge has been started again in another folder.
    pub(super) fn has_moved(&self) -> bool {
        *self.folder.read_untracked() != self.app.folder()
    }

    /// `retries` is how often a lost server has been tried, if this is one more try.
    pub(super) fn start_session(&self, retries: Option<u32>) {
        let (this, setup) = (*self, self.setup.get_untracked());
        let Some((io, target)) = self.reach(&setup) else {
            if setup.source != Source::Log {
                self.end_session(Status::NeedsBridge);
            }
            return;
        };
        if let Some(bridge) = self.app.bridge.get_untracked()
            && setup.is_command()
        {
            for (name, value) in &bridge.welcome().inherited {
                self.log().borrow_mut().secrets.add_given(name, value);
            }
        }
        let session = self.next_session();
        self.wanted.set_value(true);
        let previous = self.client.get_untracked();
        if retries.is_none() {
            self.status.set(Status::Connecting);
        }
        self.route.set(Some(io.route()));
        let options = options_for(&setup);
        spawn_local(async move {
            // The old process may hold a port or a file that the new one needs.
            if let Some(previous) = previous {
                previous.close().await;
            }
            if this.is_current(session) {
                let client = Client::new(runtime(), io, target, options, this.log());
                this.run_session(client, session, retries).await;
            }
        });
    }

    /// Restarts with a corrected address.
    pub fn connect_to(&self, target: Target) {
        self.change_setup(Setup { source: Source::Server(target), ..self.setup.get_untracked() });
        self.agreed.write_value().clear();
        self.restart();
    }

    /// Takes effect at the next [`Self::restart`].
    pub fn set_route(&self, route: RouteChoice) {
        self.change_setup(Setup { route, ..self.setup.get_untracked() });
    }

    pub fn change_setup(&self, setup: Setup) {
        if self.app.active.get_untracked() == Some(*self) {
            self.app.editor.load(Some(&setup));
        }
        self.edited.set_value(None);
        self.setup.set(setup);
        // A corrected address is still the server that the user locked.
        if self.locked.get_untracked() {
            self.set_locked(true);
        }
        self.adopt_lock();
    }

    /// Whether the user has started it and not stopped it. It may have failed.
    pub fn is_wanted(&self) -> bool {
        self.wanted.get_value()
    }

    pub(super) fn end_session(&self, status: Status) {
        self.next_session();
        self.wanted.set_value(status.is_live());
        self.status.set(status);
        if let Some(client) = self.client.get_untracked() {
            spawn_local(async move { client.close().await });
        }
    }

    fn next_session(&self) -> u32 {
        *self.session.write_value() += 1;
        self.stop_loading();
        self.doubt_list(ItemKind::Tool);
        self.session.get_value()
    }

    pub(super) fn is_current(&self, session: u32) -> bool {
        self.session.try_get_value() == Some(session)
    }

    /// The I/O for a second client of the same server.
    pub fn another_io(&self) -> Option<Box<dyn Io>> {
        Some(self.reach(&self.setup.try_get_untracked()?)?.0)
    }

    /// `None` where the setup needs a bridge and there is none.
    fn reach(&self, setup: &Setup) -> Option<(Box<dyn Io>, Target)> {
        let target = match &setup.source {
            Source::Server(target) => target.clone(),
            Source::Demo { flawed } => {
                return Some((demo::io(runtime(), *flawed), demo::target()));
            }
            Source::Log => return None,
        };
        let route = if setup.is_command() { RouteChoice::Bridge } else { setup.route };
        let io = match (route, self.app.bridge.get_untracked()) {
            (RouteChoice::Direct, _) | (RouteChoice::Auto, None) => direct(),
            (_, bridge) => bridge?.io(),
        };
        Some((io, target))
    }

    async fn run_session(self, client: Client, session: u32, retries: Option<u32>) {
        client.observe(move |event| {
            if self.is_current(session) {
                untrack(|| self.follow(event));
            }
        });
        self.client.set(Some(client.clone()));
        self.enforce_lock();
        self.owner.get_value().with(|| untrack(|| (self.app.hooks.on_session)(&self, &client)));

        let outcome = client.connect().await;
        if !self.is_current(session) {
            return;
        }
        match (outcome, retries) {
            (Ok(_), _) => {
                self.status.set(Status::Connected);
                self.take_server(&client);
                client.stay_connected().await;
            }
            (Err(error), Some(retries)) if !error.wants_authorization() => {
                self.retry_later(error, retries + 1);
            }
            (Err(error), _) => self.status.set(Status::Failed(error)),
        }
    }

    /// After a handshake with what may be another program.
    fn take_server(self, client: &Client) {
        self.handshake.set(Some((client.first_frame(), client.handshake_frames().end)));
        self.server.set(client.server());
        self.changed.notify();
        // Then the changes in view are what this program brought.
        let is_foreseen = std::mem::take(&mut *self.may_be_redeployed.write_value());
        for kind in ItemKind::ALL {
            if !is_foreseen {
                self.list(kind).write().changes = Default::default();
            }
            self.doubt_list(kind);
        }
        self.refresh_all();
    }

    fn follow(self, event: &ClientEvent) {
        let Some(client) = self.client.get_untracked() else { return };
        match event {
            ClientEvent::Notified(notification) => {
                for kind in ItemKind::changed_by(&notification.method) {
                    self.doubt_list(kind);
                    self.refresh(kind);
                }
                self.observers.get_value().iter().for_each(|observer| observer(notification));
            }
            ClientEvent::Listed(kind, listing) => self.take_listing(*kind, listing),
            ClientEvent::Renewed => self.take_server(&client),
            ClientEvent::StreamReopened => self.refresh_all(),
            ClientEvent::Status => {
                self.derive_status(&client);
                self.client_news.notify();
            }
        }
    }
}

fn options_for(setup: &Setup) -> Options {
    let usual = Options::default();
    let Some(seconds) = setup.timeout else { return usual };
    let timeout = Duration::from_secs(seconds.into());
    Options { timeout, connect_timeout: timeout, longest: usual.longest.max(timeout) }
}
