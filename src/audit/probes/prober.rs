//! Sends an audit's requests one at a time, and decides when to give up.

use std::collections::HashSet;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use serde_json::{Value, json};
use url::Url;

use super::answer::{self, clause};
use super::traffic::Traffic;
use super::{Step, Watch};
use crate::audit::evidence::{Area, Evidence, Gap, Probe, ProbeAnswer, Purpose};
use crate::audit::plan::{Level, Plan};
use crate::client::{Client, Error, Policy, RequestOutcome};
use crate::config::target::Address;
use crate::log::frame::{Direction, FrameId, Kind};
use crate::protocol::item::{Item, ItemKind};
use crate::secrets::names_credential;
use crate::wire::address::{names_loopback, names_private_host};
use crate::wire::host::Route;
use crate::wire::limits;

/// Progress and paging stretch a wait, but only to this many timeouts.
const LONGEST_WAIT: u32 = 8;
/// After so many requests of one method go unanswered, no more are sent.
const MOST_SILENCES: usize = 3;

/// Why the audit cannot go on, as a whole sentence.
pub struct Stop(pub String);

impl Stop {
    /// It becomes the reason for all that the audit had yet to reach.
    pub fn record_in(self, evidence: &mut Evidence) {
        let unreached = evidence.gaps.iter_mut().filter(|gap| gap.reason == Gap::PENDING);
        unreached.for_each(|gap| self.0.clone_into(&mut gap.reason));
        evidence.stopped = Some(self.0);
    }
}

pub struct Prober<'a> {
    pub client: &'a Client,
    pub evidence: Evidence,
    pub traffic: Traffic,
    pub watch: &'a Watch<'a>,
    /// The server has been audited already, in the era that a client chooses by itself.
    pub is_other_era: bool,
    step: Step,
    /// The method of each request that went unanswered.
    silences: Vec<String>,
    /// Of all the results that the evidence holds.
    bytes: usize,
}

impl<'a> Prober<'a> {
    pub fn new(client: &'a Client, plan: Plan, watch: &'a Watch<'a>) -> Self {
        conceal_typed(client, &plan);
        let now = client.runtime().now();
        let url = match &client.target().address {
            Address::Url(endpoint) => Url::parse(&endpoint.url).ok(),
            Address::Command(_) => None,
        };
        let is_public = |url: &Url| client.route() != Route::InProcess && !names_private_host(url);
        let evidence = Evidence {
            plan,
            server: client.server(),
            over_stdio: matches!(client.target().address, Address::Command(_)),
            is_loopback: url.as_ref().is_some_and(names_loopback),
            is_https: url.filter(is_public).map(|url| url.scheme() == "https"),
            certificate_check: client.certificate_check(),
            span: now..now,
            secrets: client.log().borrow().secrets.clone(),
            ..Default::default()
        };
        let prober = Self {
            client,
            evidence,
            traffic: Traffic::new(client),
            watch,
            is_other_era: false,
            step: Step::default(),
            silences: Vec::new(),
            bytes: 0,
        };
        prober.allow_call(None);
        prober
    }

    /// The session refuses every other call, where the bytes leave.
    pub fn allow_call(&self, tool: Option<&str>) {
        self.client.set_audit_policy(Policy::Only(tool.into_iter().map(str::to_owned).collect()));
    }

    pub fn record_greeting(&mut self) -> Result<(), Stop> {
        if let Some((method, outcome)) = self.client.greeting() {
            self.record(Purpose::Greeting, method, json!({}), outcome);
        }
        if let Some(refused) = self.client.initialized_outcome().filter(|it| it.result.is_err()) {
            self.record(Purpose::Initialized, "notifications/initialized", json!({}), refused);
        }
        if self.evidence.server.is_some() {
            return Ok(());
        }
        let reason = "The handshake failed, so nothing more was asked.";
        self.miss(Area::Handshake, reason.into());
        Err(Stop(reason.into()))
    }

    pub fn expect_steps(&mut self, more: usize) {
        self.step.total += more;
    }

    pub fn step(&mut self, label: String) {
        self.step.label = label;
        (self.watch.on_step)(&self.step);
        self.step.done = self.step.total.min(self.step.done + 1);
    }

