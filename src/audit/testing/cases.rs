//! Tests of reading, judging, writing and editing tests.

use std::time::Duration;

use serde_json::{Value, json};

use super::draft::{Answer, Draft, Expecting};
use super::edit::{self, Edit, Original};
use super::expect::Matching;
use super::result::Mismatch;
use super::variables::Variables;
use super::{Request, Test, compare, file, inputs, update, with_dependencies};
use crate::config::call::Call;
use crate::secrets::Secrets;
use crate::wire::json::Json;

const KEY: &str = "sk-live-4f9a8b7c6d5e4f3a2b1c";
/// 2026-12-31, at noon.
const NOW: Duration = Duration::from_secs(1_798_718_400);

fn in_file(test: &str) -> String {
    format!("{{\"format\": 1, \"tests\": [\n{test}\n]}}")
}

fn mismatches(test: &Test, answer: &str, variables: &Variables) -> Vec<Mismatch> {
    let answer = Json::parse(answer).unwrap();
    Matching::default().judge(test, answer.value(), variables).unwrap().mismatches.first
}

fn holds(expect: &str, answer: &str) -> bool {
    let test = file::read_test(&format!(r#"{{"tool": "t", "expect": {{{expect}}}}}"#)).unwrap();
    mismatches(&test, answer, &Variables::default()).is_empty()
}

fn secrets() -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add_credential("API_KEY", KEY);
    secrets
}

fn draft(first: &Value, second: &Value, expecting: Expecting) -> Draft {
    Draft {
        first: Some(Answer::Result(first.clone().into())),
        second: Some(Answer::Result(second.clone().into())),
        expecting,
        secrets: secrets(),
        now: NOW,
        ..Draft::of(Request::of(Call::new("tools/call", json!({ "name": "t", "arguments": {} }))))
    }
}

fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    let word = |random: &mut fastrand::Rng| -> String {
        let pieces = [
            "a", "$", "${", "x}", "$type", " | $", "'", "\"", "\\", " ", "\n", "文", "//", "[",
            "~/", "0",
        ];
        (0..random.usize(..4)).filter_map(|_| random.choice(pieces)).collect()
    };
    let count = random.usize(..4);
    match random.u8(..if depth == 0 { 4 } else { 8 }) {
        0 | 1 => word(random).into(),
        2 => random.i8(..).into(),
        3 => Value::Null,
        4 => (0..count).map(|_| random_value(random, depth - 1)).collect(),
        5 => json!([random_value(random, depth - 1)]).to_string().into(),
        _ => (0..count).map(|_| (word(random), random_value(random, depth - 1))).collect(),
    }
}

