//! Tests for a pipeline's test view: the verdict, then a case for each test.

use std::collections::HashMap;

use super::{TestsRecord, place, text};
use crate::audit::report::escape::line;
use crate::audit::report::junit::{self, Case};
use crate::audit::testing::result::{TestOutcome, TestResult, TestRun};

pub fn document(record: &TestsRecord) -> String {
    // Test views track cases by name, so the names must outlast a release of the server.
    let run = &record.run;
    let suite = if run.compared.is_some() { "Comparison" } else { "Tests" };
    let mut first = junit::verdict(record.verdict(), &record.grounds(), &record.incomplete());
    first.details.extend(record.error.clone());
    junit::document(&[(format!("{suite}.Verdict"), vec![first]), (suite.to_owned(), cases(run))])
}

pub fn cases(run: &TestRun) -> Vec<Case> {
    let mut seen = HashMap::new();
    let mut cases = Vec::new();
    for result in &run.results {
        // Some views show only one of the cases with a name.
        let name = match seen.entry(&result.name).and_modify(|count| *count += 1).or_insert(1) {
            1 => result.name.clone(),
            count => format!("{} ({count})", result.name),
        };
        let ending = match result.outcome {
            TestOutcome::Passed => None,
            TestOutcome::Failed => Some(("failure", message(run, result))),
            TestOutcome::Skipped => Some(("skipped", message(run, result))),
        };
        let mut lines = text::details(run, result);
        if !lines.is_empty() {
            lines.insert(0, line(&place(run, result)));
        }
        let time = result.elapsed.unwrap_or_default();
        cases.push(Case { name, ending, details: lines.join("\n"), time });
    }
    cases
}

fn message(run: &TestRun, result: &TestResult) -> String {
    let Some(first) = result.mismatches.first.first().filter(|_| result.asked.is_none()) else {
        return result.reason.clone().unwrap_or_default();
    };
    let [left, right] = run.sides();
    let [expected, got] = [&first.expected, &first.got]
        .map(|side| side.as_deref().map_or(super::NOTHING.to_owned(), super::on_one_line));
    format!("{}: {left}: {expected}; {right}: {got}", first.path)
}
