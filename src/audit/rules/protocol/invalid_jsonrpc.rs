use super::stdout_pollution::FRAMING;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "invalid-jsonrpc",
    severity: Severity::Error,
    title: "Every message is valid JSON-RPC 2.0",
    explanation: "A message must be JSON in UTF-8, and say `\"jsonrpc\":\"2.0\"`. In an event \
        stream, it follows `data:` and ends with a blank line. A response has a result \
        or an error, never both; an error has an integer code and a message; a \
        notification has no id. SDKs drop anything else without a word, so the request \
        seems to hang.",
    fix: "Let an MCP SDK or a JSON-RPC library build the messages, and leave out unused \
        members instead of sending null.",
    needs: &[Area::Whole],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const FLAWS: [Flaw; 8] = [
    Flaw::MissingVersion,
    Flaw::ResultAndError,
    Flaw::NoResultOrError,
    Flaw::MalformedError,
    Flaw::InvalidId,
    Flaw::InvalidParams,
    Flaw::NotificationWithId,
    Flaw::BatchNotAllowed,
];

fn check(case: &Case, tally: &mut Tally) {
    tally.each(&case.evidence.probes);
    for flawed in &case.evidence.flawed {
        for (flaw, fix) in flawed.flaws.fixes().filter(|(it, _)| !FRAMING.contains(it)) {
            tally.flag(flawed, format!("The server sent {}.", flaw.as_sent())).fix(fix);
        }
        for flaw in flawed.flaws.iter() {
            // On stdio, that is pollution.
            if FLAWS.contains(&flaw) || flaw == Flaw::NotJsonRpc && !case.evidence.over_stdio {
                tally.flag(flawed, format!("A message is malformed: {}.", flaw.describe()));
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            legacy().flaw(Flaw::MissingVersion),
            modern().flaw(Flaw::ResultAndError),
            legacy().flaw(Flaw::NotUtf8),
            modern().flaw(Flaw::NonFiniteNumber),
        ],
        passing: vec![legacy(), legacy().flaw(Flaw::NotJsonRpc), legacy().flaw(Flaw::SeveralLines)],
    }
}
