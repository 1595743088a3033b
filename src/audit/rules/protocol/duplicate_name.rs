use std::collections::HashSet;

use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "duplicate-name",
    severity: Severity::Error,
    title: "Names and URIs are unique",
    explanation: "Two tools or prompts share a name, or two resources or templates a URI. Only one \
        of them can be reached, and some model APIs refuse the whole list.",
    fix: "Give each its own name, and look for one that is registered twice.",
    needs: ALL_LISTS,
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    // A list that loops repeats its items for another reason.
    for list in case.evidence.lists.iter().filter(|list| list.repeated_cursor.is_none()) {
        let (mut seen, member) = (HashSet::new(), list.kind.key_member());
        for listed in tally.each(&list.items) {
            if !listed.item.key.is_empty() && !seen.insert(&listed.item.key) {
                let message = format!("Another {} has the same {member}.", list.kind.noun());
                tally.flag(listed.at(&format!("/{member}")), message);
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let prompts = |names: [&str; 3]| {
        legacy().listing(ItemKind::Prompt, names.map(|name| json!({ "name": name })))
    };
    Fixtures { failing: vec![prompts(["a", "b", "a"])], passing: vec![prompts(["a", "b", "A"])] }
}
