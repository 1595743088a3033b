use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::elements;

pub const RULE: Rule = Rule {
    id: "prompt-description",
    severity: Severity::Info,
    title: "Prompts and their arguments are described",
    explanation: "Hosts show these descriptions in the menu and the form where a user picks a \
        prompt and fills it in.",
    fix: "Add a `description` to the prompt and to each argument.",
    needs: &[Area::List(ItemKind::Prompt)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for prompt in tally.each(case.evidence.items(ItemKind::Prompt)) {
        if prompt.item.text("description").is_none() {
            tally.flag(prompt.at(""), "It has no description.");
        }
        let bare = elements(prompt.item.get("arguments")).filter(|(_, argument)| {
            argument["description"].as_str().is_none_or(|text| text.trim().is_empty())
        });
        let names: Vec<_> = bare.filter_map(|(_, argument)| argument["name"].as_str()).collect();
        if !names.is_empty() {
            tally.flag(prompt.at("/arguments"), format!("No description for {}.", some_of(&names)));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let listed = |prompt| legacy().listing(ItemKind::Prompt, [prompt]);
    Fixtures {
        failing: vec![
            prompt(),
            listed(json!({ "description": "简报", "arguments": [{ "name": "a" }] })),
        ],
        passing: vec![listed(
            json!({ "description": "简报", "arguments": [{ "name": "a", "description": "主题" }] }),
        )],
    }
}
