//! Tests for scripts. Members may be added, but never changed or removed.

use serde_json::{Value, json};

use super::{ONLY_COMPARED, TestsRecord};
use crate::audit::report::json::{self, joined};
use crate::audit::testing::ask::counts::{Asked, Counts};
use crate::audit::testing::result::{Mismatch, TestOutcome, TestResult, TestRun};
use crate::wire::calendar;
use crate::wire::host::CertificateCheck;

pub fn document(record: &TestsRecord) -> String {
    let mut head = json!({
        "name": record.name,
        "address": record.address,
        "time": calendar::timestamp(record.time),
        "insecure": record.certificate_check == CertificateCheck::None,
        "trustedByHand": record.certificate_check == CertificateCheck::Waived,
        "incomplete": record.incomplete(),
    });
    if let Some(error) = &record.error {
        head["error"] = json!(error);
    }
    if let Some([first, second]) = &record.run.compared {
        let address = &record.other_address;
        head["against"] =
            json!({ "first": first, "second": second, "address": address, "note": ONLY_COMPARED });
    }
    json::document(record.verdict(), joined(head, members(&record.run)))
}

pub fn members(run: &TestRun) -> Value {
    let outcomes = [TestOutcome::Passed, TestOutcome::Failed, TestOutcome::Skipped];
    let mut members = json!({
        "testsFile": (!run.file.is_empty()).then_some(&run.file),
        "testsSummary": Value::from_iter(outcomes.map(|it| (it.name(), run.count(it)))),
    });
    let sides = if run.compared.is_some() { ["first", "second"] } else { ["expected", "got"] };
    members["tests"] = run.results.iter().map(|result| test(result, sides)).collect();
    members
}

fn test(result: &TestResult, [left, right]: [&str; 2]) -> Value {
    let mismatch = |it: &Mismatch| json!({ "path": it.path, left: it.expected, right: it.got, "hint": it.hint });
    let mut test = json!({
        "name": result.name,
        "outcome": result.outcome,
        "subject": result.subject,
        "line": (result.line > 0).then_some(result.line),
        "ms": result.elapsed.map(|time| time.as_millis() as u64),
        "reason": result.reason,
        "mismatches": result.mismatches.first.iter().map(mismatch).collect::<Value>(),
        "moreMismatches": result.mismatches.more,
        "command": result.command,
    });
    if !result.rewritten.is_empty() {
        let change = |it: &Mismatch| json!({ "path": it.path, "from": it.expected, "to": it.got });
        test["updated"] = result.rewritten.first.iter().map(change).collect();
        test["moreUpdated"] = result.rewritten.more.into();
    }
    if let Some(it) = &result.asked {
        test["model"] = asked(it);
    }
    if let Some(why) = &result.not_updated {
        test["notUpdated"] = json!(why);
    }
    test
}

fn asked(asked: &Asked) -> Value {
    let counts = |it: &Counts| {
        let instead =
            it.instead.iter().map(|(choice, count)| json!({ "choice": choice, "count": count }));
        json!({ "runs": it.runs, "right": it.right, "unanswered": it.unanswered, "instead": instead.collect::<Value>() })
    };
    let (effect, p) = asked.effect().unzip();
    let baseline = asked
        .baseline
        .as_ref()
        .map(|(name, old)| joined(json!({ "name": name, "effect": effect, "p": p }), counts(old)));
    let tokens = asked.tokens.map(|[input, output]| json!({ "input": input, "output": output }));
    joined(
        joined(json!({ "name": asked.model }), counts(&asked.counts)),
        json!({ "tokens": tokens, "baseline": baseline }),
    )
}
