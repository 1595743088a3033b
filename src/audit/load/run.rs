//! Keeps calls in flight. Each belongs to a pass through the tests, which has its own captures.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{Either, select};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::schedule::{Next, Pace, Schedule};
use super::{Load, Stop, Tally};
use crate::audit::testing::Test;
use crate::audit::testing::expect::Matching;
use crate::audit::testing::result::{TestOutcome, TestResult};
use crate::audit::testing::run::{Ran, Runner, Writes, learn_capture};
use crate::audit::testing::variables::Variables;
use crate::client::{Client, Error, RequestOutcome};
use crate::wire::host::Runtime;
use crate::wire::json::Json;

/// The pairing of answers needs no old frames, and nobody reads them.
const LOG_BYTES: usize = 3 << 20;
/// Frames, operations and streams are numbered in 32 bits, and frames are the most.
const LAST_FRAME: u32 = 4_000_000_000;
/// A test may capture a new token in every pass.
const MOST_SECRETS: usize = 200;
/// After so many calls in a row whose route failed, the server is gone.
const FAILED_ROUTES: u32 = 10;
const PROGRESS: Duration = Duration::from_millis(200);

pub struct Work<'a> {
    pub tests: &'a [&'a Test],
    pub variables: &'a Variables,
    pub writes: Writes,
    pub pace: Pace,
}

struct Pass<'a> {
    next: usize,
    variables: Variables,
    /// Every name, path and value that it has captured, for masking.
    captures: Vec<(&'a (String, String), Json)>,
    /// Without that, the next pass would begin at once, and the one after it.
    has_waited: bool,
}

struct Run<'a> {
    work: &'a Work<'a>,
    runner: Runner<Matching>,
    runtime: Rc<dyn Runtime>,
    start: Duration,
    tally: RefCell<Tally>,
    stop: RefCell<Option<Stop>>,
    /// Calls that the schedule gave out, and that had no test to send.
    unused: Cell<u64>,
    last_answer: Cell<Duration>,
    failed_routes: Cell<u32>,
}

/// The client is connected. `show` hears how far the run is, first when it starts.
pub async fn run(client: &Client, work: &Work<'_>, show: &dyn Fn(Duration, &Tally)) -> Load {
    client.log().borrow_mut().set_limit(LOG_BYTES);
    let mut runner = Runner::new(client, Matching::default());
    runner.most_secrets = MOST_SECRETS;
    // That lists the tools, which is no part of the first call's time.
    if let Some(test) = work.tests.iter().find(|test| test.request.tool().is_some()) {
        runner.objection(test).await;
    }
    let refusal = runner.authorization_error();
    let run = Run {
        work,
        runner,
        runtime: client.runtime(),
        tally: RefCell::new(Tally::new(work.tests)),
        start: client.runtime().now(),
        stop: RefCell::new(refusal.map(Stop::Lost)),
        unused: Cell::default(),
        last_answer: Cell::default(),
        failed_routes: Cell::default(),
    };
    let mut schedule = Schedule::new(work.pace);
    let overdue = run.keep_to(&mut schedule, show).await;
    Load {
        elapsed: run.now(),
        unsent: if work.pace.rate.is_some() { overdue + run.unused.get() } else { 0 },
        held_back: schedule.held_back,
        stop: run.stop.take(),
        ..Load::new(work.pace, run.tally.into_inner())
    }
}

impl<'a> Run<'a> {
    fn now(&self) -> Duration {
        self.runtime.now() - self.start
    }

    fn stop(&self, why: Stop) {
        self.stop.borrow_mut().get_or_insert(why);
    }

    fn is_stopped(&self) -> bool {
        self.stop.borrow().is_some()
    }

