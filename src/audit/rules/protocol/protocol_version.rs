use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "protocol-version",
    severity: Severity::Error,
    title: "The server names a published protocol version",
    explanation: "The handshake must succeed and name a published protocol version: in `protocolVersion`, \
        or from 2026-07-28 among `supportedVersions`. A host disconnects from a version \
        that it does not know.",
    fix: "Answer with the protocol version that the client asked for if you support it, and \
        otherwise with your newest.",
    needs: &[],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let is_published =
        |name: &Value| name.as_str().is_some_and(|name| name.parse::<Revision>().is_ok());
    for probe in tally.answered(case.evidence.probes_for(Purpose::Greeting)) {
        let member =
            if probe.method == "initialize" { "protocolVersion" } else { "supportedVersions" };
        let message = match (&probe.answer, probe.result().map(|result| &result.value()[member])) {
            (ProbeAnswer::Error(error), _) => {
                format!("The handshake was refused: {}.", quote(&error.to_string()))
            }
            (_, Some(Value::Null)) => format!("The handshake has no {member}."),
            (_, Some(Value::Array(names))) if names.iter().any(is_published) => continue,
            (_, Some(name)) if is_published(name) => continue,
            (_, Some(other)) => {
                let named = other.as_str().map_or_else(|| other.to_string(), str::to_owned);
                format!("{member} is {}, which is no published protocol version.", quote(&named))
            }
            (_, None) => return tally.skip_probe(probe),
        };
        tally.flag(probe.at(&format!("/{member}")), message);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            greeted(Revision::V2025_11_25, json!({ "protocolVersion": "1.0" })),
            greeted(Revision::V2025_11_25, json!({})),
            greeted(Revision::V2026_07_28, json!({ "supportedVersions": ["2027"] })),
        ],
        passing: vec![legacy(), modern()],
    }
}
