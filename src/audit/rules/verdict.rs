//! Collects what one rule saw and found, and turns it into a check.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::reading::{content, text::quote};
use super::{Case, Rule};
use crate::audit::evidence::{Answer, FlawedFrame, HttpProbe, Listed, Probe};
use crate::audit::finding::{Check, Finding, Group, Outcome, Severity, Subject};
use crate::log::frame::FrameId;
use crate::wire::seam::HttpHead;

/// What a finding is about, and the value that shows it.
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
            Answer::Result(_) => Some("/result"),
            Answer::Error(_) => Some("/error"),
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

pub struct Verdict {
    rule: &'static Rule,
    examined: usize,
    findings: Vec<Finding>,
    skipped: Vec<String>,
    inapplicable: &'static str,
}

impl Verdict {
    pub fn reach(group: Group, rule: &'static Rule, case: &Case) -> Check {
        let gaps = case.evidence.gaps.iter().filter(|gap| rule.needs.contains(&gap.area));
        let mut skipped: Vec<_> = gaps.map(|gap| gap.reason.clone()).collect();
        skipped.dedup();
        let inapplicable = "The server has nothing of this kind.";
        let mut verdict = Self { rule, examined: 0, findings: Vec::new(), skipped, inapplicable };
        (rule.check)(case, &mut verdict);

        let mut findings = std::mem::take(&mut verdict.findings);
        // Lists are read twice and tools called thrice, so one fault shows several times.
        let mut seen = HashSet::new();
        findings.retain(|one| seen.insert((one.subject.clone(), one.message.clone())));
        let found = findings.len();
        let ignore = &case.evidence.plan.ignore;
        findings.retain(|one| !ignore.iter().any(|ignore| ignore.covers(rule.id, &one.subject)));
        findings.sort_by(|a, b| (Reverse(a.severity), &a.fix).cmp(&(Reverse(b.severity), &b.fix)));
        let outcome = match (findings.len(), found) {
            (0, 0) => verdict.outcome_without_findings(),
            (0, _) => Outcome::NotChecked("Its findings are ignored.".into()),
            _ => Outcome::Failed,
        };
        let (id, title) = (rule.id.to_owned(), rule.title.to_owned());
        Check { rule: id, group, title, outcome, ignored: found - findings.len(), findings }
    }

    fn outcome_without_findings(&self) -> Outcome {
        match self.skipped.as_slice() {
            [] if self.examined == 0 => Outcome::NotApplicable(self.inapplicable.to_owned()),
            [] => Outcome::Passed,
            [only] => Outcome::NotChecked(only.clone()),
            [first, rest @ ..] => {
                Outcome::NotChecked(format!("{first} (And {} more.)", rest.len()))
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
        let (silent, answered): (Vec<_>, Vec<_>) = probes
            .partition(|probe| matches!(probe.answer, Answer::Silence(_) | Answer::Unobserved(_)));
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
                let head = probe.head.as_ref().inspect_err(|why| self.skip((*why).clone()));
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

    /// Records, in a whole sentence, that something could not be judged.
    pub fn skip(&mut self, reason: String) {
        if self.skipped.last() != Some(&reason) {
            self.skipped.push(reason);
        }
    }

    pub fn skip_probe(&mut self, probe: &Probe) {
        let subject = &probe.subject;
        self.skip(match (&probe.answer, content::refusal(probe)) {
            (Answer::Silence(why) | Answer::Unobserved(why), _) => format!("For {subject}, {why}."),
            (_, Some(text)) => format!("The request for {subject} was refused: {}.", quote(&text)),
            _ => format!("The {subject} gave nothing to judge."),
        });
    }

    /// Why the rule does not apply, should it examine nothing.
    pub fn otherwise(&mut self, reason: &'static str) {
        self.inapplicable = reason;
    }
}
