use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{denies_access, refusal};

pub const RULE: Rule = Rule {
    id: "resource-unreadable",
    severity: Severity::Error,
    title: "Listed resources can be read",
    explanation: "Reading a listed resource fails, or returns no contents. A web address that the \
        server leaves the client to fetch, and a refusal for lack of credentials, count \
        as not checked.",
    fix: "Make the read handler accept every URI that the list gives out, exactly as it is \
        written there.",
    needs: &[Area::List(ItemKind::Resource), Area::Reads],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    let reads = case
        .sent("resources/read")
        .filter(|probe| probe.purpose != Purpose::ReadExpanded && case.listed(probe).is_some());
    for probe in verdict.answered(reads) {
        let is_web = probe.subject.key().starts_with("https://");
        match refusal(probe) {
            Some(text) if is_web || denies_access(&text) => verdict.skip_probe(probe),
            Some(text) => {
                verdict.flag(
                    probe.at(""),
                    format!("It is listed, but reading it fails: {}.", quote(&text)),
                );
            }
            None if success(probe).is_some_and(|result| result["contents"][0].is_null()) => {
                verdict
                    .flag(probe.at("/contents"), "It is listed, but reading it gives no contents.");
            }
            None => {}
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let read = |answer| resource(json!({ "uri": "db://a" })).read(Purpose::Read, answer);
    Fixtures {
        failing: vec![read(err(-32002, "Not found")), read(ok(json!({ "contents": [] })))],
        passing: vec![
            read(ok(json!({ "contents": [{ "text": "" }] }))),
            read(err(-32001, "Unauthorized")),
            legacy().read(Purpose::Ordinary, err(-32002, "Not found")),
        ],
    }
}
