use crate::audit::rules::prelude::*;
use crate::oauth::Survey;

pub const RULE: Rule = Rule {
    id: "auth-assertion",
    severity: Severity::Warning,
    title: "The sign-in did not depend on the token endpoint as audience",
    explanation: "With `private_key_jwt`, the issuer is the safe `aud`: any other authorization \
        server can publish this one's token endpoint as its own, and so collect assertions \
        that are good here. Clients that name only the issuer cannot sign in where the \
        endpoint is required. Loupe reports your choice, and does not try the issuer too.",
    fix: "Sign in with the issuer as `aud`. If the provider refuses that, as Okta does, tell the \
        clients' authors, and ignore this rule.",
    needs: &[Area::Authorization],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No authorization server was found.");
    if let Some(Survey::Published(found)) = &case.evidence.authorization {
        for found in tally.each([found]).into_iter().filter(|it| it.was_signed_for_endpoint) {
            let message =
                "As you chose, the client assertion's aud was the token endpoint, not the issuer.";
            tally.flag(found.frame, message);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![super::publishing(|it| it.was_signed_for_endpoint = true)],
        passing: vec![super::publishing(|_| ())],
    }
}
