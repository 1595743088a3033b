//! What an audit tried, and what its scope asked for that it did not see.

use std::collections::{HashMap, HashSet};

use super::reading::tokens;
use super::{Case, extensions, outcome};
use crate::audit::evidence::{Area, Evidence, Gap, Origin, Probe, ProbeAnswer, Purpose};
use crate::audit::finding::{Check, Severity, Subject};
use crate::audit::tried::{Tried, TriedOutcome};
use crate::content::skill::Verification;
use crate::protocol::item::ItemKind;

/// The gaps of the evidence, with those that the answers show.
pub fn gaps(case: &Case, checks: &[Check]) -> Vec<Gap> {
    let evidence = case.evidence;
    let mut gaps = Vec::from_iter(evidence.stopped.iter().map(|it| Gap::missed(Area::Whole, it)));
    gaps.extend(evidence.gaps.iter().cloned());
    gaps.extend(evidence.http.iter().filter_map(|probe| probe.head.clone().err()));
    let errors = checks.iter().flat_map(|check| &check.findings);
    let blamed: HashSet<_> =
        errors.filter(|it| it.severity == Severity::Error).map(|it| &it.subject).collect();
    let is_ignored = |probe: &Probe| {
        let hiding = checks.iter().filter(|check| check.ignored > 0);
        let mut pairs =
            hiding.flat_map(|check| evidence.plan.ignore.iter().map(|it| (it, &check.rule)));
        pairs.any(|(ignore, rule)| {
            FAILURE_RULES.contains(&&**rule)
                && ignore.up_to == Severity::Error
                && ignore.covers(rule, &probe.subject)
        })
    };
    // The lists have gaps of their own, which know a list that is absent from one that failed.
    for probe in evidence.probes.iter().filter(|probe| probe.purpose != Purpose::Page) {
        let is_named = matches!(&probe.subject, Subject::Item(ItemKind::Tool, name) if evidence.plan.names(name));
        let (outcome, detail) = outcome::of(case, probe);
        let in_scope = match outcome {
            // Silence is all the answer there is to these, and a finding says so.
            TriedOutcome::Unknown if is_mere_silence(probe) => continue,
            TriedOutcome::Unknown => true,
            TriedOutcome::Asked => is_named,
            // Whatever failed and no rule names must not pass.
            TriedOutcome::Failed if is_tried(probe) && probe.purpose != Purpose::ReadApp => {
                if blamed.contains(&probe.subject) || is_ignored(probe) {
                    continue;
                }
                true
            }
            TriedOutcome::Refused if is_first_try(probe) && !case.has_worked(&probe.subject) => {
                false
            }
            _ => continue,
        };
        gaps.push(Gap {
            area: Area::Whole,
            reason: reason(evidence, probe, outcome, &detail),
            in_scope,
        });
    }
    gaps
}

/// To ignore one of these for a subject is to accept that it fails.
const FAILURE_RULES: [&str; 8] = [
    "skill-digest",
    "tool-failure",
    "ghost-tool",
    "output-schema",
    "resource-unreadable",
    "prompt-unrenderable",
    "result-shape",
    "no-response",
];

fn is_mere_silence(probe: &Probe) -> bool {
    matches!(probe.answer, ProbeAnswer::Silence(_))
        && matches!(probe.purpose, Purpose::Ping | Purpose::UnknownMethod)
}

fn is_first_try(probe: &Probe) -> bool {
    matches!(probe.purpose, Purpose::Call | Purpose::Render | Purpose::Read | Purpose::ReadExpanded)
}

fn is_tried(probe: &Probe) -> bool {
    probe.method == "tools/call"
        || is_first_try(probe)
        || matches!(probe.purpose, Purpose::ReadApp | Purpose::ReadSkill)
}

fn reason(evidence: &Evidence, probe: &Probe, outcome: TriedOutcome, detail: &str) -> String {
    let subject = match &probe.subject {
        Subject::Item(..) => probe.subject.to_string(),
        _ => probe.method.clone(),
    };
    let is_refusal = matches!(probe.answer, ProbeAnswer::Error(_) | ProbeAnswer::Result(_));
    let hint = match &probe.subject {
        _ if probe.origin != Origin::Invented => "",
        Subject::Item(ItemKind::Tool, _) => " Give real arguments with `--value` or `--call`.",
        Subject::Item(..) => " Give real values with `--value`.",
        _ => "",
    };
    let hint = evidence.plan.controls.adapt(hint);
    match outcome {
        TriedOutcome::Failed => format!("The request for {subject} failed: {detail}."),
        TriedOutcome::Refused => {
            format!("No result of {subject} was seen: it refused with {detail}.{hint}")
        }
        _ if is_refusal => {
            format!("It is unknown whether {subject} works: it said {detail}.{hint}")
        }
        _ => format!("For {subject}, {detail}."),
    }
}

