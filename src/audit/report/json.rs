//! For scripts. Members may be added under the same format number, but never changed or removed.

use serde_json::{Value, json};

use super::{GENERATOR, Record, escape};
use crate::audit::baseline::change::Comparison;
use crate::audit::finding::{Check, Finding, Report, Severity};
use crate::protocol::calendar;
use crate::protocol::item::ItemKind;

const FORMAT: u32 = 1;

pub fn audits(records: &[Record]) -> String {
    if let [only] = records {
        return document(record(only));
    }
    let servers: Vec<_> = records.iter().map(record).collect();
    let named = records.iter().flat_map(|record| {
        record.report.iter().flat_map(Report::findings).map(|it| {
            let mut named = finding(it);
            named["server"] = json!(record.name);
            named
        })
    });
    document(
        json!({ "protocolVersion": null, "findings": named.collect::<Value>(), "servers": servers }),
    )
}

pub fn changes(comparison: &Comparison) -> String {
    let servers = json!({ "old": comparison.old_server, "new": comparison.new_server });
    document(joined(servers, differences(comparison)))
}

fn document(body: Value) -> String {
    escape::json(&format!(
        "{:#}\n",
        joined(json!({ "format": FORMAT, "generator": GENERATOR }), body)
    ))
}

fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut first, second) {
        members.extend(more);
    }
    first
}

fn record(record: &Record) -> Value {
    let time = calendar::timestamp(record.time);
    let head = json!({ "name": record.name, "address": record.address, "time": time });
    let body = match &record.report {
        Ok(done) => report(done),
        Err(why) => json!({ "error": why, "protocolVersion": null, "findings": [] }),
    };
    joined(joined(head, body), record.comparison.as_ref().map(differences).unwrap_or_default())
}

fn report(report: &Report) -> Value {
    let counts = ItemKind::ALL.map(|kind| (kind.list_member(), report.counts[kind as usize]));
    let severities = [Severity::Error, Severity::Warning, Severity::Info];
    let mut body = json!({
        "server": { "name": report.server_name, "version": report.server_version },
        "protocolVersion": report.revision,
        "transport": report.binding.map(|binding| binding.label().to_lowercase()),
        "level": report.level,
        "counts": Value::from_iter(counts),
        "called": report.called,
        "summary": Value::from_iter(severities.map(|it| (it.name(), report.count(it)))),
    });
    body["findings"] = report.findings().map(finding).collect();
    body["checks"] = report.checks.iter().map(check).collect();
    body["leftOut"] = json!(report.left_out);
    body["toolTokens"] = json!(report.costs);
    body
}

fn finding(finding: &Finding) -> Value {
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

fn differences(comparison: &Comparison) -> Value {
    json!({ "changes": comparison.changes, "notCompared": comparison.not_compared })
}
