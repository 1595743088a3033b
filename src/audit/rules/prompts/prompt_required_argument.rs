use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::elements;

pub const RULE: Rule = Rule {
    id: "prompt-required-argument",
    severity: Severity::Warning,
    title: "Required arguments are enforced",
    explanation: "A prompt renders although a required argument is missing, usually with \
        \"undefined\" or \"None\" in its place. The server should refuse with -32602.",
    fix: "Check the required arguments before rendering, or mark the argument as optional.",
    needs: &[Area::List(ItemKind::Prompt), Area::Renders],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No prompt has a required argument.");
    for probe in tally.answered(case.evidence.probes_for(Purpose::RenderIncomplete)) {
        let (Some(_), Some(prompt)) = (success(probe), case.listed(probe)) else { continue };
        let mut names = elements(prompt.item.get("arguments"))
            .filter_map(|(_, argument)| argument["name"].as_str());
        if let Some(name) = names.find(|name| probe.params.value()["arguments"].get(name).is_none())
        {
            tally.flag(
                probe.at("/messages"),
                format!("It renders without {name}, which it calls required."),
            );
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let without = |answer| prompt().get(Purpose::RenderIncomplete, json!({}), answer);
    Fixtures {
        failing: vec![without(message("About undefined"))],
        passing: vec![without(err(-32602, "topic is required"))],
    }
}
