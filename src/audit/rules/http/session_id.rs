use crate::audit::rules::prelude::*;
use crate::protocol::headers::SESSION_ID;

pub const RULE: Rule = Rule {
    id: "session-id",
    severity: Severity::Error,
    title: "Session ids are visible ASCII",
    explanation: "A session id may hold only the characters 0x21 to 0x7E. Clients and proxies \
        change or refuse others, and the session is then lost.",
    fix: "Use a UUID, or encode the id in base64url.",
    needs: &[Area::Handshake],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("The server gives out no sessions.");
    for probe in case.http(HttpPurpose::Request) {
        // The evidence keeps only the characters that do not belong.
        let id = probe.head.as_ref().ok().and_then(|head| head.headers.get(SESSION_ID));
        if tally.each(id).iter().any(|others| !others.is_empty()) {
            tally.flag(probe, "The session id holds a space or a character outside ASCII.");
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let with = |others| legacy().head(HttpPurpose::Request, 200, &[(SESSION_ID, others)]);
    Fixtures { failing: vec![with(" ")], passing: vec![with("")] }
}
