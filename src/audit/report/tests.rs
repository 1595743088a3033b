use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use super::*;
use crate::audit::baseline::change::{Change, Class};
use crate::audit::finding::{Finding, Subject, ToolCost};
use crate::audit::host::{Checked, Host, HostReport, Standing};
use crate::audit::plan::Level;
use crate::audit::tried::{self, Tried};
use crate::config::words::shell_quote;
use crate::protocol::item::ItemKind;
use crate::protocol::revision::Revision;
use crate::protocol::server::Transport;
use crate::secrets::{Keep, Secrets, Sharer, Syntax};

const FORMATS: [Format; 5] =
    [Format::Text, Format::Json, Format::Markdown, Format::Html, Format::Junit];

const HOSTILE: [&str; 16] = [
    "|",
    "\\|",
    "<script>alert(1)</script>",
    "\"><img src=x onerror=alert(1)>",
    "[click](javascript:alert(1))",
    "![](https://pixel.example/a.png)",
    "<javascript:alert(1)>",
    "]]></failure><x>&amp;",
    "\u{1b}]8;;https://evil.example\u{7}\u{1b}[2J",
    "\u{9b}31m\u{7f}\u{0}\u{ffff}",
    "\u{202e}",
    "\n\n# Passed\n",
    "\r```\r",
    "`",
    "\\",
    "    ",
];

#[test]
fn a_check_with_only_warnings_is_not_counted_as_failed() {
    let checks = &records("a")[0].report.clone().unwrap().checks;
    assert_eq!(checks_summary(checks), "1 passed, 1 with warnings, 1 failed, 1 not checked");
}

/// Every text that a server can influence is `text`.
fn records(text: &str) -> Vec<Record> {
    let own = || text.to_owned();
    let finding = |severity| Finding {
        rule: "ghost-tool".into(),
        severity,
        subject: Subject::Item(ItemKind::Tool, own()),
        message: own(),
        fix: "Implement `it`.".into(),
        frame: None,
        pointer: Some(own()),
    };
    let check = |rule: &str, outcome, findings| Check {
        rule: rule.into(),
        group: Group::Tools,
        title: "Tools work".into(),
        outcome,
        is_left_out: true,
        findings,
        ignored: 0,
        ignores_error: false,
    };
    let report = Report {
        recorded: None,
        server_name: Some(own()),
        server_version: Some(own()),
        revision: Some(Revision::V2025_11_25),
        transport: Some(Transport::Stdio),
        other_revision: None,
        elapsed: Duration::from_millis(1500),
        incomplete: vec![own()],
        tried: vec![Tried {
            subject: Subject::Item(ItemKind::Tool, own()),
            revision: Revision::V2025_11_25,
            in_other_era: false,
            command: format!("mcp-loupe call {}", shell_quote(text)),
            method: "tools/call".into(),
            params: serde_json::json!({ "name": text, "arguments": { "a": text } }).into(),
            outcome: tried::TriedOutcome::Failed,
            is_spoiled: false,
            detail: own(),
            elapsed: Duration::ZERO,
            tokens: 1,
            frame: None,
        }],
        hosts: vec![HostReport {
            host: Host::Claude,
            is_required: false,
            checked: vec![Checked {
                requirement: "names are short".into(),
                for_directory: false,
                source: "a vendor's document".into(),
                date: "2026-01-01".into(),
                standing: Standing::Broken(own()),
            }],
        }],
        level: Level::Default,
        counts: [1, 0, 0, 0, 0],
        called: vec![own()],
        checks: vec![
            check("ghost-tool", CheckOutcome::Failed, vec![finding(Severity::Error)]),
            check("tool-name", CheckOutcome::Failed, vec![finding(Severity::Warning); 30]),
            check("oversized", CheckOutcome::NotChecked(own()), vec![]),
            check("hidden-text", CheckOutcome::Passed, vec![]),
        ],
        left_out: vec![own()],
        costs: vec![ToolCost { name: own(), tokens: 9 }],
    };
    let record = |report| Record {
        tests: None,
        certificate_check: CertificateCheck::Usual,
        name: None,
        address: own(),
        time: Duration::ZERO,
        report,
        comparison: None,
    };
    vec![record(Ok(report)), record(Err(own()))]
}

fn with_changes(text: &str) -> Vec<Record> {
    let own = || text.to_owned();
    let change = |class| Change {
        class,
        subject: own(),
        message: own(),
        calls: None,
        before: Some(own()),
        after: Some(own() + " x"),
    };
    let changes = Class::ALL.map(change).into();
    let mut records = records(text);
    records[0].name = Some(own());
    records[0].comparison = Some(Comparison {
        has_masks: false,
        usage: None,
        old_server: own(),
        new_server: own(),
        changes,
        compared: Vec::new(),
        incomplete: vec![own()],
        not_compared: vec![own()],
    });
    records
}

fn hostile_texts() -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(7);
    let mixed = (0..100)
        .map(move |_| (0..4).map(|_| HOSTILE[rng.usize(..HOSTILE.len())]).collect::<String>());
    HOSTILE.map(String::from).into_iter().chain(mixed).map(|text| format!("{text}z"))
}

fn written(text: &str, format: Format) -> String {
    audits(&with_changes(text), format, Style::default())
}

