//! Collects what one rule saw and found, and turns it into a check.

use std::collections::HashSet;

use super::reading::content;
use super::reading::text::quote;
use super::{Case, Rule};
use crate::audit::evidence::{FlawedFrame, Gap, HttpProbe, Listed, Probe, ProbeAnswer};
use crate::audit::finding::{Check, CheckOutcome, Finding, Group, Severity, Subject};
use crate::audit::plan::Ignore;
use crate::log::frame::FrameId;
use crate::wire::seam::HttpHead;

/// What a finding is about, and the value that shows it.
#[derive(Clone)]
pub struct Place {
    pub subject: Subject,
    pub frame: Option<FrameId>,
    pub pointer: Option<String>,
}

pub trait Locate {
    /// `pointer` starts at an item's definition, or at a probe's result or error.
    fn at(&self, pointer: &str) -> Place;
}

impl Locate for Listed {
    fn at(&self, pointer: &str) -> Place {
        let kind = self.item.kind;
        Place {
            subject: Subject::Item(kind, self.item.key.clone()),
            frame: Some(self.frame),
            pointer: Some(format!("/result/{}/{}{pointer}", kind.list_member(), self.index)),
        }
    }
}

impl Locate for Probe {
    fn at(&self, pointer: &str) -> Place {
        let root = match self.answer {
            ProbeAnswer::Result(_) => Some("/result"),
            ProbeAnswer::Error(_) => Some("/error"),
            _ => None,
        };
        let pointer = root.map(|root| format!("{root}{pointer}"));
        Place { subject: self.subject.clone(), frame: self.frame, pointer }
    }
}

impl From<&HttpProbe> for Place {
    fn from(probe: &HttpProbe) -> Self {
        Self { subject: Subject::Server, frame: probe.frame, pointer: None }
    }
}

/// Something that the server as a whole did, in a frame.
impl From<Option<FrameId>> for Place {
    fn from(frame: Option<FrameId>) -> Self {
        Self { subject: Subject::Server, frame, pointer: None }
    }
}

impl From<&FlawedFrame> for Place {
    fn from(flawed: &FlawedFrame) -> Self {
        let subject = match flawed.method.as_str() {
            "" => Subject::Server,
            method => Subject::Method(method.to_owned()),
        };
        Self { subject, frame: Some(flawed.frame), pointer: None }
    }
}

impl Finding {
    pub(super) fn level(&mut self, severity: Severity) -> &mut Self {
        self.severity = severity;
        self
    }

    /// For what some revisions or cases make a MUST.
    pub(super) fn error_if(&mut self, is_must: bool) -> &mut Self {
        self.level(if is_must { Severity::Error } else { Severity::Warning })
    }

    pub(super) fn fix(&mut self, fix: &str) -> &mut Self {
        fix.clone_into(&mut self.fix);
        self
    }
}

pub struct Tally {
    rule: &'static Rule,
    examined: usize,
    findings: Vec<Finding>,
    /// What the scope asked for and the rule could not judge.
    unseen: Vec<String>,
    /// Those of them that only the rule knows of.
    undecided: Vec<String>,
    /// What lies outside the scope.
    excluded: Vec<String>,
    inapplicable: &'static str,
}

impl Tally {
    /// The check, and sentences on what the rule had before it and could not decide.
    pub fn reach(group: Group, rule: &'static Rule, case: &Case) -> (Check, Vec<String>) {
        let mut tally = Self {
            rule,
            examined: 0,
            findings: Vec::new(),
            unseen: Vec::new(),
            undecided: Vec::new(),
            excluded: Vec::new(),
            inapplicable: "The server has nothing of this kind.",
        };
        let gaps = case.evidence.gaps.iter().filter(|gap| rule.needs.contains(&gap.area));
        gaps.for_each(|gap| tally.note_gap(gap));
        (rule.check)(case, &mut tally);

        let mut findings = std::mem::take(&mut tally.findings);
        findings.extend(case.evidence.noticed.iter().filter(|it| it.rule == rule.id).cloned());
        // Lists are read twice and tools called thrice, so one fault shows several times.
        let mut seen = HashSet::new();
        findings.retain(|one| seen.insert((one.subject.clone(), one.message.clone())));
        let found = findings.len();
        let ignore = &case.evidence.plan.ignore;
        let is_hidden = |one: &Finding| Ignore::any_hides(ignore, one);
        let ignores_error =
            findings.iter().any(|it| it.severity == Severity::Error && is_hidden(it));
        findings.retain(|one| !is_hidden(one));
        findings.sort_by(Finding::order);
        findings.iter_mut().for_each(|one| one.fix = case.evidence.plan.controls.adapt(&one.fix));
        if ignore.iter().any(|ignore| *ignore == Ignore::new(rule.id)) {
            tally.undecided.clear();
        }
        let outcome = match findings.first() {
            Some(gravest) if gravest.severity > Severity::Info => CheckOutcome::Failed,
            None if found > 0 => CheckOutcome::NotChecked("Its findings are ignored.".into()),
            _ => tally.outcome_without_faults(found),
        };
        let (id, title) = (rule.id.to_owned(), rule.title.to_owned());
        let ignored = found - findings.len();
        let is_left_out = tally.unseen.is_empty() && found == 0;
        (
            Check {
                rule: id,
                group,
                title,
                outcome,
                is_left_out,
                ignored,
                ignores_error,
                findings,
            },
            tally.undecided,
        )
    }

