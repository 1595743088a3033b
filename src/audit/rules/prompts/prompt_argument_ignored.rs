use std::collections::HashMap;

use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::elements;

pub const RULE: Rule = Rule {
    id: "prompt-argument-ignored",
    severity: Severity::Warning,
    title: "Every argument changes the prompt",
    explanation: "An argument's value appears nowhere in the messages, and other values change \
        nothing. The user fills in a field for nothing. An argument that is described as \
        a choice may react only to values that the audit did not guess, so it counts as \
        not checked.",
    fix: "Use the argument in the text, or stop declaring it.",
    needs: &[Area::List(ItemKind::Prompt), Area::Renders],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const CHOICE: &str = " or |one of|whether|e.g.|such as|(|/| '|\"|是否|或|、|（";

fn check(case: &Case, tally: &mut Tally) {
    let mut variants: HashMap<_, Vec<_>> = HashMap::new();
    for probe in case.evidence.probes_for(Purpose::RenderVaried) {
        variants.entry(&probe.subject).or_default().push(probe);
    }
    for probe in case.evidence.probes_for(Purpose::Render) {
        let Some(prompt) = case.listed(probe) else { continue };
        let sent = &probe.params.value()["arguments"];
        for (index, argument) in tally.each(elements(prompt.item.get("arguments"))) {
            let Some(name) = argument["name"].as_str() else { continue };
            let Some(messages) = success(probe)
                .map(|result| &result["messages"])
                .filter(|messages| !messages[0].is_null())
            else {
                tally.skip_probe(probe);
                break;
            };
            let tried = variants.get(&probe.subject).into_iter().flatten();
            let tried: Vec<_> = tried
                .filter(|variant| variant.params.value()["arguments"][name] != sent[name])
                .collect();
            let rendered: Vec<_> = tried.iter().filter_map(|variant| success(variant)).collect();
            // The probes try other values only for an argument that does not show.
            if tried.is_empty() || rendered.iter().any(|result| result["messages"] != *messages) {
                continue;
            }
            let is_choice = argument["description"]
                .as_str()
                .is_some_and(|text| text.contains('|') || mentions(text, CHOICE));
            if is_choice || rendered.len() < tried.len() {
                tally.exclude(format!(
                    "The values that {name} of {} reacts to are unknown.",
                    probe.subject
                ));
            } else {
                tally.flag(
                    prompt.at(&format!("/arguments/{index}")),
                    format!("Changing {name} changes nothing in the messages."),
                );
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let varied = |answer| {
        rendered(message("Hello")).get(Purpose::RenderVaried, json!({ "topic": "true" }), answer)
    };
    Fixtures {
        failing: vec![varied(message("Hello"))],
        passing: vec![
            varied(message("Hello there")),
            varied(err(-32602, "Not a topic")),
            rendered(message("About loupe_marker_1")),
        ],
    }
}