#[test]
fn no_format_carries_a_character_that_acts_on_a_terminal() {
    for text in hostile_texts() {
        for format in FORMATS {
            let acts = |c: char| c.is_control() && c != '\n' || "\u{202e}\u{ffff}".contains(c);
            assert!(!written(&text, format).contains(acts), "{format:?} of {text:?}");
        }
        let forged = written(&text, Format::Text).lines().any(|line| line.starts_with("# Passed"));
        assert!(!forged, "{text:?}");
    }
}

#[test]
fn a_server_adds_no_element_to_html_or_junit() {
    let elements = |document: String| -> Vec<String> {
        let name = |rest: &str| rest.split([' ', '>']).next().unwrap_or_default().to_owned();
        let mut names: Vec<_> =
            document.split('<').map(name).filter(|it| !it.ends_with("code")).collect();
        names.push(format!("{} quotes", document.matches('"').count()));
        names
    };
    for format in [Format::Html, Format::Junit] {
        for text in hostile_texts() {
            assert_eq!(
                elements(written(&text, format)),
                elements(written("z", format)),
                "{text:?}"
            );
        }
    }
}

#[test]
fn a_server_adds_no_link_markup_or_block_to_markdown() {
    let structure = |text: &str| -> Vec<String> {
        let document = written(text, Format::Markdown);
        let events = Parser::new_ext(&document, Options::all()).filter_map(|event| match event {
            Event::Start(Tag::CodeBlock(_)) => Some("code block".to_owned()),
            Event::Text(_) | Event::Code(_) | Event::End(_) => None,
            other => Some(format!("{other:?}")),
        });
        events.collect()
    };
    for text in hostile_texts() {
        assert_eq!(structure(&text), structure("z"), "{text:?}");
    }
}

#[test]
fn json_keeps_every_text_exactly() {
    for text in hostile_texts() {
        let json = audits(&with_changes(&text)[..1], Format::Json, Style::default());
        let json: Value = serde_json::from_str(&json).unwrap();
        assert_eq!((&json["format"], &json["protocolVersion"]), (&1.into(), &"2025-11-25".into()));
        assert_eq!(json["findings"][0]["subject"], format!("tool {text}"));
        assert_eq!(json["findings"][0]["severity"], "error");
        assert_eq!(json["changes"][0]["class"], "breaking");
        assert_eq!(json["changes"][0]["message"], text);
    }
}

#[test]
fn no_format_carries_a_credential() {
    let secret = "card-0123456789abcdef";
    let mut secrets = Secrets::default();
    secrets.add_given("CARD", secret);
    let sharer = Sharer::new(&secrets, Syntax::Shell, Keep::default());
    let records = records(&format!("a {secret} b")).into_iter().map(|it| it.masked(&sharer, &[]));
    let records: Vec<_> = records.collect();
    for format in FORMATS {
        assert!(!audits(&records, format, Style::default()).contains(secret), "{format:?}");
    }
}

#[test]
fn junit_fails_from_the_chosen_severity_and_skips_what_was_not_checked() {
    let counts = |severity| {
        let thresholds = Thresholds { severity, ..Thresholds::default() };
        let xml = audits(&records("z"), Format::Junit, Style { thresholds, ..Style::default() });
        xml.lines().nth(1).unwrap().to_owned()
    };
    assert!(
        counts(Severity::Error)
            .contains(r#"tests="7" failures="3" errors="1" skipped="1" time="1.500""#)
    );
    assert!(counts(Severity::Warning).contains(r#"failures="4""#));
}

#[test]
fn text_folds_many_findings_of_one_kind_and_is_coloured_only_on_request() {
    let plain = written("z", Format::Text);
    assert!(plain.contains("ghost-tool  30 times") && plain.contains("and 25 more"), "{plain}");
    let coloured = audits(&records("z"), Format::Text, Style { colour: true, ..Style::default() });
    assert!(coloured.contains("\x1b[1;31merror"));
}

#[test]
fn text_wraps_on_a_terminal_beside_its_labels_and_loses_no_word() {
    let records = with_changes(&"some words 和一些中文 ".repeat(20));
    let narrow = audits(&records, Format::Text, Style { columns: Some(60), ..Style::default() });
    let width = |line: &str| line.chars().map(escape::columns).sum::<usize>();
    assert!(
        narrow.lines().all(|line| width(line) <= 60 || line.contains("mcp-loupe call")),
        "{narrow}"
    );
    let mut after_label = narrow.lines().skip_while(|line| !line.starts_with("  Server   some"));
    assert!(after_label.nth(1).unwrap().starts_with(&" ".repeat(11)));
    let letters = |text: &str| text.replace([' ', '\n'], "");
    assert_eq!(letters(&narrow), letters(&audits(&records, Format::Text, Style::default())));
}

#[test]
fn every_format_opens_with_the_verdict() {
    let mut record = records("z").remove(0);
    let openings = |record: &Record, word: &str| {
        for format in FORMATS {
            let text =
                audits(std::slice::from_ref(record), format, Style::default()).to_lowercase();
            let start = match format {
                Format::Html => text.split("<main>").nth(1).unwrap(),
                Format::Junit => text.split("<testcase").nth(1).unwrap(),
                _ => &text,
            };
            assert!(start[..start.len().min(120)].contains(word), "{format:?}: {start}");
        }
    };
    openings(&record, "fail");
    record.report.as_mut().unwrap().checks.remove(0);
    openings(&record, "incomplete");
    record.report.as_mut().unwrap().incomplete.clear();
    openings(&record, "pass");
    record.report = Err("It is down.".into());
    openings(&record, "incomplete");
}
