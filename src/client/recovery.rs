//! Whether the server is still there, and getting it back. Only requests that change nothing are
//! sent from here.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::Value;

use super::handshake::DetectedEra;
use super::message::Draft;
use super::{Client, ClientEvent, Error, RequestOutcome, StreamState};
use crate::log::frame::FrameId;
use crate::protocol::revision::Revision;
use crate::protocol::rpc_error::code;
use crate::protocol::server::{Server, Transport};
use crate::session::back_off;

/// The longest that a sign of life may take.
const CHECK_TIME: Duration = Duration::from_secs(10);
const MOST_LOST_SESSIONS: usize = 3;
const NEW_SESSION: Duration = Duration::from_secs(3);
const FRAMES_OF_NEW_SESSION: usize = 50;
/// What the official SDKs of the handshake era answer to a request that their transport refuses.
const SDK_TRANSPORT_ERROR: i64 = -32000;

/// The latest evidence of a server over Streamable HTTP, where no connection stands for it.
#[derive(Default)]
pub struct Contact {
    /// The failure, and its request's frame.
    lost: Option<(Error, FrameId)>,
    stream: StreamState,
    last_answer: Duration,
    /// The server may have restarted since the last handshake.
    was_cut: bool,
    stays_connected: bool,
    is_recovering: bool,
}

impl Client {
    /// From now on, a server or a stream that is lost is tried again until it is back.
    pub async fn stay_connected(&self) {
        self.0.state.borrow_mut().contact.stays_connected = true;
        // A refusal shows in the frames, and the lists can still be refreshed by hand.
        _ = self.listen().await;
    }

    /// Why the latest request did not reach the server, and its frame.
    pub fn lost(&self) -> Option<(Error, FrameId)> {
        self.0.state.borrow().contact.lost.clone()
    }

    pub fn stream(&self) -> StreamState {
        match self.server() {
            Some(it) if it.transport != Transport::StreamableHttp && !it.revision.is_modern() => {
                StreamState::Open
            }
            _ => self.0.state.borrow().contact.stream.clone(),
        }
    }

    /// When the server last answered, if nothing stays open that would show its end.
    pub fn unwatched_since(&self) -> Option<Duration> {
        let is_watched = self.http_server().is_none() || self.stream() == StreamState::Open;
        (!is_watched).then(|| self.0.state.borrow().contact.last_answer)
    }

    /// Asks whether the server is still there, and catches up with one that has been away.
    pub async fn check(&self) -> Result<(), Error> {
        self.check_and_greet(false).await
    }

    /// The same, and a server with no session says anew what it is.
    pub async fn greet_again(&self) -> Result<(), Error> {
        self.check_and_greet(true).await
    }

    async fn check_and_greet(&self, greets: bool) -> Result<(), Error> {
        let _turn = self.0.checking.lock().await;
        self.ensure_wanted()?;
        if let Some(server) = self.http_server() {
            if server.revision.is_modern() {
                self.rediscover(server).boxed_local().await?;
            } else {
                self.ping(greets).boxed_local().await?;
            }
            self.0.state.borrow_mut().contact.was_cut = false;
        }
        self.resubscribe().boxed_local().await
    }

    fn http_server(&self) -> Option<Server> {
        self.server().filter(|server| server.transport == Transport::StreamableHttp)
    }

    fn was_cut(&self) -> bool {
        self.0.state.borrow().contact.was_cut
    }

    fn check_time(&self) -> Option<Duration> {
        Some(CHECK_TIME.min(self.0.options.timeout))
    }

    /// An error is a sign of life too, unless it only says that the server is away.
    fn sign_of_life(&self, outcome: &RequestOutcome) -> Result<(), Error> {
        self.ensure_wanted()?;
        match (&outcome.result, outcome.request) {
            (Err(error), Some(frame))
                if error.is_unreachable() || matches!(error, Error::TimedOut(_)) =>
            {
                self.lose(error.clone(), frame);
                Err(error.clone())
            }
            _ => Ok(()),
        }
    }

