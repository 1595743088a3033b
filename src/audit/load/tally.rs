//! Counts and latencies, in memory that does not depend on how many calls there were.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::audit::testing::Test;
use crate::audit::testing::result::{TestOutcome, TestResult};

const CAUSES_OF_A_TEST: usize = 5;
const CAUSES: usize = 100;
const KEY_BYTES: usize = 200;
/// With more tests, each keeps two digits of its times instead of three.
const PRECISE_TESTS: usize = 20;
/// When the chart has more, its spans are joined in pairs.
const SPANS: usize = 64;
const FIRST_SPAN: Duration = Duration::from_millis(125);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percentiles {
    pub p50: Duration,
    pub p90: Duration,
    pub p95: Duration,
    pub p99: Duration,
    pub max: Duration,
}

struct Latencies {
    micros: Histogram<u64>,
    max: Duration,
}

pub struct Cause {
    key: String,
    pub count: u64,
    /// Masked.
    pub first: TestResult,
}

pub struct TestTally {
    pub name: String,
    pub line: usize,
    pub calls: u64,
    pub errors: u64,
    /// How often it was not run, or not judged.
    pub skipped: u64,
    pub causes: Vec<Cause>,
    latencies: Latencies,
}

/// The calls that were due in one stretch of the run.
pub struct Span {
    pub calls: u64,
    pub errors: u64,
    latencies: Latencies,
}

pub struct Tally {
    pub tests: Vec<TestTally>,
    pub spans: Vec<Span>,
    pub span: Duration,
    latencies: Latencies,
    causes: usize,
}

impl Latencies {
    fn new(digits: u8) -> Self {
        Self { micros: Histogram::new(digits).expect("it takes up to 5"), max: Duration::ZERO }
    }

    fn add(&mut self, time: Duration) {
        // It resizes itself for any time that a clock can give.
        _ = self.micros.record(time.as_micros() as u64);
        self.max = self.max.max(time);
    }

    fn percentiles(&self) -> Option<Percentiles> {
        // The histogram gives the top of a range of values, which may be more than was seen.
        let at = |it| Duration::from_micros(self.micros.value_at_quantile(it)).min(self.max);
        let [p50, p90, p95, p99] = [0.5, 0.9, 0.95, 0.99].map(at);
        (!self.micros.is_empty()).then_some(Percentiles { p50, p90, p95, p99, max: self.max })
    }
}

impl TestTally {
    pub fn latency(&self) -> Option<Percentiles> {
        self.latencies.percentiles()
    }

    /// How many errors and skips are in none of its causes.
    pub fn of_other_causes(&self) -> u64 {
        self.errors + self.skipped - self.causes.iter().map(|it| it.count).sum::<u64>()
    }
}

impl Span {
    pub fn latency(&self) -> Option<Percentiles> {
        self.latencies.percentiles()
    }

    fn join(&mut self, other: Self) {
        self.calls += other.calls;
        self.errors += other.errors;
        _ = self.latencies.micros.add(other.latencies.micros);
        self.latencies.max = self.latencies.max.max(other.latencies.max);
    }
}

impl Tally {
    pub fn new(tests: &[&Test]) -> Self {
        let digits = if tests.len() > PRECISE_TESTS { 2 } else { 3 };
        let of_test = |test: &&Test| TestTally {
            name: test.name.clone(),
            line: test.line,
            calls: 0,
            errors: 0,
            skipped: 0,
            causes: Vec::new(),
            latencies: Latencies::new(digits),
        };
        let (tests, latencies) = (tests.iter().map(of_test).collect(), Latencies::new(3));
        Self { tests, spans: Vec::new(), span: FIRST_SPAN, latencies, causes: 0 }
    }

    /// A call that was sent. It has no latency if the connection failed under it.
    pub fn call(&mut self, test: usize, due: Duration, latency: Option<Duration>, failed: bool) {
        let at = self.span_at(due);
        let (test, span) = (&mut self.tests[test], &mut self.spans[at]);
        test.calls += 1;
        span.calls += 1;
        span.errors += u64::from(failed);
        if let Some(latency) = latency {
            for latencies in [&mut test.latencies, &mut span.latencies, &mut self.latencies] {
                latencies.add(latency);
            }
        }
    }

