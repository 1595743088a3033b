//! Holds the published JSON Schema of a tests file in step with the parser.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::file::{self, COMMON_KEYS, FILE_KEYS, KINDS, SENDING_KEYS};
use super::matcher::{MATCHERS, TYPES};
use super::{FORMAT, QUESTIONS, syntax};

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../static/loupe.tests.schema.json")).unwrap()
}

/// By the parser, and by the schema.
fn is_accepted(text: &str) -> [bool; 2] {
    let value = syntax::parse(text).and_then(|it| syntax::value_of(&it.root)).ok().unwrap();
    [file::read(text).is_ok(), jsonschema::validator_for(&schema()).unwrap().is_valid(&value)]
}

fn names(value: &Value) -> BTreeSet<&str> {
    match value {
        Value::Object(members) => {
            assert!(members.values().all(|it| it["description"].is_string()), "{value}");
            members.keys().map(String::as_str).collect()
        }
        list => list.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect(),
    }
}

#[test]
fn it_has_exactly_the_parsers_names() {
    let schema = schema();
    let (definitions, test) = (&schema["definitions"], &schema["definitions"]["test"]);
    assert_eq!(schema["properties"]["format"]["const"], FORMAT);
    assert_eq!(names(&schema["properties"]), FILE_KEYS.into());
    assert_eq!(names(&definitions["matcher"]["properties"]), MATCHERS.into());
    assert_eq!(names(&definitions["type"]["enum"]), TYPES.into());
    let questions = QUESTIONS.map(|(key, _)| key);
    assert_eq!(names(&test["properties"]["answers"]["properties"]), questions.into());
    assert_eq!(test["oneOf"].as_array().unwrap().len(), KINDS.len());
    let mut all = BTreeSet::new();
    for (index, (kind, own)) in KINDS.into_iter().enumerate() {
        let sending: &[&str] = if kind == "ask" { &[] } else { &SENDING_KEYS };
        let keys = BTreeSet::from_iter([&[kind], own, &COMMON_KEYS, sending].concat());
        let required = if kind == "ask" { json!([kind, "expectTool"]) } else { json!([kind]) };
        assert_eq!(test["oneOf"][index]["required"], required);
        assert_eq!(names(&test["oneOf"][index]["propertyNames"]["enum"]), keys);
        all.extend(keys);
    }
    assert_eq!(names(&test["properties"]), all);
}

#[test]
fn both_accept_every_key() {
    let fixture = include_str!("../../../tests/fixtures/tests/format-1.json");
    assert_eq!(is_accepted(fixture), [true; 2]);
    let odd = r#"{"$schema": "x", "format": 1, "tests": [{"tool": "a", "capture": {"é.b-c_1": "$"},
        "expect": {"$": {}, "$.a": [{"$$b": null}], "$.b": {"$contains": [1]}}}]}"#;
    assert_eq!(is_accepted(odd), [true; 2]);
}

#[test]
fn both_refuse_the_same_mistakes() {
    let files = [
        json!([]),
        json!({ "tests": [] }),
        json!({ "format": 1 }),
        json!({ "format": 2, "tests": [] }),
        json!({ "format": 1, "tests": {} }),
        json!({ "format": 1, "tests": [], "test": [] }),
    ];
    let tests = [
        json!(1),
        json!({ "name": "a" }),
        json!({ "tool": 1 }),
        json!({ "resource": "a", "arguments": {} }),
        json!({ "ask": "Why?" }),
        json!({ "ask": " ", "expectTool": "a" }),
        json!({ "ask": "Why?", "expectTool": ["a"] }),
        json!({ "ask": "Why?", "expectTool": null, "expect": {} }),
        json!({ "ask": "Why?", "expectTool": "a", "maxMs": 9 }),
        json!({ "ask": "Why?", "expectTool": "a", "minPassRate": 0 }),
        json!({ "ask": "Why?", "expectTool": "a", "minPassRate": 80 }),
    ];
    let members = [
        ("prompt", json!("a")),
        ("params", json!({})),
        ("expects", json!({})),
        ("name", json!(1)),
        ("arguments", json!([])),
        ("_meta", json!(1)),
        ("maxMs", json!(0)),
        ("maxMs", json!(86_400_001)),
        ("maxMs", json!(1.5)),
        ("expectError", json!("yes")),
        ("expect", json!([])),
        ("expect", json!({ "total": 1 })),
        ("capture", json!({ "1st": "$" })),
        ("capture", json!({ "a b": "$" })),
        ("capture", json!({ "a": "total" })),
        ("answers", json!({ "questions": [] })),
        ("answers", json!({ "sampling": "Yes." })),
        ("answers", json!({ "sampling": [1] })),
        ("answers", json!({ "elicitation": [{ "sure": true }] })),
        ("answers", json!({ "roots": [[]] })),
    ];
    let matchers = [
        json!({ "$contain": "a" }),
        json!({ "$contains": "" }),
        json!({ "$contains": { "$": 1 } }),
        json!({ "$pattern": 1 }),
        json!({ "$type": "text" }),
        json!({ "$type": [] }),
        json!({ "$min": "1" }),
        json!({ "$max": null }),
        json!({ "$length": -1 }),
        json!({ "$length": {} }),
        json!({ "$absent": 1 }),
        json!({ "$absent": true, "$min": 1 }),
        json!({ "$min": 1, "a": 1 }),
        json!([{ "a": { "$ref": "#" } }]),
    ];
    let members = members.into_iter().chain(matchers.map(|it| ("expect", json!({ "$": it }))));
    let tests = tests.into_iter().chain(members.map(|(key, it)| json!({ "tool": "a", key: it })));
    for file in files.into_iter().chain(tests.map(|it| json!({ "format": 1, "tests": [it] }))) {
        assert_eq!(is_accepted(&file.to_string()), [false; 2], "{file}");
    }
}
