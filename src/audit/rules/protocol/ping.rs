use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::refusal;

pub const RULE: Rule = Rule {
    id: "ping",
    severity: Severity::Error,
    title: "A ping is answered",
    explanation: "Before 2026-07-28 a server must answer `ping` with an empty result. Hosts use \
        it to see whether a connection is alive, and drop one that fails.",
    fix: "Answer `ping` with the result `{}`.",
    needs: &[Area::Conformance],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("There is no ping from 2026-07-28.");
    for probe in tally.answered(case.evidence.probes_for(Purpose::Ping)) {
        if let Some(text) = refusal(probe) {
            tally.flag(probe.at(""), format!("A ping fails: {}.", quote(&text)));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let pinged = |answer| legacy().asked(Purpose::Ping, "ping", json!({}), answer);
    Fixtures {
        failing: vec![pinged(err(-32601, "Method not found"))],
        passing: vec![pinged(ok(json!({})))],
    }
}
