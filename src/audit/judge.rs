//! Runs the rules over the evidence. In the page, only the worker does.

use std::collections::HashSet;

use super::evidence::{Area, Evidence, Gap};
use super::finding::{Check, CheckOutcome, Finding, Group, Report};
use super::rules::{self, Case, Tally, coverage, hosts};
use super::tried::Tried;
use crate::protocol::item::ItemKind;
use crate::protocol::revision::Revision;

/// What one era's evidence comes to.
struct Judged {
    revision: Revision,
    checks: Vec<Check>,
    gaps: Vec<Gap>,
    tried: Vec<Tried>,
}

pub fn judge(evidence: &Evidence) -> Report {
    let case = Case::new(evidence);
    let mut judged = judge_era(&case, false);
    let other = evidence.other_era.as_deref().map(Case::new);
    if let Some(other) = &other {
        judged.add(judge_era(other, true));
    }
    let Judged { mut checks, gaps, mut tried, .. } = judged;
    checks.retain(|check| {
        is_offered(check, &case) || other.as_ref().is_some_and(|it| is_offered(check, it))
    });
    let mut seen = HashSet::new();
    let calls = tried.iter().filter(|row| row.method == "tools/call").map(|row| row.subject.key());
    let called = calls.filter(|name| seen.insert(*name)).map(str::to_owned).collect();
    tried.sort_by_key(|row| row.outcome);
    let reasons = |in_scope| {
        let mut seen = HashSet::new();
        let gaps = gaps.iter().filter(|gap| gap.in_scope == in_scope && seen.insert(&gap.reason));
        gaps.map(|gap| gap.reason.clone()).collect()
    };
    let server = evidence.server.as_ref();
    let hosts =
        server.map(|_| hosts::reports(&case, other.as_ref(), &checks, &gaps)).unwrap_or_default();
    Report {
        server_name: server.and_then(|server| server.name()).map(str::to_owned),
        server_version: server.and_then(|server| server.version()).map(str::to_owned),
        revision: server.map(|server| server.revision),
        transport: server.map(|server| server.transport),
        other_revision: other.as_ref().map(|other| other.revision),
        level: evidence.plan.level,
        elapsed: evidence.span.end.saturating_sub(evidence.span.start),
        counts: ItemKind::ALL.map(|kind| evidence.items(kind).len()),
        called,
        checks,
        incomplete: reasons(true),
        left_out: reasons(false),
        tried,
        hosts,
        costs: rules::tool_costs(evidence.items(ItemKind::Tool)),
        recorded: None,
    }
}

/// False for a check of an extension that the server has not shown.
fn is_offered(check: &Check, case: &Case) -> bool {
    let Evidence { server, card, .. } = case.evidence;
    match check.rule.as_str() {
        _ if check.group != Group::Extensions => true,
        "server-card" => card.is_some(),
        _ => server.as_ref().is_some_and(|server| server.declares(ItemKind::Skill)),
    }
}

/// What the rules that need no probe find in the traffic of ordinary use.
pub fn judge_passively(evidence: &Evidence) -> Vec<Finding> {
    let case = Case::new(evidence);
    let rules = rules::all().filter(|(_, rule)| rule.passive);
    rules.flat_map(|(group, rule)| Tally::reach(group, rule, &case).0.findings).collect()
}

fn judge_era(case: &Case, is_other: bool) -> Judged {
    let reached = rules::all().map(|(group, rule)| Tally::reach(group, rule, case));
    let (checks, undecided): (Vec<_>, Vec<_>) = reached.unzip();
    let mut gaps = coverage::gaps(case, &checks);
    gaps.extend(undecided.into_iter().flatten().map(|why| Gap::missed(Area::Whole, why)));
    let tried = coverage::tried(case, &checks, is_other);
    Judged { revision: case.revision, checks, gaps, tried }
}

impl Judged {
    /// What only one era showed is marked with its revision.
    fn add(&mut self, other: Self) {
        let known: HashSet<_> = self.gaps.iter().map(|gap| gap.reason.clone()).collect();
        let new = other.gaps.into_iter().filter(|gap| gap.in_scope && !known.contains(&gap.reason));
        self.gaps.extend(new.map(|gap| Gap { reason: marked(other.revision, &gap.reason), ..gap }));
        self.tried.extend(other.tried);
        for (own, theirs) in self.checks.iter_mut().zip(other.checks) {
            merge(own, self.revision, theirs, other.revision);
        }
    }
}

fn marked(revision: Revision, sentence: &str) -> String {
    format!("With {revision}: {sentence}")
}

fn merge(own: &mut Check, revision: Revision, other: Check, other_revision: Revision) {
    let takes_over = rank(&other) > rank(own);
    let key =
        |finding: &Finding| (finding.severity, finding.subject.clone(), finding.message.clone());
    let [in_own, in_other] =
        [&*own, &other].map(|check| check.findings.iter().map(key).collect::<HashSet<_>>());
    // The metadata and the card are read once, since they have no era.
    let has_eras = own.group != Group::Authorization && own.rule != "server-card";
    for finding in own.findings.iter_mut().filter(|it| has_eras && !in_other.contains(&key(it))) {
        finding.message = marked(revision, &finding.message);
    }
    let new = other.findings.into_iter().filter(|finding| !in_own.contains(&key(finding)));
    own.findings
        .extend(new.map(|it| Finding { message: marked(other_revision, &it.message), ..it }));
    own.findings.sort_by(Finding::order);
    own.ignored = own.ignored.max(other.ignored);
    own.ignores_error |= other.ignores_error;
    if takes_over {
        (own.outcome, own.is_left_out) = (other.outcome, other.is_left_out);
    }
}

/// Of two eras' outcomes, the one with the higher rank stands for both.
fn rank(check: &Check) -> u8 {
    match check.outcome {
        CheckOutcome::NotApplicable(_) => 0,
        CheckOutcome::NotChecked(_) if check.is_left_out => 1,
        CheckOutcome::Passed => 2,
        CheckOutcome::NotChecked(_) => 3,
        CheckOutcome::Failed => 4,
    }
}
