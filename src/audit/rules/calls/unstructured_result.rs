use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{is_json_document, own_texts};

pub const RULE: Rule = Rule {
    id: "unstructured-result",
    severity: Severity::Info,
    title: "Data comes in a structured form",
    explanation: "A long result looks like a table, a list of fields or a language's own printout \
        of an object, is not JSON, and has no `structuredContent`. Programs cannot use \
        it, and models misread it more often.",
    fix: "Return the data as JSON, and as `structuredContent` with an `outputSchema`.",
    needs: &[Area::Calls],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    for (probe, result) in case.successes("tools/call", verdict) {
        let found = own_texts(result).find(|(_, text)| text.len() > 500 && looks_like_data(text));
        if let Some((pointer, _)) = found.filter(|_| result.get("structuredContent").is_none()) {
            verdict.flag(
                probe.at(&pointer),
                "The result looks like data, but is neither JSON nor structured.",
            );
        }
    }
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
    (is_table || text.starts_with("[{'") || text.starts_with("{'")) && !is_json_document(text)
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let plain = |text: String| called(text_result(&text, false));
    Fixtures {
        failing: vec![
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
