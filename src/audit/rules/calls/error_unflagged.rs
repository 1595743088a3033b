use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::own_texts;

pub const RULE: Rule = Rule {
    id: "error-unflagged",
    severity: Severity::Warning,
    title: "Failures set isError",
    explanation: "The text of a result is plainly an error or a stack trace, but `isError` is not \
        set. Hosts show it as a success, and the model may take it for data.",
    fix: "Set `isError: true` on a result that reports a failure, or throw and let the SDK \
        do it.",
    needs: &[Area::Calls],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const OPENINGS: &str = "traceback (most recent call last)|exception in thread|\
    panic:|fatal:|an error occurred|error executing |error calling |failed to |\
    internal server error|❌ error|错误：|错误:|錯誤：|出错了|发生错误|\
    异常：";

fn check(case: &Case, tally: &mut Tally) {
    for probe in tally.answered(case.sent("tools/call")) {
        if let Some((pointer, text)) = error_text(probe) {
            let first_line = quote(text.lines().next().unwrap_or_default());
            tally.flag(
                probe.at(&pointer),
                format!("The result reads {first_line}, but isError is not set."),
            );
        }
    }
}

/// The text of a success that is plainly an error, with its pointer.
pub fn error_text(probe: &Probe) -> Option<(String, &str)> {
    let (pointer, text) = own_texts(success(probe)?).next()?;
    let first_line = text.trim().lines().next().unwrap_or_default();
    // A tool may be echoing what it was given, or showing an error because it was told to.
    let is_asked_for = [first_line, ":\"error\""].iter().any(|it| probe.params.text().contains(it));
    (is_error(text.trim(), first_line) && !is_asked_for).then(|| (pointer, text.trim()))
}

fn is_error(text: &str, first_line: &str) -> bool {
    let start = first_line[..first_line.floor_char_boundary(80)].to_lowercase();
    let (label, rest) = start.split_once([':', '：']).unwrap_or_default();
    let is_labelled = !label.contains(' ')
        && (label.ends_with("error") || label.ends_with("exception") || label.ends_with("失败"))
        && !matches!(rest.trim(), "0" | "none" | "null" | "false" | "无");
    let has_trace =
        text.contains("\n    at ") || text.contains("\n\tat ") || text.contains("\n  File \"");
    // A long text that starts so is more likely a log that the tool was asked for.
    let is_brief = text.lines().nth(3).is_none();
    let opens_so = is_labelled || OPENINGS.split('|').any(|opening| start.starts_with(opening));
    opens_so && (is_brief || has_trace) || text.len() < 2_000 && is_error_object(text)
}

fn is_error_object(text: &str) -> bool {
    let Ok(Value::Object(members)) = serde_json::from_str(text) else { return false };
    let is_about_failure =
        |key: &String| matches!(&**key, "error" | "message" | "code" | "success" | "ok");
    members.get("error").is_some_and(|error| {
        error.is_object() || error.as_str().is_some_and(|text| !text.is_empty())
    }) && members.keys().all(is_about_failure)
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let plain = |text| called(text_result(text, false));
    Fixtures {
        failing: vec![
            plain("Error: no such order"),
            plain("TypeError: x is undefined\n    at a\n    at b\n    at c"),
            plain("Traceback (most recent call last):"),
            plain("错误：订单不存在"),
            plain("查询失败：超时"),
            plain(r#"{"error":"timeout"}"#),
        ],
        passing: vec![
            plain("Error rate: 2%"),
            plain("Errors: 0"),
            plain("错误率：2%"),
            plain(r#"{"error":null}"#),
            plain("error: a\nerror: b\nok: c\nok: d"),
            called(text_result("Error: no", true)),
            parameter(json!({ "enum": ["error", "debug"] })).call(
                Purpose::Call,
                json!({ "a": "error" }),
                text_result("Error: an example", false),
            ),
        ],
    }
}
