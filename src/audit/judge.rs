//! Runs the rules over the evidence. In the page, only the worker does.

use super::evidence::Evidence;
use super::finding::{Check, Report};
use super::rules::{self, Case, Rule, Verdict};
use crate::protocol::item::ItemKind;

pub fn judge(evidence: &Evidence) -> Report {
    let server = evidence.server.as_ref();
    let calls = evidence.probes.iter().filter(|probe| probe.method == "tools/call");
    let mut called: Vec<_> = calls.map(|probe| probe.subject.key().to_owned()).collect();
    called.dedup();
    let mut left_out = Vec::from_iter(evidence.stopped.clone());
    for gap in &evidence.gaps {
        if !left_out.contains(&gap.reason) {
            left_out.push(gap.reason.clone());
        }
    }
    Report {
        server_name: server.and_then(|server| server.name()).map(str::to_owned),
        server_version: server.and_then(|server| server.version()).map(str::to_owned),
        revision: server.map(|server| server.revision),
        binding: server.map(|server| server.binding),
        level: evidence.plan.level,
        counts: ItemKind::ALL.map(|kind| evidence.items(kind).len()),
        called,
        checks: checks(evidence, &|_| true),
        left_out,
        costs: rules::tool_costs(evidence.items(ItemKind::Tool)),
    }
}

/// What the rules that need no probe find in the traffic of ordinary use.
#[cfg(any(test, target_arch = "wasm32"))]
pub fn judge_passively(evidence: &Evidence) -> impl Iterator<Item = super::finding::Finding> {
    checks(evidence, &|rule| rule.passive).into_iter().flat_map(|check| check.findings)
}

fn checks(evidence: &Evidence, wanted: &dyn Fn(&Rule) -> bool) -> Vec<Check> {
    let case = Case::new(evidence);
    let rules = rules::all().filter(|(_, rule)| wanted(rule));
    rules.map(|(group, rule)| Verdict::reach(group, rule, &case)).collect()
}
