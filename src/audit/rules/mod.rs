//! The rules: each is a pure function of the evidence, in one file with its words and fixtures.

mod authorization;
mod calls;
mod case;
pub mod client;
pub mod coverage;
mod extensions;
#[cfg(test)]
mod fixture;
pub mod hosts;
mod http;
#[cfg(not(target_arch = "wasm32"))]
pub mod manual;
mod outcome;
mod prompts;
mod protocol;
mod reading;
mod resources;
mod tally;
mod tools;

use super::evidence::Area;
use super::finding::{Group, Severity};
pub use case::Case;
pub use outcome::failure;
pub use reading::tokens::{of_result as result_tokens, tool_costs};
pub use tally::Tally;

pub struct Rule {
    /// Public: people put it in `--ignore`.
    pub id: &'static str,
    /// The usual level. The explanation says where a finding gets another.
    pub severity: Severity,
    /// What holds when the rule passes.
    pub title: &'static str,
    pub explanation: &'static str,
    pub fix: &'static str,
    /// With a gap in the scope in one of these, the rule cannot pass.
    pub needs: &'static [Area],
    /// It needs no probe, so it also judges the traffic of ordinary use.
    pub passive: bool,
    pub check: fn(&Case, &mut Tally),
    #[cfg(test)]
    fixtures: fn() -> fixture::Fixtures,
}

/// A rule as the manual has it.
#[cfg_attr(
    target_arch = "wasm32",
    expect(dead_code, reason = "The page shows only the explanation")
)]
pub struct Words {
    pub group: Group,
    pub id: &'static str,
    pub severity: Severity,
    pub passive: bool,
    pub title: &'static str,
    pub explanation: &'static str,
    pub fix: &'static str,
}

/// The rules on a server, and then those on a host.
pub fn documented() -> impl Iterator<Item = Words> {
    let words = |(group, rule): (Group, &Rule)| {
        let Rule { id, severity, passive, title, explanation, fix, .. } = *rule;
        Words { group, id, severity, passive, title, explanation, fix }
    };
    all().map(words).chain(client::MISTAKES.map(client::rule_of))
}

/// Whether a result or an error says that the server has no such tool.
pub fn denies_tool(answer: &crate::wire::json::Json, name: &str) -> bool {
    if answer.text().len() > 2_000 {
        return false;
    }
    let answer = answer.to_value();
    let text = answer["message"].as_str().or(answer["content"][0]["text"].as_str());
    text.is_some_and(|text| reading::content::denies_existence(text, "tool", "工具", name))
}

/// The rules on a server, in the order of a report.
pub fn all() -> impl Iterator<Item = (Group, &'static Rule)> {
    let groups = [
        (Group::Protocol, protocol::RULES),
        (Group::Http, http::RULES),
        (Group::Authorization, authorization::RULES),
        (Group::Tools, tools::RULES),
        (Group::Calls, calls::RULES),
        (Group::Resources, resources::RULES),
        (Group::Prompts, prompts::RULES),
        (Group::Extensions, extensions::RULES),
    ];
    groups.into_iter().flat_map(|(group, rules)| rules.iter().map(move |rule| (group, rule)))
}

/// The start of what the server said in failing or refusing a request, in quotes.
pub fn failure_text(probe: &super::evidence::Probe) -> Option<String> {
    reading::content::refusal(probe).map(|text| reading::text::quote(&text))
}

/// `RULE[:SUBJECT]`
#[cfg(not(target_arch = "wasm32"))]
pub fn parse_ignore(text: &str) -> Result<super::plan::Ignore, String> {
    let ignore = super::plan::Ignore::new(text);
    manual::find(&ignore.rule).map(|_| ignore)
}

/// What nearly every rule's file uses.
mod prelude {
    pub use serde_json::Value;
    #[cfg(test)]
    pub use serde_json::json;

    #[cfg(test)]
    pub use super::fixture::*;
    pub use super::reading::text::{mentions, quote, some_of};
    pub use super::tally::{Locate, Place};
    pub use super::{Case, Rule, Tally};
    pub use crate::audit::evidence::{
        Area, HttpPurpose, Listed, Origin, Probe, ProbeAnswer, Purpose,
    };
    pub use crate::audit::finding::{Severity, Subject};
    pub use crate::protocol::item::ItemKind;
    pub use crate::protocol::revision::Revision;
    pub use crate::protocol::rpc_error::code;
    pub use crate::wire::flaw::Flaw;

    pub const ALL_LISTS: &[Area] = &[
        Area::List(ItemKind::Tool),
        Area::List(ItemKind::Resource),
        Area::List(ItemKind::Template),
        Area::List(ItemKind::Prompt),
        Area::List(ItemKind::Skill),
    ];
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::evidence::{Evidence, Gap};
    use crate::audit::finding::CheckOutcome;

    #[test]
    fn every_rule_fails_and_passes_its_fixtures() {
        let mut wrong = Vec::new();
        for (group, rule) in all() {
            let run = |evidence: &Evidence| Tally::reach(group, rule, &Case::new(evidence)).0;
            let fixtures = (rule.fixtures)();
            assert!(!fixtures.failing.is_empty() && !fixtures.passing.is_empty(), "{}", rule.id);
            for (index, check) in fixtures.failing.iter().map(run).enumerate() {
                // The first fixture shows the usual level.
                let level = check.severity().map(|found| index > 0 || found == rule.severity);
                if level != Some(true) {
                    wrong.push(format!("failing[{index}]: {check:?}"));
                }
            }
            for (index, check) in fixtures.passing.iter().map(run).enumerate() {
                let is_unseen = index == 0 && matches!(check.outcome, CheckOutcome::NotChecked(_));
                if !check.findings.is_empty() || is_unseen {
                    wrong.push(format!("passing[{index}]: {check:?}"));
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[test]
    fn no_rule_passes_on_what_was_not_gathered() {
        for (group, rule) in all() {
            for area in rule.needs {
                let mut evidence = (rule.fixtures)().passing.remove(0);
                evidence.gaps.push(Gap::missed(*area, "It hung."));
                let check = Tally::reach(group, rule, &Case::new(&evidence)).0;
                assert_eq!(
                    check.outcome,
                    CheckOutcome::NotChecked("It hung.".into()),
                    "{}",
                    rule.id
                );
            }
        }
    }

    #[test]
    fn no_rule_names_a_flag_in_the_page() {
        for (_, rule) in all() {
            let text =
                crate::audit::plan::Controls::Page.adapt(&[rule.explanation, rule.fix].concat());
            assert!(!text.contains("`--"), "{}", rule.id);
        }
    }

    #[test]
    fn an_ignore_keeps_the_colons_of_its_subject_and_needs_a_known_rule() {
        let ignore = parse_ignore("resource-mime:db://a").unwrap();
        assert_eq!((&*ignore.rule, ignore.subject.as_deref()), ("resource-mime", Some("db://a")));
        assert!(parse_ignore("ghost_tool").unwrap_err().contains("ghost-tool"));
    }
}
