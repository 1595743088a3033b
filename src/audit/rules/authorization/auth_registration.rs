use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "auth-registration",
    severity: Severity::Warning,
    title: "A new client can register",
    explanation: "The authorization server offers neither client ID metadata documents nor \
        dynamic registration, so each user must get a client id by hand, and many \
        hosts have no field for one.",
    fix: "Set `client_id_metadata_document_supported`, or offer a \
        `registration_endpoint`.",
    needs: &[Area::Authorization],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    if let Some(issuer) = super::for_people(case, tally).filter(|it| !it.registers_clients) {
        tally.flag(issuer.frame, "The authorization server offers no way to register a client.");
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![super::publishing(|it| it.registers_clients = false)],
        passing: vec![super::publishing(|_| ())],
    }
}
