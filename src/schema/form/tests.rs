use serde_json::{Value, json};

use super::draft::{parse, put, write};
use super::entry::Entry;
use super::field::{Control, Field, Property, Schema};
use super::starting::Defaults;
use crate::schema::{pointer, validate};

/// A form as the page drives it.
struct Form {
    schema: Value,
    value: Value,
}

impl Form {
    fn new(schema: Value) -> Self {
        let value = field(schema.clone()).starting_value(Defaults::LeftToServer).unwrap();
        Self { schema, value }
    }

    fn of(properties: Value, required: &[&str]) -> Self {
        Self::new(json!({ "type": "object", "properties": properties, "required": required }))
    }

    fn at(&self, at: &str) -> (Field, bool) {
        pointer::segments(at).fold((field(self.schema.clone()), true), |(parent, _), key| {
            match parent.control {
                Control::Object { properties, .. } => {
                    let property = properties.iter().find(|each| each.name == key).unwrap();
                    (property.schema.field(), property.required)
                }
                Control::List { rest, .. } => (rest.field(), true),
                other => panic!("{other:?} has no members"),
            }
        })
    }

    fn types(&mut self, at: &str, text: &str) -> &Value {
        let (Field { control: Control::Typed(entry), .. }, needed) = self.at(at) else {
            panic!("{at} is not a text box");
        };
        put(&mut self.value, at, entry.read(text, needed));
        &self.value
    }

    fn opens(&mut self, at: &str) -> &Value {
        let value = self.at(at).0.starting_value(Defaults::Filled);
        put(&mut self.value, at, value);
        &self.value
    }

    fn warnings(&self) -> Vec<String> {
        let problems = validate::check_formats(&self.schema, &self.value).unwrap();
        problems.into_iter().map(|problem| problem.pointer).collect()
    }
}

fn field(schema: Value) -> Field {
    Schema::new(schema.into()).field()
}

fn labels(field: &Field) -> Vec<String> {
    match &field.control {
        Control::Choice(choices) => choices.iter().map(|choice| choice.label.clone()).collect(),
        Control::Union(branches) => branches.iter().map(Schema::branch_label).collect(),
        other => panic!("{other:?} offers no choice"),
    }
}

#[test]
fn a_nullable_string_is_a_text_field() {
    let spellings = [
        json!({ "anyOf": [{ "type": "string" }, { "type": "null" }], "default": null }),
        json!({ "type": ["null", "string"] }),
        json!({ "type": "string", "nullable": true }),
    ];
    for spelling in spellings {
        let mut form = Form::of(json!({ "a": spelling }), &[]);
        assert_eq!(form.value, json!({}));
        assert_eq!(form.at("/a").0.kind(), "string or null");
        assert_eq!(form.types("/a", "abc"), &json!({ "a": "abc" }));
        assert_eq!(form.types("/a", "12"), &json!({ "a": "12" }));
    }
}

#[test]
fn an_enum_is_a_dropdown_however_it_is_reached() {
    let form = Form::new(json!({
        "properties": {
            "union": { "anyOf": [{ "enum": ["a", "b"] }, { "type": "null" }] },
            "ref": { "$ref": "#/$defs/Größe" },
            "escaped": { "$ref": "#/$defs/Gr%C3%B6%C3%9Fe" },
            "anchor": { "$ref": "#size" },
            "wrapped": { "anyOf": [{ "allOf": [{ "$ref": "#/$defs/Größe" }] }, { "type": "null" }] },
            "typed": { "type": ["string", "null"], "enum": ["a", "b"] },
            "constants": { "type": "string", "oneOf": [{ "const": "a" }, { "const": "b" }] },
            "titled": { "oneOf": [{ "const": 1, "title": "One" }, { "const": 2, "title": "Two" }] },
        },
        "$defs": { "Größe": { "$anchor": "size", "type": "string", "enum": ["a", "b"] } },
    }));
    for at in ["/union", "/ref", "/escaped", "/anchor", "/wrapped", "/typed", "/constants"] {
        assert_eq!(labels(&form.at(at).0), ["a", "b"], "{at}");
    }
    assert_eq!(labels(&form.at("/titled").0), ["One (1)", "Two (2)"]);
}

