use crate::audit::rules::prelude::*;
use crate::audit::rules::tool_costs;

pub const RULE: Rule = Rule {
    id: "context-cost",
    severity: Severity::Info,
    title: "What the tools cost in context",
    explanation: "Hosts send every tool's name, description and input schema with every message. \
        This states the estimated total and the heaviest tools, at four ASCII characters \
        or one Chinese character to a token.",
    fix: "Shorten the heaviest definitions, and merge or drop tools that are rarely used.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    let Some(first) = case.tools().first() else { return };
    let costs = tool_costs(case.tools());
    let total: usize = costs.iter().map(|cost| cost.tokens).sum();
    let heaviest: Vec<_> =
        costs.iter().take(3).map(|cost| format!("{} ({})", cost.name, cost.tokens)).collect();
    let place = Place {
        subject: Subject::Server,
        frame: Some(first.frame),
        pointer: Some("/result/tools".into()),
    };
    verdict.flag(
        place,
        format!("The definitions take about {total} tokens. Heaviest: {}.", heaviest.join(", ")),
    );
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures { failing: vec![parameter(json!({ "type": "string" }))], passing: vec![prompt()] }
}
