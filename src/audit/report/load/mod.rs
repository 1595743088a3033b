//! The report of a load run. What it says is put together here, and `formats` writes it.

mod chart;
mod formats;

use std::time::Duration;

use super::{Format, Style};
use crate::audit::load::{Cause, Load, Percentiles, Stop, TestTally};
use crate::audit::phrases::counted;
use crate::audit::testing::result::TestOutcome;
use crate::protocol::server::Server;
use crate::secrets::{MaskLevel, Secrets};
use crate::wire::calendar;
use crate::wire::host::CertificateCheck;

const COLUMNS: [&str; 8] = ["Test", "Calls", "Errors", "p50", "p90", "p95", "p99", "Max"];

pub struct LoadRecord {
    /// Its origin, or its program and script.
    pub address: String,
    pub server: Option<Server>,
    pub file: String,
    /// Since the Unix epoch.
    pub time: Duration,
    pub certificate_check: CertificateCheck,
    pub load: Load,
    /// For all but the causes, which were masked as they came.
    pub secrets: Secrets,
}

impl LoadRecord {
    pub fn written(&self, format: Format, style: Style) -> String {
        match format {
            Format::Text => formats::text(self, style),
            Format::Json => formats::json(self),
            Format::Markdown => formats::markdown(self),
            Format::Html => formats::html(self),
            Format::Junit => formats::junit(self),
        }
    }

    fn address(&self) -> String {
        self.secrets.mask(&self.address, MaskLevel::Distinctive)
    }

    fn title(&self) -> String {
        let name = self.server.as_ref().and_then(Server::name).filter(|it| !it.trim().is_empty());
        self.secrets.mask(name.unwrap_or(&self.address), MaskLevel::Distinctive)
    }

    fn name_of(&self, test: &TestTally) -> String {
        self.secrets.mask_excerpt(&test.name)
    }

    /// What stands beside the verdict.
    pub fn grounds(&self) -> String {
        let Load { tally, elapsed, .. } = &self.load;
        let p95 = tally.latency().map(|it| format!(", p95 {}", time(it.p95))).unwrap_or_default();
        format!(
            "{} in {:.1} s, {:.1} a second, {}{p95}.{}",
            many(tally.calls(), "call"),
            elapsed.as_secs_f64(),
            self.load.throughput(),
            many(tally.errors(), "error"),
            self.certificate_check.caveat(),
        )
    }

    fn stop(&self) -> Option<String> {
        let why = match self.load.stop.as_ref()? {
            Stop::Unreached(why) => format!("The server was not reached. {why}"),
            Stop::Lost(error) => format!("No more calls were sent after this: {error}"),
            Stop::Silent(wait) => format!(
                "The server answered no call for {} s, and no more were sent.",
                wait.as_millis() as f64 / 1000.0
            ),
            Stop::NothingToSend => {
                "The run was cut short: a whole pass had no test that could be sent and answered."
                    .to_owned()
            }
            Stop::OutOfFrames => {
                "The run was cut short: Loupe numbers no more than 4 billion frames.".to_owned()
            }
        };
        Some(self.secrets.mask_excerpt(why.trim_end()))
    }