#[test]
fn optional_fields_left_alone_are_absent_and_draw_no_complaint() {
    let form = Form::of(
        json!({
            "list": { "type": "array" },
            "number": { "type": "number", "default": 3 },
            "flag": { "type": "boolean" },
            "object": { "properties": { "id": { "type": "integer" } }, "required": ["id"] },
        }),
        &[],
    );
    assert_eq!(form.value, json!({}));
    assert_eq!(form.warnings(), [""; 0]);
}

#[test]
fn an_optional_field_typed_into_and_cleared_is_absent() {
    let mut form =
        Form::of(json!({ "s": { "type": "string" }, "n": { "type": "number" }, "any": {} }), &[]);
    for at in ["/s", "/n", "/any"] {
        assert_ne!(form.types(at, "1"), &json!({}));
        assert_eq!(form.types(at, ""), &json!({}));
    }
}

#[test]
fn a_required_string_left_blank_is_empty_and_can_be_null_or_absent() {
    let mut form = Form::of(json!({ "s": { "type": "string" } }), &["s"]);
    assert_eq!(form.value, json!({ "s": "" }));
    form.types("/s", "x");
    assert_eq!(form.types("/s", ""), &json!({ "s": "" }));
    put(&mut form.value, "/s", Some(Value::Null));
    assert_eq!(form.value, json!({ "s": null }));
    put(&mut form.value, "/s", None);
    assert_eq!(form.value, json!({}));
}

#[test]
fn a_new_row_holds_the_defaults_that_it_shows() {
    let row = json!({
        "properties": { "sku": { "type": "string" }, "count": { "type": "integer", "default": 1 } },
        "required": ["sku"],
    });
    let mut form = Form::of(json!({ "rows": { "type": "array", "items": row } }), &["rows"]);
    assert_eq!(form.opens("/rows/0"), &json!({ "rows": [{ "sku": "", "count": 1 }] }));
    form.opens("/rows/1");
    form.types("/rows/1/sku", "b");
    put(&mut form.value, "/rows/0", None);
    assert_eq!(form.value, json!({ "rows": [{ "sku": "b", "count": 1 }] }));
}

#[test]
fn all_of_is_merged() {
    let mut form = Form::new(json!({ "allOf": [
        { "properties": { "a": { "type": "string" } }, "required": ["a"] },
        { "properties": { "a": { "minLength": 2 }, "b": { "type": "number" } } },
    ] }));
    assert_eq!(form.at("/a").0.constraints(), ["length ≥ 2"]);
    assert_eq!(form.types("/b", "2"), &json!({ "a": "", "b": 2 }));
}

#[test]
fn one_of_objects_is_a_picker_that_follows_the_value() {
    let pet = |kind, key: &str| json!({ "properties": { "kind": { "const": kind }, key: { "type": "string" } } });
    let union = field(json!({
        "properties": { "name": { "type": "string" } },
        "required": ["name"],
        "oneOf": [pet("cat", "fur"), pet("dog", "breed")],
    }));
    assert_eq!(labels(&union), ["cat", "dog"]);
    let Control::Union(branches) = &union.control else { panic!() };
    let dog = branches[1].field().starting_value(Defaults::Filled).unwrap();
    assert_eq!(dog, json!({ "kind": "dog", "name": "" }));
    assert_eq!(Field::branch_for(branches, &dog), 1);
    let cat = json!({ "kind": "cat", "name": "Mo", "fur": "long" });
    assert_eq!(
        branches[1].field().value_after(Some(&cat)),
        Some(json!({ "kind": "dog", "name": "Mo" }))
    );
    assert_eq!(Field::branch_for(branches, &json!({})), 0);

    let Control::Union(types) = field(json!({ "type": ["number", "string"] })).control else {
        panic!()
    };
    assert_eq!([json!(1), json!("1")].map(|value| Field::branch_for(&types, &value)), [0, 1]);
}

