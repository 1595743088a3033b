//! Finds out which transport and which era a server speaks, and does the handshake.

use std::time::Duration;

use futures_util::FutureExt;
use serde_json::{Value, json};
use url::Url;

use super::message::{Draft, client_info};
use super::{Client, Error, RequestOutcome};
use crate::config::target::{Address, Endpoint, ProtocolChoice, TransportChoice};
use crate::log::frame::FrameId;
use crate::oauth::Challenge;
use crate::protocol::revision::{Era, Revision};
use crate::protocol::rpc_error::code;
use crate::protocol::server::{Server, Transport};
use crate::session::{Session, Timeouts};
use crate::wire::host::Route;
use crate::wire::json::Json;
use crate::wire::seam::{Headers, RouteCause};

pub const DISCOVER: &str = "server/discover";
const INITIALIZE: &str = "initialize";
const HTTP_PROBE: Duration = Duration::from_secs(10);

/// What the answer to `server/discover` calls for.
pub enum DetectedEra {
    Modern(Json),
    /// With the revision to ask for.
    Legacy(Revision),
}

impl Client {
    /// It may be called again after a failure.
    pub async fn connect(&self) -> Result<Server, Error> {
        let first = self.0.log.borrow().next_id();
        {
            let mut state = self.0.state.borrow_mut();
            (state.first_frame, state.server, state.handshake) = (Some(first), None, None);
            state.closed.take_if(|error| *error != Error::Closed);
        }
        let server = match &self.0.target.address {
            Address::Command(launch) => self.connect_stdio(launch).boxed_local().await,
            Address::Url(endpoint) => self.connect_http(endpoint).boxed_local().await,
        };
        self.end_handshake(first);
        if server.is_err() {
            self.close_session().await;
        }
        self.0.state.borrow_mut().server = server.clone().ok();
        server
    }

    pub(super) fn end_handshake(&self, first: FrameId) {
        let end = self.0.log.borrow().next_id();
        self.0.log.borrow_mut().pin(first, FrameId(end.0.saturating_sub(1)));
        self.0.state.borrow_mut().handshake_frames = Some(first..end);
    }

    pub(super) fn choice(&self, era: Era) -> Option<Revision> {
        self.0.target.protocol.revision_in(era)
    }

    /// Begins with the first era that the user allows, and then as the answer calls for.
    pub(super) async fn negotiate(&self, probe_time: Option<Duration>) -> Result<Server, Error> {
        match (self.choice(Era::Modern), self.choice(Era::Legacy)) {
            (Some(modern), legacy) => {
                let usual = self.handshake_timeouts();
                let timeout =
                    if legacy.is_some() { probe_time.or(usual.timeout) } else { usual.timeout };
                let timeouts = Timeouts { timeout, is_probe: legacy.is_some(), ..usual };
                self.conclude(self.discover(modern, timeouts).await).await
            }
            (None, legacy) => self.initialize(legacy.ok_or(Error::Closed)?).await,
        }
    }

    async fn connect_http(&self, endpoint: &Endpoint) -> Result<Server, Error> {
        if !Url::parse(&endpoint.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(Error::Usage(format!("{:?} is not an http or https URL.", endpoint.url)));
        }
        if endpoint.transport == TransportChoice::Sse {
            let legacy = self
                .choice(Era::Legacy)
                .ok_or_else(|| Error::Usage("2026-07-28 has no HTTP+SSE transport.".to_owned()))?;
            self.open_sse(self.0.options.connect_timeout).await?;
            return self.initialize(legacy).await;
        }
        self.ensure_wanted()?;
        self.act(|session| session.use_http());
        let probe_time = HTTP_PROBE.min(self.0.options.connect_timeout);
        let error = match self.negotiate(Some(probe_time)).await {
            Ok(server) => return Ok(server),
            Err(error) => error,
        };
        let status = self.greeting().and_then(|(_, outcome)| outcome.status);
        let may_be_sse = endpoint.transport == TransportChoice::Auto
            && match &error {
                Error::Http { .. } | Error::Rpc(_) => matches!(status, Some(400 | 404 | 405)),
                Error::Route(error) => error.cause == RouteCause::Opaque,
                Error::Protocol(_) => true,
                _ => false,
            };
        let (true, Some(legacy)) = (may_be_sse, self.choice(Era::Legacy)) else {
            return Err(error);
        };
        match self.open_sse(probe_time).await {
            Ok(()) => self.initialize(legacy).await,
            // These show that the stream is there, so they say more than the POST's failure.
            Err(other @ (Error::Protocol(_) | Error::Unreadable { .. })) => Err(other),
            Err(other) if other.wants_authorization() => Err(other),
            Err(_) => Err(error),
        }
    }