    /// Records that something lies outside the scope.
    pub fn leave_out(&mut self, area: Area, reason: String) {
        self.evidence.gaps.push(Gap::left_out(area, self.evidence.plan.controls.adapt(&reason)));
    }

    /// Records that something inside the scope was not seen.
    pub fn miss(&mut self, area: Area, reason: String) {
        self.evidence.gaps.push(Gap::missed(area, self.evidence.plan.controls.adapt(&reason)));
    }

    pub fn is_modern(&self) -> bool {
        self.evidence.server.as_ref().is_some_and(|server| server.revision.is_modern())
    }

    /// Whether the server declares the capability at a pointer.
    pub fn supports(&self, pointer: &str) -> bool {
        self.evidence.server.as_ref().is_some_and(|server| server.supports(pointer))
    }

    pub fn declares(&self, kind: ItemKind) -> bool {
        self.evidence.server.as_ref().is_some_and(|server| server.declares(kind))
    }

    /// The area has been gathered, apart from what was left out.
    pub fn finish(&mut self, area: Area) {
        self.evidence.gaps.retain(|gap| gap.area != area || gap.reason != Gap::PENDING);
    }

    pub fn next_frame(&self) -> FrameId {
        self.client.log().borrow().next_id()
    }

    /// The items of a list that the plan lets us read or render, each once.
    pub fn pick_items(&mut self, kind: ItemKind, area: Area) -> Vec<Item> {
        let mut seen = HashSet::new();
        let items = self.evidence.items(kind).iter().map(|listed| &listed.item);
        let mut items: Vec<_> =
            items.filter(|item| !item.key.is_empty() && seen.insert(&item.key)).cloned().collect();
        let (noun, count, most) = (kind.noun(), items.len(), self.evidence.plan.max_reads);
        if count > 0 && !self.may_read(area) {
            return Vec::new();
        }
        if count > most {
            let reason = format!("Only {most} of {count} {noun}s were tried; see `--max-reads`.");
            self.leave_out(area, reason);
            // So that a snapshot does not depend on the order of the list.
            items.sort_by(|a, b| a.key.cmp(&b.key));
            items.truncate(most);
        }
        items
    }

    /// False, and the area is left out, where the plan allows only lists.
    pub fn may_read(&mut self, area: Area) -> bool {
        let is_allowed = self.evidence.plan.level != Level::ListsOnly;
        if !is_allowed {
            let reason = "The scope is lists only: no resource was read, and no prompt rendered.";
            self.leave_out(area, reason.into());
        }
        is_allowed
    }

    /// True, and the rest of the area is left out, once more such requests would be a waste.
    pub fn gives_up(&mut self, method: &str, area: Area) -> bool {
        let reason = if self.is_silent_on(method) {
            format!("After {MOST_SILENCES} {method} requests got no answer, no more were sent.")
        } else if self.bytes > limits::MESSAGE_BYTES {
            format!("After {} MiB of results, no more were asked for.", limits::MESSAGE_BYTES >> 20)
        } else {
            return false;
        };
        self.miss(area, reason);
        true
    }

    pub fn is_silent_on(&self, method: &str) -> bool {
        self.silences.iter().filter(|silent| *silent == method).count() >= MOST_SILENCES
    }

