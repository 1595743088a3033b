use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use crate::audit::consent::words;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::{content::own_texts, schemas};

pub const RULE: Rule = Rule {
    id: "prompt-unknown-tool",
    severity: Severity::Warning,
    title: "Prompts and instructions name tools that exist",
    explanation: "A prompt or the instructions tell the model to use a tool that is not listed \
        but nearly matches one that is, such as `get_weather` for `getWeather`. The \
        tool was probably renamed. Where no listed name is near, it is only advice, \
        since the tool may belong to another server.",
    fix: "Use the tool's listed name.",
    needs: &[Area::List(ItemKind::Prompt), Area::List(ItemKind::Tool), Area::Renders],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const CUES: &str = "use|using|call|invoke|run|tool|使用|调用|調用|工具";
/// Each name that is not a mere respelling is compared with every tool.
const MOST_COMPARED: usize = 50;

fn check(case: &Case, tally: &mut Tally) {
    let letters = |name: &str| words(name).concat();
    let tools: HashMap<_, _> =
        case.tools().iter().map(|tool| (letters(&tool.item.key), &tool.item.key)).collect();
    let parameters = LazyCell::new(|| {
        let all = case.tools().iter().flat_map(schemas::parameters);
        all.map(|parameter| parameter.name).collect::<BTreeSet<_>>()
    });
    let mut compared = 0;
    let mut texts = Vec::new();
    for (probe, result) in case.successes("prompts/get", tally) {
        texts.extend(own_texts(result).map(|(pointer, text)| (probe.at(&pointer), text)));
    }
    let instructions = case.evidence.server.as_ref().and_then(|server| server.instructions());
    texts.extend(
        tally.each(instructions).into_iter().map(|it| (case.in_greeting("/instructions"), it)),
    );
    if !case.evidence.is_whole(ItemKind::Tool) {
        return;
    }
    for (place, text) in texts {
        let sentences = text.split(['\n', '。']).flat_map(|line| line.split(". "));
        let names: BTreeSet<_> =
            sentences.filter(|sentence| mentions(sentence, CUES)).flat_map(identifiers).collect();
        for name in names {
            let is_listed = [ItemKind::Tool, ItemKind::Prompt]
                .iter()
                .any(|kind| case.find(*kind, name).is_some());
            if is_listed || name.starts_with("loupe") || parameters.contains(name) {
                continue;
            }
            compared += 1;
            let wanted = letters(name);
            let is_near = |known: &String| {
                known.len().abs_diff(wanted.len()) <= 1
                    && known.get(..3) == wanted.get(..3)
                    && strsim::levenshtein(known, &wanted) == 1
            };
            let misspelt = || {
                let near = tools.iter().filter(|(known, _)| is_near(known));
                (wanted.len() >= 8 && compared <= MOST_COMPARED)
                    .then(|| near.map(|(_, name)| name).min())?
            };
            if let Some(listed) = tools.get(&wanted).or_else(misspelt) {
                tally.flag(
                    place.clone(),
                    format!("It names the tool {name}, but the server lists {listed}."),
                );
            } else if compared <= MOST_COMPARED && is_called_a_tool(text, name) {
                tally
                    .flag(
                        place.clone(),
                        format!("It names the tool {name}, which the server does not list."),
                    )
                    .fix("Add the tool, take it out of the text, or say which server has it.")
                    .level(Severity::Info);
            }
        }
    }
}

fn is_called_a_tool(text: &str, name: &str) -> bool {
    let (text, name) = (text.replace(['`', '"', '\''], ""), name.to_lowercase());
    mentions(&text, &format!("{name} tool|tool {name}|call {name}|调用{name}|调用 {name}"))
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
            says("Then call send_mail."),
        ],
        passing: vec![
            says("Call getWeather."),
            says("Get weather data, then use send_mail."),
            says("The column get_weather is old."),
        ],
    }
}