    async fn open_sse(&self, timeout: Duration) -> Result<(), Error> {
        self.ensure_wanted()?;
        let timeouts = self.timeouts(Some(timeout));
        let open = |session: &mut Session, operation| session.use_sse(operation, timeouts);
        self.authorized(None, &open).await.result.map(drop)
    }

    /// Nothing new may start once `close` has been called.
    pub(super) fn ensure_wanted(&self) -> Result<(), Error> {
        self.closed().map_or(Ok(()), Err)
    }

    pub(super) async fn discover(&self, revision: Revision, timeouts: Timeouts) -> RequestOutcome {
        let draft = Draft::request(DISCOVER, Value::Null);
        let outcome = self.send_handshake(DISCOVER, &draft, Some(revision), timeouts).await;
        self.0.state.borrow_mut().discovery = Some(outcome.clone());
        outcome
    }

    pub(super) async fn send_initialize(
        &self,
        revision: Revision,
        timeouts: Timeouts,
    ) -> RequestOutcome {
        let params = json!({
            "protocolVersion": revision.name(),
            "capabilities": self.capabilities(),
            "clientInfo": client_info(),
        });
        self.send_handshake(INITIALIZE, &Draft::request(INITIALIZE, params), None, timeouts).await
    }

    async fn send_handshake(
        &self,
        method: &'static str,
        draft: &Draft,
        revision: Option<Revision>,
        timeouts: Timeouts,
    ) -> RequestOutcome {
        let outcome = self
            .authorized(None, &|session, operation| {
                session.set_revision(revision);
                let text = self.write_next(draft, revision);
                session.send(operation, text.into(), &Headers::default(), timeouts);
            })
            .await;
        self.0.state.borrow_mut().handshake = Some((method, outcome.clone()));
        outcome
    }

    /// Goes on from the answer to `server/discover`.
    pub(super) async fn conclude(&self, mut probe: RequestOutcome) -> Result<Server, Error> {
        let modern = Revision::latest(Era::Modern);
        // A server may refuse a version and yet name it as supported.
        if offered_in(&probe)
            .is_some_and(|it| probe.result.is_err() && it.contains(&modern.name().into()))
        {
            probe = self.discover(modern, self.handshake_timeouts()).await;
        }
        match self.judge(&probe)? {
            DetectedEra::Modern(result) => self.settle(modern, result),
            DetectedEra::Legacy(revision) => match self.initialize(revision).await {
                // It was only slow.
                Err(_)
                    if matches!(probe.result, Err(Error::TimedOut(_)))
                        && self.was_told_modern() =>
                {
                    self.settle(
                        modern,
                        self.discover(modern, self.handshake_timeouts()).await.result?,
                    )
                }
                // The answer that could not be read was the only one that it has.
                Err(error)
                    if matches!(probe.result, Err(Error::Unreadable { .. }))
                        && knows_no_initialize(&error) =>
                {
                    probe.result.and(Err(error))
                }
                connected => connected,
            },
        }
    }

    pub(super) fn was_told_modern(&self) -> bool {
        let offered = self.greeting().and_then(|(_, outcome)| offered_in(&outcome));
        offered.is_some_and(|offered| self.newest_of(&offered, Era::Modern).is_some())
    }

    pub(super) fn judge(&self, probe: &RequestOutcome) -> Result<DetectedEra, Error> {
        let legacy = self.choice(Era::Legacy).map(DetectedEra::Legacy);
        if let Some(offered) = offered_in(probe) {
            return match (&probe.result, self.newest_of(&offered, Era::Modern)) {
                (result, Some(_)) => result.clone().map(DetectedEra::Modern),
                _ => {
                    let shared = self.newest_of(&offered, Era::Legacy).map(DetectedEra::Legacy);
                    shared.ok_or(Error::NoCommonVersion(offered))
                }
            };
        }
        match probe.result.clone() {
            // Some servers answer `{}` to anything.
            Ok(result) => Ok(legacy.unwrap_or(DetectedEra::Modern(result))),
            Err(Error::Rpc(error)) if error.is_modern() => Err(Error::Rpc(error)),
            // An older server's CORS set-up may refuse the newer headers.
            Err(Error::Route(error))
                if !matches!(error.cause, RouteCause::Opaque | RouteCause::Interrupted) =>
            {
                Err(Error::Route(error))
            }
            Err(error @ (Error::Closed | Error::Exited { .. })) => Err(error),
            Err(error @ Error::Unreadable { flaw, .. }) if flaw.spoils_stream() => Err(error),
            Err(Error::Http { head, body }) if Challenge::is_in(&head) => {
                Err(Error::Http { head, body })
            }
            Err(error) => legacy.ok_or(error),
        }
    }