    /// A test that did not pass, sent or not. `mask` is called only for a result that is kept.
    pub fn fault(&mut self, test: usize, mut first: TestResult, mask: impl Fn(&mut TestResult)) {
        let (test, key) = (&mut self.tests[test], key_of(&first));
        match first.outcome {
            TestOutcome::Skipped => test.skipped += 1,
            _ => test.errors += 1,
        }
        if let Some(cause) = test.causes.iter_mut().find(|cause| cause.key == key) {
            cause.count += 1;
        } else if test.causes.len() < CAUSES_OF_A_TEST && self.causes < CAUSES {
            first.mismatches.first.truncate(1);
            mask(&mut first);
            test.causes.push(Cause { key, count: 1, first });
            self.causes += 1;
        }
    }

    fn span_at(&mut self, time: Duration) -> usize {
        while time >= self.span * SPANS as u32 {
            let mut old = std::mem::take(&mut self.spans).into_iter();
            while let Some(mut first) = old.next() {
                old.next().into_iter().for_each(|second| first.join(second));
                self.spans.push(first);
            }
            self.span *= 2;
        }
        let at = (time.as_millis() as u64 / self.span.as_millis() as u64) as usize;
        while self.spans.len() <= at {
            self.spans.push(Span { calls: 0, errors: 0, latencies: Latencies::new(2) });
        }
        at
    }

    pub fn latency(&self) -> Option<Percentiles> {
        self.latencies.percentiles()
    }

    pub fn calls(&self) -> u64 {
        self.tests.iter().map(|test| test.calls).sum()
    }

    pub fn errors(&self) -> u64 {
        self.tests.iter().map(|test| test.errors).sum()
    }

    pub fn skipped(&self) -> u64 {
        self.tests.iter().map(|test| test.skipped).sum()
    }
}

/// Ids and times in a server's words do not make another cause. A status or an error's code does,
/// and stands before the colon.
fn key_of(result: &TestResult) -> String {
    let path = result.mismatches.first.first().map(|it| it.path.as_str());
    let text = result.reason.as_deref().or(path).unwrap_or_default();
    let (ours, theirs) = text.split_once(':').unwrap_or((text, ""));
    let words = theirs.split(|c: char| !c.is_alphanumeric());
    let mut key = format!("{} {ours}", result.outcome.name());
    key.extend(words.filter(|word| !word.contains(char::is_numeric)));
    key[..key.floor_char_boundary(KEY_BYTES)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::call::Call;

    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    fn ping() -> Test {
        Test::of(Call::new("ping", ().into()))
    }

    #[test]
    fn percentiles_are_within_a_thousandth_and_never_over_the_longest() {
        let mut tally = Tally::new(&[&ping(), &ping()]);
        assert_eq!(tally.latency(), None);
        (1..=1000).for_each(|it| tally.call(usize::from(it > 999), ms(0), Some(ms(it)), false));
        tally.call(0, ms(0), None, true);
        let Percentiles { p50, p90, p95, p99, max } = tally.latency().unwrap();
        for (got, wanted) in [(p50, 500), (p90, 900), (p95, 950), (p99, 990)] {
            assert!((ms(wanted)..ms(wanted + 1)).contains(&got), "{got:?}");
        }
        assert_eq!((max, tally.tests[1].latency().unwrap().p50), (ms(1000), ms(1000)));
        assert_eq!(tally.calls(), 1001);
    }

    #[test]
    fn a_day_fits_the_chart_and_keeps_its_one_slow_call_in_place() {
        let mut tally = Tally::new(&[&ping()]);
        for second in 0..86_400 {
            let is_odd = second == 5_000;
            tally.call(0, ms(second * 1000), Some(ms(if is_odd { 900 } else { 2 })), is_odd);
        }
        assert!((SPANS / 2..=SPANS).contains(&tally.spans.len()));
        assert_eq!(tally.spans.iter().map(|it| it.calls).sum::<u64>(), 86_400);
        for (at, span) in tally.spans.iter().enumerate() {
            let has_it = at as u64 == 5_000 / tally.span.as_secs();
            let seen = (span.latency().unwrap().max, span.errors);
            assert_eq!(seen, if has_it { (ms(900), 1) } else { (ms(2), 0) });
        }
    }

    #[test]
    fn causes_are_grouped_and_bounded_and_every_error_is_counted() {
        let mut tally = Tally::new(&[&ping()]);
        let mut fail = |reason: String| {
            tally.fault(0, TestResult::new(&ping(), TestOutcome::Failed, Some(reason)), |_| {});
        };
        (0..30).for_each(|id| fail(format!("The server answered HTTP 500: request a{id} failed")));
        (400..500).for_each(|status| fail(format!("The server answered HTTP {status}: no")));
        let test = &tally.tests[0];
        assert_eq!(Vec::from_iter(test.causes.iter().map(|it| it.count)), [30, 1, 1, 1, 1]);
        assert_eq!((test.errors, test.of_other_causes()), (130, 96));
    }
}
