//! Sends the same tests to two servers, and says how the answers differ.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::derive::{Deriving, Opened};
use super::expect::Matching;
use super::path::{Path, Step, spelled};
use super::result::{Mismatch, Mismatches, TestOutcome, TestResult};
use super::run::{Judge, Ran, Runner, Writes};
use super::variables::{Variables, escaped};
use super::{Request, Test};
use crate::client::Error;
use crate::schema::pointer;
use crate::wire::json::Json;

const NAMED_PATHS: usize = 5;

#[derive(Default, Serialize, Deserialize)]
pub struct Differences {
    pub mismatches: Mismatches,
    /// The paths at which the first server does not agree with itself.
    pub left_out: Vec<String>,
    /// That was all of its data.
    pub is_empty: bool,
}

/// One of the two servers. Each has the values that its own answers gave.
pub struct Side<J> {
    pub name: String,
    pub runner: Runner<J>,
    pub variables: Variables,
}

/// The test's own expectations are not judged. The result's frame is the first server's.
pub async fn run<J: Judge>(test: &Test, sides: &mut [Side<J>; 2], writes: Writes) -> TestResult {
    let test = &Test { expect: Vec::new(), time_limit: None, ..test.clone() };
    let [first, second] = sides;
    let mut before = first.variables.only_for(test);
    let ran = first.runner.run(test, &mut first.variables, writes).await;
    let other = second.runner.run(test, &mut second.variables, writes).await;
    let (answer, other_answer) = match (answer_of(&ran), answer_of(&other)) {
        (Some(answer), Some(other)) => (answer, other),
        (None, _) => return unanswered(&first.name, ran.result, other.result.outcome),
        (_, None) => {
            let result = TestResult { frame: ran.result.frame, ..other.result };
            return unanswered(&second.name, result, TestOutcome::Passed);
        }
    };
    let judge = &first.runner.judge;
    let mut found = judge.differences([&answer, &answer], &other_answer).await;
    if found.as_ref().is_ok_and(|it| !it.mismatches.is_empty()) {
        // A time or an id differs on one server too. Only what reads is sent twice.
        let again = first.runner.run(test, &mut before, Writes::Withheld("")).await;
        let failed = |it: &Json| it.value().get("error").is_some() || it.value()["isError"] == true;
        if let Some(again) = answer_of(&again).filter(|again| failed(again) == failed(&answer)) {
            found = judge.differences([&answer, &again], &other_answer).await;
        }
    }
    let Differences { mismatches, left_out, is_empty } = match found {
        Ok(found) => found,
        Err(cause) => {
            return TestResult::skipped(
                test,
                format!("The answers could not be compared: {cause}."),
            );
        }
    };
    let outcome = match mismatches.is_empty() {
        true if is_empty => TestOutcome::Skipped,
        true => TestOutcome::Passed,
        false => TestOutcome::Failed,
    };
    let reason = (!left_out.is_empty()).then(|| {
        format!(
            "Left out, since {} itself answers differently each time: {}.{}",
            first.name,
            listed(&left_out),
            if is_empty { " That leaves no value to compare." } else { "" }
        )
    });
    TestResult { outcome, reason, mismatches, ..ran.result }
}

/// `$.a, $.b and 3 more`
pub fn listed(paths: &[String]) -> String {
    match paths.split_at_checked(NAMED_PATHS) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => paths.join(", "),
    }
}

fn answer_of(ran: &Ran) -> Option<Json> {
    match &ran.outcome.as_ref()?.result {
        Ok(result) if result.value().is_object() => Some(result.clone()),
        Err(Error::Rpc(error)) => Some(json!({ "error": error.0.value() }).into()),
        _ => None,
    }
}

/// Where neither server answers, nothing shows that they differ.
fn unanswered(server: &str, result: TestResult, other: TestOutcome) -> TestResult {
    let differs = result.outcome == TestOutcome::Failed && other == TestOutcome::Passed;
    let outcome = if differs { TestOutcome::Failed } else { TestOutcome::Skipped };
    let reason = format!("{server}: {}", result.reason.as_deref().unwrap_or("No answer is due."));
    TestResult { outcome, reason: Some(reason), ..result }
}

/// `first` is two answers of one server. What differs between those is left out.
pub fn differences(first: [&Json; 2], second: &Json) -> Result<Differences, String> {
    let [once, again] = first.map(|answer| {
        let mut opened = Opened::of(answer);
        opened.value = escaped(opened.value);
        opened
    });
    let mut deriving = Deriving::new([&once, &again], &[]);
    let known = once.whole();
    known.iter().for_each(|member| deriving.add(member));
    for member in Opened::of(second).whole().iter().filter(|it| !known.contains(it)) {
        let way = Vec::from_iter(pointer::segments(member).map(Step::Name));
        deriving.expect.insert(spelled(&way), json!({ "$absent": true }));
    }
    let mut test = Test::new(Request::Bytes(String::new()));
    test.expect = deriving.expect.into_iter().map(|(path, it)| (path, it.into())).collect();
    let mut mismatches =
        Matching::default().judge(&test, second.value(), &Variables::default())?.mismatches;
    // In the place of a matcher, what the server really said.
    for mismatch in &mut mismatches.first {
        if let Ok(path) = Path::parse(&mismatch.path)
            && mismatch.expected.as_ref().is_none_or(|it| it.contains("\"$"))
        {
            let selected = path.select(first[0].value()).unwrap_or_default();
            let said = selected.first().map(|(_, value)| &**value);
            mismatch.expected = Mismatch::between("", said, None).expected;
        }
    }
    let is_empty = !deriving.left_out.is_empty() && !deriving.checks_data;
    Ok(Differences { mismatches, left_out: deriving.left_out, is_empty })
}
