//! Turns what came of a request into evidence, keeping the server's faults apart from the rest.

use serde_json::Value;

use crate::audit::evidence::{Origin, Probe, ProbeAnswer, Purpose};
use crate::audit::finding::Subject;
use crate::client::{Error, RequestOutcome};
use crate::protocol::rpc_error::{RpcError, code};
use crate::wire::json::Json;
use crate::wire::seam::RouteCause;

pub const LOST_SESSION: &str = "the server no longer knew the session";

pub fn probe(
    purpose: Purpose,
    method: &str,
    params: Value,
    outcome: RequestOutcome,
    is_modern: bool,
) -> Probe {
    let may_ask = matches!(method, "tools/call" | "resources/read" | "prompts/get");
    let answer = match outcome.result {
        Ok(result) if is_modern && may_ask && is_question(&result) => ProbeAnswer::Question,
        Ok(result) => ProbeAnswer::Result(result),
        Err(Error::Rpc(error)) if may_ask && wants_user(&error) => ProbeAnswer::Question,
        Err(_) if outcome.status == Some(429) => {
            ProbeAnswer::Unobserved("the server limits the rate of requests (HTTP 429)".into())
        }
        Err(error) => of_error(error),
    };
    Probe {
        purpose,
        origin: Origin::Server,
        subject: Subject::of_request(method, &params),
        method: method.to_owned(),
        params: params.into(),
        answer,
        frame: outcome.response.or(outcome.request),
        elapsed: outcome.elapsed,
        was_questioned: false,
        status: outcome.status,
    }
}

fn is_question(result: &Json) -> bool {
    let starts = |name, with| result.member(name).is_some_and(|it| it.text().starts_with(with));
    starts("resultType", "\"input_required\"")
        && (starts("inputRequests", "{") || starts("requestState", "\""))
}

fn wants_user(error: &RpcError) -> bool {
    matches!(error.code(), Some(code::MISSING_CAPABILITY | code::URL_ELICITATION_REQUIRED))
}

fn of_error(error: Error) -> ProbeAnswer {
    match error {
        Error::Rpc(error) => ProbeAnswer::Error(error),
        Error::Http { head, .. } => match head.status {
            status @ (401 | 403) => {
                ProbeAnswer::Unobserved(format!("the server wants authorization (HTTP {status})"))
            }
            status => ProbeAnswer::Unusable(format!("HTTP {status} without a JSON-RPC answer")),
        },
        Error::Protocol(_) | Error::NoCommonVersion(_) => ProbeAnswer::Unusable(clause(&error)),
        Error::TimedOut(_) | Error::Exited { .. } => ProbeAnswer::Silence(clause(&error)),
        Error::Route(ref route)
            if matches!(route.cause, RouteCause::Interrupted | RouteCause::ConnectionRefused) =>
        {
            ProbeAnswer::Silence(clause(&error))
        }
        _ => ProbeAnswer::Unobserved(clause(&error)),
    }
}

/// An error as part of a sentence. A report gets shared, so it leaves out the server's stderr.
pub fn clause(error: &Error) -> String {
    let sentence = match error {
        Error::Exited { exit, .. } => return format!("the server {exit}"),
        Error::TimedOut(time) => return format!("the timeout of {time:?} ran out"),
        Error::SessionExpired => return LOST_SESSION.to_owned(),
        Error::Unreadable { flaw, .. } => return format!("the server sent {}", flaw.as_sent()),
        // The body may be a whole page.
        Error::Http { head, .. } => return format!("the server answered HTTP {}", head.status),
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
