use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "auth-unenforced",
    severity: Severity::Error,
    title: "A request without the credential is refused",
    explanation: "You gave a credential, and the server answered a list request without it. A \
        server must check the credential on every request; a session id is none.",
    fix: "Check the credential before every request. If anybody may read the lists on \
        purpose, ignore this rule.",
    needs: &[Area::Authorization],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise(super::NO_CREDENTIAL);
    for (probe, head) in tally.heads(case.http(HttpPurpose::Anonymous)) {
        if head.is_success() && probe.error.is_none() {
            tally.flag(probe, format!("{} was served without the credential.", probe.method));
        } else if head.status >= 500 {
            tally
                .flag(probe, format!("A request without the credential got {}.", head.status))
                .fix("Answer 401 when the credential is missing.");
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let got = |status| legacy().head(HttpPurpose::Anonymous, status, &[]);
    Fixtures { failing: vec![got(200), got(500)], passing: vec![got(401)] }
}