#[test]
fn alternatives_that_only_require_leave_the_form_whole() {
    let mut form = Form::new(json!({
        "properties": { "a": { "type": "string" } },
        "anyOf": [{ "required": ["a"] }, { "required": ["b"] }],
        "then": { "properties": { "b": { "type": "number" } } },
    }));
    assert_eq!(form.types("/b", "1"), &json!({ "b": 1 }));
}

#[test]
fn a_schema_that_refers_to_itself_opens_on_demand() {
    let mut form = Form::of(json!({ "name": { "type": "string" }, "next": { "$ref": "#" } }), &[]);
    form.opens("/next");
    form.opens("/next/next");
    assert_eq!(form.types("/next/next/name", "c"), &json!({ "next": { "next": { "name": "c" } } }));
}

#[test]
fn schemas_that_loop_or_multiply_give_a_small_form() {
    let names: Vec<String> = (0..30).map(|index| format!("p{index}")).collect();
    let properties: Value =
        names.iter().map(|name| (name.clone(), json!({ "$ref": "#" }))).collect();
    let form = Form::new(json!({ "properties": properties, "required": names }));
    assert!(form.value.to_string().len() < 5_000);
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let looping = field(json!({ keyword: [{ "$ref": "#" }, { "$ref": "#" }] }));
        assert!(looping.starting_value(Defaults::Filled).is_none_or(|value| value == ""));
    }
}