    /// The endpoint refused the request before reading its method, as one of the other era does.
    fn is_turned_away(&self, outcome: &RequestOutcome) -> bool {
        let is_about_transport = match &outcome.result {
            Err(Error::Rpc(error)) => {
                matches!(error.code(), Some(code::UNSUPPORTED_VERSION | SDK_TRANSPORT_ERROR))
            }
            Err(Error::Http { .. }) => true,
            _ => false,
        };
        is_about_transport
            && matches!(outcome.status, Some(400 | 404 | 405))
            && !self.has_lost_session(outcome)
    }

    async fn ping(&self, greets: bool) -> Result<(), Error> {
        let handshakes = self.0.state.borrow().handshakes;
        let ping = Draft::request("ping", Value::Null);
        let outcome = self.exchange(&ping, self.timeouts(self.check_time()), None).await;
        self.sign_of_life(&outcome)?;
        // A session that has lasted shows that the server is the same.
        let has_session = self.0.session.borrow().has_session_id();
        if self.is_turned_away(&outcome) || !has_session && (greets || self.was_cut()) {
            self.initialize_again(handshakes, self.was_cut()).await;
        }
        self.ensure_wanted()
    }

    async fn rediscover(&self, old: Server) -> Result<(), Error> {
        let first = self.0.log.borrow().next_id();
        let outcome = self.discover(old.revision, self.timeouts(self.check_time())).await;
        self.sign_of_life(&outcome)?;
        match (self.judge(&outcome), outcome.result) {
            (_, Err(error)) if error.wants_authorization() || error.is_transient() => Ok(()),
            (Ok(DetectedEra::Modern(result)), _) => {
                let is_new =
                    self.take_server(self.settle(old.revision, result)?, first, self.was_cut());
                // In a rolling deployment, the open stream is still with the old program.
                if is_new && self.stream() == StreamState::Open {
                    _ = self.listen().await;
                }
                Ok(())
            }
            (_, result) => {
                let error = result.err().unwrap_or_else(|| no_longer_speaks(old.revision));
                self.act(|session| session.close_with_error(error.clone()));
                Err(error)
            }
        }
    }

    /// True if there is a newer session than the one that `handshakes` counted.
    pub(super) async fn renew_session(&self, handshakes: u32) -> bool {
        self.initialize_again(handshakes, true).await
    }

    async fn initialize_again(&self, handshakes: u32, may_be_new: bool) -> bool {
        let _turn = self.0.renewing.lock().await;
        let (Some(old), None) = (self.server(), self.closed()) else { return false };
        if self.0.state.borrow().handshakes != handshakes {
            return true;
        }
        // Each new session would bring new requests, and those another session.
        if !self.is_auditing() && self.loses_new_sessions() {
            self.act(|session| session.close_with_error(Error::SessionExpired));
            return false;
        }
        let first = self.0.log.borrow().next_id();
        if self.0.session.borrow().has_session_id() {
            self.note("The server no longer knows the session, so a new one is started");
        }
        self.act(|session| session.use_http());
        match self.initialize(old.revision).boxed_local().await {
            Ok(server) => {
                self.take_server(server, first, may_be_new);
                self.restore_subscriptions().await;
                true
            }
            Err(error) => {
                let error = match error {
                    Error::NoCommonVersion(_) => no_longer_speaks(old.revision),
                    error => error,
                };
                self.act(|session| session.close_with_error(error));
                false
            }
        }
    }

    /// Whether each of the last sessions was lost as soon as it was given out. Neither an expiry
    /// nor a restart does that.
    fn loses_new_sessions(&self) -> bool {
        let (log, state) = (self.0.log.borrow(), self.0.state.borrow());
        let opening = |lost: &FrameId| {
            let time = log.get(*lost)?.time;
            let earlier = (0..lost.0).rev().take(FRAMES_OF_NEW_SESSION).map(FrameId);
            let mut recent = earlier.filter_map(|id| Some((id, log.get(id)?)));
            let (id, frame) = recent.find(|(_, frame)| frame.method == "initialize")?;
            (time.saturating_sub(frame.time) < NEW_SESSION).then_some(id)
        };
        let openings = state.lost_sessions.iter().rev().map_while(opening);
        openings.collect::<BTreeSet<_>>().len() >= MOST_LOST_SESSIONS
    }

