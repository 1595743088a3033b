use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "auth-pkce",
    severity: Severity::Error,
    title: "The authorization server offers PKCE",
    explanation: "A client must refuse to sign in where `code_challenge_methods_supported` does \
        not list `S256`.",
    fix: "List `S256` under `code_challenge_methods_supported` in the issuer's metadata.",
    needs: &[Area::Authorization],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    if let Some(issuer) = super::for_people(case, tally).filter(|it| !it.has_pkce) {
        tally.flag(issuer.frame, "The authorization server does not list S256.");
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![super::publishing(|it| it.has_pkce = false)],
        passing: vec![super::publishing(|_| ())],
    }
}
