//! A load run in each of the five formats.

use serde_json::{Value, json};

use super::super::text::{BOLD, DIM, Page};
use super::super::{GENERATOR, Style, escape, html, json, junit, markdown};
use super::chart::chart;
use super::{COLUMNS, LoadRecord, causes, millis, said};
use crate::audit::load::{Cause, Percentiles, TestTally};
use crate::wire::calendar;
use crate::wire::host::CertificateCheck;

pub fn text(record: &LoadRecord, style: Style) -> String {
    let mut page = Page { text: String::new(), style };
    page.verdict(record.load.verdict(), &record.grounds());
    record.remarks().iter().flat_map(|it| it.lines()).for_each(|it| page.write(2, &[("", it)]));
    page.write(0, &[]);
    for (label, value) in record.facts() {
        page.write(2, &[(DIM, &format!("{label:10}")), ("", &value)]);
    }
    page.write(0, &[]);
    let mut rows = record.rows();
    rows.insert(0, COLUMNS.map(String::from).into());
    let width = |at: usize| rows.iter().map(|row| row[at].len()).max().unwrap_or(0) + 2;
    let widths = Vec::from_iter((1..COLUMNS.len()).map(width));
    // The name comes last, where its length moves nothing.
    for (at, row) in rows.iter().enumerate() {
        let cells = row[1..].iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}"));
        let line = format!("{}  {}", cells.collect::<String>(), row[0]);
        page.write(0, &[(if at == 0 { DIM } else { "" }, &line)]);
    }
    for (test, causes) in record.faults() {
        page.write(0, &[]);
        page.write(0, &[(BOLD, &test)]);
        causes.iter().flat_map(|it| it.lines()).for_each(|it| page.write(2, &[("", it)]));
    }
    page.text
}

pub fn markdown(record: &LoadRecord) -> String {
    let (verdict, title) = (record.load.verdict().title(), escape::markdown(&record.title()));
    let item = |text: &String| format!("- {}\n", escape::markdown(text));
    let mut text = format!("# {verdict}: load on {title}\n\n**{}**\n\n", record.grounds());
    text.extend(record.remarks().iter().map(item));
    text += &format!("\n| {} |\n|---|{}\n", COLUMNS.join(" | "), "--:|".repeat(COLUMNS.len() - 1));
    for row in record.rows() {
        // With no backtick there is no code span, in which a bar would end the cell.
        let name = escape::markdown(&row[0].replace('`', "'"));
        text += &format!("| {name} | {} |\n", row[1..].join(" | "));
    }
    text.push('\n');
    text.extend(record.facts().iter().map(|(label, it)| item(&format!("{label}: {it}"))));
    text.push('\n');
    for (test, causes) in record.faults() {
        let causes = markdown::block("text", &causes.join("\n"), "");
        text += &format!("## {}\n\n{causes}\n", escape::markdown(&test));
    }
    text + &format!("Made by {GENERATOR}.\n")
}

