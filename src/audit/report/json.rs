//! For scripts. Members may be added under the same format number, but never changed or removed.

use serde_json::{Value, json};

use super::{GENERATOR, Record, escape, overall};
use crate::audit::baseline::change::Comparison;
use crate::audit::finding::{Check, Finding, Report, Severity};
use crate::audit::host::{Checked, HostReport, NO_HOST_WAS_RUN};
use crate::audit::tried::Tried;
use crate::audit::verdict::{Thresholds, Verdict};
use crate::wire::calendar;
use crate::wire::host::CertificateCheck;

const FORMAT: u32 = 1;

pub fn audits(records: &[Record], thresholds: Thresholds) -> String {
    let verdict = overall(records, thresholds);
    if let [only] = records {
        return document(verdict, record(only, thresholds));
    }
    let servers: Vec<_> = records.iter().map(|it| record(it, thresholds)).collect();
    let named = records.iter().flat_map(|record| {
        record.report.iter().flat_map(Report::findings).map(|it| {
            let mut named = finding(it);
            named["server"] = json!(record.name);
            named
        })
    });
    document(
        verdict,
        json!({ "protocolVersion": null, "findings": named.collect::<Value>(), "servers": servers }),
    )
}

pub fn changes(comparison: &Comparison, thresholds: Thresholds) -> String {
    let servers = json!({ "old": comparison.old_server, "new": comparison.new_server, "incomplete": comparison.incomplete });
    document(
        Verdict::of_comparison(comparison, thresholds),
        joined(servers, differences(comparison)),
    )
}

pub(super) fn document(verdict: Verdict, body: Value) -> String {
    escape::json(&format!(
        "{:#}\n",
        joined(json!({ "verdict": verdict, "format": FORMAT, "generator": GENERATOR }), body)
    ))
}

pub(super) fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut first, second) {
        members.extend(more);
    }
    first
}

fn record(record: &Record, thresholds: Thresholds) -> Value {
    let time = calendar::timestamp(record.time);
    let head = json!({
        "verdict": record.verdict(thresholds),
        "name": record.name,
        "address": record.address,
        "time": time,
        "insecure": record.certificate_check == CertificateCheck::None,
        "trustedByHand": record.certificate_check == CertificateCheck::Waived,
        "incomplete": record.incomplete(),
    });
    let body = match &record.report {
        Ok(done) => report(done),
        Err(why) => json!({ "error": why, "protocolVersion": null, "findings": [] }),
    };
    let body =
        joined(body, record.tests.as_ref().map(super::testing::json::members).unwrap_or_default());
    joined(joined(head, body), record.comparison.as_ref().map(differences).unwrap_or_default())
}

fn report(report: &Report) -> Value {
    let counts = report.counted_kinds().map(|(kind, count)| (kind.list_member(), count));
    let severities = [Severity::Error, Severity::Warning, Severity::Info];
    let mut body = json!({
        "server": { "name": report.server_name, "version": report.server_version },
        "protocolVersion": report.revision,
        "protocolVersions": Vec::from_iter(report.revision.into_iter().chain(report.other_revision)),
        "transport": report.transport.map(|transport| transport.label().to_lowercase()),
        "level": report.level,
        "counts": Value::from_iter(counts),
        "called": report.called,
        "summary": Value::from_iter(severities.map(|it| (it.name(), report.count(it)))),
    });
    body["findings"] = report.findings().map(finding).collect();
    body["checks"] = report.checks.iter().map(check).collect();
    body["leftOut"] = report.incomplete.iter().chain(&report.left_out).cloned().collect();
    body["tried"] = report.tried.iter().map(tried).collect();
    body["hosts"] = report.hosts.iter().map(host).collect();
    body["hostsNote"] = NO_HOST_WAS_RUN.into();
    body["toolTokens"] = json!(report.costs);
    report.recorded.iter().for_each(|it| it.add_to_json(&mut body));
    body
}

pub(super) fn finding(finding: &Finding) -> Value {
    json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "subject": finding.subject.to_string(),
        "message": finding.message,
        "fix": finding.fix,
        "frame": finding.frame,
        "pointer": finding.pointer,
    })
}

fn check(check: &Check) -> Value {
    json!({
        "rule": check.rule,
        "group": check.group,
        "outcome": check.outcome.label(),
        "reason": check.outcome.reason(),
        "ignored": check.ignored,
    })
}

fn tried(row: &Tried) -> Value {
    let params = row.params.value();
    json!({
        "subject": row.subject.to_string(),
        "protocolVersion": row.revision,
        "method": row.method,
        "arguments": params.get("arguments").unwrap_or(params),
        "outcome": row.outcome.name(),
        "detail": row.detail,
        "ms": row.elapsed.as_millis() as u64,
        "tokens": row.tokens,
        "frame": row.frame,
        "command": row.command,
    })
}

fn host(report: &HostReport) -> Value {
    let requirement = |it: &Checked| {
        json!({
            "requirement": it.requirement,
            "directory": it.for_directory,
            "outcome": it.standing.label(),
            "detail": it.standing.detail(),
            "source": it.source,
            "date": it.date,
        })
    };
    json!({
        "host": report.host,
        "inHost": report.verdict(),
        "inDirectory": report.directory_verdict(),
        "required": report.is_required,
        "requirements": report.checked.iter().map(requirement).collect::<Value>(),
    })
}

fn differences(comparison: &Comparison) -> Value {
    let not_compared = comparison.incomplete.iter().chain(&comparison.not_compared);
    let body = json!({
        "changes": comparison.changes,
        "compared": comparison.extent(),
        "notCompared": Vec::from_iter(not_compared),
    });
    joined(body, comparison.usage.as_ref().map(|it| json!({ "realCalls": it })).unwrap_or_default())
}
