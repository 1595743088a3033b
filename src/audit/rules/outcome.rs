//! What one answer shows: that the thing works, that it is broken, or neither.

use super::Case;
use super::calls::error_unflagged::error_text;
use super::case::success;
use super::reading::content::{denies_access, denies_existence, refusal};
use super::reading::failures::{self, Cause};
use super::reading::text::{mentions, quote};
use crate::audit::evidence::{Origin, Probe, ProbeAnswer, Purpose};
use crate::audit::finding::Subject;
use crate::audit::tried::TriedOutcome;
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::{RpcError, code};

/// The outcome, and the server's words or the reason.
pub fn of(case: &Case, probe: &Probe) -> (TriedOutcome, String) {
    let text = match (&probe.answer, refusal(probe)) {
        (ProbeAnswer::Silence(why) | ProbeAnswer::Unobserved(why), _) => {
            return (TriedOutcome::Unknown, why.clone());
        }
        (ProbeAnswer::Question, _) => {
            return (TriedOutcome::Asked, "the server asks the user a question first".into());
        }
        (ProbeAnswer::Unusable(what), _) => return (TriedOutcome::Failed, what.clone()),
        (_, Some(text)) => text,
        (_, None) if is_usable(probe) => {
            return match unflagged_outage(case, probe) {
                Some(text) => (TriedOutcome::Failed, quote(text)),
                None => (TriedOutcome::Succeeded, String::new()),
            };
        }
        (_, None) => return (TriedOutcome::Failed, "its result is malformed".into()),
    };
    (of_refusal(case, probe, &text), quote(&text))
}

/// The server's words, if they show that the thing is broken.
pub fn failure(case: &Case, probe: &Probe) -> Option<String> {
    let (outcome, detail) = of(case, probe);
    (outcome == TriedOutcome::Failed && (refusal(probe).is_some() || is_usable(probe)))
        .then_some(detail)
}

/// A tool that catches its own exceptions may return one as if it were a result.
fn unflagged_outage<'a>(case: &Case, probe: &'a Probe) -> Option<&'a str> {
    if probe.method != "tools/call" || probe.purpose.invites_refusal() {
        return None;
    }
    let (_, text) = error_text(probe)?;
    (cause(case, probe, text) == Cause::Server).then_some(text)
}

/// The names that the tool or prompt takes.
fn parameters<'a>(case: &Case<'a>, probe: &Probe) -> Vec<&'a str> {
    case.listed(probe).map(|listed| listed.item.parameter_names()).unwrap_or_default()
}

fn cause(case: &Case, probe: &Probe, text: &str) -> Cause {
    let params = probe.params.value();
    // The name of the tool or prompt may hold any of the words.
    let text = text.replace(&format!("tool {}", probe.subject.key()), "tool");
    let text = text.replace(&format!("'{}'", probe.subject.key()), "");
    let sent = params.get("arguments").or(params.get("uri")).unwrap_or(params);
    failures::cause(&text, sent, &parameters(case, probe))
}

fn is_usable(probe: &Probe) -> bool {
    let member = match probe.method.as_str() {
        "tools/call" => "content",
        "resources/read" => "contents",
        "prompts/get" => "messages",
        _ => return true,
    };
    success(probe).is_some_and(|result| result[member].is_array())
}

fn of_refusal(case: &Case, probe: &Probe, text: &str) -> TriedOutcome {
    let is_web = probe.purpose == Purpose::Read && probe.subject.key().starts_with("https://");
    if probe.purpose.invites_refusal() || is_web {
        return TriedOutcome::Refused;
    }
    // No value of an argument makes the request itself wrong.
    let is_about_request = probe.error().is_some_and(RpcError::is_modern);
    if is_about_request || is_denial(probe, text) || is_about_output(text) {
        return TriedOutcome::Failed;
    }
    // It probably needed the answer that nobody gave.
    if probe.was_questioned {
        return TriedOutcome::Asked;
    }
    if denies_access(text) {
        return TriedOutcome::Unknown;
    }
    match probe.origin {
        Origin::Server if wants_an_optional_argument(case, probe, text) => TriedOutcome::Refused,
        Origin::Server | Origin::User => TriedOutcome::Failed,
        Origin::Invented => of_invented(case, probe, text),
    }
}

