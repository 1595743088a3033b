use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{denies_access, denies_existence, refusal};

pub const RULE: Rule = Rule {
    id: "prompt-unrenderable",
    severity: Severity::Error,
    title: "Listed prompts render",
    explanation: "A listed prompt is unknown when asked for, fails inside the server, or has no \
        messages. A prompt may refuse an invented value where it wants a number or a \
        known city: that counts as not checked, and `--value NAME=VALUE` supplies a real \
        one.",
    fix: "Make the handler return at least one message for every listed prompt, and refuse \
        bad arguments with -32602.",
    needs: &[Area::List(ItemKind::Prompt), Area::Renders],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

/// Some frameworks hide the cause behind the last of these, a bad value included.
const ABOUT_VALUES: &str = "loupe|invalid|must be|expected|unknown|unsupported|\
    not found|no such|convert|validation|无效|必须|不支持|不存在|未知|\
    error rendering prompt";

/// The SDKs send any exception as an internal error, a deliberate refusal too.
const CRASHES: &str = "internal error|internal server error|is not defined|is not a function|\
    cannot read propert|typeerror|referenceerror|keyerror|nameerror|attributeerror|\
    has no attribute|nonetype|traceback|nullpointer|nil pointer|panic|内部错误";

fn check(case: &Case, verdict: &mut Verdict) {
    for probe in verdict.answered(case.evidence.probes_for(Purpose::Render)) {
        let Some(text) = refusal(probe) else {
            if success(probe).is_some_and(|result| result["messages"][0].is_null()) {
                verdict.flag(probe.at("/messages"), "It renders no messages.");
            }
            continue;
        };
        let code = probe.error().and_then(|error| error.code());
        let has_arguments =
            probe.params.value()["arguments"].as_object().is_some_and(|all| !all.is_empty());
        let is_unknown = code == Some(code::METHOD_NOT_FOUND)
            || denies_existence(&text, "prompt", "提示", probe.subject.key());
        let is_internal = matches!(code, None | Some(code::INTERNAL_ERROR))
            && mentions(&text, CRASHES)
            && !mentions(&text, ABOUT_VALUES);
        if (is_unknown || is_internal || !has_arguments) && !denies_access(&text) {
            verdict.flag(
                probe.at(""),
                format!("It is listed, but getting it fails: {}.", quote(&text)),
            );
        } else {
            verdict.skip_probe(probe);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            rendered(err(-32602, "Unknown prompt: brief")),
            rendered(err(-32603, "x is not defined")),
            rendered(ok(json!({ "messages": [] }))),
            prompt().get(Purpose::Render, json!({}), err(0, "Error rendering prompt")),
        ],
        passing: vec![
            rendered(message("Hello")),
            rendered(err(-32602, "Not a city")),
            rendered(err(-32603, "Invalid id: loupe_marker_1")),
            rendered(err(-32603, "城市不存在")),
            rendered(err(-32603, "day should be YYYY-MM-DD")),
            rendered(err(-32603, "Pull request does not exist")),
        ],
    }
}
