use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use crate::audit::consent::words;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::{content::own_texts, schemas};

pub const RULE: Rule = Rule {
    id: "prompt-unknown-tool",
    severity: Severity::Warning,
    title: "Prompts name tools that exist",
    explanation: "A prompt tells the model to use a tool that is not listed but nearly matches one \
        that is, such as `get_weather` for `getWeather`. The tool was probably renamed.",
    fix: "Use the tool's listed name in the prompt.",
    needs: &[Area::List(ItemKind::Prompt), Area::List(ItemKind::Tool), Area::Renders],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const CUES: &str = "use|using|call|invoke|run|tool|使用|调用|調用|工具";
/// Each name that is not a mere respelling is compared with every tool.
const MOST_COMPARED: usize = 50;

fn check(case: &Case, verdict: &mut Verdict) {
    let letters = |name: &str| words(name).concat();
    let tools: HashMap<_, _> =
        case.tools().iter().map(|tool| (letters(&tool.item.key), &tool.item.key)).collect();
    let parameters = LazyCell::new(|| {
        let all = case.tools().iter().flat_map(schemas::parameters);
        all.map(|parameter| parameter.name).collect::<BTreeSet<_>>()
    });
    let mut compared = 0;
    for (probe, result) in case.successes("prompts/get", verdict) {
        for (pointer, text) in own_texts(result) {
            let sentences = text.split(['\n', '。']).flat_map(|line| line.split(". "));
            let names: BTreeSet<_> = sentences
                .filter(|sentence| mentions(sentence, CUES))
                .flat_map(identifiers)
                .collect();
            for name in names.into_iter().filter(|name| {
                case.find(ItemKind::Tool, name).is_none()
                    && case.find(ItemKind::Prompt, name).is_none()
            }) {
                let wanted = letters(name);
                let misspelt = || {
                    compared += 1;
                    let is_near = |known: &String| {
                        known.len().abs_diff(wanted.len()) <= 1
                            && known.get(..3) == wanted.get(..3)
                            && strsim::levenshtein(known, &wanted) == 1
                    };
                    let near = tools.iter().filter(|(known, _)| is_near(known));
                    (wanted.len() >= 8 && compared <= MOST_COMPARED)
                        .then(|| near.map(|(_, name)| name).min())?
                };
                if let Some(listed) =
                    tools.get(&wanted).or_else(misspelt).filter(|_| !parameters.contains(name))
                {
                    verdict.flag(
                        probe.at(&pointer),
                        format!("It names the tool {name}, but the server lists {listed}."),
                    );
                }
            }
        }
    }
}

/// Words that look like code: with an underscore or an inner capital, or hyphenated in backticks.
fn identifiers(sentence: &str) -> impl Iterator<Item = &str> {
    let candidates =
        sentence.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-`".contains(letter));
    candidates.filter_map(|word| {
        let name = word.trim_matches(['`', '_', '-']);
        let is_camel = name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase);
        (name.contains('_') || is_camel || word.starts_with('`') && name.contains('-'))
            .then_some(name)
    })
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let says =
        |text| rendered(message(text)).listing(ItemKind::Tool, [json!({ "name": "getWeather" })]);
    Fixtures {
        failing: vec![
            says("Use the get_weather tool."),
            says("请调用get_weather查询"),
            says("Call `getWeathr` first"),
        ],
        passing: vec![
            says("Call getWeather."),
            says("Get weather data, then use send_mail."),
            says("The column get_weather is old."),
        ],
    }
}
