use crate::audit::consent::words;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "tool-description",
    severity: Severity::Warning,
    title: "Each tool says what it does",
    explanation: "A model picks a tool by its description. This one is missing, or only repeats \
        the words of the name. A few Chinese, Japanese or Korean characters, no more \
        than a translation of the name would take, get advice.",
    fix: "Say what the tool does, when to use it and what it returns.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const FILLER: [&str; 8] = ["a", "an", "the", "this", "tool", "function", "todo", "工具"];

fn check(case: &Case, tally: &mut Tally) {
    for tool in tally.each(case.tools()) {
        let name = words(&tool.item.key);
        let is_idle = |word: &String| {
            let stem = word.strip_suffix('s').unwrap_or(word);
            FILLER.contains(&&**word) || name.iter().any(|own| own == word || own == stem)
        };
        let message = match tool.item.text("description") {
            None => "It has no description.".to_owned(),
            Some(text) if text.len() < 200 && words(text).iter().all(is_idle) => {
                format!("The description says no more than the name: {}.", quote(text))
            }
            Some(text) if is_as_short_as_name(text, name.len()) => {
                let message = format!("The description is no longer than a name: {}.", quote(text));
                tally.flag(tool.at("/description"), message).level(Severity::Info);
                continue;
            }
            Some(_) => continue,
        };
        tally.flag(tool.at("/description"), message);
    }
}

/// A word takes about two characters in these scripts.
fn is_as_short_as_name(text: &str, words: usize) -> bool {
    let mut letters = text.chars().filter(|letter| letter.is_alphanumeric());
    letters.clone().count() <= (2 * words).min(6) && letters.all(|letter| letter >= '\u{3040}')
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let described = |text: &str| tool(json!({ "name": "getOrder", "description": text }));
    Fixtures {
        failing: vec![
            tool(json!({ "name": "a" })),
            described("Gets the order."),
            described(" "),
            described("查询订单"),
            tool(json!({ "name": "查询订单", "description": "查询订单。" })),
        ],
        passing: vec![described("Get an order by id"), described("按编号查询订单")],
    }
}
