use crate::audit::evidence::Lapse;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "unsolicited-message",
    severity: Severity::Error,
    title: "From 2026-07-28, the server sends nothing unasked",
    explanation: "From 2026-07-28 a server must send no requests, and no log messages for a \
        request that named no log level. Clients do not answer such a request, so the \
        server waits for ever.",
    fix: "Return an `input_required` result in place of the request.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    if !case.revision.is_modern() {
        return tally.otherwise("Before 2026-07-28 a server may send requests and logs.");
    }
    tally.each(&case.evidence.probes);
    for untimely in &case.evidence.untimely {
        let frame = Some(untimely.frame);
        match untimely.lapse {
            Lapse::Request | Lapse::Echo => tally
                .flag(frame, format!("The server sent the request {}.", quote(&untimely.method))),
            Lapse::Log => tally
                .flag(frame, "The server sent a log message, and no request asked for any.")
                .fix(
                    "Log only for a request whose `_meta` has `io.modelcontextprotocol/logLevel`.",
                ),
            _ => continue,
        };
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![modern().lapse(Lapse::Request), modern().lapse(Lapse::Log)],
        passing: vec![modern(), legacy().lapse(Lapse::Request)],
    }
}
