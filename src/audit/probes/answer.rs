//! Turns what came of a request into evidence, keeping the server's faults apart from the rest.

use serde_json::Value;

use crate::audit::evidence::{Answer, Probe, Purpose};
use crate::audit::finding::Subject;
use crate::client::{Error, Outcome};
use crate::protocol::rpc_error::code;
use crate::wire::json::Json;
use crate::wire::seam::RouteCause;

pub const QUESTION: &str = "the server asks the user a question first";
/// In 2025-11-25, for a request that waits for the user to visit a URL.
const URL_ELICITATION_REQUIRED: i64 = -32042;

pub fn probe(purpose: Purpose, method: &str, params: Value, outcome: Outcome) -> Probe {
    Probe {
        purpose,
        subject: Subject::of_request(method, &params),
        method: method.to_owned(),
        params: params.into(),
        answer: outcome.result.map_or_else(of_error, of_result),
        frame: outcome.response.or(outcome.request),
        elapsed: outcome.elapsed,
        status: outcome.status,
    }
}

fn of_result(result: Json) -> Answer {
    match result.member("resultType").as_ref().map(Json::text) {
        Some("\"input_required\"") => Answer::Unobserved(QUESTION.into()),
        Some("\"task\"") => Answer::Unobserved("the server answers with a task".into()),
        _ => Answer::Result(result),
    }
}

fn of_error(error: Error) -> Answer {
    match error {
        Error::Rpc(error) => match error.code() {
            Some(code::MISSING_CAPABILITY | URL_ELICITATION_REQUIRED) => {
                Answer::Unobserved(QUESTION.into())
            }
            _ => Answer::Error(error),
        },
        Error::Http { head, .. } => match head.status {
            status @ (401 | 403) => {
                Answer::Unobserved(format!("the server wants authorization (HTTP {status})"))
            }
            429 => Answer::Unobserved("the server limits the rate of requests (HTTP 429)".into()),
            status => Answer::Unusable(format!("HTTP {status} without a JSON-RPC answer")),
        },
        Error::Protocol(_) | Error::NoCommonVersion(_) => Answer::Unusable(clause(&error)),
        Error::TimedOut(_) | Error::Exited { .. } => Answer::Silence(clause(&error)),
        Error::Route(ref route)
            if matches!(route.cause, RouteCause::Interrupted | RouteCause::ConnectionRefused) =>
        {
            Answer::Silence(clause(&error))
        }
        _ => Answer::Unobserved(clause(&error)),
    }
}

/// An error as part of a sentence. A report gets shared, so it leaves out the server's stderr.
pub fn clause(error: &Error) -> String {
    let sentence = match error {
        Error::Exited { exit, .. } => return format!("the server {exit}"),
        Error::TimedOut(time) => return format!("the time-out of {time:?} ran out"),
        other => other.to_string(),
    };
    let mut clause = sentence.trim_end_matches('.').to_owned();
    if clause.as_bytes().get(1).is_some_and(|second| !second.is_ascii_uppercase())
        && let Some(first) = clause.get_mut(..1)
    {
        first.make_ascii_lowercase();
    }
    clause
}