    fn outcome_without_faults(&self, advice: usize) -> CheckOutcome {
        let reasons = match self.examined + advice {
            _ if !self.unseen.is_empty() => &self.unseen,
            0 => &self.excluded,
            _ => return CheckOutcome::Passed,
        };
        match reasons.as_slice() {
            [] => CheckOutcome::NotApplicable(self.inapplicable.to_owned()),
            [only] => CheckOutcome::NotChecked(only.clone()),
            [first, rest @ ..] => {
                CheckOutcome::NotChecked(format!("{first} (And {} more.)", rest.len()))
            }
        }
    }

    /// Counts things as examined, and hands them back.
    pub fn each<T>(&mut self, things: impl IntoIterator<Item = T>) -> Vec<T> {
        let things: Vec<_> = things.into_iter().collect();
        self.examined += things.len();
        things
    }

    /// The probes that the server replied to. The others are recorded as not checked.
    pub fn answered<'a>(&mut self, probes: impl Iterator<Item = &'a Probe>) -> Vec<&'a Probe> {
        let (silent, answered): (Vec<_>, Vec<_>) = probes.partition(|probe| {
            matches!(
                probe.answer,
                ProbeAnswer::Silence(_) | ProbeAnswer::Unobserved(_) | ProbeAnswer::Question
            )
        });
        silent.into_iter().for_each(|probe| self.skip_probe(probe));
        self.each(answered)
    }

    /// The same for HTTP probes.
    pub fn heads<'a>(
        &mut self,
        probes: impl Iterator<Item = &'a HttpProbe>,
    ) -> Vec<(&'a HttpProbe, &'a HttpHead)> {
        let heads: Vec<_> = probes
            .filter_map(|probe| {
                let head = probe.head.as_ref().inspect_err(|gap| self.note_gap(gap));
                Some((probe, head.ok()?))
            })
            .collect();
        self.each(heads)
    }

    pub fn flag(&mut self, place: impl Into<Place>, message: impl Into<String>) -> &mut Finding {
        let Place { subject, frame, pointer } = place.into();
        self.findings.push_mut(Finding {
            rule: self.rule.id.to_owned(),
            severity: self.rule.severity,
            subject,
            message: message.into(),
            fix: self.rule.fix.to_owned(),
            frame,
            pointer,
        })
    }

    /// Records, in a whole sentence, that the rule could not decide something. There is no pass then.
    pub fn undecided(&mut self, reason: String) {
        push_new(&mut self.undecided, reason.clone());
        push_new(&mut self.unseen, reason);
    }

    /// Records, in a whole sentence, that something lies outside the scope.
    pub fn exclude(&mut self, reason: String) {
        push_new(&mut self.excluded, reason);
    }

    pub fn note_gap(&mut self, gap: &Gap) {
        let reasons = if gap.in_scope { &mut self.unseen } else { &mut self.excluded };
        push_new(reasons, gap.reason.clone());
    }

    /// The probe gave this rule nothing to judge. What that means for the verdict is its outcome.
    pub fn skip_probe(&mut self, probe: &Probe) {
        let subject = &probe.subject;
        match (&probe.answer, content::refusal(probe)) {
            (ProbeAnswer::Silence(why) | ProbeAnswer::Unobserved(why), _) => {
                push_new(&mut self.unseen, format!("For {subject}, {why}."));
            }
            (ProbeAnswer::Question, _) => {
                self.exclude(format!("For {subject}, the server asks the user a question first."));
            }
            (_, Some(text)) => {
                self.exclude(format!("The {subject} answered with an error: {}.", quote(&text)));
            }
            _ => self.exclude(format!("The {subject} gave nothing to judge.")),
        }
    }

    /// Why the rule does not apply, should it examine nothing.
    pub fn otherwise(&mut self, reason: &'static str) {
        self.inapplicable = reason;
    }
}

fn push_new(reasons: &mut Vec<String>, reason: String) {
    if reasons.last() != Some(&reason) {
        reasons.push(reason);
    }
}