    /// `None` where the work is not done in time.
    pub async fn within<T>(
        &self,
        time: Duration,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>, Stop> {
        let work = pin!(work);
        let timed = select(work, self.client.runtime().sleep(time)).map(|first| match first {
            Either::Left((done, _)) => Some(done),
            Either::Right(_) => None,
        });
        match select(self.watch.cancelled.clone(), timed).await {
            Either::Left(_) => Err(Stop("The audit was cancelled.".into())),
            Either::Right((done, _)) => Ok(done),
        }
    }

    pub fn longest_wait(&self) -> Duration {
        self.evidence.plan.timeout * LONGEST_WAIT
    }

    /// Sends one request, and adds it to the evidence.
    pub async fn ask(
        &mut self,
        purpose: Purpose,
        method: &str,
        params: Value,
    ) -> Result<&mut Probe, Stop> {
        let first = self.next_frame();
        let outcome = self.send(method, params.clone()).await?;
        let outcome = outcome.unwrap_or_else(|| self.overdue(first));
        let failure = outcome.result.as_ref().err().cloned();
        let (index, was_questioned) = (self.evidence.probes.len(), self.was_questioned(first));
        let probe = self.record(purpose, method, params, outcome);
        probe.was_questioned = was_questioned;
        if was_questioned && matches!(failure, Some(Error::TimedOut(_))) {
            probe.answer = ProbeAnswer::Question;
        }
        self.bytes += probe.result().map_or(0, |result| result.text().len());
        if let Some(error) = failure {
            self.survive(method, &error).await?;
        }
        Ok(&mut self.evidence.probes[index])
    }

    pub fn record(
        &mut self,
        purpose: Purpose,
        method: &str,
        params: Value,
        outcome: RequestOutcome,
    ) -> &mut Probe {
        // A sign-in may have brought a new token.
        let log = self.client.log();
        if log.borrow().secrets.all().len() != self.evidence.secrets.all().len() {
            self.evidence.secrets = log.borrow().secrets.clone();
        }
        let has_lost_session = self.client.has_lost_session(&outcome);
        let mut probe = answer::probe(purpose, method, params, outcome, self.is_modern());
        if has_lost_session {
            probe.answer = ProbeAnswer::Unobserved(answer::LOST_SESSION.into());
        }
        self.evidence.probes.push_mut(probe)
    }

    async fn send(&self, method: &str, params: Value) -> Result<Option<RequestOutcome>, Stop> {
        let call = self
            .client
            .request(method, params)
            .timeout(self.evidence.plan.timeout)
            .without_follow_up();
        self.within(self.longest_wait(), call.into_future()).await
    }

    /// What came of a request that we stopped waiting for.
    pub fn overdue(&self, request: FrameId) -> RequestOutcome {
        let elapsed = self.longest_wait();
        let result = Err(Error::TimedOut(elapsed));
        RequestOutcome { result, request: Some(request), response: None, elapsed, status: None }
    }

    fn was_questioned(&self, since: FrameId) -> bool {
        self.client.log().borrow().frames_from(since).any(|(_, frame)| {
            frame.direction == Direction::In
                && frame.kind == Kind::Request
                && matches!(frame.method, "elicitation/create" | "sampling/createMessage")
        })
    }

    /// Stops the audit if a failure means that the server is gone, or no longer answers anything.
    pub async fn survive(&mut self, method: &str, error: &Error) -> Result<(), Stop> {
        let stop = |why: &str| Err(Stop(format!("The audit stopped at {method}: {why}.")));
        if let Some(ending) = self.client.closed() {
            return stop(&clause(&ending));
        }
        if !matches!(error, Error::TimedOut(_) | Error::Route(_)) {
            return Ok(());
        }
        self.silences.push(method.to_owned());
        // A server that ignores what it does not know would ignore a ping.
        let mut pages = self.evidence.probes_for(Purpose::Page);
        let answered = pages.find(|page| page.result().is_some());
        let usual = if self.is_modern() { "server/discover" } else { "ping" };
        let sign_of_life =
            self.send(answered.map_or(usual, |page| &page.method), json!({})).await?;
        match sign_of_life.map(|outcome| outcome.result) {
            Some(Ok(_) | Err(Error::Rpc(_) | Error::Http { .. })) => Ok(()),
            _ => stop("the server no longer answers"),
        }
    }
}

/// Reports and snapshots repeat the user's values, so those with a secret's name must be known.
fn conceal_typed(client: &Client, plan: &Plan) {
    let log = client.log();
    let secrets = &mut log.borrow_mut().secrets;
    for (name, value) in &plan.values {
        if names_credential(name) {
            secrets.add_credential(name, value);
        }
        secrets.learn(value.as_bytes());
    }
    for arguments in plan.calls.iter().filter_map(|call| call.arguments.as_ref()) {
        secrets.learn(arguments.text().as_bytes());
    }
}
