use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "unknown-method",
    severity: Severity::Warning,
    title: "An unknown method gets error -32601",
    explanation: "Clients try newer methods and fall back on -32601. Another code, or a success, \
        misleads them. Over HTTP from 2026-07-28 the code is required, so there it is an \
        error.",
    fix: "Answer every method that you do not implement with error -32601.",
    needs: &[Area::UnknownMethod],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for probe in tally.answered(case.evidence.probes_for(Purpose::UnknownMethod)) {
        let got = match &probe.answer {
            ProbeAnswer::Error(error) if error.code() == Some(code::METHOD_NOT_FOUND) => continue,
            ProbeAnswer::Error(error) => format!("error {}", quote(&error.to_string())),
            ProbeAnswer::Unusable(what) => quote(what),
            _ => "a result".to_owned(),
        };
        let message = format!("A method that does not exist got {got}, not error -32601.");
        tally
            .flag(probe.at(""), message)
            .error_if(case.revision.is_modern() && !case.evidence.over_stdio);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let asked = |answer| legacy().asked(Purpose::UnknownMethod, "x/y", json!({}), answer);
    Fixtures {
        failing: vec![asked(err(-32602, "Invalid request parameters")), asked(ok(json!({})))],
        passing: vec![asked(err(-32601, "Method not found"))],
    }
}
