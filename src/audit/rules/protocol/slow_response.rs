use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "slow-response",
    severity: Severity::Warning,
    title: "Answers come promptly",
    explanation: "An answer took over 2 seconds, or over `--slow`. The handshake is not counted, \
        because it includes the start of the process.",
    fix: "Cache or precompute the slow part, or raise `--slow` if the work has to take long.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let limit = case.evidence.plan.slow;
    let answered = case.evidence.probes.iter().filter(|probe| {
        probe.purpose != Purpose::Greeting
            && !probe.was_questioned
            && matches!(probe.answer, ProbeAnswer::Result(_) | ProbeAnswer::Error(_))
    });
    let mut told = std::collections::HashSet::new();
    for probe in tally.each(answered) {
        if probe.elapsed > limit && told.insert(&probe.subject) {
            let (took, limit) = (probe.elapsed.as_secs_f32(), limit.as_secs_f32());
            let message = format!("{} took {took:.1} s; the limit is {limit} s.", probe.method);
            tally.flag(probe.at(""), message);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let slow =
        |probe: usize| called(text_result("7", false)).with(|it| it.probes[probe].elapsed *= 1_000);
    Fixtures { failing: vec![slow(1)], passing: vec![called(text_result("7", false)), slow(0)] }
}
