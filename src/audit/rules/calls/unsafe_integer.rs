use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{all_texts, is_json_document};
use crate::schema::pointer::child;
use crate::wire::json::Json;

pub const RULE: Rule = Rule {
    id: "unsafe-integer",
    severity: Severity::Warning,
    title: "Integers survive JavaScript",
    explanation: "A result holds an integer beyond 2^53, in its structure or in JSON text. A \
        JavaScript host rounds it, so an id silently becomes another id.",
    fix: "Send large ids and counters as strings.",
    needs: &[Area::Calls, Area::Reads],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for (probe, result) in tally.each(case.payloads()) {
        let in_text = || {
            all_texts(result).filter(|(_, text)| is_json_document(text)).find_map(
                |(pointer, text)| {
                    search(Json::parse(text).ok()?.value()).map(|(_, digits)| (pointer, digits))
                },
            )
        };
        if let Some((pointer, digits)) = search(result).or_else(in_text) {
            tally.flag(
                probe.at(&pointer),
                format!("The integer {} is beyond 2^53, so JavaScript rounds it.", quote(&digits)),
            );
        }
    }
}

fn search(value: &Value) -> Option<(String, String)> {
    let within =
        |key: &str, value| search(value).map(|(rest, digits)| (child("", key) + &rest, digits));
    match value {
        Value::Number(number) => {
            let digits = number.as_str().trim_start_matches('-');
            let is_unsafe = digits.bytes().all(|byte| byte.is_ascii_digit())
                && !digits.parse::<u64>().is_ok_and(|size| size <= 1 << 53);
            is_unsafe.then(|| (String::new(), number.to_string()))
        }
        Value::Array(list) => {
            list.iter().enumerate().find_map(|(at, value)| within(&at.to_string(), value))
        }
        Value::Object(map) => map.iter().find_map(|(key, value)| within(key, value)),
        _ => None,
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            called(ok(json!({ "structuredContent": { "id": 9_007_199_254_740_993_u64 } }))),
            called(text_result("[-9007199254740993]", false)),
        ],
        passing: vec![called(text_result(
            r#"[9007199254740992, "9007199254740993", 1e300]"#,
            false,
        ))],
    }
}
