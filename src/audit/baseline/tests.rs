use std::time::Duration;

use serde_json::{Value, json};

use super::change::Comparison;
use super::snapshot::{Snapshot, SnapshotError};
use crate::audit::evidence::{Evidence, List, Listed, Origin, Probe, ProbeAnswer, Purpose};
use crate::audit::finding::Subject;

use crate::log::frame::FrameId;

use crate::protocol::item::{Item, ItemKind};
use crate::protocol::revision::Revision;
use crate::protocol::rpc_error::RpcError;
use crate::protocol::server::{Server, Transport};

const FORMAT_1: &str = include_str!("../../../tests/fixtures/snapshots/format-1.json");
const SECRET: &str = "card-0123456789abcdef";

/// A server's answers.
fn library() -> Value {
    json!({
        "greeting": {
            "serverInfo": { "name": "library", "version": "1.0" },
            "capabilities": { "tools": {}, "resources": { "subscribe": true }, "prompts": {} },
            "instructions": "Find a book before lending it.",
        },
        "tools": [
            {
                "name": "find",
                "description": "Finds a book.",
                "annotations": { "readOnlyHint": true },
                "inputSchema": { "type": "object", "required": ["title", "shelf"], "properties": {
                    "title": { "type": "string" },
                    "shelf": { "enum": ["top", "low"] },
                    "year": { "type": "integer", "maximum": 9007199254740993_u64 },
                }},
                "outputSchema": { "type": "object", "properties": { "id": { "type": "integer" } } },
            },
            { "name": "借阅", "inputSchema": { "type": "object" } },
        ],
        "resources": [{ "uri": "lib://hours", "name": "hours", "mimeType": "text/plain" }],
        "resourceTemplates": [{ "uriTemplate": "lib://books/{id}", "name": "book" }],
        "prompts": [{ "name": "remind", "arguments": [{ "name": "who", "required": true }, { "name": "tone" }] }],
        "read": { "contents": [{ "uri": "lib://hours", "mimeType": "text/plain", "text": "9 to 5" }] },
        "render": { "messages": [{ "role": "user", "content": { "type": "text", "text": "Remind Ann." } }] },
        "call": { "content": [{ "type": "text", "text": r#"{"id":7,"loans":[{"due":"soon"}]}"# }] },
    })
}

fn snapshot(server: &Value) -> Snapshot {
    let list = |kind: ItemKind| {
        let listed = |item: &Value| Listed {
            item: Item::new(kind, item.clone().into()),
            frame: FrameId(0),
            index: 0,
        };
        let items =
            server[kind.list_member()].as_array().into_iter().flatten().map(listed).collect();
        List::new(kind, items, server["cut"] != kind.list_member())
    };
    let probe = |(purpose, member, kind, key): (Purpose, &str, ItemKind, &str)| Probe {
        purpose,
        origin: Origin::Server,
        subject: Subject::Item(kind, key.into()),
        method: match kind {
            ItemKind::Tool => "tools/call".into(),
            ItemKind::Prompt => "prompts/get".into(),
            _ => "resources/read".into(),
        },
        params: json!({}).into(),
        answer: match &server[member] {
            Value::Null => ProbeAnswer::Silence("timed out".into()),
            Value::Number(code) => ProbeAnswer::Error(RpcError::new(code.as_i64().unwrap(), "no")),
            result => ProbeAnswer::Result(result.clone().into()),
        },
        frame: None,
        elapsed: Duration::ZERO,
        was_questioned: false,
        status: None,
    };
    let probes = [
        (Purpose::Read, "read", ItemKind::Resource, "lib://hours"),
        (Purpose::Render, "render", ItemKind::Prompt, "remind"),
        (Purpose::Call, "call", ItemKind::Tool, "find"),
    ];
    let greeting = server["greeting"].clone().into();
    let evidence = Evidence {
        server: Some(Server {
            revision: Revision::V2025_11_25,
            transport: Transport::Stdio,
            greeting,
        }),
        lists: ItemKind::ALL.map(list).into(),
        probes: probes.map(probe).into(),
        ..Evidence::default()
    };

    let mut secrets = crate::secrets::Secrets::default();
    secrets.add_credential("token", SECRET);
    Snapshot::of(&evidence, &secrets).unwrap()
}

/// The library with JSON put at each pointer, or the value there taken away.
fn edited(edits: &[(&str, &str)]) -> Value {
    let mut server = library();
    for (pointer, text) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match (server.pointer_mut(parent).unwrap(), serde_json::from_str::<Value>(text).ok()) {
            (Value::Array(list), None) => drop(list.remove(key.parse().unwrap())),
            (Value::Array(list), Some(value)) => list.push(value),
            (Value::Object(members), None) => drop(members.shift_remove(key).unwrap()),
            (object, value) => object[key] = value.unwrap(),
        }
    }
    server
}

fn compare(old: &Snapshot, new: &Snapshot) -> Comparison {
    super::diff::compare(old, new, crate::audit::plan::Controls::Flags)
}

fn changes(edits: &[(&str, &str)]) -> Comparison {
    compare(&snapshot(&library()), &snapshot(&edited(edits)))
}

fn assert_class(class: &str, cases: &[(&str, &str, &str)]) {
    for (pointer, value, expected) in cases {
        let found = changes(&[(pointer, value)]).changes.into_iter();
        let found = found.map(|it| format!("{} {}: {}", it.class.name(), it.subject, it.message));
        assert_eq!(found.collect::<Vec<_>>(), [format!("{class} {expected}")]);
    }
}

#[test]
#[rustfmt::skip]
fn breaking_changes() {
    assert_class("breaking", &[
        ("/tools/1", "", "tool 借阅: It is gone."),
        ("/prompts/0", "", "prompt remind: It is gone."),
        ("/resources/0", "", "resource lib://hours: It is gone."),
        ("/resourceTemplates/0", "", "template lib://books/{id}: It is gone."),
        ("/greeting/capabilities/prompts", "", "capability prompts: It is gone."),
        ("/greeting/capabilities/resources/subscribe", "false", "capability resources.subscribe: It is gone."),
        ("/tools/0/inputSchema/required/-", r#""year""#, "tool find: Parameter `year` became required."),
        ("/tools/0/inputSchema/properties/year", "", "tool find: Parameter `year` was removed."),
        ("/tools/0/inputSchema/properties/title/type", r#""array""#, "tool find: Parameter `title` changed type from string to array."),
        ("/tools/0/inputSchema/properties/shelf/enum/0", "", r#"tool find: Parameter `shelf` can no longer be "top"."#),
        ("/tools/0/inputSchema/properties/year/minimum", "1450", "tool find: Parameter `year` has a `minimum` of 1450, which was none."),
        ("/tools/0/outputSchema/properties/id", "", "tool find: Output field `id` was removed."),
        ("/tools/0/outputSchema", "", "tool find: Its `outputSchema` was removed."),
        ("/tools/0/execution", r#"{"taskSupport":"required"}"#, "tool find: Its `execution` was added."),
        ("/prompts/0/arguments/1/required", "true", "prompt remind: Argument `tone` became required."),
        ("/prompts/0/arguments/1", "", "prompt remind: Argument `tone` was removed."),
        ("/read", "-32603", "resource lib://hours: It can no longer be read: \"no\"."),
        ("/call", "-32603", "tool find: It now answers with an error: \"no\"."),
        ("/render", "-32603", "prompt remind: It now answers with an error: \"no\"."),
        ("/call/structuredContent", r#"{"id":7,"loans":[{}]}"#, "tool find: Result field `loans[].due` is gone."),
        ("/call/structuredContent", r#"{"id":"7","loans":[]}"#, "tool find: Result field `id` was number and is string."),
    ]);
}

#[test]
#[rustfmt::skip]
fn compatible_changes() {
    assert_class("compatible", &[
        ("/tools/-", r#"{"name":"renew"}"#, "tool renew: It is new."),
        ("/greeting/capabilities/logging", "{}", "capability logging: It is new."),
        ("/greeting/serverInfo/version", r#""1.1""#, "server: Its `version` changed."),
        ("/tools/0/inputSchema/properties/isbn", "{}", "tool find: Parameter `isbn` was added."),
        ("/tools/0/inputSchema/required/0", "", "tool find: Parameter `title` is no longer required."),
        ("/tools/0/inputSchema/properties/shelf/enum/-", "\"mid\"", r#"tool find: Parameter `shelf` can now also be "mid"."#),
        ("/tools/0/outputSchema/properties/title", "{}", "tool find: Output field `title` was added."),
        ("/prompts/0/arguments/-", r#"{"name":"day"}"#, "prompt remind: Argument `day` was added."),
    ]);
}

#[test]
#[rustfmt::skip]
fn changes_of_wording() {
    assert_class("wording", &[
        ("/tools/0/description", r#""Looks for a book.""#, "tool find: Its `description` changed."),
        ("/tools/0/inputSchema/properties/title/description", r#""Any part""#, "tool find: Parameter `title` gained `description`."),
        ("/greeting/instructions", "", "server: The text of its instructions was removed."),
        ("/render/messages/0/content/text", r#""Warn Ann.""#, "prompt remind: It renders differently."),
    ]);
}

#[test]
#[rustfmt::skip]
fn changes_for_review() {
    assert_class("review", &[
        ("/tools/0/annotations", "", "tool find: It lost its read-only mark."),
        ("/read/contents/0/text", r#""9 to 6""#, "resource lib://hours: Its content changed."),
        ("/resources/0/mimeType", r#""text/csv""#, "resource lib://hours: Its `mimeType` changed."),
        ("/call/structuredContent", r#"{"id":null,"loans":[]}"#, "tool find: Result field `id` was number and is null."),
        ("/tools/-", r#"{"name":"find"}"#, "tool find: The list now has 2 of this name, and had 1."),
    ]);
}

/// As the first release wrote it.
fn without_scope(server: &Value) -> Snapshot {
    Snapshot { scope: None, ..snapshot(server) }
}

#[test]
fn a_time_that_is_content_is_compared() {
    let open = |pointer, hours: &str| snapshot(&edited(&[(pointer, &format!("\"Open {hours}\""))]));
    for pointer in [
        "/read/contents/0/text",
        "/render/messages/0/content/text",
        "/tools/0/description",
        "/greeting/instructions",
    ] {
        let (old, new) =
            (open(pointer, "09:00:00 to 17:00:00"), open(pointer, "11:00:00 to 17:00:00"));
        let changes = compare(&old, &new).changes;
        assert_eq!(changes.len(), 1, "{pointer}");
        assert!(changes[0].after.as_ref().unwrap().contains("11:00:00"), "{pointer}");
        assert_eq!(compare(&old, &old).changes, []);
    }
}

fn shuffle(value: &mut Value, rng: &mut fastrand::Rng) {
    match value {
        Value::Array(list) => {
            rng.shuffle(list);
            list.iter_mut().for_each(|it| shuffle(it, rng));
        }
        Value::Object(members) => {
            let mut pairs: Vec<_> = std::mem::take(members).into_iter().collect();
            rng.shuffle(&mut pairs);
            pairs.iter_mut().for_each(|(_, it)| shuffle(it, rng));
            members.extend(pairs);
        }
        _ => {}
    }
}

#[test]
fn the_format_1_fixture_is_written_again_whatever_order_the_server_uses() {
    let (mut server, mut rng) = (library(), fastrand::Rng::with_seed(6));
    for _ in 0..50 {
        assert_eq!(without_scope(&server).to_text(), FORMAT_1);
        shuffle(&mut server, &mut rng);
    }
}

#[test]
fn times_secrets_and_result_values_stay_out() {
    let at = |time: &str| {
        let text = json!(format!("At {time} with {SECRET}")).to_string();
        snapshot(&edited(&[
            ("/greeting/instructions", &text),
            ("/tools/0/description", &text),
            ("/read/contents/0/text", &text),
            ("/render/messages/0/content/text", &text),
            ("/call/structuredContent", &format!(r#"{{"note":{text}}}"#)),
            ("/resources/0/annotations", &format!(r#"{{"lastModified":"{time}"}}"#)),
        ]))
        .to_text()
    };
    let first = at("1970-01-01T03:04:05Z");
    assert_eq!(first, at("1970-01-02T08:09:10Z"));
    assert!(!first.contains(SECRET) && first.contains(r#""note": "string""#), "{first}");
}

#[test]
fn what_was_not_observed_is_never_a_removal() {
    let partial = snapshot(&edited(&[("/tools/1", ""), ("/cut", r#""tools""#), ("/read", "")]));
    let comparison = compare(&snapshot(&library()), &partial);
    assert_eq!(comparison.summary(), "Not fully compared");
    let [list, read] = &comparison.incomplete[..] else { panic!("{comparison:?}") };
    assert!(list.contains("new list of tools") && read.contains("resource lib://hours"));
    assert_eq!(compare(&partial, &snapshot(&library())).summary(), "Not fully compared");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let minified = serde_json::from_str::<Value>(FORMAT_1).unwrap().to_string();
    for saved in [FORMAT_1, &format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n")), &minified] {
        assert_eq!(Snapshot::read(saved.as_bytes()), Ok(without_scope(&library())));
    }
}

#[test]
fn a_damaged_foreign_or_newer_file_is_refused() {
    let refusal = |text: &str| Snapshot::read(text.as_bytes()).unwrap_err();
    assert_eq!(refusal(r#"{"format": 2, "tools": "moved"}"#), SnapshotError::Newer(2));
    for foreign in ["", "[]", "{}", r#"{"format": 1, "findings": []}"#] {
        assert_eq!(refusal(foreign), SnapshotError::Foreign);
    }
    assert_eq!(refusal(&FORMAT_1.replacen('\n', "\n<<<<<<< HEAD\n", 1)), SnapshotError::Conflicted);
    assert_eq!(refusal(&format!("// Ours\n{FORMAT_1}")), SnapshotError::Comment(1));
    assert_eq!(refusal(&FORMAT_1.replacen("1,", "1, # ours", 1)), SnapshotError::Comment(2));
    assert!(matches!(refusal(&FORMAT_1.replacen("1,", "\"1\",", 1)), SnapshotError::Damaged(_)));
    let lacking = refusal(&FORMAT_1.replace(r#""resourceTemplates""#, r#""x""#)).to_string();
    assert!(lacking.contains("missing field `resourceTemplates`"), "{lacking}");
    for length in 1..FORMAT_1.trim_end().len() {
        assert!(Snapshot::read(&FORMAT_1.as_bytes()[..length]).is_err());
    }
}

#[test]
fn a_definition_stays_as_it_is_whatever_it_looks_like() {
    let tool = json!({
        "description": "As postgres://user:password@host, with api_key=abc123xyz since 2024-01-02T03:04:05Z",
        "inputSchema": { "properties": { "id": {
            "description": "Such as 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d, at 09:00:00",
            "enum": ["token:revoke_all"],
        }}},
        "name": "key=PROJ-102",
    });
    assert!(
        snapshot(&edited(&[("/tools/2", &tool.to_string())])).items(ItemKind::Tool).contains(&tool)
    );
}

#[test]
fn a_mask_is_no_change_and_hides_none_beside_it() {
    let with = |tone: &str, shelves: &str| {
        let shelves = ("/tools/0/inputSchema/properties/shelf/enum", shelves);
        snapshot(&edited(&[("/render/messages/0/content/text", &format!("{tone:?}")), shelves]))
    };
    let old =
        with("In [redacted] or eu-1, remind Ann.", r#"["[redacted]", "a:[redacted]", "top"]"#);
    let same =
        compare(&old, &with("In us-1 or [redacted], remind Ann.", r#"["a:b", "low", "top"]"#));
    assert_eq!(same.changes, []);
    assert!(same.not_compared[0].contains("in 2 items"), "{same:?}");
    assert_eq!(compare(&old, &old).summary(), "No changes outside masked text");
    let other = compare(&old, &with("In us-1 or eu-1, remind Bob.", r#"["low", "top"]"#));
    assert_eq!(other.summary(), "1 breaking, 1 wording");
    let quoted =
        compare(&with(r#"Use "[redacted]"."#, "[]"), &with(r#"Use "a". Mail it to "b"."#, "[]"));
    assert_eq!(quoted.summary(), "1 wording");
}

#[test]
fn a_digest_of_masked_text_is_compared_only_with_another() {
    let with = |text: &str| snapshot(&edited(&[("/read/contents/0/text", &format!("{text:?}"))]));
    let masked = with(&format!("Open with {SECRET}"));
    let unknown = compare(&masked, &with("Open with card-fedcba9876543210"));
    assert_eq!(unknown.summary(), "No changes outside masked text");
    assert!(unknown.not_compared[0].contains("resource lib://hours"), "{unknown:?}");
    assert_eq!(compare(&masked, &with(&format!("Shut with {SECRET}"))).changes.len(), 1);
}