/// Why a snapshot of the evidence would lack something, or keep a failure as the right answer.
pub fn unfit_for_snapshot(evidence: &Evidence) -> Vec<String> {
    let is_kept = |area| {
        matches!(
            area,
            Area::Handshake
                | Area::Values
                | Area::List(_)
                | Area::Calls
                | Area::Reads
                | Area::Expansions
                | Area::Renders
                | Area::Skills
        )
    };
    let gaps = evidence.gaps.iter().filter(|gap| gap.in_scope && is_kept(gap.area));
    let mut reasons: Vec<_> = gaps.map(|gap| gap.reason.clone()).collect();
    if reasons.is_empty() {
        let cut = ItemKind::ALL.into_iter().filter(|kind| !evidence.is_whole(*kind));
        reasons.extend(cut.map(|kind| format!("{} was not read whole.", kind.list_method())));
    }
    let case = Case::new(evidence);
    for probe in &evidence.probes {
        let is_kept = match probe.purpose {
            Purpose::Read | Purpose::Render | Purpose::Call | Purpose::CallGiven => true,
            Purpose::CallMinimal | Purpose::Initialized | Purpose::Completion => true,
            Purpose::ReadSkill => true,
            Purpose::ReadExpanded => probe.origin == Origin::User,
            // A list that is declared and unknown would be kept as empty.
            Purpose::Page => ItemKind::ALL.into_iter().any(|kind| {
                kind != ItemKind::Template
                    && kind.list_method() == probe.method
                    && evidence.is_whole(kind)
                    && evidence.server.as_ref().is_some_and(|server| server.declares(kind))
            }),
            _ => false,
        };
        if !is_kept {
            continue;
        }
        let (outcome, detail) = outcome::of(&case, probe);
        if outcome.needs_attention() {
            reasons.push(reason(evidence, probe, outcome, &detail));
        }
        // A snapshot keeps only the digest, so a wrong one would hide a change.
        if let Some(Verification::Failed(why)) = extensions::verification(&case, probe) {
            reasons.push(format!("In {}, {why}", probe.subject));
        }
    }
    let mut seen = HashSet::new();
    reasons.retain(|reason| seen.insert(reason.clone()));
    reasons
}

pub fn tried(case: &Case, checks: &[Check], in_other_era: bool) -> Vec<Tried> {
    let findings = checks.iter().flat_map(|check| &check.findings);
    let errors = findings.filter(|finding| finding.severity == Severity::Error);
    let errors: HashMap<_, _> = errors.filter_map(|it| Some((it.frame?, &it.message))).collect();
    let row = |probe: &Probe| {
        let (mut outcome, mut detail) = outcome::of(case, probe);
        let error = probe.frame.and_then(|frame| errors.get(&frame));
        if !outcome.needs_attention()
            && let Some(message) = error
        {
            (outcome, detail) = (TriedOutcome::Failed, message.trim_end_matches('.').to_owned());
        }
        let spoiled = match probe.purpose {
            Purpose::CallInvalid => "with a wrong value on purpose",
            Purpose::CallIncomplete => "without a required argument on purpose",
            _ => "",
        };
        let parts = [spoiled, &detail].into_iter().filter(|part| !part.is_empty());
        Tried {
            subject: probe.subject.clone(),
            revision: case.revision,
            in_other_era,
            command: String::new(),
            method: probe.method.clone(),
            params: probe.params.clone(),
            outcome,
            is_spoiled: !spoiled.is_empty(),
            detail: parts.collect::<Vec<_>>().join(": "),
            elapsed: probe.elapsed,
            tokens: probe.result().map_or(0, |result| tokens::of_result(result.value())),
            frame: probe.frame,
        }
    };
    // A call that the lock stopped has no frame: it was never sent.
    let sent = case.evidence.probes.iter().filter(|probe| is_tried(probe) && probe.frame.is_some());
    sent.map(row).collect()
}