    /// Gives how many calls were overdue at the end.
    async fn keep_to(&self, schedule: &mut Schedule, show: &dyn Fn(Duration, &Tally)) -> u64 {
        let (mut calls, mut next_shown) = (FuturesUnordered::new(), Duration::ZERO);
        // The newest goes on first, so that at a low rate one pass ends before another begins.
        let mut passes = Vec::new();
        let log = self.runner.client.log();
        while !self.is_stopped() {
            let now = self.now();
            if now >= next_shown {
                show(now, &self.tally.borrow());
                next_shown = now + PROGRESS;
                if log.borrow().next_id().0 >= LAST_FRAME {
                    self.stop(Stop::OutOfFrames);
                }
            }
            match schedule.next(now, calls.len()) {
                Next::Send(due) => {
                    let pass = passes.pop().unwrap_or_else(|| self.new_pass());
                    calls.push(self.advance(pass, due));
                }
                Next::WaitForRoom => passes.extend(calls.next().await),
                Next::WaitUntil(due) => {
                    let ended = match calls.is_empty() {
                        true => pending().left_future(),
                        false => calls.next().right_future(),
                    };
                    if let Either::Left((pass, _)) =
                        select(ended, self.runtime.sleep(due - now)).await
                    {
                        passes.extend(pass);
                    }
                }
                Next::End => break,
            }
        }
        let end = if self.is_stopped() { self.now() } else { self.work.pace.duration };
        while calls.next().await.is_some() {}
        schedule.overdue(end)
    }

    fn new_pass(&self) -> Pass<'a> {
        let variables = self.work.variables.clone();
        Pass { next: 0, variables, captures: Vec::new(), has_waited: false }
    }

    /// Makes the pass's next call. A test that cannot be sent gives its turn to the one after it.
    async fn advance(&self, mut pass: Pass<'a>, due: Duration) -> Pass<'a> {
        loop {
            if let Some(error) = self.runner.client.closed() {
                self.stop(Stop::Lost(error));
            }
            if pass.next == self.work.tests.len() {
                if !pass.has_waited {
                    self.stop(Stop::NothingToSend);
                }
                pass = self.new_pass();
            }
            if self.is_stopped() {
                self.unused.update(|count| count + 1);
                return pass;
            }
            let (index, test) = (pass.next, self.work.tests[pass.next]);
            pass.next += 1;
            let Ran { result, outcome } =
                self.runner.run(test, &mut pass.variables, self.work.writes).await;
            let value =
                |it: &'a (String, String)| Some((it, pass.variables.captured.get(&it.0)?.clone()));
            pass.captures.extend(test.capture.iter().filter_map(value));
            let sent = outcome.filter(|outcome| outcome.request.is_some());
            if let Some(outcome) = &sent {
                pass.has_waited |= self.weigh(index, due, outcome, &result);
            }
            if result.outcome != TestOutcome::Passed {
                self.tally.borrow_mut().fault(index, result, |it| self.mask(it, &pass));
            }
            if sent.is_some() {
                return pass;
            }
        }
    }

    /// Counts a call, and sees from it whether the server is still there. False if it waited for
    /// nothing, as a notification over stdio does.
    fn weigh(
        &self,
        test: usize,
        due: Duration,
        call: &RequestOutcome,
        result: &TestResult,
    ) -> bool {
        let now = self.now();
        let is_answered = call.response.is_some() || call.status.is_some() && !is_silence(call);
        let latency = if self.work.pace.rate.is_some() { now - due } else { call.elapsed };
        let latency = (is_answered || is_silence(call)).then_some(latency);
        self.tally.borrow_mut().call(test, due, latency, result.outcome == TestOutcome::Failed);
        match &call.result {
            Err(error) if self.runner.client.closed().is_some() || error.wants_authorization() => {
                self.stop(Stop::Lost(self.runner.client.closed().unwrap_or(error.clone())));
            }
            Err(Error::TimedOut(wait)) if self.last_answer.get() + *wait <= now => {
                self.stop(Stop::Silent(*wait));
            }
            Err(error @ Error::Route(_)) => {
                self.failed_routes.update(|count| count + 1);
                if self.failed_routes.get() == FAILED_ROUTES {
                    self.stop(Stop::Lost(error.clone()));
                }
            }
            _ if is_answered => {
                self.last_answer.set(now);
                self.failed_routes.set(0);
            }
            _ => {}
        }
        is_answered || call.result.is_err()
    }

    fn mask(&self, result: &mut TestResult, pass: &Pass) {
        let mut secrets = self.runner.client.log().borrow().secrets.clone();
        for ((name, path), value) in &pass.captures {
            learn_capture(&mut secrets, name, path, value);
        }
        result.mask(&secrets);
    }
}

fn is_silence(call: &RequestOutcome) -> bool {
    matches!(call.result, Err(Error::TimedOut(_)))
}
