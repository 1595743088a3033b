use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{denies_access, refusal};

pub const RULE: Rule = Rule {
    id: "capability-unimplemented",
    severity: Severity::Error,
    title: "What the server declares, it can list",
    explanation: "A capability is declared, but its list method fails, and some hosts then give up \
        on the whole server. A server with resources need not know \
        `resources/templates/list`.",
    fix: "Answer the list method, with an empty list if need be, or stop declaring the \
        capability.",
    needs: &[Area::Handshake],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    let Some(server) = &case.evidence.server else { return };
    for kind in ItemKind::ALL.into_iter().filter(|kind| server.declares(*kind)) {
        let Some(first) = case.pages(kind).next() else {
            verdict.skip(format!("{} was not sent.", kind.list_method()));
            continue;
        };
        let is_optional = kind == ItemKind::Template
            && first.error().is_some_and(|error| error.code() == Some(code::METHOD_NOT_FOUND));
        verdict.answered([first].into_iter());
        match refusal(first).filter(|_| !is_optional) {
            Some(text) if denies_access(&text) => verdict.skip_probe(first),
            Some(text) => {
                let message = format!(
                    "The {} capability is declared, but this fails: {}.",
                    kind.capability(),
                    quote(&text)
                );
                verdict.flag(first.at(""), message);
            }
            None => {}
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let page = |method, answer| legacy().asked(Purpose::Page, method, json!({}), answer);
    Fixtures {
        failing: vec![page("tools/list", err(-32601, "Method not found"))],
        passing: vec![
            page("tools/list", ok(json!({ "tools": [] }))),
            page("prompts/list", err(-32601, "Method not found")),
        ],
    }
}
