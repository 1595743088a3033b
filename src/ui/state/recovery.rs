//! A connection's status as its client's latest evidence has it, and getting a lost server back.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Connection, Status};
use crate::client::{Client, Error};
use crate::protocol::item::ItemKind;
use crate::session::back_off;
use crate::web::host::runtime;
use crate::wire::host::Route;
use crate::wire::seam::{RouteCause, RouteError};

/// After this much silence, an answer no longer vouches for a server that keeps nothing open.
pub(super) const QUIET: Duration = Duration::from_secs(10);
const NEW_SESSION_TIME: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

impl Connection {
    pub(super) fn derive_status(self, client: &Client) {
        if !matches!(*self.status.read_untracked(), Status::Connected | Status::Lost(_)) {
            return;
        }
        match (client.closed(), client.lost()) {
            // Starting a command runs the user's code, and would hide that it crashes.
            (Some(error), _) if self.setup.read_untracked().is_command() => {
                self.status.set(Status::Closed(error.to_string()));
            }
            // Trying again would only open more sessions.
            (Some(error @ Error::SessionExpired), _) => self.status.set(Status::Failed(error)),
            (Some(error), _) => self.retry_later(error, 0),
            (None, Some((error, _))) => self.set_lost(error),
            (None, None) if client.server().is_some() && !self.is_connected() => {
                self.status.set(Status::Connected);
                self.refresh_failed_lists();
            }
            (None, None) => {}
        }
    }

    fn refresh_failed_lists(self) {
        for kind in ItemKind::ALL {
            if self.list(kind).read_untracked().problem.is_some() {
                self.refresh(kind);
            }
        }
    }

    /// The same failure again is no news, and needs no new diagnosis.
    fn set_lost(self, error: Error) {
        let is_known = |status: &Status| matches!(status, Status::Lost(known) if known.to_string() == error.to_string());
        if !self.status.with_untracked(is_known) {
            self.status.set(Status::Lost(error));
        }
    }

    /// For a session that cannot go on.
    pub(super) fn retry_later(self, error: Error, retries: u32) {
        self.set_lost(error);
        let session = self.session.get_value();
        spawn_local(async move {
            runtime().sleep(back_off(retries)).await;
            if self.is_current(session) {
                self.start_session(Some(retries));
            }
        });
    }

    /// The client for the server as it is now, which may have taken a new session to reach.
    pub async fn greeted(self) -> Result<Client, Error> {
        let client = self.client.get_untracked().ok_or(Error::Closed)?;
        let Err(error) = client.greet_again().await else { return Ok(client) };
        let deadline = runtime().now() + NEW_SESSION_TIME;
        while client.closed().is_some() && runtime().now() < deadline {
            match self.status.try_get_untracked() {
                Some(Status::Lost(_)) => runtime().sleep(POLL).await,
                Some(Status::Connected) => return self.live_client().ok_or(error),
                _ => break,
            }
        }
        Err(error)
    }

    /// Does not wait for the next try.
    pub fn check_now(self) {
        let is_lost = matches!(*self.status.read_untracked(), Status::Lost(_));
        match self.live_client() {
            Some(client) => spawn_local(async move { _ = client.check().await }),
            None if is_lost && !self.awaits_bridge() => self.start_session(Some(0)),
            None => {}
        }
    }

    /// The user may be back from stopping or redeploying it.
    pub(super) fn check_if_in_doubt(self) {
        let is_lost = matches!(*self.status.read_untracked(), Status::Lost(_));
        if is_lost || self.silence().is_some() {
            self.check_now();
        }
    }

    /// How long nothing has shown that the server is still there, if that is long.
    pub fn silence(self) -> Option<Duration> {
        let client = self.live_client().filter(|client| client.route() != Route::InProcess)?;
        Some(runtime().now().saturating_sub(client.unwatched_since()?)).filter(|it| *it >= QUIET)
    }

    pub fn awaits_bridge(self) -> bool {
        matches!(
            *self.status.read_untracked(),
            Status::Lost(Error::Route(RouteError { cause: RouteCause::BridgeUnavailable, .. }))
        )
    }

    pub(super) fn lose_bridge(self) {
        if self.route.get_untracked() == Some(Route::Bridge)
            && self.status.read_untracked().is_live()
        {
            let error = RouteError::new(RouteCause::BridgeUnavailable, "The bridge has stopped.");
            self.end_session(Status::Lost(Error::Route(error)));
        }
    }

    pub(super) fn regain_bridge(self) {
        if !self.awaits_bridge() {
            return;
        }
        if self.setup.read_untracked().is_command() && self.has_moved() {
            self.end_session(Status::Closed("The bridge now runs in another folder.".to_owned()));
        } else {
            self.restart();
        }
    }
}
