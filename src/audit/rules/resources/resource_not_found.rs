use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "resource-not-found",
    severity: Severity::Warning,
    title: "A missing resource gets the right error",
    explanation: "Reading a resource that does not exist should fail with -32002. From 2026-07-28 \
        it must fail with -32602, so there a success or another code is an error. \
        Otherwise a client cannot tell a missing resource from an empty one or a broken \
        server.",
    fix: "Answer an unknown URI with the error code that the message names.",
    needs: &[Area::MissingResource],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let due = case.revision.traits().resource_not_found;
    tally.otherwise("The server has no resources.");
    for probe in tally.answered(case.evidence.probes_for(Purpose::ReadMissing)) {
        let got = match &probe.answer {
            ProbeAnswer::Error(error) if error.code() == Some(due) => continue,
            ProbeAnswer::Error(error) => {
                error.code().map_or("an error with no code".into(), |code| format!("error {code}"))
            }
            ProbeAnswer::Unusable(what) => quote(what),
            _ => "a result".to_owned(),
        };
        let place = Place { subject: Subject::Method(probe.method.clone()), ..probe.at("") };
        let message =
            format!("A resource that does not exist got {got}; {} has error {due}.", case.revision);
        tally.flag(place, message).error_if(case.revision.is_modern());
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            legacy().read(Purpose::ReadMissing, ok(json!({ "contents": [] }))),
            legacy().read(Purpose::ReadMissing, err(-32603, "No")),
            modern().read(Purpose::ReadMissing, err(-32002, "No")),
        ],
        passing: vec![
            legacy().read(Purpose::ReadMissing, err(-32002, "No")),
            modern().read(Purpose::ReadMissing, err(-32602, "No")),
        ],
    }
}
