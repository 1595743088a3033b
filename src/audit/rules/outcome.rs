//! What one answer shows: that the thing works, that it is broken, or neither.

use serde_json::Value;

use super::Case;
use super::case::success;
use super::reading::content::{denies_access, denies_existence, refusal};
use super::reading::text::{mentions, quote};
use crate::audit::evidence::{Answer, Origin, Probe, Purpose};
use crate::audit::finding::Subject;
use crate::audit::tried::Outcome;
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::{RpcError, code};

/// No value of an argument causes these.
const OUTAGES: &str = "database is down|database is locked|database is unavailable|\
    unable to open database|service unavailable|out of memory|no module named|cannot find module|\
    too many connections|数据库连接|服务不可用";
/// These may be about a host that the audit made up.
const NETWORK: &str = "econnrefused|econnreset|enotfound|eai_again|etimedout|connection refused|\
    connection error|connecterror|could not connect|failed to connect|fetch failed|getaddrinfo|\
    name or service not known|name resolution|no such host|timed out|连接失败";
const MADE_UP_HOSTS: &str = "loupe.invalid|192.0.2.1|2001:db8::1";
/// The SDKs send any exception as an internal error, a deliberate refusal too.
const CRASHES: &str = "internal error|internal server error|is not defined|is not a function|\
    cannot read propert|typeerror|referenceerror|nameerror|attributeerror|has no attribute|\
    not implemented|notimplemented|nonetype|traceback|nullpointer|nil pointer|panic|内部错误";
const MISSING_STORAGE: &str = "no such table|no such column|undefinedtable|unknown column";
const ABOUT_VALUES: &str = "valid|must |should |expected|unknown|unsupported|not supported|\
    not found|notfound|no such|not exist|n't exist|not a |not an |not allowed|not in |cannot find|\
    could not find|no match|no result|convert|parse|format|range|too long|too short|outside|\
    enoent|keyerror|无效|必须|不支持|不存在|未知|未找到|找不到|格式";
const ABOUT_ARGUMENTS: &str = "required|missing|provide|specify|either|one of|at least|empty|\
    缺少|必填|至少|不能为空|请提供";

/// The outcome, and the server's words or the reason.
pub fn of(case: &Case, probe: &Probe) -> (Outcome, String) {
    let text = match (&probe.answer, refusal(probe)) {
        (Answer::Silence(why) | Answer::Unobserved(why), _) => {
            return (Outcome::Unknown, why.clone());
        }
        (Answer::Question, _) => {
            return (Outcome::Asked, "the server asks the user a question first".into());
        }
        (Answer::Unusable(what), _) => return (Outcome::Failed, what.clone()),
        (_, Some(text)) => text,
        (_, None) if is_usable(probe) => return (Outcome::Succeeded, String::new()),
        (_, None) => return (Outcome::Failed, "its result is malformed".into()),
    };
    (of_refusal(case, probe, &text), quote(&text))
}

/// The server's words, if they show that the thing is broken.
pub fn failure(case: &Case, probe: &Probe) -> Option<String> {
    let (outcome, detail) = of(case, probe);
    (outcome == Outcome::Failed && refusal(probe).is_some()).then_some(detail)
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

fn of_refusal(case: &Case, probe: &Probe, text: &str) -> Outcome {
    let is_web = probe.purpose == Purpose::Read && probe.subject.key().starts_with("https://");
    if probe.purpose.invites_refusal() || is_web {
        return Outcome::Refused;
    }
    // No value of an argument makes the request itself wrong.
    let is_about_request = probe.error().is_some_and(RpcError::is_modern);
    if is_about_request || is_denial(probe, text) || is_about_output(text) {
        return Outcome::Failed;
    }
    // It probably needed the answer that nobody gave.
    if probe.was_questioned {
        return Outcome::Asked;
    }
    if denies_access(text) {
        return Outcome::Unknown;
    }
    match probe.origin {
        Origin::Server if wants_an_optional_argument(case, probe, text) => Outcome::Refused,
        Origin::Server | Origin::User => Outcome::Failed,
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
    let Some(tool) = case.listed(probe) else { return false };
    let sent = &probe.params.value()["arguments"];
    let mut parameters =
        tool.item.get("inputSchema")["properties"].as_object().into_iter().flatten();
    parameters.any(|(name, _)| sent.get(name).is_none())
        && mentions(text, ABOUT_ARGUMENTS)
        && !mentions(text, CRASHES)
}

fn of_invented(case: &Case, probe: &Probe, text: &str) -> Outcome {
    let params = probe.params.value();
    let code = probe.error().and_then(|error| error.code());
    // The name of the tool or prompt may hold any of the words.
    let text = text.replace(probe.subject.key(), " ").to_lowercase();
    let text = text.replace("unknown error", "").replace("unexpected", "");
    if mentions(&text, NETWORK) && mentions(probe.params.text(), MADE_UP_HOSTS) {
        return Outcome::Refused;
    }
    if mentions(&text, OUTAGES) || mentions(&text, NETWORK) {
        return Outcome::Failed;
    }
    if text.contains("loupe") || quotes(&text, &params["arguments"]) {
        return Outcome::Refused;
    }
    if mentions(&text, MISSING_STORAGE) {
        return Outcome::Failed;
    }
    let is_about_values = matches!(code, Some(code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND))
        || mentions(&text, ABOUT_VALUES)
        || mentions(&text, ABOUT_ARGUMENTS)
        || text.starts_with("no ")
        || text.contains(": no ");
    if is_about_values || case.has_worked(&probe.subject) {
        Outcome::Refused
    } else if mentions(&text, CRASHES) {
        Outcome::Failed
    } else {
        Outcome::Unknown
    }
}

fn quotes(text: &str, value: &Value) -> bool {
    match value {
        Value::String(own) => own.len() > 3 && text.contains(&own.to_lowercase()),
        Value::Array(values) => values.iter().any(|value| quotes(text, value)),
        Value::Object(members) => members.values().any(|value| quotes(text, value)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::*;
    use super::*;
    use Outcome::{Failed, Refused, Unknown};

    fn outcome(evidence: &Evidence) -> Outcome {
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
            ("Invalid API key", Unknown),
        ] {
            assert_eq!(outcome(&called(text_result(text, true))), due, "{text}");
        }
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
