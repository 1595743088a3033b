use crate::audit::evidence::Defect;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "request-unchecked",
    severity: Severity::Error,
    title: "Requests with a wrong version, `_meta` or header are refused",
    explanation: "From 2026-07-28 a server must refuse an unsupported version with -32022, a \
        request that lacks a required `_meta` member with -32602, and a header that is \
        missing or differs from the body with -32020; over HTTP, each with status 400. \
        Clients choose a version by the first, and gateways route by the headers. To serve such a request over HTTP, or to fail on it, is an \
        error; to serve it on stdio, or to refuse it in another way, is a warning. A process \
        that keeps to the version of its first request gets only advice. \
        Before 2026-07-28, an unsupported `MCP-Protocol-Version` \
        that does not get 400 is a warning.",
    fix: "Check the version of every request, and name the ones you support in \
        `data.supported`.",
    needs: &[Area::Conformance],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const HEADERS: &str = "Compare `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name` with the body \
    before you handle a request.";

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("This protocol version and transport have no such requirement.");
    for sent in tally.each(&case.evidence.defective) {
        let (what, due, fix) = describe(sent.defect);
        let code = sent.error.as_ref().and_then(|error| error.code());
        let has_status = sent.status.is_none_or(|status| status == 400);
        let parts =
            [sent.status.map(|it| format!("HTTP {it}")), code.map(|it| format!("error {it}"))];
        let got = parts.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        let got = if sent.was_served() { "was served".to_owned() } else { format!("got {got}") };
        // The body of that request names an unsupported version.
        let is_also_right =
            sent.defect == Defect::WrongVersionHeader && code == Some(code::UNSUPPORTED_VERSION);
        let has_crashed = sent.status.is_some_and(|status| status >= 500);
        if !case.revision.is_modern() {
            let is_lost = !case.evidence.lost_sessions.is_empty() && sent.status == Some(404);
            if !has_status && !is_lost {
                let message = format!(
                    "A request with an unsupported MCP-Protocol-Version {got}; 400 is due."
                );
                let fix = "Answer 400 when that header names a version that you do not support.";
                tally.flag(sent.frame, message).fix(fix).error_if(has_crashed);
            }
        } else if !has_status || code != Some(due) && !is_also_right {
            let status = if sent.status.is_some() { "400 and " } else { "" };
            let message = format!("A request with {what} {got}; {status}error {due} is due.");
            // A resource that does not exist is refused for that, so the header went unread.
            let is_unread =
                sent.defect == Defect::WrongNameHeader && code == Some(code::INVALID_PARAMS);
            let is_grave = sent.was_served() || is_unread || has_crashed;
            let finding = tally.flag(sent.frame, message).fix(fix).error_if(is_grave);
            // The official SDKs settle the version of a process by its first request.
            if sent.status.is_none() {
                let is_settled = sent.defect == Defect::UnsupportedVersion;
                finding.level(if is_settled { Severity::Info } else { Severity::Warning });
            }
        }
    }
}

fn describe(defect: Defect) -> (&'static str, i64, &'static str) {
    let header = |what| (what, code::HEADER_MISMATCH, HEADERS);
    match defect {
        Defect::UnsupportedVersion => {
            ("an unsupported version", code::UNSUPPORTED_VERSION, RULE.fix)
        }
        Defect::MissingMeta => (
            "no clientCapabilities in its _meta",
            code::INVALID_PARAMS,
            "Refuse a request whose `_meta` lacks the version or the client's capabilities.",
        ),
        Defect::MissingMethodHeader => header("no Mcp-Method header"),
        Defect::WrongMethodHeader => header("another method in Mcp-Method"),
        Defect::WrongNameHeader => header("another name in Mcp-Name"),
        Defect::WrongVersionHeader => header("another version in MCP-Protocol-Version"),
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            modern().defective(Defect::WrongMethodHeader, Some(200), None),
            modern().defective(Defect::UnsupportedVersion, None, None),
            modern().defective(Defect::MissingMeta, Some(400), Some(-32600)),
            legacy().defective(Defect::UnsupportedVersion, Some(200), None),
        ],
        passing: vec![
            modern().defective(Defect::UnsupportedVersion, None, Some(-32022)),
            modern().defective(Defect::WrongNameHeader, Some(400), Some(-32020)),
            legacy().defective(Defect::UnsupportedVersion, Some(400), None),
        ],
    }
}
