//! `test --update`: takes over new answers while the tests run, and writes the file once at the end.

use std::collections::HashMap;

use crate::audit::testing::edit::{self, Edit, Original};
use crate::audit::testing::expect::Matching;
use crate::audit::testing::result::{TestOutcome, TestResult};
use crate::audit::testing::rewritten::rewritten;
use crate::audit::testing::run::{Ran, Runner};
use crate::audit::testing::variables::Variables;
use crate::audit::testing::{Test, file, update};
use crate::client::Error;
use crate::native::cli::tests_file::TestsFile;
use crate::native::files;
use crate::wire::envelope::is_error_result;
use crate::wire::file::WriteError;

/// An editor that saves this often between our reading and our writing is not going to stop.
const ATTEMPTS: usize = 5;
const NO_NEW_ANSWER: &str = "it failed for another reason than a changed value";
const BY_HAND: &str = "a matcher, a variable, a capture, a time limit, a secret and a path that \
    selects nothing are left to you";
const CHANGED: &str = "the test was changed or removed in the file during the run";

#[derive(Default)]
pub struct Updates(Vec<Pending>);

struct Pending {
    /// Among the results.
    position: usize,
    source: String,
    /// How it went by its new text. That counts only once the text is in the file.
    result: TestResult,
}

impl Updates {
    /// Gives the result by the file as it still is. `variables` are those from before the test ran.
    pub async fn consider(
        &mut self,
        position: usize,
        test: &Test,
        Ran { mut result, outcome }: Ran,
        mut variables: Variables,
        runner: &Runner<Matching>,
    ) -> TestResult {
        if result.outcome != TestOutcome::Failed {
            return result;
        }
        let answer = outcome.as_ref().and_then(|outcome| match &outcome.result {
            // Among the mismatches that were not kept may be the one about `isError`.
            Ok(answer) if result.mismatches.more > 0 && is_error_result(answer.text()) => None,
            Ok(answer) => Some(answer),
            Err(Error::Rpc(error)) => Some(&error.0),
            Err(_) => None,
        });
        let (Some(answer), Some(outcome), true) = (answer, &outcome, update::is_updatable(&result))
        else {
            result.not_updated = Some(NO_NEW_ANSWER.to_owned());
            return result;
        };
        let log = runner.client.log();
        let source = update::updated(&test.source, answer, &variables, &log.borrow().secrets);
        match source.ok_or(BY_HAND.to_owned()).and_then(|source| file::read_test(&source)) {
            Ok(new) => {
                // On a copy of the variables, since the test has made its captures already.
                let mut judged = runner.judge_outcome(&new, outcome, &mut variables).await;
                judged.line = test.line;
                judged.rewritten = rewritten(test, &new);
                if judged.outcome != TestOutcome::Passed {
                    judged.not_updated = Some(BY_HAND.to_owned());
                }
                self.0.push(Pending { position, source: new.source, result: judged });
            }
            Err(cause) => result.not_updated = Some(cause),
        }
        result
    }

    /// `results` are those of the chosen tests. They get their lines in the file as it is now.
    pub fn write(self, file: &TestsFile, results: &mut [TestResult]) {
        if self.0.is_empty() {
            return;
        }
        let mut written = self.attempt(file);
        for _ in 1..ATTEMPTS {
            if written == Err(WriteError::Changed) {
                written = self.attempt(file);
            }
        }
        for Pending { position, result, .. } in self.0 {
            match &written {
                Ok(lines) if lines[position].is_some() => results[position] = result,
                Ok(_) => results[position].not_updated = Some(CHANGED.to_owned()),
                Err(cause) => {
                    results[position].not_updated = Some(format!("{}: {cause}", file.name()));
                }
            }
        }
        for (result, line) in results.iter_mut().zip(written.unwrap_or_default()) {
            result.line = line.unwrap_or(result.line);
        }
    }

    /// The line of each chosen test that was still in the file.
    fn attempt(&self, file: &TestsFile) -> Result<Vec<Option<usize>>, WriteError> {
        let failed = WriteError::Failed;
        let text = files::read_text(&file.path).map_err(failed)?;
        let text = text.ok_or_else(|| failed("it was removed during the run".to_owned()))?;
        let mut tests = file::read(&text).map_err(failed)?;
        let found = found_again(&file.tests, &tests);
        let replacement = |pending: &Pending| {
            let index = found[file.chosen[pending.position]]?;
            Some((Original { index, source: tests[index].source.clone() }, pending.source.clone()))
        };
        let replacements = Vec::from_iter(self.0.iter().filter_map(replacement));
        if !replacements.is_empty() {
            let new = edit::apply(&text, &Edit::Replace(replacements)).map_err(failed)?;
            tests = file::read(&new).map_err(failed)?;
            files::replace_if(&file.path, Some(&text), &new)?;
        }
        Ok(file.chosen.iter().map(|index| Some(tests[found[*index]?].line)).collect())
    }
}

/// For each old test, its index among the new ones. Tests with the same text are told apart by
/// their order, so if one of them has come or gone, none is known.
fn found_again(old: &[Test], new: &[Test]) -> Vec<Option<usize>> {
    let mut by_source: HashMap<&str, [Vec<usize>; 2]> = HashMap::new();
    for (side, tests) in [old, new].into_iter().enumerate() {
        for (index, test) in tests.iter().enumerate() {
            by_source.entry(&test.source).or_default()[side].push(index);
        }
    }
    let mut found = vec![None; old.len()];
    for [old, new] in by_source.into_values().filter(|[old, new]| old.len() == new.len()) {
        old.into_iter().zip(new).for_each(|(old, new)| found[old] = Some(new));
    }
    found
}