    /// What keeps the verdict from being a pass beside errors, and what held the figures down.
    fn remarks(&self) -> Vec<String> {
        let (load, mut remarks) = (&self.load, Vec::from_iter(self.stop()));
        if let Some(most) = load.max_p95.filter(|_| load.is_too_slow()) {
            remarks.push(format!("The p95 is over the limit of {}.", time(most)));
        }
        if load.unsent > 0 {
            remarks.push(format!("Due and never sent: {}.", many(load.unsent, "call")));
        }
        if let count @ 1.. = load.tally.tests.iter().filter(|it| it.skipped > 0).count() {
            remarks.push(format!("Skipped in some or all passes: {}.", counted(count, "test")));
        }
        if let (count @ 1.., None) = (load.unreached_tests(), &load.stop) {
            remarks.push(format!("The run ended before the turn of {}.", counted(count, "test")));
        }
        if load.held_back > 0 {
            remarks.push(format!(
                "Sent late, because {} were in flight already (--concurrency): {}. \
                 The wait is part of their time.",
                load.pace.concurrency,
                many(load.held_back, "call"),
            ));
        }
        if let Some(busy) = load.busy.filter(|_| load.is_saturated()) {
            remarks.push(format!(
                "Loupe itself was a limit: it was working, or waiting for a processor, for {:.0}% \
                 of the run. The server may be faster than these figures.",
                busy * 100.0
            ));
        }
        remarks
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let (pace, mut facts) = (self.load.pace, vec![("Server", self.address())]);
        if let Some(Server { revision, transport, .. }) = &self.server {
            facts.push(("Protocol", format!("{revision} over {}", transport.label())));
        }
        let (most, seconds) = (pace.concurrency, pace.duration.as_secs_f64());
        let pace = match pace.rate {
            Some(rate) => format!(
                "{rate} a second for {seconds} s, at most {most} in flight, timed from when due"
            ),
            None => format!("{most} at a time for {seconds} s"),
        };
        let time = calendar::timestamp(self.time);
        facts.extend([("Tests", self.file.clone()), ("Calls", pace), ("Time", time)]);
        facts
    }

    /// The cells under [`COLUMNS`]: all tests together, and then each.
    fn rows(&self) -> Vec<Vec<String>> {
        let row = |name: String, calls: u64, errors: u64, latency: Option<Percentiles>| {
            let times = latency.map(|it| [it.p50, it.p90, it.p95, it.p99, it.max].map(time));
            let times = times.unwrap_or_else(|| ["-"; 5].map(String::from));
            [name, calls.to_string(), errors.to_string()].into_iter().chain(times).collect()
        };
        let tally = &self.load.tally;
        let all = row("All".to_owned(), tally.calls(), tally.errors(), tally.latency());
        let each = |it: &TestTally| row(self.name_of(it), it.calls, it.errors, it.latency());
        [all].into_iter().chain(tally.tests.iter().map(each)).collect()
    }

    /// Each test that did not always pass, and its causes.
    fn faults(&self) -> Vec<(String, Vec<String>)> {
        let faulty = self.load.tally.tests.iter().filter(|it| it.errors + it.skipped > 0);
        faulty.map(|it| (format!("{} (line {})", self.name_of(it), it.line), causes(it))).collect()
    }
}

fn causes(test: &TestTally) -> Vec<String> {
    let line = |cause: &Cause| match cause.first.outcome {
        TestOutcome::Skipped => format!("Skipped {}: {}", many(cause.count, "time"), said(cause)),
        _ if cause.count == 1 => format!("1 error: {}", said(cause)),
        _ => format!("{} errors, the first: {}", cause.count, said(cause)),
    };
    let others = Some(test.of_other_causes()).filter(|count| *count > 0);
    let others = others.map(|count| format!("{count} whose causes were not kept."));
    test.causes.iter().map(line).chain(others).collect()
}

fn said(Cause { first, .. }: &Cause) -> String {
    let mismatch = first.mismatches.first.first().map(|it| {
        let [expected, got] = [&it.expected, &it.got].map(|it| it.as_deref().unwrap_or("nothing"));
        format!("{}: expected {expected}, got {got}", it.path)
    });
    first.reason.clone().or(mismatch).unwrap_or_default()
}

fn many(count: u64, noun: &str) -> String {
    counted(count.try_into().unwrap_or(usize::MAX), noun)
}

fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// With about three digits.
fn time(time: Duration) -> String {
    let millis = millis(time);
    let decimals = [1.0, 10.0, 100.0].iter().filter(|step| millis < **step).count();
    format!("{millis:.decimals$} ms")
}
