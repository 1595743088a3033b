use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "unmatched-response",
    severity: Severity::Error,
    title: "Every response answers one open request",
    explanation: "A response must carry its request's id with the same type, so `\"1\"` does not \
        answer `1`. A request is answered once, and a notification never.",
    fix: "Echo the id unchanged, answer once, and send nothing back for a message that has \
        no id.",
    needs: &[Area::Whole],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.each(&case.evidence.probes);
    for flawed in &case.evidence.flawed {
        let message = match flawed.rpc_id.as_str() {
            _ if flawed.flaws.has(Flaw::AnsweredTwice) => "A request was answered twice.".into(),
            _ if !flawed.flaws.has(Flaw::Unmatched) => continue,
            "" | "null" => "A response has no id: it answers a notification, or nothing.".into(),
            id if id.starts_with('"') => "A response has a string id that no request had.".into(),
            id => format!("A response has the id {id}, which no open request has."),
        };
        tally.flag(flawed, message);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![legacy().flaw(Flaw::Unmatched), modern().flaw(Flaw::AnsweredTwice)],
        passing: vec![legacy()],
    }
}
