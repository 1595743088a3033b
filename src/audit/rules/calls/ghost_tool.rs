use std::collections::HashSet;

use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{denies_existence, own_texts, refusal};

pub const RULE: Rule = Rule {
    id: "ghost-tool",
    severity: Severity::Error,
    title: "Listed tools exist when called",
    explanation: "A tool is listed, but calling it says that it is unknown or not implemented. The \
        model keeps choosing it, and makes an answer up when it fails.",
    fix: "Add the handler, check that it is registered under the listed name, or stop \
        listing the tool.",
    needs: &[Area::Calls],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

pub const UNFINISHED: &str =
    "not implemented|not yet implemented|notimplemented|unimplemented|未实现|未實現";

fn check(case: &Case, tally: &mut Tally) {
    let says_so = |probe: &Probe, text: &str| {
        text.len() < 400
            && (denies_existence(text, "tool", "工具", probe.subject.key())
                || mentions(text, UNFINISHED))
    };
    let complaint = |probe: &Probe| match (refusal(probe), success(probe)) {
        (Some(text), _) => {
            let is_unknown =
                probe.error().is_some_and(|error| error.code() == Some(code::METHOD_NOT_FOUND));
            (is_unknown || says_so(probe, &text)).then_some(text)
        }
        // The default branch of a hand-written dispatcher often forgets `isError`.
        (None, result) => own_texts(result?)
            .next()
            .map(|(_, text)| text.to_owned())
            .filter(|text| text.len() < 30 + probe.subject.key().len() && says_so(probe, text)),
    };
    let calls =
        tally.answered(case.sent("tools/call").filter(|probe| case.listed(probe).is_some()));
    let working =
        calls.iter().filter(|probe| success(probe).is_some() && complaint(probe).is_none());
    let working: HashSet<_> = working.map(|probe| &probe.subject).collect();
    for probe in calls.iter().filter(|probe| !working.contains(&probe.subject)) {
        if let Some(text) = complaint(probe) {
            tally.flag(probe.at(""), format!("It is listed, but a call says {}.", quote(&text)));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            called(err(-32602, "Tool find not found")),
            called(text_result("Unknown tool: find", false)),
            called(text_result("未知工具：find", true)),
            called(err(-32603, "NotImplementedError")),
            called(err(-32601, "No")),
        ],
        passing: vec![
            called(text_result("Order x not found", true)),
            called(text_result("Error executing tool find: order not found", true)),
            called(text_result("订单不存在", true)),
            called(text_result("Unknown tool: loupe-sample", true)),
        ],
    }
}
