use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{elements, own_texts};
use crate::audit::rules::reading::text::outside_code;

pub const RULE: Rule = Rule {
    id: "prompt-placeholder",
    severity: Severity::Error,
    title: "No placeholder is left in a prompt",
    explanation: "`{{name}}`, `{name}`, `${name}` or `%(name)s` is still in the rendered text, \
        where the name is one of the prompt's arguments: the model gets the placeholder \
        and not the value. Any other `{{word}}` outside code is a warning.",
    fix: "Substitute the value. In Python, look for a missing `f` before the string; in \
        JavaScript, for quotes in place of backticks.",
    needs: &[Area::List(ItemKind::Prompt), Area::Renders],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for (probe, result) in case.successes("prompts/get", tally) {
        let declared =
            case.listed(probe).map_or(&Value::Null, |prompt| prompt.item.get("arguments"));
        let names: Vec<_> =
            elements(declared).filter_map(|(_, argument)| argument["name"].as_str()).collect();
        let sent = &probe.params.value()["arguments"];
        let texts: Vec<_> = own_texts(result).collect();
        for (pointer, text) in &texts {
            let left = names.iter().find_map(|name| {
                // With the value in place, a template inside a code sample is meant as it stands.
                let is_used = || {
                    let value = sent[name].as_str();
                    value.is_some_and(|value| texts.iter().any(|(_, text)| text.contains(value)))
                };
                let forms = [
                    format!("{{{{{name}}}}}"),
                    format!("{{{{ {name} }}}}"),
                    format!("${{{name}}}"),
                    format!("{{{name}}}"),
                    format!("%({name})s"),
                ];
                forms.into_iter().find(|form| {
                    text.contains(form)
                        && (!is_used() || outside_code(text).any(|prose| prose.contains(form)))
                })
            });
            let is_argument = left.is_some();
            let found = left.or_else(|| outside_code(text).find_map(double_braced));
            // The user may have typed it.
            if let Some(form) = found.filter(|form| !probe.params.text().contains(form)) {
                tally
                    .flag(probe.at(pointer), format!("The rendered text still holds {form}."))
                    .error_if(is_argument);
            }
        }
    }
}

fn double_braced(prose: &str) -> Option<String> {
    let insides = prose.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    let is_word = |word: &str| {
        (1..60).contains(&word.len())
            && word.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter))
    };
    insides
        .into_iter()
        .find(|inside| is_word(inside.trim()))
        .map(|inside| format!("{{{{{inside}}}}}"))
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let says = |text| rendered(message(text));
    Fixtures {
        failing: vec![
            says("About {topic}"),
            says("关于{{ topic }}"),
            says("About `${topic}`"),
            says("About %(topic)s"),
            says("你好，{{用户}}"),
        ],
        passing: vec![
            says("About loupe_marker_1, as {\"a\": {\"b\": 1}}"),
            says("Use `{{name}}` in\n```\n{{other}}\n```"),
            says("loupe_marker_1 goes to `/t/{topic}`"),
            prompt().get(Purpose::Ordinary, json!({ "topic": "{{x}}" }), message("About {{x}}")),
        ],
    }
}
