//! Load: a file's tests over and over, and what came of them.

pub mod run;
pub mod schedule;
mod tally;

use std::time::Duration;

use self::schedule::Pace;
pub use self::tally::{Cause, Percentiles, Tally, TestTally};
use super::verdict::Verdict;
use crate::client::Error;

/// Above this share of the run, Loupe had no time to spare.
const SATURATED: f64 = 0.9;

/// Why a run ended before its time.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The server is gone, or refuses the credentials.
    Lost(Error),
    /// A call waited this long, and no other was answered meanwhile.
    Silent(Duration),
    NothingToSend,
    OutOfFrames,
    /// There was no connection, for this reason.
    Unreached(String),
}

pub struct Load {
    pub pace: Pace,
    pub max_p95: Option<Duration>,
    pub tally: Tally,
    /// Until the last call had ended.
    pub elapsed: Duration,
    /// Calls that were due and never sent.
    pub unsent: u64,
    /// Calls that were sent late, because as many were in flight as may be.
    pub held_back: u64,
    pub stop: Option<Stop>,
    /// The share of the run in which Loupe was not waiting, where the host knows it.
    pub busy: Option<f64>,
}

impl Load {
    pub fn new(pace: Pace, tally: Tally) -> Self {
        let (max_p95, elapsed, unsent, held_back, stop, busy) = Default::default();
        Self { pace, max_p95, tally, elapsed, unsent, held_back, stop, busy }
    }

    /// Calls a second.
    pub fn throughput(&self) -> f64 {
        // At a rate, the last call is due a little before the end.
        let time = match self.stop {
            Some(_) => self.elapsed,
            None => self.elapsed.max(self.pace.duration),
        };
        if time.is_zero() { 0.0 } else { self.tally.calls() as f64 / time.as_secs_f64() }
    }

    pub fn is_too_slow(&self) -> bool {
        self.tally.latency().zip(self.max_p95).is_some_and(|(latency, most)| latency.p95 > most)
    }

    pub fn is_saturated(&self) -> bool {
        self.stop.is_none() && self.busy.is_some_and(|busy| busy >= SATURATED)
    }

    /// The tests whose turn never came.
    pub fn unreached_tests(&self) -> usize {
        self.tally.tests.iter().filter(|it| it.calls + it.errors + it.skipped == 0).count()
    }

    pub fn verdict(&self) -> Verdict {
        let has_gap = self.stop.is_some()
            || self.unsent > 0
            || self.tally.skipped() > 0
            || self.unreached_tests() > 0
            || self.tally.latency().is_none();
        Verdict::of(self.tally.errors() > 0 || self.is_too_slow(), has_gap)
    }
}
