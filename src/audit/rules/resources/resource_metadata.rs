use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "resource-metadata",
    severity: Severity::Info,
    title: "Resources have a description and a type",
    explanation: "Users and models choose a resource by its description, and hosts decide how to \
        show it by its MIME type. A template needs no type, since its resources may \
        differ.",
    fix: "Add a `description` and a `mimeType`.",
    needs: &[Area::List(ItemKind::Resource), Area::List(ItemKind::Template)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for (kind, members) in [
        (ItemKind::Resource, &["description", "mimeType"][..]),
        (ItemKind::Template, &["description"]),
    ] {
        for listed in tally.each(case.evidence.items(kind)) {
            let missing: Vec<_> = members
                .iter()
                .copied()
                .filter(|member| listed.item.text(member).is_none())
                .collect();
            if !missing.is_empty() {
                tally.flag(listed.at(""), format!("It has no {}.", missing.join(" and no ")));
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![resource(json!({ "uri": "db://a", "description": "Orders" }))],
        passing: vec![resource(
            json!({ "uri": "db://a", "description": "订单", "mimeType": "text/csv" }),
        )],
    }
}
