use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "no-response",
    severity: Severity::Error,
    title: "Every request gets an answer",
    explanation: "A request got no JSON-RPC answer before the time-out, or the server exited on \
        it. A host waits, and then gives the model nothing. Even a method that the \
        server does not know must get an error.",
    fix: "Catch failures in every handler and answer with an error. Give calls to other \
        services a time-out of their own.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    for probe in verdict.each(&case.evidence.probes) {
        match &probe.answer {
            Answer::Silence(why) => {
                verdict.flag(probe.at(""), format!("{} got no answer: {why}.", probe.method));
            }
            // Other rules judge what an unusable answer means for their own requests.
            Answer::Unusable(what) if probe.purpose == Purpose::Greeting => {
                verdict.flag(probe.at(""), format!("The handshake got no usable answer: {what}."));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![called(Answer::Silence("the server exited with code 1".into()))],
        passing: vec![
            called(err(-32603, "no")),
            called(Answer::Unobserved("it wants a sign-in".into())),
        ],
    }
}
