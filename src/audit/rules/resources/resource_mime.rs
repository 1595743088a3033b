use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{elements, essence, is_json_document};

pub const RULE: Rule = Rule {
    id: "resource-mime",
    severity: Severity::Warning,
    title: "MIME types match the content",
    explanation: "The type differs between the list and the read, or the content belies it: JSON \
        or Markdown as `text/plain`, or broken JSON as `application/json`. Hosts choose \
        how to parse and show a resource by its type.",
    fix: "Declare the content's real type, the same in the list and in the read.",
    needs: &[Area::List(ItemKind::Resource), Area::Reads, Area::Expansions],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for (probe, result) in case.successes("resources/read", tally) {
        let listed =
            case.listed(probe).and_then(|listed| listed.item.text("mimeType")).map(essence);
        let is_single = result["contents"][1].is_null();
        for (index, content) in elements(&result["contents"]) {
            let own = content["mimeType"].as_str().map(essence);
            let Some(declared) = own.as_ref().or(listed.as_ref()) else { continue };
            let text = content["text"].as_str();
            let message = match (&**declared, &listed) {
                (_, Some(listed)) if is_single && listed != declared => {
                    format!("It is listed as {listed}, but read as {declared}.")
                }
                ("text/plain", _) if text.is_some_and(is_json_document) => {
                    "It is JSON, labelled text/plain.".to_owned()
                }
                ("text/plain", _) if text.is_some_and(is_markdown) => {
                    "It is Markdown, labelled text/plain.".to_owned()
                }
                ("application/json", _)
                    if text.is_some_and(|text| {
                        serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
                    }) =>
                {
                    "It is labelled application/json, but does not parse.".to_owned()
                }
                _ => continue,
            };
            tally.flag(probe.at(&format!("/contents/{index}/mimeType")), message);
        }
    }
}

/// A first line with `#` could as well be a comment in a script, so it takes a second sign.
fn is_markdown(text: &str) -> bool {
    let has_heading = text.trim_start().starts_with("# ") || text.trim_start().starts_with("## ");
    has_heading
        && ["\n## ", "\n```", "](", " **", "\n**", "\n\n- "].iter().any(|sign| text.contains(sign))
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let read = |listed: &str, own: &str, text: &str| {
        resource(json!({ "uri": "db://a", "mimeType": listed }))
            .read(Purpose::Read, ok(json!({ "contents": [{ "mimeType": own, "text": text }] })))
    };
    let plain = |text| read("text/plain", "text/plain", text);
    Fixtures {
        failing: vec![
            read("text/csv", "text/plain", "a,b"),
            plain("{\"a\":1}"),
            plain("# 订单\n\n## 字段\n"),
            read("application/json", "application/json", "{'a': 1}"),
        ],
        passing: vec![
            read("text/plain", "Text/Plain; charset=utf-8", "7"),
            plain("# settings\nport = 1"),
            plain("[INFO] started"),
        ],
    }
}
