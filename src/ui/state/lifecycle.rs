//! Starting, restarting and ending a connection's session.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Connection, Modal, RouteChoice, Setup, Source, Status};
use crate::client::{Client, Options};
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
    }

    pub fn refresh_all(self) {
        ItemKind::ALL.into_iter().for_each(|kind| self.refresh(kind));
    }

    /// Ends the session, if there is one, and starts another. The log and the user's place stay.
    pub fn restart(&self) {
        let this = *self;
        let setup = self.setup.get_untracked();
        if !setup.asks.is_empty() {
            return self.app.modal.set(Some(Modal::Fill(setup)));
        }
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
        let previous = self.client.get_untracked();
        self.status.set(Status::Connecting);
        self.route.set(Some(io.route()));
        let options = options_for(&setup);
        spawn_local(async move {
            // The old process may hold a port or a file that the new one needs.
            if let Some(previous) = previous {
                previous.close().await;
            }
            if this.is_current(session) {
                let client = Client::new(runtime(), io, target, options, this.log());
                this.run_session(client, session).await;
            }
        });
    }

    /// Restarts with another address or other settings.
    pub fn connect_to(&self, target: Target) {
        self.change_setup(Setup { source: Source::Server(target), ..self.setup.get_untracked() });
        self.restart();
    }

    /// Takes effect at the next [`Self::restart`].
    pub fn set_route(&self, route: RouteChoice) {
        self.change_setup(Setup { route, ..self.setup.get_untracked() });
    }

    pub fn change_setup(&self, setup: Setup) {
        // A corrected address is still the server that the user locked.
        let is_locked = self.locked.get_untracked() || super::gate::was_locked(&setup);
        if self.app.active.get_untracked() == Some(*self) {
            self.app.editor.load(Some(&setup));
        }
        self.setup.set(setup);
        if is_locked {
            self.set_locked(true);
        }
    }

    /// Whether the user has started it and not stopped it. It may have failed.
    pub fn is_wanted(&self) -> bool {
        self.wanted.get_value()
    }

    fn end_session(&self, status: Status) {
        self.next_session();
        self.wanted.set_value(false);
        self.status.set(status);
        self.stop_loading();
        if let Some(client) = self.client.get_untracked() {
            spawn_local(async move { client.close().await });
        }
    }

    fn next_session(&self) -> u32 {
        self.wanted.set_value(true);
        *self.session.write_value() += 1;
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

    async fn run_session(self, client: Client, session: u32) {
        self.observe(&client, session);
        self.client.set(Some(client.clone()));
        self.enforce_lock();
        self.owner.get_value().with(|| untrack(|| (self.app.hooks.on_session)(&self, &client)));

        let outcome = client.connect().await;
        if !self.is_current(session) {
            return;
        }
        match outcome {
            Ok(server) => {
                self.handshake.set(Some((client.first_frame(), self.log().borrow().next_id())));
                self.server.set(Some(server));
                self.status.set(Status::Connected);
                self.refresh_all();
                // A refusal shows in the frames, and the lists can still be refreshed by hand.
                _ = client.listen().await;
            }
            Err(error) => self.status.set(Status::Failed(error)),
        }
    }

    fn observe(self, client: &Client, session: u32) {
        client.on_notification(move |notification| {
            if self.is_current(session) {
                ItemKind::changed_by(&notification.method).for_each(|kind| self.refresh(kind));
                self.observers.get_value().iter().for_each(|observer| observer(notification));
            }
        });
        client.on_close(move |error| {
            if self.is_current(session) && untrack(|| self.is_connected()) {
                self.status.set(Status::Closed(error.to_string()));
            }
        });
    }
}

fn options_for(setup: &Setup) -> Options {
    let usual = Options::default();
    let Some(seconds) = setup.timeout else { return usual };
    let timeout = Duration::from_secs(seconds.into());
    Options { timeout, connect_timeout: timeout, longest: usual.longest.max(timeout) }
}
