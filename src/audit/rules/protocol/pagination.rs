use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::refusal;

pub const RULE: Rule = Rule {
    id: "pagination",
    severity: Severity::Error,
    title: "Cursors lead to the end of each list",
    explanation: "A list gave the same cursor twice, so a client would page for ever, or it \
        refused a cursor that it had just given out.",
    fix: "Leave `nextCursor` out on the last page, and accept every cursor that you issue.",
    needs: ALL_LISTS,
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    for list in verdict.each(&case.evidence.lists) {
        if let Some(frame) = list.repeated_cursor {
            let subject = Subject::Method(list.kind.list_method().into());
            let place =
                Place { subject, frame: Some(frame), pointer: Some("/result/nextCursor".into()) };
            verdict.flag(place, "A cursor comes a second time, so the list never ends.");
        }
        for page in case.pages(list.kind).filter(|page| !page.params.value()["cursor"].is_null()) {
            if let Some(text) = refusal(page) {
                verdict.flag(
                    page.at(""),
                    format!("The server refused its own cursor: {}.", quote(&text)),
                );
            }
        }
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
        ],
        passing: vec![second_page(ok(json!({ "prompts": [] })))],
    }
}