#[test]
fn each_expectation_can_hold_and_can_fail() {
    let answer = r#"{"n": 99.50, "id": 9007199254740993, "s": "paid in 文", "nil": null, "$ref": "${x}",
        "items": [{"sku": "a", "qty": 2}, {"sku": "b", "qty": 3}], "text": "{\"total\": 7}"}"#;
    for (path, right, wrong) in [
        ("$.n", "9.95e1", "\"99.50\""),
        ("$.id", "9007199254740993", "9007199254740992"),
        ("$.nil", "null", r#"{"$absent": true}"#),
        ("$.gone", r#"{"$absent": true}"#, "null"),
        ("$.s", r#"{"$contains": "paid"}"#, r#"{"$contains": "Paid"}"#),
        ("$.s", r#"{"$pattern": "^paid \\w+"}"#, r#"{"$pattern": "^in"}"#),
        ("$.s", r#"{"$length": 9}"#, r#"{"$length": 11}"#),
        (
            "$.n",
            r#"{"$min": 99.5, "$max": 100}"#,
            r#"{"$min": 99, "$max": 99.4999999999999999999}"#,
        ),
        ("$.n", r#"{"$type": ["null", "number"]}"#, r#"{"$type": "integer"}"#),
        ("$.items", r#"{"$length": {"$min": 2}}"#, r#"{"$length": {"$max": 1}}"#),
        (
            "$.items",
            r#"{"$contains": {"$contains": {"sku": "b"}}}"#,
            r#"{"$contains": {"sku": "b"}}"#,
        ),
        ("$.items[0]", r#"{"qty": {"$type": "integer"}, "sku": "a"}"#, r#"{"sku": "a"}"#),
        ("$.items[*].sku", r#"["a", "b"]"#, r#"["b", "a"]"#),
        ("$.items[*].qty", r#"{"$min": 2, "$length": 2}"#, r#"{"$min": 3, "$length": 2}"#),
        ("$.items[?@.sku=='b'].qty", "3", "2"),
        ("$.items[?@.sku=='b'].sku", r#"{"$length": 1}"#, r#"[]"#),
        ("$.items[?@.sku=='z']", r#"{"$absent": true}"#, r#"{"$length": 0}"#),
        ("$.text | $.total", "7", "8"),
        ("$", r#"{"$contains": {"$$ref": "$${x}"}}"#, r#"{"$contains": {"$$ref": "x"}}"#),
    ] {
        assert!(holds(&format!("\"{path}\": {right}"), answer), "{path} {right}");
        assert!(!holds(&format!("\"{path}\": {wrong}"), answer), "{path} {wrong}");
    }
    assert!(!holds(r#""$.s | $.x": {"$absent": true}"#, answer));
}

#[test]
fn a_mismatch_names_the_value_that_differs() {
    let test =
        file::read_test(r#"{"tool": "t", "expect": {"$.o": {"total": 99.50, "ids": [1, 2]}}}"#)
            .unwrap();
    let found = mismatches(
        &test,
        r#"{"o": {"total": 74.75, "ids": [2, 1], "new": 1}}"#,
        &Variables::default(),
    );
    let rows = found
        .iter()
        .map(|it| (&*it.path, it.expected.as_deref(), it.got.as_deref(), it.hint.is_some()));
    assert_eq!(
        Vec::from_iter(rows),
        [
            ("$.o.total", Some("99.50"), Some("74.75"), false),
            ("$.o.ids", Some("[1, 2]"), Some("[2, 1]"), true),
            ("$.o.new", None, Some("1"), false),
        ]
    );
    assert_eq!(found[0].pointer, "/o/total");
}

#[test]
fn a_variable_keeps_its_type_and_is_never_a_matcher() {
    let variables = Variables {
        given: [("id".to_owned(), "42".to_owned()), ("zip".to_owned(), "01".to_owned())].into(),
        captured: [
            ("got".to_owned(), json!({ "$type": "number" }).into()),
            ("n".to_owned(), json!(7).into()),
        ]
        .into(),
    };
    let schema =
        json!({ "properties": { "id": { "type": "integer" }, "code": { "type": "string" } } });
    let arguments =
        json!({ "id": "${id}", "code": "${id}", "n": "${n}", "s": "#${n} $${n} ${x:-y}" });
    assert_eq!(
        variables.params(
            "tools/call",
            &json!({ "name": "${id}", "arguments": arguments }),
            &schema
        ),
        json!({ "name": "${id}", "arguments": { "id": 42, "code": "42", "n": 7, "s": "#7 ${n} y" } })
    );
    let params =
        variables.params("prompts/get", &json!({ "arguments": { "n": "${n}" } }), &Value::Null);
    assert_eq!(params["arguments"]["n"], "7");
    let test =
        file::read_test(r#"{"tool": "t", "expect": {"$.a": "${id}", "$.b": "${got}"}}"#).unwrap();
    assert_eq!(mismatches(&test, r#"{"a": 42, "b": {"$type": "number"}}"#, &variables), []);
    assert_eq!(mismatches(&test, r#"{"a": 43, "b": 1}"#, &variables).len(), 2);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let deep = format!(
        r#"{{"tool": "t", "expect": {{"$[?{}@.a{}]": 1}}}}"#,
        "(".repeat(40),
        ")".repeat(40)
    );
    for (test, cause) in [
        (r#"{"tool": "t" "name": "x"}"#, "comma"),
        (r#"{"tool": "t", "expects": {}}"#, r#"unknown key "expects"; the nearest name is expect"#),
        (r#"{"tol": "t"}"#, "the nearest name is tool"),
        (r#"{"name": "t"}"#, "needs one of"),
        (r#"{"tool": "t", "prompt": "p"}"#, "does not go with"),
        (r#"{"resource": "a:b", "arguments": {}}"#, "does not go with"),
        (r#"{"tool": "t", "arguments": []}"#, "must be an object"),
        (r#"{"tool": "t", "expect": {"$.a": 1, "$.a": 2}}"#, "twice"),
        (r#"{"tool": "t", "expect": {"total": 1}}"#, "begins with $"),
        (r#"{"tool": "t", "expect": {"$.a[": 1}}"#, "RFC 9535"),
        (r#"{"tool": "t", "expect": {"$[?@.id==9007199254740993]": 1}}"#, "exactly"),
        (r#"{"tool": "t", "expect": {"$.a": [{"$contain": 1}]}}"#, "the nearest name is $contains"),
        (r#"{"tool": "t", "expect": {"$.a": {"b": 1, "$min": 1}}}"#, "beside a matcher"),
        (r#"{"tool": "t", "expect": {"$.a": {"$pattern": "("}}}"#, "unclosed group"),
        (r#"{"tool": "t", "expect": {"$.a": {"$type": "int"}}}"#, "$type takes"),
        (r#"{"tool": "t", "capture": {"1x": "$.a"}}"#, "cannot name"),
        (r#"{"tool": "t", "answers": {"elicitation": [{"ok": true}]}}"#, "action"),
        (r#"{"tool": "t", "maxMs": 0}"#, "maxMs"),
        (&deep, "nested"),
    ] {
        let error = file::read(&in_file(test)).unwrap_err();
        assert!(error.starts_with("line 2: ") && error.contains(cause), "{test}: {error}");
    }
    assert!(file::read(r#"{"future": 1, "format": 2}"#).unwrap_err().contains("newer Loupe"));
    assert!(file::read(&"[".repeat(100_000)).is_err());
}

#[test]
fn the_released_format_reads_whole_however_it_is_saved() {
    let text = include_str!("../../../tests/fixtures/tests/format-1.json");
    let plain = |text: &str| {
        Vec::from_iter(
            file::read(text).unwrap().into_iter().map(|it| Test { source: String::new(), ..it }),
        )
    };
    let tests = plain(text);
    assert_eq!(plain(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), tests);
    assert_eq!((tests.len(), tests[0].line, tests[0].expect[0].1.text()), (9, 5, "99.50"));
    assert_eq!(inputs(&tests), ["API_KEY"]);
    assert_eq!(with_dependencies(&tests, |index, _| index == 1, |_| false), [0, 1]);
    assert_eq!(with_dependencies(&tests, |index, _| index == 1, |name| name == "customer"), [1]);
}

#[test]
fn no_damage_to_a_file_causes_a_panic_or_a_bad_edit() {
    let text = include_str!("../../../tests/fixtures/tests/format-1.json");
    let (mut random, mut edited) = (fastrand::Rng::with_seed(14), 0);
    for _ in 0..1500 {
        let at = text.floor_char_boundary(random.usize(..text.len()));
        let end = text.floor_char_boundary(at + random.usize(..3));
        let piece =
            random.choice([",", "", " ", "\n", "/* , ] */", "// }\n", "\"", "$", "文"]).unwrap();
        let text = format!("{}{piece}{}", &text[..at], &text[end..]);
        let Ok(tests) = file::read(&text) else { continue };
        let sources =
            |text: &str| Vec::from_iter(file::read(text).unwrap().into_iter().map(|it| it.source));
        let (mut expected, index) = (sources(&text), random.usize(..tests.len()));
        let removal = Edit::Remove(Original { index, source: expected.remove(index) });
        let text = edit::apply(&text, &removal).unwrap();
        expected.push(r#"{ "method": "ping" }"#.to_owned());
        let text =
            edit::apply(&text, &Edit::Append(expected[expected.len() - 1..].to_vec())).unwrap();
        assert_eq!(sources(&text), expected);
        edited += 1;
    }
    assert!(edited > 500, "{edited}");
}

#[test]
fn an_edit_keeps_the_rest_of_the_file() {
    let append = Edit::Append(vec!["{\n  \"tool\": \"b\"\n}".to_owned()]);
    let old = "\u{feff}{\r\n\t\"format\": 1,\r\n\t\"tests\": [\r\n\t\t{\"tool\": \"a\"} // first\r\n\t]\r\n}";
    let new = edit::apply(old, &append).unwrap();
    let added = ", // first\r\n\t\t{\r\n\t\t  \"tool\": \"b\"\r\n\t\t}\r\n";
    assert_eq!(new, old.replace(" // first\r\n", added));
    assert_eq!(file::read(&edit::apply("", &append).unwrap()).unwrap().len(), 1);
    let stale = Original { index: 0, source: r#"{"tool": "z"}"#.to_owned() };
    assert!(edit::apply(old, &Edit::Remove(stale)).unwrap_err().contains("has been changed"));
}

#[test]
fn a_drafted_test_passes_on_its_answers_and_an_update_on_the_new_one() {
    let mut random = fastrand::Rng::with_seed(9535);
    let none = Variables::default();
    for _ in 0..1000 {
        let [first, second] = [(); 2].map(|()| json!({ "content": random_value(&mut random, 3) }));
        let both = draft(&first, &second, Expecting::Whole).write().unwrap().source;
        for answer in [&first, &second] {
            assert_eq!(
                mismatches(&file::read_test(&both).unwrap(), &answer.to_string(), &none),
                [],
                "{both}"
            );
        }
        let exact = draft(&first, &first, Expecting::Whole).write().unwrap().source;
        let found = mismatches(&file::read_test(&exact).unwrap(), &second.to_string(), &none);
        assert_eq!(found.is_empty(), first == second, "{exact} {second}");
        let [a, b] = [&first, &second].map(|it| Json::from(it.clone()));
        assert_eq!(
            compare::differences([&a, &a], &b).unwrap().mismatches.is_empty(),
            first == second
        );
        // A text that holds JSON is expected with a matcher, which an update leaves.
        if first != second && !exact.contains(" | $\":") {
            let new = update::updated(&exact, &b, &none, &secrets()).unwrap();
            assert_eq!(
                mismatches(&file::read_test(&new).unwrap(), b.text(), &none),
                [],
                "{exact} {new}"
            );
        }
    }
}

#[test]
fn a_draft_leaves_out_times_and_ids_and_keeps_the_total() {
    let answer = |id: &str, time: &str, total: f64| {
        let order = json!({ "id": id, "day": "2026-12-31", "due": "2020-01-02", "total": total });
        let note = format!("Total {total} at 2026-12-31 {time} for {id}");
        json!({ "content": [{ "text": order.to_string() }, { "text": note }], "isError": false, "_meta": {} })
    };
    let (first, second) = (answer("a1", "12:00", 99.5), answer("b2", "12:00", 99.5));
    let drafted = draft(&first, &second, Expecting::Whole).write().unwrap();
    assert_eq!(
        drafted.left_out,
        ["$.content[0].text | $.id", "$.content[0].text | $.day", "a part of $.content[1].text"]
    );
    let test = file::read_test(&drafted.source).unwrap();
    let judge = |total| {
        let later = answer("c3", "09:41", total).to_string().replace("2026-12-31", "2027-01-05");
        Vec::from_iter(
            mismatches(&test, &later, &Variables::default()).into_iter().map(|it| it.path),
        )
    };
    assert!(judge(99.5).is_empty());
    assert_eq!(judge(74.75), ["$.content[1].text", "$.content[0].text | $.total"]);

    let picked = Expecting::Values(["/content/0/text/total".to_owned()].into());
    let source = draft(&first, &second, picked).write().unwrap().source;
    assert_eq!(
        source,
        "{\n  \"tool\": \"t\",\n  \"expect\": {\n    \"$.content[0].text | $.total\": 99.5\n  }\n}"
    );
}

#[test]
fn no_secret_is_written_by_a_draft_or_an_update() {
    let answer = json!({ "content": [{ "text": format!("key {KEY}") }, { "text": json!({ "k": KEY }).to_string() }] });
    let mut draft = draft(&answer, &answer, Expecting::Whole);
    let arguments =
        json!({ "url": format!("https://a/?k={KEY}"), "password": "hunter2", "t": "${t}" });
    draft.request =
        Request::of(Call::new("tools/call", json!({ "name": "t", "arguments": arguments })));
    let drafted = draft.write().unwrap();
    assert!(
        !drafted.source.contains(KEY) && !drafted.source.contains("hunter2"),
        "{}",
        drafted.source
    );
    let given = drafted.parts.into_iter().map(|part| (part.name, part.value)).collect();
    let (variables, test) =
        (Variables { given, ..Variables::default() }, file::read_test(&drafted.source).unwrap());
    let Request::Call { params, .. } = &test.request else { panic!() };
    assert_eq!(
        variables.params("tools/call", params.value(), &Value::Null)["arguments"],
        arguments
    );
    assert_eq!(mismatches(&test, &answer.to_string(), &variables), []);
    draft.name = KEY.to_owned();
    assert!(draft.write().is_err());

    let source = r#"{"tool": "t", "expect": {"$.a": "x", "$.token": "y", "$.o": {}, "$.n": 1}}"#;
    let answer =
        json!({ "a": format!("k={KEY}"), "token": "f3a9c2e1b4d5", "o": { KEY: 1 }, "n": 2 }).into();
    assert_eq!(
        update::updated(source, &answer, &variables, &secrets()).unwrap(),
        source.replace('1', "2")
    );
}

#[test]
fn an_update_keeps_comments_matchers_and_placeholders() {
    let source = r#"{ "tool": "t", "expect": {
  // Agreed with finance.
  "$.total": /* euros */ 99.50, // net
  "$.o": { "at": { "$type": "string" }, "who": "${who}", "same": 1.0, "n": 1 },
  "$.ids": [1, // the oldest
    2],
  "$.gone": 1, "$.s": { "$contains": "paid" },
} }"#;
    let answer = r#"{"total": 74.750, "o": {"at": "now", "who": "x", "same": 1, "n": 2}, "ids": [3], "s": "due"}"#;
    let new =
        update::updated(source, &Json::parse(answer).unwrap(), &Variables::default(), &secrets());
    let expected = source.replace("99.50", "74.750").replace("\"n\": 1", "\"n\": 2");
    assert_eq!(new.unwrap(), expected.replace("[1, // the oldest\n    2]", "// the oldest\n  [3]"));
}

#[test]
fn a_secret_argument_that_comes_back_has_the_same_variable() {
    for secret in ["hunter2SECRETvalue", "sk-test-9Lr4Tz8Wn3Hd6Ys1k7Qm", "swordfish"] {
        let echo = json!({ "key": secret, "seen": secret });
        let answer =
            json!({ "content": [{ "text": echo.to_string() }], "structuredContent": echo });
        let mut draft = draft(&answer, &answer, Expecting::Whole);
        let params = json!({ "name": "t", "arguments": { "api_key": secret } });
        draft.request = Request::of(Call::new("tools/call", params));
        let source = draft.write().unwrap().source;
        assert_eq!(source.matches("${API_KEY}").count(), 5, "{source}");
    }
}

#[test]
fn a_field_beside_a_time_is_compared_and_a_time_alone_is_no_comparison() {
    let differences = |texts: [&str; 3]| {
        let [a, again, b] =
            texts.map(|it| Json::from(json!({ "content": [{ "type": "text", "text": it }] })));
        let found = compare::differences([&a, &again], &b).unwrap();
        (found.mismatches.first.len(), found.is_empty)
    };
    assert_eq!(differences(["42,99.5,1001", "42,99.5,1002", "42,100.5,1003"]), (1, false));
    assert_eq!(differences(["42|99.5|1001", "42|99.5|1002", "42|99.5|1003"]), (0, false));
    assert_eq!(differences(["42/99.5/1001", "42/99.5/1002", "42/100.5/1003"]), (0, true));
}