pub fn html(record: &LoadRecord) -> String {
    let (verdict, title) = (record.load.verdict(), record.title());
    let cells = |tag: &str, row: &[String]| -> String {
        let cells = row.iter().map(|it| format!("<{tag}>{}</{tag}>", html::text(it)));
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    let fact =
        |(label, it): &(&str, String)| format!("<dt>{label}</dt><dd>{}</dd>", html::text(it));
    let fault = |(test, causes): &(String, Vec<String>)| {
        let (test, causes) = (html::text(test), escape::markup(&causes.join("\n")));
        format!("<div class=\"entry\"><p><b>{test}</b></p><pre>{causes}</pre></div>\n")
    };
    let body = format!(
        "{}<h1>Load on {}</h1>\n<dl>{}</dl>\n{}<div class=\"load\"><table>\n{}{}</table></div>\n{}",
        html::banner(verdict, &record.grounds(), &record.remarks()),
        html::text(&title),
        record.facts().iter().map(fact).collect::<String>(),
        html::section("Latency", chart(&record.load.tally)),
        cells("th", &COLUMNS.map(String::from)),
        record.rows().iter().map(|row| cells("td", row)).collect::<String>(),
        html::section("Causes", record.faults().iter().map(fault).collect()),
    );
    html::document(&format!("{}: load on {title}", verdict.title()), &body)
}

pub fn junit(record: &LoadRecord) -> String {
    let (load, rows) = (&record.load, record.rows());
    let figures = |row: &[String]| {
        let pairs = COLUMNS.iter().zip(row).skip(1).map(|(label, it)| format!("{label} {it}"));
        Vec::from_iter(pairs).join(", ")
    };
    let mut first = junit::verdict(load.verdict(), &record.grounds(), &record.remarks());
    first.details += &figures(&rows[0]);
    first.time = load.elapsed;
    let case = |(test, row): (&TestTally, &Vec<String>)| {
        let causes = causes(test);
        let ending = match (test.errors, test.skipped, test.calls) {
            (1.., ..) => Some(("failure", format!("{} failed", test.errors))),
            (_, 1.., _) => Some(("skipped", causes.join(" "))),
            (.., 0) => Some(("skipped", "Its turn never came.".to_owned())),
            _ => None,
        };
        let details = [vec![figures(row)], causes].concat().join("\n");
        junit::Case { name: row[0].clone(), ending, details, ..junit::Case::default() }
    };
    let (server, cases) = (record.title(), load.tally.tests.iter().zip(&rows[1..]).map(case));
    junit::document(&[
        (format!("{server}.Verdict"), vec![first]),
        (format!("{server}.Load"), cases.collect()),
    ])
}

pub fn json(record: &LoadRecord) -> String {
    let (load, tally) = (&record.load, &record.load.tally);
    let latency = |latency: Option<Percentiles>| {
        json!(latency.map(|it| {
            let [p50, p90, p95, p99, max] = [it.p50, it.p90, it.p95, it.p99, it.max].map(millis);
            json!({ "p50": p50, "p90": p90, "p95": p95, "p99": p99, "max": max })
        }))
    };
    let cause =
        |it: &Cause| json!({ "outcome": it.first.outcome, "count": it.count, "first": said(it) });
    let test = |it: &TestTally| {
        let outcome = match (it.errors, it.skipped, it.calls) {
            (1.., ..) => "failed",
            (0, 0, 1..) => "passed",
            _ => "skipped",
        };
        json!({
            "name": record.name_of(it),
            "line": it.line,
            "outcome": outcome,
            "calls": it.calls,
            "errors": it.errors,
            "skipped": it.skipped,
            "latencyMs": latency(it.latency()),
            "causes": it.causes.iter().map(cause).collect::<Value>(),
            "ofOtherCauses": it.of_other_causes(),
        })
    };
    let timeline = tally.spans.iter().enumerate().map(|(at, it)| {
        let (from, times) = (millis(tally.span * at as u32), latency(it.latency()));
        json!({ "fromMs": from, "calls": it.calls, "errors": it.errors, "latencyMs": times })
    });
    let rounded = |figure: f64| (figure * 100.0).round() / 100.0;
    let body = json!({
        "address": record.address(),
        "protocolVersion": record.server.as_ref().map(|it| it.revision.name()),
        "insecure": record.certificate_check == CertificateCheck::None,
        "file": record.file,
        "time": calendar::timestamp(record.time),
        "concurrency": load.pace.concurrency,
        "rate": load.pace.rate,
        "durationMs": millis(load.pace.duration),
        "maxP95Ms": load.max_p95.map(millis),
        "elapsedMs": millis(load.elapsed),
        "calls": tally.calls(),
        "throughput": rounded(load.throughput()),
        "errors": tally.errors(),
        "skipped": tally.skipped(),
        "unsent": load.unsent,
        "heldBack": load.held_back,
        "latencyMs": latency(tally.latency()),
        "loupeBusy": load.busy.map(rounded),
        "stopped": record.stop(),
        "remarks": record.remarks(),
        "tests": tally.tests.iter().map(test).collect::<Value>(),
        "timeline": timeline.collect::<Value>(),
    });
    json::document(load.verdict(), body)
}
