use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "capability-undeclared",
    severity: Severity::Error,
    title: "What the server lists, it also declares",
    explanation: "A list returns items, but the handshake does not declare its capability. Hosts \
        ask only for what is declared, so nobody will see these items.",
    fix: "Declare `tools`, `resources` or `prompts` in the server's capabilities.",
    needs: ALL_LISTS,
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let Some(server) = &case.evidence.server else { return };
    for list in tally.each(&case.evidence.lists) {
        if !list.items.is_empty() && !server.declares(list.kind) {
            let (method, count, name) =
                (list.kind.list_method(), list.items.len(), list.kind.capability());
            let message =
                format!("{method} returns {count}, but the {name} capability is not declared.");
            tally.flag(case.in_greeting("/capabilities"), message);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![prompt()],
        passing: vec![tool(json!({ "name": "a" })), legacy().listing(ItemKind::Prompt, [])],
    }
}
