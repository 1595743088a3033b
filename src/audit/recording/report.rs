//! An audit of a recording. It judges what was recorded, and says what was not.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::calls::Ending;
use super::gaps;
use super::judge::{Judged, judge};
use super::{Extent, Findings, Judging, Seen, is_hosts};
use crate::audit::evidence::Listed;
use crate::audit::finding::{
    Check, CheckOutcome, Finding, Group, Recorded, Report, Severity, Subject,
};
use crate::audit::passive::UNJUDGED;
use crate::audit::phrases::counted;
use crate::audit::plan::{Ignore, Plan};
use crate::audit::rules::{self, Rule};
use crate::log::store::Log;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::server::Transport;

const NEEDS_PROBES: &str = "These need an audit of the running server.";
const NOTHING_TO_JUDGE: &str = "The recording holds nothing for these to judge.";
const MASKED: &str = "Masked text was not judged.";

/// What all the jobs came to.
#[derive(Default)]
struct Sum {
    findings: Findings,
    examined: BTreeSet<&'static str>,
    undecided: BTreeSet<(&'static str, String)>,
    masked: BTreeSet<&'static str>,
    /// The first words of each subject, by its name.
    broken: BTreeMap<String, (Subject, String)>,
}

impl Sum {
    fn add(&mut self, judged: Judged) {
        self.findings.add(judged.findings);
        self.examined.extend(judged.examined);
        self.undecided.extend(judged.undecided);
        self.masked.extend(judged.masked);
        for (subject, words) in judged.broken {
            self.broken.entry(subject.to_string()).or_insert((subject, words));
        }
    }
}

/// Of the plan, only `ignore` and `max_tokens` count.
pub fn of(log: &Log, plan: &Plan) -> Report {
    let (seen, mut judging, mut sum) = (Seen::whole(log), Judging::default(), Sum::default());
    while let Some(job) = judging.next_job(&seen, log, plan) {
        sum.add(judge(&job));
    }
    sum.undecided.retain(|(rule, _)| !plan.ignore.contains(&Ignore::new(rule)));
    let holes = gaps::holes(&seen, log, judging.skipped);
    let server = seen.server();
    let has_skills = !seen.list(ItemKind::Skill).items.is_empty();
    let rules = rules::all().filter(|(group, rule)| {
        *group != Group::Extensions || has_skills && rule.id != "server-card"
    });
    let transport = server.map(|it| it.transport);
    let check = |(group, rule)| check(group, rule, &sum, plan, holes.first(), transport);
    let checks: Vec<_> = rules.map(check).collect();

    let mut incomplete = holes;
    incomplete.extend(sum.undecided.iter().map(|(_, why)| why.clone()));
    incomplete.extend(failures(&seen, &sum, plan));
    let own = sum.findings.all.iter().filter(|it| is_hosts(it));
    let (mut mistakes, ignored) = unless_ignored(own, plan);
    mistakes.sort_by(Finding::order);
    let hosts = seen.sessions.all.iter().filter_map(|it| Some(it.host.as_ref()?.label()));
    let listed = |item: &Item| Listed { item: item.clone(), frame: UNJUDGED, index: 0 };
    let offered: Vec<_> = seen.list(ItemKind::Tool).items.iter().map(listed).collect();
    let tools = seen.tools();
    Report {
        server_name: server.and_then(|it| it.name()).map(str::to_owned),
        server_version: server.and_then(|it| it.version()).map(str::to_owned),
        revision: server.map(|it| it.revision),
        transport,
        other_revision: None,
        level: plan.level,
        elapsed: Duration::ZERO,
        counts: ItemKind::ALL.map(|kind| seen.list(kind).items.len()),
        called: Vec::new(),
        checks,
        incomplete,
        left_out: left_out(&seen, &sum),
        tried: Vec::new(),
        hosts: Vec::new(),
        costs: rules::tool_costs(&offered),
        recorded: Some(Recorded {
            frames: log.next_id().0 - log.dropped().min(log.next_id().0),
            hosts: Vec::from_iter(BTreeSet::from_iter(hosts)),
            whole_lists: ItemKind::ALL.map(|kind| seen.list(kind).extent == Extent::Whole),
            tools,
            mistakes,
            ignored,
        }),
    }
}

/// Those that are left, and how many are not.
fn unless_ignored<'a>(
    findings: impl Iterator<Item = &'a Finding>,
    plan: &Plan,
) -> (Vec<Finding>, usize) {
    let is_hidden = |finding: &Finding| Ignore::any_hides(&plan.ignore, finding);
    let (hidden, shown): (Vec<_>, Vec<_>) = findings.cloned().partition(is_hidden);
    (shown, hidden.len())
}

