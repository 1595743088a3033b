use crate::audit::rules::prelude::*;
use crate::protocol::meta;
use crate::schema::pointer::child;

pub const RULE: Rule = Rule {
    id: "server-info",
    severity: Severity::Warning,
    title: "The server gives its name and version",
    explanation: "Hosts show the name, and a release record needs the version. An empty one is a \
        warning. A missing one is an error, except that from 2026-07-28 the identity as \
        a whole is only recommended.",
    fix: "Give the server a name and its release's version where you construct it.",
    needs: &[Area::Handshake],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for server in tally.each(&case.evidence.server) {
        let is_modern = case.revision.is_modern();
        let pointer =
            if is_modern { child("/_meta", meta::SERVER_INFO) } else { "/serverInfo".into() };
        if !server.identity().is_object() {
            let message = "The server does not say who it is: serverInfo is missing.";
            tally.flag(case.in_greeting(&pointer), message).error_if(!is_modern);
            continue;
        }
        for member in ["name", "version"] {
            let place = case.in_greeting(&child(&pointer, member));
            match server.identity()[member].as_str().map(str::trim) {
                Some("") => tally.flag(place, format!("The server's {member} is empty.")),
                Some(_) => continue,
                None => tally
                    .flag(place, format!("The server's {member} is missing or is no string."))
                    .level(Severity::Error),
            };
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            greeted(Revision::V2026_07_28, json!({})),
            greeted(
                Revision::V2025_11_25,
                json!({ "serverInfo": { "name": "a", "version": " " } }),
            ),
            greeted(Revision::V2025_11_25, json!({ "serverInfo": { "name": "a" } })),
        ],
        passing: vec![legacy(), modern()],
    }
}
