//! For a pipeline's test view: the verdict, then a suite for each group and a case for each rule.

use std::time::Duration;

use super::escape::{line, markup};
use super::{Record, groups};
use crate::audit::baseline::change::{Change, Class, Comparison};
use crate::audit::finding::{Check, Report};
use crate::audit::host::{HostReport, NO_HOST_WAS_RUN};
use crate::audit::tried::Tried;
use crate::audit::verdict::{Thresholds, Verdict};

/// The elements that make a case other than passed, and the attributes that count them.
const ENDINGS: [(&str, &str); 3] =
    [("failure", "failures"), ("error", "errors"), ("skipped", "skipped")];

#[derive(Default)]
pub(super) struct Case {
    pub(super) name: String,
    /// An element of `ENDINGS`, and its message.
    pub(super) ending: Option<(&'static str, String)>,
    pub(super) details: String,
    pub(super) time: Duration,
}

type Suite = (String, Vec<Case>);

pub fn audits(records: &[Record], thresholds: Thresholds) -> String {
    let (mut verdicts, mut suites) = (Vec::new(), Vec::new());
    for record in records {
        // Test views track cases by name, so the name must outlast a release.
        let own_name = record.report.as_ref().ok().and_then(|report| report.server_name.as_ref());
        let server = record.name.as_ref().or(own_name).unwrap_or(&record.address);
        let mut first =
            verdict(record.verdict(thresholds), &record.grounds(), &record.incomplete());
        match &record.report {
            Ok(report) => {
                first.time = report.elapsed;
                first.details += &tried(report);
                suites.extend(groups(report).map(|(group, checks)| {
                    let cases = checks.iter().map(|it| check(it, report, thresholds)).collect();
                    (format!("{server}.{}", group.title()), cases)
                }));
                suites.extend(
                    report.recorded.iter().map(|it| (format!("{server}.Recording"), it.cases())),
                );
            }
            Err(why) => {
                let ending = Some(("error", why.lines().next().unwrap_or_default().to_owned()));
                let case = Case {
                    name: "connect".to_owned(),
                    ending,
                    details: why.clone(),
                    ..Case::default()
                };
                suites.push((server.clone(), vec![case]));
            }
        }
        verdicts.push((format!("{server}.Verdict"), vec![first]));
        let tests = record.tests.iter().map(super::testing::junit::cases);
        suites.extend(tests.map(|cases| (format!("{server}.Tests"), cases)));
        let changes = record.comparison.iter().map(|it| classes(it, thresholds));
        suites.extend(changes.map(|cases| (format!("{server}.Baseline"), cases)));
    }
    verdicts.append(&mut suites);
    document(&verdicts)
}

pub fn changes(comparison: &Comparison, thresholds: Thresholds) -> String {
    let grounds = format!("{}. {}", comparison.summary(), comparison.extent());
    let first =
        verdict(Verdict::of_comparison(comparison, thresholds), &grounds, &comparison.incomplete);
    document(&[
        ("Verdict".to_owned(), vec![first]),
        ("Baseline".to_owned(), classes(comparison, thresholds)),
    ])
}

/// Many test views know only failures, so an incomplete audit is one too.
pub(super) fn verdict(verdict: Verdict, grounds: &str, incomplete: &[impl AsRef<str>]) -> Case {
    let message = format!("{}: {grounds}", verdict.title());
    let lines = [message.as_str()].into_iter().chain(incomplete.iter().map(AsRef::as_ref));
    let details = lines.map(|it| line(it) + "\n").collect();
    let ending = (verdict != Verdict::Pass).then_some(("failure", message));
    Case { name: "verdict".to_owned(), ending, details, ..Case::default() }
}

fn tried(report: &Report) -> String {
    let row = |row: &Tried| {
        let (outcome, time) = (row.outcome.name(), row.elapsed.as_millis());
        let text = format!(
            "{outcome}: {} {}, {time} ms, {} tokens. {}",
            row.subject,
            row.arguments(),
            row.tokens,
            row.detail
        );
        format!("{}\n  {}\n", line(text.trim_end()), line(&row.command))
    };
    let host = |it: &HostReport| format!("{}: {}\n", it.host.title(), it.summary());
    let note = (!report.hosts.is_empty()).then(|| format!("{NO_HOST_WAS_RUN}\n"));
    report.tried.iter().map(row).chain(report.hosts.iter().map(host)).chain(note).collect()
}

fn check(check: &Check, report: &Report, thresholds: Thresholds) -> Case {
    let mut details = String::new();
    for row in check.rows() {
        for it in row {
            details += &line(&format!("{}: {}: {}", it.severity.name(), it.subject, it.message));
            details.push('\n');
        }
        details.extend(row.first().map(|first| format!("Fix: {}\n", first.fix)));
    }
    let gravest = check.findings.first().filter(|it| it.severity >= thresholds.severity);
    let failure = gravest.map(|it| {
        let element = if thresholds.fails(it, report) { "failure" } else { "error" };
        (element, format!("{}: {}", it.subject, it.message))
    });
    let skipped =
        check.outcome.reason().map(|why| ("skipped", format!("{}: {why}", check.outcome.label())));
    Case { name: check.rule.clone(), ending: failure.or(skipped), details, ..Case::default() }
}

fn classes(comparison: &Comparison, thresholds: Thresholds) -> Vec<Case> {
    let case = |class: Class| {
        let sentence = |change: &Change| {
            let impact = comparison.impact_of(change).unwrap_or_default();
            line(format!("{}: {} {impact}", change.subject, change.message).trim_end())
        };
        let sentences: Vec<_> = comparison.of_class(class).map(sentence).collect();
        let first = sentences.first().filter(|_| class <= thresholds.change);
        let ending = first.map(|first| ("failure", first.clone()));
        let name = format!("{} changes", class.name());
        Case { name, ending, details: sentences.join("\n"), ..Case::default() }
    };
    let real_calls = comparison.usage.as_ref().map(|usage| Case {
        name: "real calls".to_owned(),
        ending: comparison.breaks_calls().then(|| ("failure", format!("It {}.", usage.headline()))),
        details: usage.sentences().iter().map(|it| line(it) + "\n").collect(),
        ..Case::default()
    });
    Class::ALL.map(case).into_iter().chain(real_calls).collect()
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let counted = ENDINGS.map(|(element, attribute)| {
        let with_it =
            cases.clone().filter(|case| case.ending.as_ref().is_some_and(|it| it.0 == element));
        format!(r#" {attribute}="{}""#, with_it.count())
    });
    let time = cases.clone().map(|case| case.time).sum::<Duration>().as_secs_f64();
    format!(r#"tests="{}"{} time="{time:.3}""#, cases.count(), counted.concat())
}

pub(super) fn document(suites: &[Suite]) -> String {
    let attribute = |text: &str| markup(&line(text));
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!(
        "<testsuites name=\"mcp-loupe\" {}>\n",
        counts(suites.iter().flat_map(|it| &it.1))
    );
    for (suite, cases) in suites {
        let suite = attribute(suite);
        xml += &format!("  <testsuite name=\"{suite}\" {}>\n", counts(cases.iter()));
        for Case { name, ending, details, time } in cases {
            let details = markup(details);
            let body = match ending {
                Some((element, message)) => {
                    format!("<{element} message=\"{}\">{details}</{element}>", attribute(message))
                }
                None if details.is_empty() => details,
                None => format!("<system-out>{details}</system-out>"),
            };
            xml += &format!(
                "    <testcase classname=\"{suite}\" name=\"{}\" time=\"{:.3}\">{body}</testcase>\n",
                attribute(name),
                time.as_secs_f64()
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
