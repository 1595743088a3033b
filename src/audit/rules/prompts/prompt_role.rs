use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::elements;

pub const RULE: Rule = Rule {
    id: "prompt-role",
    severity: Severity::Error,
    title: "Messages are from the user or the assistant",
    explanation: "A prompt's message must have the role `user` or `assistant`. MCP has no `system` \
        role, and clients reject the whole prompt for it.",
    fix: "Send the text as a `user` message.",
    needs: &[Area::List(ItemKind::Prompt), Area::Renders],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for (probe, result) in case.successes("prompts/get", tally) {
        for (index, message) in elements(&result["messages"]) {
            if let Some(role) =
                message["role"].as_str().filter(|role| !matches!(*role, "user" | "assistant"))
            {
                tally.flag(
                    probe.at(&format!("/messages/{index}/role")),
                    format!("A message has the role {}.", quote(role)),
                );
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![rendered(ok(json!({ "messages": [{ "role": "system" }] })))],
        passing: vec![rendered(message("Hello"))],
    }
}
