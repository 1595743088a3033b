use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "no-response",
    severity: Severity::Error,
    title: "Every request gets an answer",
    explanation: "A request got no JSON-RPC answer before the timeout, got an HTTP error page \
        in place of one, or the server exited on it. A host waits, and then gives the \
        model nothing. Even a method that the server does not know must get an error. \
        Where this kept something in the scope from being seen, the verdict is \
        incomplete.",
    fix: "Catch failures in every handler and answer with an error. Give calls to other \
        services a timeout of their own.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const ACCEPT: &str = "Answer the notification with 202. The official clients give up otherwise.";

fn check(case: &Case, tally: &mut Tally) {
    for probe in tally.each(&case.evidence.probes) {
        match &probe.answer {
            ProbeAnswer::Silence(why) => {
                tally.flag(probe.at(""), format!("{} got no answer: {why}.", probe.method));
            }
            ProbeAnswer::Unusable(what) if probe.purpose == Purpose::Greeting => {
                tally.flag(probe.at(""), format!("The handshake got no usable answer: {what}."));
            }
            ProbeAnswer::Unusable(what) if probe.purpose == Purpose::Initialized => {
                tally.flag(probe.at(""), format!("It was not accepted: {what}.")).fix(ACCEPT);
            }
            ProbeAnswer::Error(error) if probe.purpose == Purpose::Initialized => {
                let message = format!("It was not accepted: {}.", quote(error.message()));
                tally.flag(probe.at(""), message).fix(ACCEPT);
            }
            // The other requests have rules of their own, which say what the failure means.
            ProbeAnswer::Unusable(what)
                if probe.purpose.invites_refusal() && !is_plain_refusal(probe) =>
            {
                tally
                    .flag(probe.at(""), format!("{} got no usable answer: {what}.", probe.method))
                    .fix("Refuse a bad request with a JSON-RPC error.");
            }
            _ => {}
        }
    }
}

/// Some SDKs turn down what they do not know with a bare status, which other rules warn of.
fn is_plain_refusal(probe: &Probe) -> bool {
    matches!(probe.purpose, Purpose::UnknownMethod | Purpose::ReadMissing)
        && matches!(probe.status, Some(400 | 404 | 405 | 422))
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![called(ProbeAnswer::Silence("the server exited with code 1".into()))],
        passing: vec![
            called(err(-32603, "no")),
            called(ProbeAnswer::Unobserved("it wants a sign-in".into())),
        ],
    }
}
