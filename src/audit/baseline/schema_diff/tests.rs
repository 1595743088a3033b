use serde_json::json;

use super::*;

/// The classes of the changes to a schema, as an input and as an output.
fn classes(old: &Value, new: &Value) -> [String; 2] {
    [Direction::Input, Direction::Output].map(|direction| {
        let changes = compare("tool t", direction, old, new);
        let names: BTreeSet<_> = changes.iter().map(|change| change.class.name()).collect();
        Vec::from_iter(names).join(" ")
    })
}

fn messages(old: &Value, new: &Value) -> Vec<String> {
    compare("tool t", Direction::Input, old, new).into_iter().map(|it| it.message).collect()
}

/// The same schema at the top, and deep inside each kind of container.
fn placements(schema: &str) -> [Value; 5] {
    let schema: Value = serde_json::from_str(schema).unwrap();
    let object = |inner: Value| json!({ "type": "object", "properties": { "p": inner } });
    [
        object(schema.clone()),
        object(json!({ "type": "array", "items": object(schema.clone()) })),
        object(json!({ "anyOf": [{ "type": "null" }, object(schema.clone())] })),
        json!({ "allOf": [{ "$ref": "#/$defs/d" }], "$defs": { "d": object(schema.clone()) } }),
        object(json!({ "type": "object", "additionalProperties": object(schema) })),
    ]
}

fn assert_classes(cases: &[(&str, &str)], expected: [&str; 2], reversed: [&str; 2]) {
    for (old, new) in cases {
        for (old, new) in placements(old).iter().zip(&placements(new)) {
            assert_eq!(classes(old, new), expected, "{old} to {new}: {:?}", messages(old, new));
            assert_eq!(classes(new, old), reversed, "{new} to {old}: {:?}", messages(new, old));
        }
    }
}

