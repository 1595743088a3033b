//! Sends an audit's requests one at a time, and decides when to give up.

use std::collections::HashSet;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use serde_json::{Value, json};

use super::answer::{self, clause};
use super::traffic::Traffic;
use super::{Step, Watch};
use crate::audit::evidence::{Answer, Area, Evidence, Gap, Probe, Purpose};
use crate::audit::plan::{Level, Plan};
use crate::client::{Client, Error, Outcome, Policy};
use crate::config::target::Address;
use crate::log::frame::{Direction, FrameId, Kind};
use crate::protocol::item::{Item, ItemKind};
use crate::wire::limits;

/// Progress and paging stretch a wait, but only to this many time-outs.
const LONGEST_WAIT: u32 = 8;
/// After so many requests of one method go unanswered, no more are sent.
const MOST_SILENCES: usize = 3;

/// Why the audit cannot go on, as a whole sentence.
pub struct Stop(pub String);

pub struct Prober<'a> {
    pub client: &'a Client,
    pub evidence: Evidence,
    pub traffic: Traffic,
    pub watch: &'a Watch<'a>,
    step: Step,
    /// The method of each request that went unanswered.
    silences: Vec<String>,
    /// Of all the results that the evidence holds.
    bytes: usize,
}

impl<'a> Prober<'a> {
    pub fn new(client: &'a Client, plan: Plan, watch: &'a Watch<'a>) -> Self {
        let over_stdio = matches!(client.target().address, Address::Command(_));
        let evidence = Evidence { plan, server: client.server(), over_stdio, ..Default::default() };
        let traffic = Traffic::starting_at(client.first_frame());
        let step = Step::default();
        let prober = Self { client, evidence, traffic, watch, step, silences: vec![], bytes: 0 };
        prober.allow_call(None);
        prober
    }

    /// The session refuses every other call, where the bytes leave.
    pub fn allow_call(&self, tool: Option<&str>) {
        self.client.set_audit_policy(Policy::Only(tool.into_iter().map(str::to_owned).collect()));
    }

    pub fn record_greeting(&mut self) -> Result<(), Stop> {
        if let Some((method, outcome)) = self.client.greeting() {
            self.evidence.probes.push(answer::probe(Purpose::Greeting, method, json!({}), outcome));
        }
        if self.evidence.server.is_some() {
            return Ok(());
        }
        let reason = "The handshake failed, so nothing more was asked.";
        self.leave_out(Area::Handshake, reason.into());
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

    pub fn leave_out(&mut self, area: Area, reason: String) {
        self.evidence.gaps.push(Gap { area, reason });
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
            let reason = format!("Only {most} of {count} {noun}s were tried; see --max-reads.");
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
        self.leave_out(area, reason);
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
        let mut probe = answer::probe(purpose, method, params, outcome);
        if self.was_questioned(first) {
            // The wait was for the user.
            probe.elapsed = Duration::ZERO;
            if matches!(probe.answer, Answer::Silence(_)) {
                probe.answer = Answer::Unobserved(answer::QUESTION.into());
            }
        }
        self.bytes += probe.result().map_or(0, |result| result.text().len());
        let index = self.evidence.probes.len();
        self.evidence.probes.push(probe);
        if let Some(error) = failure {
            self.survive(method, &error).await?;
        }
        Ok(&mut self.evidence.probes[index])
    }

    async fn send(&self, method: &str, params: Value) -> Result<Option<Outcome>, Stop> {
        let call = self.client.request(method, params).timeout(self.evidence.plan.timeout).once();
        self.within(self.longest_wait(), call.into_future()).await
    }

    /// What came of a request that we stopped waiting for.
    pub fn overdue(&self, request: FrameId) -> Outcome {
        let elapsed = self.longest_wait();
        let result = Err(Error::TimedOut(elapsed));
        Outcome { result, request: Some(request), response: None, elapsed, status: None }
    }

    fn was_questioned(&self, since: FrameId) -> bool {
        self.client.log().borrow().frames_from(since).any(|(_, frame)| {
            frame.direction == Direction::In
                && frame.kind == Kind::Request
                && frame.method != "ping"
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
        let is_modern = self.evidence.server.as_ref().is_some_and(|it| it.revision.is_modern());
        let usual = if is_modern { "server/discover" } else { "ping" };
        let sign_of_life =
            self.send(answered.map_or(usual, |page| &page.method), json!({})).await?;
        match sign_of_life.map(|outcome| outcome.result) {
            Some(Ok(_) | Err(Error::Rpc(_) | Error::Http { .. })) => Ok(()),
            _ => stop("the server no longer answers"),
        }
    }
}
