use crate::audit::consent::words;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "tool-description",
    severity: Severity::Warning,
    title: "Each tool says what it does",
    explanation: "A model picks a tool by its description. This one is missing, or only repeats \
        the words of the name.",
    fix: "Say what the tool does, when to use it and what it returns.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const FILLER: [&str; 8] = ["a", "an", "the", "this", "tool", "function", "todo", "工具"];

fn check(case: &Case, verdict: &mut Verdict) {
    for tool in verdict.each(case.tools()) {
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
            Some(_) => continue,
        };
        verdict.flag(tool.at("/description"), message);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let described = |text: &str| tool(json!({ "name": "getOrder", "description": text }));
    Fixtures {
        failing: vec![
            tool(json!({ "name": "a" })),
            described("Gets the order."),
            described(" "),
            tool(json!({ "name": "查询订单", "description": "查询订单。" })),
        ],
        passing: vec![described("Get an order by id"), described("查询订单")],
    }
}
