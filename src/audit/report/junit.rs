//! For a pipeline's test view: a suite for each group of rules, and a case for each rule.

use super::escape::{line, markup};
use super::{Record, groups};
use crate::audit::baseline::change::{Change, Class, Comparison};
use crate::audit::finding::{Check, Severity};

/// The elements that make a case other than passed, and the attributes that count them.
const VERDICTS: [(&str, &str); 3] =
    [("failure", "failures"), ("error", "errors"), ("skipped", "skipped")];

struct Case {
    name: String,
    /// An element of `VERDICTS`, and its message.
    verdict: Option<(&'static str, String)>,
    details: String,
}

type Suite = (String, Vec<Case>);

pub fn audits(records: &[Record], fails_from: Severity) -> String {
    let mut suites = Vec::new();
    for record in records {
        // Test views track cases by name, so the name must outlast a release.
        let own_name = record.report.as_ref().ok().and_then(|report| report.server_name.as_ref());
        let server = record.name.as_ref().or(own_name).unwrap_or(&record.address);
        match &record.report {
            Ok(report) => suites.extend(groups(report).map(|(group, checks)| {
                let cases = checks.iter().map(|it| check(it, fails_from)).collect();
                (format!("{server}.{}", group.title()), cases)
            })),
            Err(why) => {
                let verdict = Some(("error", why.lines().next().unwrap_or_default().to_owned()));
                let case = Case { name: "connect".to_owned(), verdict, details: why.clone() };
                suites.push((server.clone(), vec![case]));
            }
        }
        suites
            .extend(record.comparison.iter().map(|it| (format!("{server}.Baseline"), classes(it))));
    }
    document(&suites)
}

pub fn changes(comparison: &Comparison) -> String {
    document(&[("Baseline".to_owned(), classes(comparison))])
}

fn check(check: &Check, fails_from: Severity) -> Case {
    let mut details = String::new();
    for row in check.rows() {
        for it in row {
            details += &line(&format!("{}: {}: {}", it.severity.name(), it.subject, it.message));
            details.push('\n');
        }
        details.extend(row.first().map(|first| format!("Fix: {}\n", first.fix)));
    }
    let failure = check.findings.first().filter(|gravest| gravest.severity >= fails_from);
    let failure = failure.map(|it| ("failure", format!("{}: {}", it.subject, it.message)));
    let skipped =
        check.outcome.reason().map(|why| ("skipped", format!("{}: {why}", check.outcome.label())));
    Case { name: check.rule.clone(), verdict: failure.or(skipped), details }
}

fn classes(comparison: &Comparison) -> Vec<Case> {
    let case = |class: Class| {
        let sentence = |change: &Change| line(&format!("{}: {}", change.subject, change.message));
        let sentences: Vec<_> = comparison.of_class(class).map(sentence).collect();
        let first = sentences.first().filter(|_| class == Class::Breaking);
        let verdict = first.map(|first| ("failure", first.clone()));
        Case { name: format!("{} changes", class.name()), verdict, details: sentences.join("\n") }
    };
    Class::ALL.map(case).into()
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let counted = VERDICTS.map(|(element, attribute)| {
        let with_it =
            cases.clone().filter(|case| case.verdict.as_ref().is_some_and(|it| it.0 == element));
        format!(r#" {attribute}="{}""#, with_it.count())
    });
    format!(r#"tests="{}"{}"#, cases.count(), counted.concat())
}

fn document(suites: &[Suite]) -> String {
    let attribute = |text: &str| markup(&line(text));
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!(
        "<testsuites name=\"mcp-loupe\" {}>\n",
        counts(suites.iter().flat_map(|it| &it.1))
    );
    for (suite, cases) in suites {
        let suite = attribute(suite);
        xml += &format!("  <testsuite name=\"{suite}\" {}>\n", counts(cases.iter()));
        for Case { name, verdict, details } in cases {
            let details = markup(details);
            let body = match verdict {
                Some((element, message)) => {
                    format!("<{element} message=\"{}\">{details}</{element}>", attribute(message))
                }
                None if details.is_empty() => details,
                None => format!("<system-out>{details}</system-out>"),
            };
            xml += &format!(
                "    <testcase classname=\"{suite}\" name=\"{}\">{body}</testcase>\n",
                attribute(name)
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
