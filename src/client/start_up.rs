//! Finds the era of a process, where silence may mean an old server or only a slow start.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, LocalBoxFuture, select};

use super::handshake::{DISCOVER, DetectedEra};
use super::{Client, Error, RequestOutcome};
use crate::protocol::revision::{Era, Revision};
use crate::protocol::server::Server;
use crate::session::Timeouts;
use crate::wire::seam::Launch;

/// How long a process may be silent on the probe before it is sent `initialize` too.
const PROBE_TIME: Duration = Duration::from_secs(3);
/// How far the probe's answer may trail the answer to `initialize`.
const MOMENT: Duration = Duration::from_millis(250);

type Awaited<'a> = LocalBoxFuture<'a, RequestOutcome>;

/// How the first start of a process went.
enum First {
    Done(Result<Server, Error>),
    /// It died or went deaf, which the probe may have caused.
    Broken,
    /// It knows both eras, and `initialize` has tied it to the older.
    Tied,
}

impl Client {
    pub(super) async fn connect_stdio(&self, launch: &Launch) -> Result<Server, Error> {
        self.start(launch).await?;
        let (Some(modern), Some(legacy)) = (self.choice(Era::Modern), self.choice(Era::Legacy))
        else {
            return self.negotiate(None).await;
        };
        match self.probe_process(modern, legacy).await {
            First::Broken | First::Done(Err(Error::Exited { .. })) => {
                self.note("Starting it again, this time with initialize as the first request");
                self.start(launch).await?;
                match self.initialize(legacy).await {
                    Err(_) if self.was_told_modern() => self.negotiate(None).await,
                    connected => connected,
                }
            }
            First::Tied => {
                self.note("Starting it again: it knows 2026-07-28, and was only slow to say so");
                self.start(launch).await?;
                self.negotiate(None).await
            }
            First::Done(connected) => connected,
        }
    }

    async fn start(&self, launch: &Launch) -> Result<(), Error> {
        self.close_session().await;
        self.ensure_wanted()?;
        self.act(|session| session.start_process(launch.clone()));
        Ok(())
    }

    async fn probe_process(&self, modern: Revision, legacy: Revision) -> First {
        let timeout = self.0.options.connect_timeout;
        let timeouts = Timeouts { is_probe: true, ..self.handshake_timeouts() };
        let mut probe = self.discover(modern, timeouts).boxed_local();
        if let Some(outcome) = self.within(PROBE_TIME.min(timeout / 4), &mut probe).await {
            return First::Done(self.conclude(outcome).await);
        }
        // Both now wait in its stdin. A server that chokes on the first tends to say so on stderr.
        let mut initialize = self.send_initialize(legacy, timeouts).boxed_local();
        let deadline = self.0.runtime.now() + timeout / 2;
        let initialize = loop {
            if let Some(outcome) = self.within(MOMENT, &mut initialize).await {
                break Some(outcome);
            }
            let has_choked = self.0.session.borrow().stderr_mentions(DISCOVER);
            if has_choked || self.0.runtime.now() >= deadline {
                break None;
            }
        };
        let probe = self.within(MOMENT, &mut probe).await;
        let is_modern = |it: &RequestOutcome| matches!(self.judge(it), Ok(DetectedEra::Modern(_)));
        match (probe.filter(is_modern), initialize) {
            (Some(probe), Some(RequestOutcome { result: Err(Error::Rpc(_)), .. })) => {
                self.0.state.borrow_mut().handshake = Some((DISCOVER, probe.clone()));
                First::Done(self.conclude(probe).await)
            }
            (Some(_), _) => First::Tied,
            (None, Some(outcome)) => {
                self.0.state.borrow_mut().handshake = Some(("initialize", outcome.clone()));
                First::Done(match outcome.result {
                    Ok(result) => self.finish_initialize(legacy, result).await,
                    Err(Error::Rpc(_)) => self.initialize(legacy).await,
                    Err(error) => Err(error),
                })
            }
            (None, None) => First::Broken,
        }
    }

    async fn within(&self, time: Duration, awaited: &mut Awaited<'_>) -> Option<RequestOutcome> {
        match select(awaited, self.0.runtime.sleep(time)).await {
            Either::Left((outcome, _)) => Some(outcome),
            Either::Right(_) => None,
        }
    }
}
