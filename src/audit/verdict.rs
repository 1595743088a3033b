//! The one word that a release depends on.

use serde::{Deserialize, Serialize};

use super::baseline::change::{Class, Comparison};
use super::finding::{Finding, Report, Severity};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// Nothing failed, but something that the scope asked for was not seen.
    Incomplete,
    Fail,
}

/// The mildest finding and the mildest change that fail.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub severity: Severity,
    pub change: Class,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { severity: Severity::Error, change: Class::Breaking }
    }
}

impl Thresholds {
    /// A request with no answer shows only that something is unknown, where it left a gap.
    pub fn fails(self, finding: &Finding, report: &Report) -> bool {
        let is_gap = finding.rule == "no-response" && !report.incomplete.is_empty();
        finding.severity >= self.severity && !is_gap
    }
}

impl Verdict {
    pub fn of_report(report: &Report, thresholds: Thresholds) -> Self {
        let fails = report.findings().any(|finding| thresholds.fails(finding, report));
        Self::of(fails, !report.incomplete.is_empty())
    }

    pub fn of_comparison(comparison: &Comparison, thresholds: Thresholds) -> Self {
        let fails = comparison.changes.iter().any(|change| change.class <= thresholds.change);
        Self::of(fails || comparison.breaks_calls(), !comparison.incomplete.is_empty())
    }

    pub fn of(fails: bool, has_gap: bool) -> Self {
        if fails {
            Self::Fail
        } else if has_gap {
            Self::Incomplete
        } else {
            Self::Pass
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Incomplete => "incomplete",
            Self::Fail => "fail",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Pass => "Pass",
            Self::Incomplete => "Incomplete",
            Self::Fail => "Fail",
        }
    }
}
