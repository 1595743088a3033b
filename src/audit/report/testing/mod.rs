//! Reports on tests, alone or as a part of an audit's.

pub(super) mod html;
pub(super) mod json;
pub(super) mod junit;
pub(super) mod markdown;
mod masking;
pub(super) mod text;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::audit::testing::result::{Mismatches, TestOutcome, TestResult, TestRun};
use crate::audit::verdict::Verdict;
use crate::wire::calendar;
use crate::wire::host::CertificateCheck;

const ONLY_COMPARED: &str = "The answers were compared with each other. No expectation was judged.";
/// For a side that has no value at a path.
const NOTHING: &str = "nothing";
const REWRITE_SIDES: [&str; 2] = ["From", "To"];

/// One run of tests, on one server or on two.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestsRecord {
    pub run: TestRun,
    /// Its name in a configuration file, or else its own.
    pub name: Option<String>,
    /// Its origin, or its program and script.
    pub address: String,
    /// In a comparison, the second server's.
    pub other_address: Option<String>,
    /// Since the Unix epoch.
    pub time: Duration,
    pub certificate_check: CertificateCheck,
    /// Why a server was not reached, or that it wants authorization.
    pub error: Option<String>,
}

impl TestsRecord {
    pub fn new(
        run: TestRun,
        name: Option<String>,
        address: String,
        time: Duration,
        certificate_check: CertificateCheck,
    ) -> Self {
        Self { run, name, address, other_address: None, time, certificate_check, error: None }
    }

    pub fn verdict(&self) -> Verdict {
        self.run.verdict().max(Verdict::of(false, self.error.is_some()))
    }

    /// One line: `Fail: tests of orders 2: 3 passed, 1 failed.`
    #[cfg(not(target_arch = "wasm32"))]
    pub fn summary(&self) -> String {
        super::escape::line(&format!(
            "{}: {}: {}",
            self.verdict().title(),
            self.title(),
            self.grounds()
        ))
    }

    fn title(&self) -> String {
        match &self.run.compared {
            Some([first, second]) => format!("comparison of {first} with {second}"),
            None => format!("tests of {}", self.name.as_ref().unwrap_or(&self.address)),
        }
    }

    /// It quotes nobody, so it needs no escaping.
    fn grounds(&self) -> String {
        let compared = self.run.compared.as_ref().map(|_| format!(" {ONLY_COMPARED}"));
        let caveat = self.certificate_check.caveat();
        format!("{}.{}{caveat}", tally(&self.run), compared.unwrap_or_default())
    }

    /// What keeps the verdict from being a pass, beside failed tests.
    fn incomplete(&self) -> Vec<&str> {
        let error = self.error.as_ref().and_then(|error| error.lines().next());
        error.into_iter().chain(gap(&self.run)).collect()
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = match &self.other_address {
            Some(other) => vec![("First", self.address.clone()), ("Second", other.clone())],
            None => vec![("Server", self.address.clone())],
        };
        if !self.run.file.is_empty() {
            facts.push(("File", self.run.file.clone()));
        }
        facts.push(("Time", calendar::timestamp(self.time)));
        facts
    }
}

/// `3 passed, 1 failed; 2 updated in the file`
pub(super) fn tally(run: &TestRun) -> String {
    match run.results.iter().filter(|result| !result.rewritten.is_empty()).count() {
        0 => run.summary(),
        count => format!("{}; {count} updated in the file", run.summary()),
    }
}

pub(super) fn gap(run: &TestRun) -> Option<&'static str> {
    if run.results.is_empty() {
        return Some("There is no test to run.");
    }
    (run.count(TestOutcome::Skipped) > 0)
        .then_some("A skipped test shows nothing about the server.")
}

/// `loupe.tests.json:12`. Empty for a call that is in no file.
fn place(run: &TestRun, result: &TestResult) -> String {
    if result.line == 0 { String::new() } else { format!("{}:{}", run.file, result.line) }
}

/// Those with something to say, the gravest first, and those that only passed.
fn notable_and_plain(run: &TestRun) -> (Vec<&TestResult>, Vec<&TestResult>) {
    let is_notable = |it: &&TestResult| {
        it.outcome != TestOutcome::Passed || it.reason.is_some() || !it.rewritten.is_empty()
    };
    let (mut notable, plain): (Vec<_>, _) = run.results.iter().partition(is_notable);
    notable.sort_by_key(|it| match it.outcome {
        TestOutcome::Failed => 0,
        TestOutcome::Skipped => 1,
        TestOutcome::Passed => 2,
    });
    (notable, plain)
}

/// The sentences about a result.
fn remarks(result: &TestResult) -> Vec<String> {
    let not_updated = result.not_updated.iter().map(|why| format!("Not updated: {why}."));
    result.reason.iter().cloned().chain(not_updated).collect()
}

/// Values in two columns.
struct Table<'a> {
    /// Empty for the mismatches, which need none.
    caption: &'static str,
    sides: [&'a str; 2],
    rows: &'a Mismatches,
}

fn tables<'a>(run: &'a TestRun, result: &'a TestResult) -> impl Iterator<Item = Table<'a>> {
    let mismatches = Table { caption: "", sides: run.sides(), rows: &result.mismatches };
    let caption = "Updated in the file:";
    let rewritten = Table { caption, sides: REWRITE_SIDES, rows: &result.rewritten };
    [mismatches, rewritten].into_iter().filter(|table| !table.rows.is_empty())
}

impl Table<'_> {
    fn rest(&self) -> Option<String> {
        (self.rows.more > 0).then(|| format!("And {} more.", self.rows.more))
    }
}

fn elapsed(result: &TestResult) -> String {
    result.elapsed.map(super::milliseconds).unwrap_or_default()
}

/// A side's line breaks are only layout, since those in its strings are escaped.
fn on_one_line(side: &str) -> String {
    Vec::from_iter(side.lines().map(str::trim_start)).join(" ")
}
