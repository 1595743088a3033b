use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "empty-content",
    severity: Severity::Warning,
    title: "Successful calls return content",
    explanation: "A successful result has no content, or only blank text. The model cannot tell \
        \"nothing found\" from a failure, and hosts that ignore `structuredContent` show \
        nothing.",
    fix: "Return a short text such as \"No orders match\", and repeat structured content \
        as JSON text.",
    needs: &[Area::Calls],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for (probe, result) in case.successes("tools/call", tally) {
        let is_blank =
            |block: &Value| block["text"].as_str().is_some_and(|text| text.trim().is_empty());
        if result["content"].as_array().is_some_and(|blocks| blocks.iter().all(is_blank)) {
            tally.flag(probe.at("/content"), "A successful result has no content.");
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![called(ok(json!({ "content": [] }))), called(text_result(" ", false))],
        passing: vec![called(text_result("[]", false)), called(text_result("", true))],
    }
}
