use serde_json::{Map, Value, json};

use super::*;

fn places(problems: &[Problem]) -> Vec<(&str, &str)> {
    problems.iter().map(|each| (each.pointer.as_str(), each.keyword.as_str())).collect()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Definitions `0` to `length`, each made from a reference to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let next = |index: usize| json!({ "$ref": format!("#/$defs/{}", index + 1) });
    let mut links: Map<_, _> = (0..length).map(|at| (at.to_string(), link(next(at)))).collect();
    links.insert(length.to_string(), json!({ "type": "string" }));
    json!({ "$ref": "#/$defs/0", "$defs": links })
}

#[test]
fn problems_point_at_their_values() {
    let schema = json!({
        "properties": { "a/b": { "items": { "type": "integer" } } },
        "required": ["id"],
    });
    let mut found = check(&schema, &json!({ "a/b": [1, "2"] })).unwrap();
    found.sort_by(|a, b| a.pointer.cmp(&b.pointer));
    assert_eq!(places(&found), [("/a~1b/1", "type"), ("/id", "required")]);
    assert_eq!(check(&schema, &json!({ "id": 1 })), Ok(vec![]));
}

#[test]
fn big_integers_are_compared_exactly() {
    let schema = parsed(r#"{"type":"integer","maximum":90071992547409920000}"#);
    assert_eq!(check(&schema, &parsed("90071992547409920000")), Ok(vec![]));
    let found = check(&schema, &parsed("90071992547409920001")).unwrap();
    assert_eq!(places(&found), [("", "maximum")]);
    assert!(found[0].message.contains("90071992547409920001"));
}

#[test]
fn a_vast_exponent_is_not_written_out() {
    let schema = parsed(r#"{"type":"number","maximum":5,"multipleOf":0.3}"#);
    assert!(!check(&schema, &parsed("1e999999999")).unwrap().is_empty());
}

#[test]
fn the_dialect_is_2020_12_unless_named() {
    let tuple = json!({ "items": [{ "type": "string" }] });
    assert_eq!(places(&schema_problems(&tuple)), [("/items", "type")]);
    let mut named = tuple;
    named["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    assert_eq!(schema_problems(&named), []);
    assert_eq!(places(&check(&named, &json!([1])).unwrap()), [("/0", "type")]);
    let unknown = json!({ "$schema": "https://example.invalid/dialect", "type": "string" });
    assert_eq!(schema_problems(&unknown), []);
    assert_eq!(places(&check(&unknown, &json!(1)).unwrap()), [("", "type")]);
}

#[test]
fn references_that_lead_nowhere_are_located() {
    for reference in ["#/$defs/Gone", "#gone", "https://example.invalid/a.json#/x", "./b.json"] {
        let schema = json!({ "properties": { "a": { "$ref": reference } } });
        assert_eq!(places(&schema_problems(&schema)), [("/properties/a/$ref", "$ref")]);
        assert!(matches!(check(&schema, &json!({})), Err(Unchecked::BadSchema(_))));
    }
}

#[test]
fn references_resolve_by_id_anchor_and_meta_schema() {
    let schema = json!({
        "$id": "https://example.invalid/root",
        "properties": {
            "a": { "$ref": "inner" },
            "b": { "$ref": "#word" },
            "c": { "$ref": "https://json-schema.org/draft/2020-12/schema" },
            "$ref": { "default": { "$ref": "#/not/a/reference" } },
        },
        "$defs": { "i": { "$id": "inner", "type": "null" }, "w": { "$anchor": "word", "type": "string" } },
    });
    assert_eq!(schema_problems(&schema), []);
    let found = check(&schema, &json!({ "a": 1, "b": 1, "c": {} })).unwrap();
    assert_eq!(places(&found), [("/a", "type"), ("/b", "type")]);
}

#[test]
fn a_subschema_keeps_the_references_of_its_root() {
    let root = json!({
        "properties": { "größe %": { "$ref": "#/$defs/Size" } },
        "$defs": { "Size": { "enum": ["s", "m"] } },
    });
    assert_eq!(check_at(&root, "/properties/größe %", &json!("s")), Ok(vec![]));
    let found = check_at(&root, "/properties/größe %", &json!("xl")).unwrap();
    assert_eq!(places(&found), [("", "enum")]);
}

#[test]
fn a_union_reports_the_branch_that_was_meant() {
    let nullable = json!({ "anyOf": [{ "type": "string", "minLength": 3 }, { "type": "null" }] });
    assert_eq!(places(&check(&nullable, &json!("a")).unwrap()), [("", "minLength")]);
    assert_eq!(places(&check(&nullable, &json!(1)).unwrap()), [("", "anyOf")]);
    let branch =
        |kind, field| json!({ "properties": { "kind": { "const": kind } }, "required": [field] });
    let tagged = json!({ "oneOf": [branch("cat", "lives"), branch("dog", "breed")] });
    let found = check(&tagged, &json!({ "kind": "dog" })).unwrap();
    assert_eq!(places(&found), [("/breed", "required")]);
}

#[test]
fn formats_matter_only_in_what_a_user_typed() {
    let schema = json!({ "format": "date" });
    assert_eq!(check(&schema, &json!("soon")), Ok(vec![]));
    assert_eq!(places(&check_formats(&schema, &json!("soon")).unwrap()), [("", "format")]);
}

#[test]
fn schemas_that_explode_are_refused() {
    let doubling = chain(60, |next| json!({ "anyOf": [next.clone(), next] }));
    let long = chain(3_000, |next| json!({ "allOf": [next] }));
    for schema in [doubling, long, json!({ "$ref": "#" })] {
        assert_eq!(check(&schema, &json!(1)), Err(Unchecked::TooComplex));
        assert_eq!(schema_problems(&schema), []);
    }
    let pattern = json!({ "pattern": "^(a|(?=a)a|aa)+\\1$" });
    assert_eq!(check(&pattern, &json!("a".repeat(60) + "!")), Err(Unchecked::TooComplex));
}

#[test]
fn a_large_value_is_checked_and_never_quoted() {
    let mut rows = vec![json!({ "n": 1 }); 110_000];
    rows.push(json!({ "n": "x".repeat(5_000) }));
    let schema = json!({ "items": { "properties": { "n": { "type": "integer" } } } });
    let found = check(&schema, &rows.into()).unwrap();
    assert_eq!(places(&found), [("/110000/n", "type")]);
    assert_eq!(found[0].message, r#"the value is not of type "integer""#);
}

#[test]
fn a_broken_pattern_is_a_fault_of_the_schema() {
    let schema = json!({ "properties": { "a": { "pattern": "(" } } });
    assert_eq!(schema_problems(&schema)[0].pointer, "/properties/a/pattern");
}