fn check(
    group: Group,
    rule: &Rule,
    sum: &Sum,
    plan: &Plan,
    hole: Option<&String>,
    transport: Option<Transport>,
) -> Check {
    let own = sum.findings.all.iter().filter(|it| it.rule == rule.id);
    let ignores_error =
        own.clone().any(|it| it.severity == Severity::Error && Ignore::any_hides(&plan.ignore, it));
    let (mut findings, ignored) = unless_ignored(own, plan);
    findings.sort_by(Finding::order);
    let undecided = sum.undecided.iter().find(|(id, _)| *id == rule.id).map(|(_, why)| why);
    let unseen = undecided.or(hole).filter(|_| rule.passive);
    let not_checked = |why: &str| CheckOutcome::NotChecked(why.to_owned());
    let outcome = match (findings.first(), unseen) {
        (Some(gravest), _) if gravest.severity > Severity::Info => CheckOutcome::Failed,
        (None, _) if ignored > 0 => not_checked("Its findings are ignored."),
        _ if !rule.passive => not_checked(NEEDS_PROBES),
        _ if rule.id == "stdout-pollution"
            && transport.is_some_and(|it| it != Transport::Stdio) =>
        {
            CheckOutcome::NotApplicable("The server does not use stdio.".to_owned())
        }
        (_, Some(why)) => not_checked(why),
        _ if sum.masked.contains(rule.id) => not_checked(MASKED),
        _ if sum.examined.contains(rule.id) => CheckOutcome::Passed,
        _ => not_checked(NOTHING_TO_JUDGE),
    };
    let (rule, title) = (rule.id.to_owned(), rule.title.to_owned());
    let is_left_out = unseen.is_none() && ignored == 0;
    Check { rule, group, title, outcome, is_left_out, findings, ignored, ignores_error }
}

/// Whatever failed and no rule names must not pass.
fn failures(seen: &Seen, sum: &Sum, plan: &Plan) -> Vec<String> {
    let errors =
        sum.findings.all.iter().filter(|it| it.severity == Severity::Error && !is_hosts(it));
    let blamed: Vec<_> = errors.map(|it| &it.subject).collect();
    let is_accepted = |subject| {
        let covers = |it: &Ignore| {
            ["tool-failure", "prompt-unrenderable"].iter().any(|rule| it.covers(rule, subject))
        };
        blamed.contains(&subject) || plan.ignore.iter().any(covers)
    };
    let broken = sum.broken.values().filter(|(subject, _)| !is_accepted(subject));
    let mut sentences: Vec<_> =
        broken.map(|(subject, words)| gaps::broken(subject, words)).collect();
    sentences.extend(gaps::failures(seen));
    sentences
}

fn left_out(seen: &Seen, sum: &Sum) -> Vec<String> {
    let mut sentences = Vec::new();
    for kind in ItemKind::ALL {
        let is_declared = seen.server().is_some_and(|it| it.declares(kind));
        let is_known = seen.greeting().is_some() || kind == ItemKind::Skill;
        let extents = seen.sessions.all.iter().map(|it| it.lists[kind as usize].extent);
        let how = match extents.max().unwrap_or_default() {
            Extent::NeverAsked if is_declared || !is_known => "never asked for",
            Extent::NotGiven => "asked for, and did not get,",
            Extent::Partial => "read only a part of",
            _ => continue,
        };
        sentences.push(format!("The host {how} the list of {}s.", kind.noun()));
    }
    let open = seen.calls.all.iter().filter(|it| it.ending == Ending::Open).count();
    if open > 0 {
        let count = counted(open, "call");
        sentences.push(format!("The recording holds no final answer to {count}."));
    }
    let cancelled = seen.calls.all.iter().filter(|it| it.ending == Ending::Cancelled).count();
    if cancelled > 0 {
        sentences.push(format!("The host cancelled {}.", counted(cancelled, "call")));
    }
    sentences.extend((!sum.masked.is_empty()).then(|| MASKED.to_owned()));
    sentences
}
