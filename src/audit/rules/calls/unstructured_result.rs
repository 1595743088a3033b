use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{is_json_document, own_texts};

pub const RULE: Rule = Rule {
    id: "unstructured-result",
    severity: Severity::Info,
    title: "Data comes in a structured form",
    explanation: "A result has an image as base64 text, or a language's own printout of an \
        object, or it is long, looks like a table, is not JSON and has no \
        `structuredContent`. Programs cannot use it, and models misread it or pay for \
        it in tokens.",
    fix: "Return the data as JSON, and as `structuredContent` with an `outputSchema`.",
    needs: &[Area::Calls],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for (probe, result) in case.successes("tools/call", tally) {
        if let Some((pointer, _)) = own_texts(result).find(|(_, text)| is_image(text)) {
            tally
                .flag(
                    probe.at(&pointer),
                    "The result has an image as base64 text, which no model can see.",
                )
                .fix("Return it in an `image` block.");
            continue;
        }
        if let Some((pointer, _)) = own_texts(result).find(|(_, text)| is_printout(text)) {
            tally
                .flag(probe.at(&pointer), "The result is a printout of an object, and not JSON.")
                .fix("Return the object itself and let the SDK encode it, or encode it as JSON.");
            continue;
        }
        let found = own_texts(result).find(|(_, text)| text.len() > 500 && looks_like_data(text));
        if result.get("structuredContent").is_none()
            && let Some((pointer, _)) = found
        {
            tally.flag(
                probe.at(&pointer),
                "The result looks like data, but is neither JSON nor structured.",
            );
        }
    }
}

/// By how PNG, JPEG and GIF files begin in base64.
fn is_image(text: &str) -> bool {
    let data =
        text.split_once(";base64,").map_or(text, |(_, data)| data).trim_start_matches([' ', '"']);
    data.len() > 60
        && ["iVBORw0KGgo", "/9j/4", "R0lGOD"].iter().any(|start| data.starts_with(start))
}

fn is_printout(text: &str) -> bool {
    let text = text.trim();
    let is_dictionary = (text.starts_with("{'") || text.starts_with("[{'")) && text.contains("': ");
    is_dictionary
        || text == "[object Object]"
        || text.starts_with('<') && text.contains(" object at 0x")
}

fn looks_like_data(text: &str) -> bool {
    let is_record = |line: &&str| {
        let label =
            line.split_once([':', '=', '：']).map(|(label, _)| label.split_whitespace().count());
        matches!(label, Some(1..=3))
            || line.matches(['|', '\t']).count() >= 2
            || line.matches(',').count() > line.matches(' ').count() + 1
    };
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_table =
        lines.len() >= 10 && lines.iter().copied().filter(is_record).count() * 5 >= lines.len() * 4;
    is_table && !is_json_document(text)
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let plain = |text: String| called(text_result(&text, false));
    Fixtures {
        failing: vec![
            plain("{'id': 7, 'paid': True}".into()),
            plain(format!("data:image/png;base64,iVBORw0KGgo{}", "A".repeat(80))),
            plain("7,bolt,12.50\n".repeat(60)),
            plain("订单：七号\n".repeat(60)),
            plain(format!("[{}]", "{'id': 7}, ".repeat(60))),
        ],
        passing: vec![
            plain("It rained, and then it cleared up.\n".repeat(60)),
            plain(format!("{{{}\"a\": 1}}", "\"a\": 1,\n".repeat(90))),
        ],
    }
}