    pub(super) async fn initialize(&self, mut revision: Revision) -> Result<Server, Error> {
        let mut outcome = self.send_initialize(revision, self.handshake_timeouts()).await;
        let offered = outcome.result.is_err().then(|| offered_in(&outcome)).flatten();
        if let Some(offered) = offered {
            let other = self.newest_of(&offered, Era::Legacy).filter(|other| *other != revision);
            revision = other.ok_or(Error::NoCommonVersion(offered))?;
            outcome = self.send_initialize(revision, self.handshake_timeouts()).await;
        }
        self.finish_initialize(revision, outcome.result?).await
    }

    pub(super) async fn finish_initialize(
        &self,
        asked: Revision,
        result: Json,
    ) -> Result<Server, Error> {
        let named = result.value()["protocolVersion"].as_str();
        let known =
            named.and_then(|name| name.parse::<Revision>().ok()).filter(|it| !it.is_modern());
        let is_forced = matches!(self.0.target.protocol, ProtocolChoice::Revision(_));
        match known {
            Some(other) if is_forced && other != asked => {
                return Err(Error::NoCommonVersion(vec![other.name().to_owned()]));
            }
            Some(_) => {}
            None => self.note(&format!(
                "The server named no protocol version that has a handshake, so {asked} is assumed"
            )),
        }
        let server = self.settle(known.unwrap_or(asked), result)?;
        // A server that refuses this may still serve, and the log shows the refusal.
        let told = self.notify("notifications/initialized", Value::Null).await;
        self.0.state.borrow_mut().initialized = Some(told.clone());
        if let Err(error @ (Error::Route(_) | Error::Closed | Error::Exited { .. })) = told.result {
            return Err(error);
        }
        if server.transport == Transport::StreamableHttp {
            self.ensure_session_is_seen(&told).await?;
            self.act(|session| session.listen());
        }
        Ok(server)
    }

    /// A browser hides a session ID that CORS does not expose. The server then refuses everything.
    async fn ensure_session_is_seen(&self, told: &RequestOutcome) -> Result<(), Error> {
        if told.status != Some(400) || self.route() != Route::Direct {
            return Ok(());
        }
        let ping = Draft::request("ping", Value::Null);
        let pong = self.send(&ping, self.usual_timeouts(), None).await;
        if pong.status == Some(400) { pong.result.map(drop) } else { Ok(()) }
    }

    pub(super) fn settle(&self, revision: Revision, result: Json) -> Result<Server, Error> {
        if !result.value().is_object() {
            return Err(Error::Protocol(
                "The server's answer to the handshake is not an object.".to_owned(),
            ));
        }
        let mut session = self.0.session.borrow_mut();
        session.set_revision(Some(revision));
        self.0.state.borrow_mut().handshakes += 1;
        Ok(Server { revision, transport: session.transport()?, greeting: result })
    }

    /// The newest of an era that the server offers and the user allows.
    fn newest_of(&self, offered: &[String], era: Era) -> Option<Revision> {
        let chosen = self.choice(era)?;
        let is_forced = matches!(self.0.target.protocol, ProtocolChoice::Revision(_));
        let is_allowed = |it: &Revision| if is_forced { *it == chosen } else { it.era() == era };
        offered.iter().filter_map(|name| name.parse().ok()).filter(is_allowed).max()
    }
}

/// The versions that a handshake's result or error names.
fn offered_in(outcome: &RequestOutcome) -> Option<Vec<String>> {
    let versions = match &outcome.result {
        Ok(result) => &result.value()["supportedVersions"],
        Err(Error::Rpc(error)) => &error.data()["supported"],
        Err(_) => return None,
    };
    Some(versions.as_array()?.iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect())
}

fn knows_no_initialize(error: &Error) -> bool {
    match error {
        Error::Rpc(error) => error.is_modern() || error.code() == Some(code::METHOD_NOT_FOUND),
        Error::NoCommonVersion(_) | Error::TimedOut(_) => true,
        _ => false,
    }
}
