//! How tests went, for the page and for reports.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Test;
use super::ask::counts::Asked;
use super::syntax::written;
use crate::audit::verdict::Verdict;
use crate::content::text::clipped;
use crate::log::frame::FrameId;
use crate::secrets::{MASK, Secrets, names_credential};

/// How the reason begins for a test that had no model to ask.
const NEEDS_A_MODEL: &str = "It needs a model";
/// The reason for a test that the page has no result of.
pub const NOT_RUN: &str = "It was not run.";
/// Of one test.
const MOST_MISMATCHES: usize = 20;
/// Of one side of a mismatch.
const SHOWN_BYTES: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// It was not run, or not to its end.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub path: String,
    /// To the place in the result or the error, as near as is known.
    pub pointer: String,
    /// As text to show, which may be cut short. `None` stands for nothing at that path.
    pub expected: Option<String>,
    pub got: Option<String>,
    pub hint: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mismatches {
    pub first: Vec<Mismatch>,
    /// How many more there are.
    pub more: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub name: String,
    /// 0 for a call that is in no file.
    pub line: usize,
    pub subject: String,
    pub outcome: TestOutcome,
    /// Why it was skipped or failed, beside any mismatches. In a comparison, what was left out.
    pub reason: Option<String>,
    pub mismatches: Mismatches,
    /// `None` if nothing was sent.
    pub elapsed: Option<Duration>,
    /// The answer, or else the request.
    pub frame: Option<FrameId>,
    /// The runs of a test that asked a model. `reason` has the same in words.
    pub asked: Option<Box<Asked>>,
    /// What an update wrote to the file: `expected` is the old value, and `got` the new one.
    pub rewritten: Mismatches,
    /// Why an update left it failed, as a clause.
    pub not_updated: Option<String>,
    /// The command that runs it again. `None` until a report is written, and for one that passed.
    pub command: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    /// Empty for a call that is in no file.
    pub file: String,
    /// In a comparison, the two servers. What is `expected` is then the first one's answer, and a
    /// test passes if the second answers the same.
    pub compared: Option<[String; 2]>,
    pub results: Vec<TestResult>,
}

impl TestOutcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        }
    }
}

impl Mismatch {
    pub fn new(path: &str, expected: Option<String>, got: Option<String>) -> Self {
        Self { path: path.to_owned(), pointer: String::new(), expected, got, hint: None }
    }

    /// Long values are shown from a little before where they part.
    pub(super) fn between(path: &str, expected: Option<&Value>, got: Option<&Value>) -> Self {
        let [expected, got] = [expected, got].map(|value| value.map(|it| written(it, "")));
        let mut start = 0;
        if let (Some(a), Some(b)) = (&expected, &got) {
            let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
            if shared > SHOWN_BYTES / 2 {
                let early = a.floor_char_boundary(shared - SHOWN_BYTES / 10);
                // Between words, so that no secret loses the beginning that it is known by.
                start = a[..early].rfind([' ', '\n']).unwrap_or(0);
                start = if shared - start < SHOWN_BYTES / 2 { start } else { early };
            }
        }
        let shown = |text: String| {
            let lead = if start > 0 { "…" } else { "" };
            format!("{lead}{}", clipped(&text[start..], SHOWN_BYTES))
        };
        Self::new(path, expected.map(shown), got.map(shown))
    }
}

impl Mismatches {
    pub fn add(&mut self, mismatch: impl FnOnce() -> Mismatch) {
        if self.first.len() < MOST_MISMATCHES {
            self.first.push(mismatch());
        } else {
            self.more += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }
}

impl TestResult {
    pub fn new(test: &Test, outcome: TestOutcome, reason: Option<String>) -> Self {
        Self {
            name: test.name.clone(),
            line: test.line,
            subject: test.request.subject(),
            outcome,
            reason,
            mismatches: Mismatches::default(),
            elapsed: None,
            frame: None,
            asked: None,
            rewritten: Mismatches::default(),
            not_updated: None,
            command: None,
        }
    }

    pub fn skipped(test: &Test, reason: impl Into<String>) -> Self {
        Self::new(test, TestOutcome::Skipped, Some(reason.into()))
    }

    pub fn mask(&mut self, secrets: &Secrets) {
        let mask = |text: &mut String| *text = secrets.mask_excerpt(text);
        let sentences = self.reason.iter_mut().chain(&mut self.not_updated);
        [&mut self.name, &mut self.subject].into_iter().chain(sentences).for_each(mask);
        self.asked.iter_mut().flat_map(|asked| asked.texts()).for_each(mask);
        for mismatch in self.mismatches.first.iter_mut().chain(&mut self.rewritten.first) {
            let mut names = mismatch.path.split(['.', '[', ']', '\'', '"']);
            let name = names.rfind(|it| it.contains(char::is_alphabetic)).unwrap_or_default();
            for side in mismatch.expected.iter_mut().chain(&mut mismatch.got) {
                *side = if names_credential(name) {
                    MASK.to_owned()
                } else {
                    secrets.mask_excerpt(side)
                };
            }
            [&mut mismatch.path, &mut mismatch.pointer].into_iter().for_each(mask);
        }
    }
}

impl TestRun {
    pub fn count(&self, outcome: TestOutcome) -> usize {
        self.results.iter().filter(|result| result.outcome == outcome).count()
    }

    /// With no test, nothing was seen.
    pub fn verdict(&self) -> Verdict {
        let has_gap = self.results.is_empty() || self.count(TestOutcome::Skipped) > 0;
        Verdict::of(self.count(TestOutcome::Failed) > 0, has_gap)
    }

    /// The word for an outcome in this run.
    pub fn word_for(&self, outcome: TestOutcome) -> &'static str {
        match (outcome, &self.compared) {
            (TestOutcome::Passed, Some(_)) => "same",
            (TestOutcome::Failed, Some(_)) => "different",
            _ => outcome.name(),
        }
    }

    /// The headings of a mismatch's two sides.
    pub fn sides(&self) -> [&str; 2] {
        self.compared.as_ref().map_or(["Expected", "Got"], |[first, second]| [first, second])
    }

    /// `3 passed, 1 failed`
    pub fn summary(&self) -> String {
        let mut parts = Vec::new();
        let not_run =
            self.results.iter().filter(|it| it.reason.as_deref() == Some(NOT_RUN)).count();
        for outcome in [TestOutcome::Passed, TestOutcome::Failed, TestOutcome::Skipped] {
            let others = if outcome == TestOutcome::Skipped { not_run } else { 0 };
            if let count @ 1.. = self.count(outcome) - others {
                parts.push(format!("{count} {}", self.word_for(outcome)));
            }
        }
        let lacks_model =
            |it: &&TestResult| it.reason.as_ref().is_some_and(|it| it.starts_with(NEEDS_A_MODEL));
        match (self.results.iter().filter(lacks_model).count(), parts.last_mut()) {
            (0, _) | (_, None) => {}
            (count, Some(skipped)) if count + not_run == self.count(TestOutcome::Skipped) => {
                *skipped += " for want of a model"
            }
            (count, Some(skipped)) => *skipped += &format!(" ({count} for want of a model)"),
        }
        parts.extend((not_run > 0).then(|| format!("{not_run} not run")));
        if parts.is_empty() { "no tests".to_owned() } else { parts.join(", ") }
    }
}