#[test]
fn numbers_are_read_as_typed_with_every_digit() {
    let mut form = Form::of(json!({ "n": { "type": "number" } }), &[]);
    let cases = [
        ("1.", "1"),
        ("1.5", "1.5"),
        ("1.50", "1.50"),
        ("-.5", "-0.5"),
        (" +007 ", "7"),
        ("0", "0"),
        ("9007199254740993", "9007199254740993"),
        ("123456789012345678901234567890", "123456789012345678901234567890"),
        ("-", r#""-""#),
        ("1,5", r#""1,5""#),
    ];
    for (typed, sent) in cases {
        assert_eq!(form.types("/n", typed)["n"].to_string(), sent);
        assert_eq!(parse(&write(&form.value)).unwrap().text(), format!(r#"{{"n":{sent}}}"#));
    }
}

#[test]
fn broken_json_is_located_and_gives_no_value() {
    assert_eq!(parse(r#"{"a":2,}"#).unwrap_err().to_string(), "Line 1, column 8: trailing comma");
    let error = parse("{\r\n\"名字\": x}").unwrap_err();
    assert_eq!((error.line, error.column), (2, 7));
    assert_eq!(parse("\u{feff}{ \"a\": 1 }\r\n").unwrap().text(), r#"{"a":1}"#);
}

#[test]
fn a_value_that_fails_the_schema_is_kept_with_a_warning() {
    let mut form = Form::of(json!({ "n": { "type": "integer", "maximum": 5 } }), &[]);
    assert_eq!(form.types("/n", "9"), &json!({ "n": 9 }));
    assert_eq!(form.warnings(), ["/n"]);
}

#[test]
fn what_a_box_shows_reads_back_as_the_same_value() {
    let mut random = fastrand::Rng::with_seed(4);
    let pieces = ["1", "0", ".", "-", "e", "\"", " ", "[", "]", "null", "é", "\n"];
    for _ in 0..2_000 {
        let text: String = (0..random.usize(..4)).filter_map(|_| random.choice(pieces)).collect();
        for entry in [Entry::Text, Entry::Number, Entry::Any] {
            for value in [entry.read(&text, true), Some(text.as_str().into())].into_iter().flatten()
            {
                assert_eq!(
                    entry.read(&entry.show(&value), true),
                    Some(value),
                    "{entry:?} {text:?}"
                );
            }
        }
    }
}

fn picked(schema: Value, branch: usize) -> Option<Value> {
    let union = field(schema);
    let Control::Union(branches) = &union.control else { panic!("{union:?}") };
    branches[branch].field().value_after(union.default())
}

#[test]
fn a_unions_default_belongs_to_one_branch() {
    let shape = |name: &str| json!({ "type": "object", "properties": { name: { "type": "number", "default": 1 } } });
    let shapes = json!({ "anyOf": [shape("radius"), shape("side")], "default": { "radius": 1 } });
    assert_eq!(picked(shapes, 1), Some(json!({ "side": 1 })));
    let id = json!({ "anyOf": [{ "type": "integer" }, { "type": "string" }], "default": 5 });
    assert_eq!(picked(id, 1), Some(json!("")));
}

#[test]
fn choices_of_different_types_read_differently() {
    let Control::Choice(all) = field(json!({ "enum": [1, "1", "a"] })).control else { panic!() };
    assert_eq!(Vec::from_iter(all.iter().map(|it| &it.label)), ["1", "\"1\"", "a"]);
}

#[test]
fn a_tag_is_sent_even_if_it_has_a_default() {
    let pet = |kind| json!({ "properties": { "kind": { "const": kind, "default": kind } } });
    let form = Form::of(json!({ "pet": { "oneOf": [pet("cat"), pet("dog")] } }), &["pet"]);
    assert_eq!(form.value, json!({ "pet": { "kind": "cat" } }));
}

#[test]
fn defaults_fill_only_the_blanks_that_have_one() {
    let text = |default: &str| json!({ "type": "string", "default": default });
    let inner = json!({ "properties": { "d": text("d") } });
    let schema = json!({ "properties": {
        "typed": text("a"), "blank": text("b"), "absent": text("c"), "confirm": { "const": true },
        "rows": { "items": inner }, "closed": inner,
    } });
    let mut value = json!({ "typed": "mine", "blank": "", "rows": [{}], "other": 1 });
    field(schema).fill_defaults(&mut value);
    let filled =
        json!({ "typed": "mine", "blank": "b", "rows": [{ "d": "d" }], "other": 1, "absent": "c" });
    assert_eq!(value, filled);
}

/// Walks every field, and gives how many branches of unions it has picked.
fn pick_every_branch(field: &Field, depth: usize, faults: &mut Vec<String>) -> usize {
    let children: Vec<_> = match &field.control {
        _ if depth == 0 => return 0,
        Control::Object { properties, extra } => {
            properties.iter().map(|it| &it.schema).chain(extra).collect()
        }
        Control::List { leading, rest } => leading.iter().chain([rest]).collect(),
        Control::Union(branches) => branches.iter().collect(),
        Control::Typed(_) | Control::Choice(_) => return 0,
    };
    let mut picked = 0;
    for child in children.iter().map(|schema| schema.field()) {
        if let Control::Union(branches) = &field.control {
            let others = branches.iter().map(|it| it.field().starting_value(Defaults::Filled));
            for old in others.chain([field.default().cloned()]) {
                let value = child.value_after(old.as_ref()).unwrap_or(0.into());
                let holds_member = |it: &Property| {
                    value.get(&it.name).is_none_or(|member| it.schema.field().holds(member))
                };
                let is_whole = match &child.control {
                    Control::Object { properties, .. } => properties.iter().all(holds_member),
                    Control::Typed(Entry::Number) => value.is_number(),
                    _ => true,
                };
                faults.extend(
                    (!child.holds(&value) || !is_whole)
                        .then(|| format!("{value} is no {}", child.kind())),
                );
            }
            picked += 1;
        }
        picked += pick_every_branch(&child, depth - 1, faults);
    }
    picked
}

#[test]
#[ignore = "LOUPE_CORPUS must name a file with a server's {\"tools\": […]} on each line"]
fn every_branch_in_a_corpus_gives_a_value_of_its_own() {
    let corpus = std::fs::read_to_string(std::env::var("LOUPE_CORPUS").unwrap()).unwrap();
    let (mut schemas, mut picked, mut faults) = (0, 0, Vec::new());
    for server in corpus.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        for tool in server["tools"].as_array().unwrap() {
            picked += pick_every_branch(&field(tool["inputSchema"].clone()), 8, &mut faults);
            schemas += 1;
        }
    }
    println!("{schemas} schemas, {picked} branches");
    assert_eq!(faults, [""; 0]);
}
