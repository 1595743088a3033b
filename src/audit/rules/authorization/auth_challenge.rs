use crate::audit::rules::prelude::*;
use crate::oauth::{Challenge, Survey};

pub const RULE: Rule = Rule {
    id: "auth-challenge",
    severity: Severity::Warning,
    title: "A refusal is a 401 with a challenge",
    explanation: "A host starts a sign-in when it gets 401 with `WWW-Authenticate: Bearer`. \
        After any other refusal it only shows an error.",
    fix: "Answer 401 with `WWW-Authenticate: Bearer resource_metadata=\"…\"` when the \
        credential is missing.",
    needs: &[Area::Authorization],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise(super::NO_CREDENTIAL);
    if matches!(case.evidence.authorization, Some(Survey::NothingPublished)) {
        return tally.otherwise("The server takes a fixed key.");
    }
    for (probe, head) in tally.heads(case.http(HttpPurpose::Anonymous)) {
        let is_refused = matches!(head.status, 400..500) || probe.error.is_some();
        if is_refused && head.status != 401 {
            tally.flag(
                probe,
                format!("A request without the credential got {}, not 401.", head.status),
            );
        } else if is_refused && Challenge::of(head).schemes.is_empty() {
            tally.flag(probe, "The 401 has no WWW-Authenticate header that could be read.");
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let got = |status, headers| legacy().head(HttpPurpose::Anonymous, status, headers);
    Fixtures {
        failing: vec![got(403, &[]), got(401, &[])],
        passing: vec![got(401, &[("www-authenticate", "Bearer")])],
    }
}