#[test]
fn a_tighter_limit_breaks_an_input_and_a_looser_one_leaves_an_output_to_review() {
    let tightened = [
        (r#"{"enum":["a","b"]}"#, r#"{"enum":["a"]}"#),
        (r#"{"type":"string"}"#, r#"{"type":"string","enum":["a"]}"#),
        (r#"{"oneOf":[{"const":"a"},{"const":"b"}]}"#, r#"{"const":"b"}"#),
        (r#"{"type":"boolean"}"#, r#"{"const":true}"#),
        (r#"{"type":"number","maximum":10}"#, r#"{"type":"number","maximum":9.5}"#),
        (r#"{"type":"number","minimum":0}"#, r#"{"type":"number","exclusiveMinimum":0}"#),
        (r#"{"maximum":9007199254740993}"#, r#"{"maximum":9007199254740992}"#),
        (r#"{"type":"string"}"#, r#"{"type":"string","minLength":1}"#),
        (r#"{"type":"string"}"#, r#"{"type":"string","pattern":"^a"}"#),
        (r#"{"type":"array","maxItems":5}"#, r#"{"type":"array","maxItems":4}"#),
        (r#"{"type":"array"}"#, r#"{"type":"array","uniqueItems":true}"#),
    ];
    assert_classes(&tightened, ["breaking", "compatible"], ["compatible", "review"]);
}

#[test]
fn fewer_forms_break_an_input_and_more_forms_break_an_output() {
    let narrowed = [
        (r#"{"type":"number"}"#, r#"{"type":"integer"}"#),
        (r#"{"type":["string","null"]}"#, r#"{"type":"string"}"#),
        (r#"{"anyOf":[{"type":"string"},{"type":"integer"}]}"#, r#"{"type":"integer"}"#),
        ("{}", r#"{"type":["string","integer"]}"#),
        ("true", "false"),
        (r#"{"properties":{"a":{}}}"#, r#"{"properties":{"a":{}},"required":["a"]}"#),
        (r#"{"type":"array"}"#, r#"{"type":"array","items":{"type":"string"}}"#),
        (r#"{"prefixItems":[{"type":"number"}]}"#, r#"{"items":[{"type":"integer"}]}"#),
        (
            r#"{"oneOf":[{"properties":{"k":{"const":1},"a":{}}},{"properties":{"k":{"const":2}}}]}"#,
            r#"{"oneOf":[{"properties":{"k":{"const":2}}}]}"#,
        ),
    ];
    assert_classes(&narrowed, ["breaking", "compatible"], ["compatible", "breaking"]);
}

#[test]
fn a_lost_field_or_another_type_breaks_both() {
    let with_field = r#"{"type":"object","properties":{"a":{"type":"string"}}}"#;
    let required = r#"{"type":"object","properties":{"a":{}},"required":["a"]}"#;
    let (both, neither) = (["breaking"; 2], ["compatible"; 2]);
    assert_classes(&[(with_field, r#"{"type":"object"}"#)], both, neither);
    assert_classes(&[(required, r#"{"type":"object"}"#)], both, ["breaking", "compatible"]);
    assert_classes(&[(r#"{"type":"string"}"#, r#"{"type":"integer"}"#)], both, both);
    let closed = r#"{"type":"object","additionalProperties":false}"#;
    assert_classes(&[(r#"{"type":"object"}"#, closed)], ["breaking", "compatible"], neither);
}

#[test]
fn words_are_wording_and_the_undecidable_is_for_review() {
    let reworded =
        [(r#"{"description":"a"}"#, r#"{"description":"b"}"#), ("{}", r#"{"title":"T"}"#)];
    assert_classes(&reworded, ["wording"; 2], ["wording"; 2]);
    let undecided = [
        (r#"{"pattern":"^a"}"#, r#"{"pattern":"^b"}"#),
        (r#"{"default":1}"#, r#"{"default":2}"#),
        (r#"{"not":{"const":1}}"#, r#"{"not":{"const":2}}"#),
        (r#"{"$ref":"https://a.example"}"#, r#"{"$ref":"https://b.example"}"#),
        ("{}", r#"{"x-mcp-header":"Region"}"#),
    ];
    assert_classes(&undecided, ["review"; 2], ["review"; 2]);
}

#[test]
fn another_spelling_of_the_same_schema_is_no_change() {
    let same = [
        (r#"{"enum":["a","b"],"type":"string"}"#, r#"{"enum":["b","a"]}"#),
        (r#"{"required":["a","b"]}"#, r#"{"required":["b","a"]}"#),
        (r#"{"type":["string","null"]}"#, r#"{"anyOf":[{"type":"null"},{"type":"string"}]}"#),
        (r#"{"enum":["a",null]}"#, r#"{"anyOf":[{"type":"null"},{"const":"a"}]}"#),
        (r#"{"minimum":1.0,"default":2.0}"#, r#"{"minimum":1,"default":2}"#),
        (r#"{"maximum":1e+16}"#, r#"{"maximum":10000000000000000}"#),
        (r#"{"enum":[1E2,-0.0],"multipleOf":1e-05}"#, r#"{"enum":[100,0],"multipleOf":0.00001}"#),
        (r#"{"default":{"a":[-12.50e-1]}}"#, r#"{"default":{"a":[-1.25]}}"#),
        (r#"{"type":"integer","minimum":1}"#, r#"{"type":"integer","exclusiveMinimum":0}"#),
        (r#"{"type":"string","minLength":0}"#, r#"{"allOf":[{"type":"string"}]}"#),
        (r#"{"type":"object","additionalProperties":{}}"#, r#"{"type":"object"}"#),
        (
            r#"{"anyOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}"#,
            r#"{"anyOf":[{"properties":{"b":{}}},{"properties":{"a":{}}}]}"#,
        ),
    ];
    assert_classes(&same, [""; 2], [""; 2]);
    let inline = json!({ "properties": { "a": { "type": "string" } } });
    let referred = json!({ "properties": { "a": { "$ref": "#/$defs/a%20b" } }, "$defs": { "a b": { "type": "string" } } });
    assert_eq!(classes(&inline, &referred), [""; 2]);
}

#[test]
fn a_change_is_named_by_its_path_also_in_a_recursive_schema() {
    let tree = |kind| {
        json!({ "properties": { "root": { "$ref": "#/$defs/node" } }, "$defs": { "node": { "properties": {
            "children": { "type": "array", "items": { "$ref": "#/$defs/node" } },
            "tags": { "type": "array", "items": { "type": kind } },
        }}}})
    };
    let changed = messages(&tree("string"), &tree("integer"));
    assert_eq!(changed, ["Parameter `root.tags[]` changed type from string to integer."]);
}

#[test]
fn a_definition_that_a_condition_refers_to_is_followed() {
    let schema = |n| json!({ "not": { "$ref": "#/$defs/n" }, "$defs": { "n": { "const": n } } });
    assert_eq!(classes(&schema(1), &schema(2)), ["review"; 2]);
}

#[test]
fn a_schema_that_explodes_or_never_ends_is_left_for_review() {
    let pair = json!({ "anyOf": [{ "minLength": 1 }, { "maxLength": 1 }] });
    for schema in
        [json!({ "allOf": vec![pair; 60] }), json!({ "allOf": [{ "$ref": "#" }, { "$ref": "#" }] })]
    {
        assert_eq!(classes(&json!({}), &schema), ["review"; 2]);
    }
}

fn random_schema(rng: &mut fastrand::Rng, depth: usize) -> Value {
    let kinds = ["string", "integer", "number", "null"];
    match rng.usize(..if depth == 0 { 4 } else { 8 }) {
        0 => json!({ "type": rng.choice(kinds) }),
        1 => json!({ "enum": [rng.u8(..3), rng.choice(["a", "b"])] }),
        2 => json!({ "type": "integer", "minimum": rng.u8(..3) }),
        3 => json!({ "type": "string", "maxLength": rng.u8(..3) }),
        4 => json!({ "type": "array", "items": random_schema(rng, depth - 1) }),
        5 => json!({ "anyOf": [random_schema(rng, depth - 1), random_schema(rng, depth - 1)] }),
        _ => {
            let required = vec!["a"; rng.usize(..2)];
            json!({ "type": "object", "properties": { "a": random_schema(rng, depth - 1) }, "required": required })
        }
    }
}

#[test]
fn an_input_that_the_validator_no_longer_accepts_is_always_breaking() {
    let scalars = [
        json!(null),
        json!(0),
        json!(1),
        json!(2),
        json!(0.5),
        json!(""),
        json!("a"),
        json!("b"),
        json!("abc"),
        json!({}),
    ];
    let samples: Vec<_> =
        scalars.iter().flat_map(|it| [it.clone(), json!([it]), json!({ "a": it })]).collect();
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..1_500 {
        let schemas = [random_schema(&mut rng, 2), random_schema(&mut rng, 2)];
        let [old, new] =
            schemas.each_ref().map(|schema| jsonschema::validator_for(schema).unwrap());
        if let Some(lost) = samples.iter().find(|it| old.is_valid(it) && !new.is_valid(it)) {
            let [input, _] = classes(&schemas[0], &schemas[1]);
            assert!(input.contains("breaking"), "{lost} from {} to {}", schemas[0], schemas[1]);
        }
    }
}