    /// `first` is where its handshake began. Returns whether it may be another program.
    fn take_server(&self, server: Server, first: FrameId, may_be_new: bool) -> bool {
        self.end_handshake(first);
        let mut state = self.0.state.borrow_mut();
        let greeting = server.greeting.clone();
        let old = state.server.replace(server);
        let is_new = may_be_new || old.is_none_or(|old| old.greeting.value() != greeting.value());
        if is_new {
            state.first_frame = Some(first);
            drop(state);
            self.tell(&ClientEvent::Renewed);
        }
        is_new
    }

    /// Takes the end of any request as evidence.
    pub(super) fn weigh(&self, outcome: &RequestOutcome) {
        let Some(frame) = outcome.request else { return };
        match &outcome.result {
            Err(error) if error.is_unreachable() => self.lose(error.clone(), frame),
            Err(Error::TimedOut(_)) => self.recover(),
            _ if outcome.status.is_some() => {
                self.hear();
                if !self.is_auditing() && self.is_turned_away(outcome) {
                    self.recover();
                }
            }
            _ => {}
        }
    }

    fn hear(&self) {
        let mut state = self.0.state.borrow_mut();
        state.contact.last_answer = self.0.runtime.now();
        let is_news =
            state.contact.lost.take().is_some() || state.contact.stream != StreamState::Open;
        drop(state);
        if is_news {
            self.tell(&ClientEvent::Status);
        }
    }

    fn lose(&self, error: Error, frame: FrameId) {
        if self.http_server().is_none() {
            return;
        }
        // An audit sends what some servers answer by hanging up.
        let is_cut = !self.is_auditing();
        let mut state = self.0.state.borrow_mut();
        state.contact.lost = Some((error, frame));
        state.contact.was_cut |= is_cut;
        drop(state);
        self.tell(&ClientEvent::Status);
        self.recover();
    }

    /// `opener` is the stream's request.
    pub(super) fn set_stream(&self, stream: StreamState, opener: FrameId) {
        let old = std::mem::replace(&mut self.0.state.borrow_mut().contact.stream, stream.clone());
        match (old, stream) {
            (StreamState::Broken(_), StreamState::Open) => self.tell(&ClientEvent::StreamReopened),
            (old, StreamState::Broken(error)) => {
                self.0.state.borrow_mut().contact.was_cut |= old == StreamState::Open;
                if old == StreamState::Open && error.is_unreachable() {
                    self.lose(error, opener);
                }
                self.recover();
            }
            _ => {}
        }
        self.tell(&ClientEvent::Status);
    }

    /// In the handshake era, the session opens its stream again by itself.
    fn has_recovered(&self) -> bool {
        let is_modern = self.server().is_some_and(|server| server.revision.is_modern());
        self.lost().is_none() && !(is_modern && matches!(self.stream(), StreamState::Broken(_)))
    }

    fn recover(&self) {
        let contact = &mut self.0.state.borrow_mut().contact;
        if !contact.stays_connected || std::mem::replace(&mut contact.is_recovering, true) {
            return;
        }
        let client = self.clone();
        self.0.runtime.spawn(Box::pin(async move {
            let mut failures = 0;
            while client.closed().is_none() {
                if client.is_auditing() {
                    failures = 0;
                } else if client.check().await.is_ok() && client.has_recovered() {
                    break;
                }
                client.0.runtime.sleep(back_off(failures)).await;
                failures += 1;
            }
            client.0.state.borrow_mut().contact.is_recovering = false;
        }));
    }
}

fn no_longer_speaks(revision: Revision) -> Error {
    Error::Protocol(format!("The server no longer speaks {revision}."))
}
