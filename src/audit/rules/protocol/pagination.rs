use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::refusal;

pub const RULE: Rule = Rule {
    id: "pagination",
    severity: Severity::Error,
    title: "Cursors lead to the end of each list",
    explanation: "A list gave the same cursor twice, so a client would page for ever, or it \
        refused a cursor that it had just given out. A list with several pages that \
        accepts a cursor which it never gave, or refuses it with another code than \
        -32602, gets a warning.",
    fix: "Leave `nextCursor` out on the last page.",
    needs: ALL_LISTS,
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for list in tally.each(&case.evidence.lists) {
        if let Some(frame) = list.repeated_cursor {
            let subject = Subject::Method(list.kind.list_method().into());
            let place =
                Place { subject, frame: Some(frame), pointer: Some("/result/nextCursor".into()) };
            tally.flag(place, "A cursor comes a second time, so the list never ends.");
        }
        for page in case.pages(list.kind).filter(|page| !page.params.value()["cursor"].is_null()) {
            if let Some(text) = refusal(page) {
                tally
                    .flag(
                        page.at(""),
                        format!("The server refused its own cursor: {}.", quote(&text)),
                    )
                    .fix("Accept every cursor that you issue, on every replica.");
            }
        }
    }
    for probe in tally.answered(case.evidence.probes_for(Purpose::InvalidCursor)) {
        let got = match probe.error().map(|error| error.code().unwrap_or_default()) {
            Some(code::INVALID_PARAMS) => continue,
            Some(code) => format!("error {code}"),
            None if probe.result().is_some() => "a page".to_owned(),
            None => continue,
        };
        tally
            .flag(probe.at(""), format!("A cursor that the server never gave got {got}."))
            .fix("Refuse a cursor that you cannot read with error -32602.")
            .level(Severity::Warning);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let second_page =
        |answer| prompt().asked(Purpose::Page, "prompts/list", json!({ "cursor": "" }), answer);
    Fixtures {
        failing: vec![
            prompt().with(|it| it.lists[0].repeated_cursor = it.probes[0].frame),
            second_page(err(-32602, "Invalid cursor")),
            prompt().asked(Purpose::InvalidCursor, "prompts/list", json!({}), ok(json!({}))),
        ],
        passing: vec![second_page(ok(json!({ "prompts": [] })))],
    }
}
