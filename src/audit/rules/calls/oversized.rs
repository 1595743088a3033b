use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::tokens;

pub const RULE: Rule = Rule {
    id: "oversized",
    severity: Severity::Warning,
    title: "Results fit in a model's context",
    explanation: "A result or resource holds more than about 25,000 tokens of text, or more than \
        `--max-tokens`. Hosts cut it off or refuse it. An app's page is exempt, because \
        no model reads it.",
    fix: "Page or filter the result, or return a link to a resource.",
    needs: &[Area::Calls, Area::Reads],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let limit = case.evidence.plan.max_tokens;
    for (probe, result) in
        tally.each(case.payloads().filter(|(probe, _)| !probe.subject.key().starts_with("ui://")))
    {
        let tokens = tokens::of_result(result);
        if tokens > limit {
            tally.flag(
                probe.at(""),
                format!("The result takes about {tokens} tokens; the limit is {limit}."),
            );
        }
    }
    for flawed in case.evidence.flawed.iter().filter(|flawed| flawed.flaws.has(Flaw::TooLarge)) {
        tally.flag(flawed, format!("A message is {}.", Flaw::TooLarge.describe()));
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let repeated = |text: &str, count| called(text_result(&text.repeat(count), false));
    Fixtures {
        failing: vec![repeated("word", 25_001), repeated("文", 25_001)],
        passing: vec![
            repeated("word", 25_000),
            called(ok(json!({ "content": [{ "type": "image", "data": "A".repeat(200_000) }] }))),
        ],
    }
}
