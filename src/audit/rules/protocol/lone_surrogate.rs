use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "lone-surrogate",
    severity: Severity::Error,
    title: "Text is whole Unicode",
    explanation: "A string holds half of a surrogate pair, as when JavaScript cuts a text inside \
        an emoji. The official Python client cannot parse the message, and model APIs \
        refuse it.",
    fix: "Cut text between code points, or call `toWellFormed()` on it.",
    needs: &[Area::Whole],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const MESSAGE: &str = "A string in it holds half of a surrogate pair.";

fn check(case: &Case, tally: &mut Tally) {
    for probe in tally.each(&case.evidence.probes) {
        let json = probe.result().or(probe.error().map(|error| &error.0));
        if json.is_some_and(|json| json.has_lone_surrogate()) {
            tally.flag(probe.at(""), MESSAGE);
        }
    }
    for listed in case.items().filter(|listed| listed.item.json.has_lone_surrogate()) {
        tally.flag(listed.at(""), MESSAGE);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let saying = |text: &str| {
        let json = crate::wire::json::Json::parse(&format!(r#"{{"text":"{text}"}}"#));
        called(ProbeAnswer::Result(json.unwrap()))
    };
    Fixtures {
        failing: vec![saying(r"cut \ud83d")],
        passing: vec![saying(r"\ud83d\ude00"), saying(r"\\ud83d")],
    }
}
