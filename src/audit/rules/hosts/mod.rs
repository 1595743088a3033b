//! A verdict for each host, by what its vendor publishes.

mod checks;
mod requirements;

use std::iter::once;

pub use requirements::REQUIREMENTS;

use super::Case;
use super::reading::text::some_of;
use super::tally::Place;
use crate::audit::evidence::{Area, Gap};
use crate::audit::finding::{Check, Severity};
use crate::audit::host::{Checked, Host, HostReport, Standing};

pub struct Requirement {
    pub host: Host,
    pub for_directory: bool,
    /// What must hold, as a clause.
    pub text: &'static str,
    /// The vendor's document, and the date of the copy that was read.
    pub source: (&'static str, &'static str),
    pub fix: &'static str,
    pub check: fn(&Case) -> Seen,
}

pub enum Seen {
    /// Where the requirement is broken. With none, it is met.
    Places(Vec<Place>),
    Gap(Gap),
    /// The server has nothing that it applies to.
    Nothing,
}

/// `checks` and `gaps` are the audit's own, on which every host depends too.
pub fn reports(
    case: &Case,
    other_era: Option<&Case>,
    checks: &[Check],
    gaps: &[Gap],
) -> Vec<HostReport> {
    let checked = |requirement: &Requirement| {
        let own = standing((requirement.check)(case));
        let other = other_era.map(|case| standing((requirement.check)(case)));
        let is_worse = |other: &Standing| match own {
            Standing::Broken(_) => false,
            _ => matches!(other, Standing::Broken(_) | Standing::Unknown(_)),
        };
        Checked {
            requirement: requirement.text.to_owned(),
            for_directory: requirement.for_directory,
            source: requirement.source.0.to_owned(),
            date: requirement.source.1.to_owned(),
            standing: other.filter(is_worse).unwrap_or(own),
        }
    };
    let common = Checked {
        requirement: "the server keeps to the protocol, and works".to_owned(),
        for_directory: false,
        source: format!("https://modelcontextprotocol.io/specification/{}", case.revision),
        date: case.revision.name().to_owned(),
        standing: conformance(checks, gaps),
    };
    let report = |host| HostReport {
        host,
        is_required: case.evidence.plan.hosts.contains(&host),
        checked: once(common.clone())
            .chain(REQUIREMENTS.iter().filter(|it| it.host == host).map(checked))
            .collect(),
    };
    Host::ALL.map(report).into()
}

fn conformance(checks: &[Check], gaps: &[Gap]) -> Standing {
    let has_gap = gaps.iter().any(|gap| gap.in_scope);
    // The first two are the user's own demands.
    let counts = |check: &&Check| match check.rule.as_str() {
        "host-requirement" | "inventory" => false,
        "no-response" => !has_gap,
        _ => true,
    };
    let rules = |is_it: fn(&&Check) -> bool| -> Vec<_> {
        checks.iter().filter(counts).filter(is_it).map(|check| &check.rule).collect()
    };
    let broken = rules(|check| check.severity() == Some(Severity::Error));
    let ignored = rules(|check| check.ignores_error);
    if !broken.is_empty() {
        Standing::Broken(some_of(&broken))
    } else if has_gap {
        Standing::Unknown("The audit is incomplete.".to_owned())
    } else if !ignored.is_empty() {
        Standing::NotChecked(format!("Errors of {} are ignored.", some_of(&ignored)))
    } else {
        Standing::Met
    }
}

fn standing(seen: Seen) -> Standing {
    match seen {
        Seen::Places(places) if places.is_empty() => Standing::Met,
        Seen::Places(places) => {
            let mut subjects: Vec<_> = places.iter().map(|it| it.subject.to_string()).collect();
            subjects.dedup();
            Standing::Broken(some_of(&subjects))
        }
        // No host can be said to reach an address that the audit has not seen.
        Seen::Gap(gap) if gap.in_scope || gap.area == Area::Http => Standing::Unknown(gap.reason),
        Seen::Gap(gap) => Standing::NotChecked(gap.reason),
        Seen::Nothing => Standing::NotApplicable,
    }
}