/// The server says that it has no such method, tool or prompt.
pub fn is_denial(probe: &Probe, text: &str) -> bool {
    probe.error().is_some_and(|error| error.code() == Some(code::METHOD_NOT_FOUND))
        || match &probe.subject {
            Subject::Item(ItemKind::Tool, name) => denies_existence(text, "tool", "工具", name),
            Subject::Item(ItemKind::Prompt, name) => denies_existence(text, "prompt", "提示", name),
            _ => false,
        }
}

/// The server failed to build or to check its own result.
pub fn is_about_output(text: &str) -> bool {
    // Pydantic names the model that failed, and the SDKs name that of the arguments so.
    let is_other_model = mentions(text, "validation error for|validation errors for")
        && !mentions(
            text,
            "arguments|call[|input_value='loupe|input_value='no-such|input_value=1,",
        );
    is_other_model || mentions(text, "output validation error|invalid structured content")
}

/// "Give either an id or a name" is beyond most schemas.
fn wants_an_optional_argument(case: &Case, probe: &Probe, text: &str) -> bool {
    let sent = &probe.params.value()["arguments"];
    let mut left_out = parameters(case, probe);
    left_out.retain(|name| sent.get(name).is_none());
    !left_out.is_empty() && failures::asks_for(text, &left_out)
}

fn of_invented(case: &Case, probe: &Probe, text: &str) -> TriedOutcome {
    let code = probe.error().and_then(|error| error.code());
    let has_refusing_code = matches!(code, Some(code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND));
    match cause(case, probe, text) {
        Cause::Server => TriedOutcome::Failed,
        Cause::Arguments => TriedOutcome::Refused,
        _ if has_refusing_code || case.has_worked(&probe.subject) => TriedOutcome::Refused,
        Cause::Elsewhere | Cause::Unclear => TriedOutcome::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::*;
    use super::*;
    use TriedOutcome::{Failed, Refused, Unknown};

    fn outcome(evidence: &Evidence) -> TriedOutcome {
        of(&Case::new(evidence), evidence.probes.last().unwrap()).0
    }

    #[test]
    fn an_invented_value_excuses_only_a_refusal_that_is_about_it() {
        for (text, due) in [
            ("Order 1 not found", Refused),
            ("No order with id 1", Refused),
            ("no such table: loupe-sample", Refused),
            ("TypeError: Invalid URL", Refused),
            ("订单不存在", Refused),
            ("1 validation error for findArguments\na\n Field required", Refused),
            (
                "1 validation error for Order\ntotal\n Field required [input_value={'id': 'loupe'}]",
                Failed,
            ),
            ("database is down (asked for loupe-sample)", Failed),
            ("no such table: items", Failed),
            ("connect ECONNREFUSED 127.0.0.1:5432", Failed),
            ("Cannot read properties of undefined", Failed),
            ("Unknown tool: find", Failed),
            ("Unknown error", Unknown),
            ("Error executing tool find", Unknown),
            ("Internal server error", Unknown),
            ("spawn git ENOENT", Unknown),
            ("Invalid API key", Unknown),
        ] {
            assert_eq!(outcome(&called(text_result(text, true))), due, "{text}");
        }
        assert_eq!(outcome(&called(text_result("Error: connect ECONNREFUSED", false))), Failed);
        assert_eq!(
            outcome(&called(text_result("Error: no such order", false))),
            TriedOutcome::Succeeded
        );
        let url = json!({ "a": "https://loupe.invalid/sample" });
        assert_eq!(
            outcome(&legacy().call(Purpose::Call, url, text_result("fetch failed", true))),
            Refused
        );
    }

    #[test]
    fn nothing_excuses_a_failure_with_values_that_were_not_invented() {
        let refusing = |text, origin| {
            let tool = parameter(json!({ "type": "string" }));
            outcome(&tool.call(Purpose::Call, json!({}), text_result(text, true)).from(origin))
        };
        assert_eq!(refusing("Order 7 not found", Origin::User), Failed);
        assert_eq!(refusing("Order 7 not found", Origin::Server), Failed);
        assert_eq!(refusing("Provide an id or a name", Origin::Server), Refused);
    }
}
