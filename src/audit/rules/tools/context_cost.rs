use crate::audit::rules::prelude::*;
use crate::audit::rules::tool_costs;

pub const RULE: Rule = Rule {
    id: "context-cost",
    severity: Severity::Info,
    title: "The tools are light in context",
    explanation: "Hosts send every tool's name, description and input schema with every message. \
        This advice appears when one definition takes over 1,000 estimated tokens, or \
        all of them over 10,000, at four ASCII characters or one Chinese character to \
        a token.",
    fix: "Shorten the heaviest definitions, and merge or drop tools that are rarely used.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const HEAVY_TOOL: usize = 1_000;
const HEAVY_LIST: usize = 10_000;

fn check(case: &Case, tally: &mut Tally) {
    let Some(first) = tally.each(case.tools().first()).pop() else { return };
    let costs = tool_costs(case.tools());
    let total: usize = costs.iter().map(|cost| cost.tokens).sum();
    if total <= HEAVY_LIST && costs.iter().all(|cost| cost.tokens <= HEAVY_TOOL) {
        return;
    }
    let heaviest: Vec<_> =
        costs.iter().take(3).map(|cost| format!("{} ({})", cost.name, cost.tokens)).collect();
    let place = Place {
        subject: Subject::Server,
        frame: Some(first.frame),
        pointer: Some("/result/tools".into()),
    };
    tally.flag(
        place,
        format!("The definitions take about {total} tokens. Heaviest: {}.", heaviest.join(", ")),
    );
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let described = |words| parameter(json!({ "description": "word".repeat(words) }));
    Fixtures { failing: vec![described(1_000)], passing: vec![described(50), prompt()] }
}
