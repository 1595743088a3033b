use crate::audit::rules::prelude::*;
use crate::oauth::{Published, Survey};

pub const RULE: Rule = Rule {
    id: "auth-metadata",
    severity: Severity::Error,
    title: "The metadata leads to the server's authorization server",
    explanation: "A host finds out where to sign in from the protected resource metadata, whose \
        `resource` must be this server, and then from the metadata of the issuer that \
        it names, whose `issuer` must be that very name. A difference in only the final \
        slash is a warning. From 2025-06-18 the resource metadata is required. A server that \
        publishes nothing takes a fixed key, which is only advice.",
    fix: "Correct the document that the message names.",
    needs: &[Area::Authorization],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const PUBLISH: &str =
    "Serve `/.well-known/oauth-protected-resource`, with `resource` and `authorization_servers`.";

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("The server did not ask for a token.");
    for survey in tally.each(&case.evidence.authorization) {
        match survey {
            Survey::Faulty(why, frame)
            | Survey::Published(Published { other_issuer: Some((why, frame)), .. }) => tally.flag(*frame, why),
            Survey::NothingPublished => tally
                .flag(None, "It publishes no OAuth metadata, so only hosts that can be given a header can connect.")
                .fix("If people should sign in, publish protected resource metadata.")
                .level(Severity::Info),
            Survey::Published(found)
                if !found.has_resource_metadata && case.revision >= Revision::V2025_06_18 =>
            {
                tally.flag(found.frame, "It publishes no protected resource metadata.").fix(PUBLISH)
            }
            Survey::Published(Published { two_spellings: Some((listed, own)), frame, .. }) => {
                let message = format!(
                    "The server lists the issuer {listed:?}, and its metadata has {own:?}. Strict \
                     hosts refuse to sign in over that final slash."
                );
                let fix = "Under `authorization_servers`, spell the issuer as its own metadata does.";
                tally.flag(*frame, message).fix(fix).level(Severity::Warning)
            }
            Survey::Published(_) | Survey::Unanswered(_) => continue,
        };
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let found = |survey| legacy().with(|it| it.authorization = Some(survey));
    Fixtures {
        failing: vec![
            found(Survey::Faulty("It has no resource.".into(), None)),
            found(Survey::NothingPublished),
            super::publishing(|it| it.has_resource_metadata = false),
            super::publishing(|it| {
                it.two_spellings = Some(("https://a/".into(), "https://a".into()))
            }),
        ],
        passing: vec![super::publishing(|_| ())],
    }
}
