use std::collections::BTreeMap;

use crate::audit::rules::prelude::*;
use crate::audit::rules::resources::scheme;

pub const RULE: Rule = Rule {
    id: "resource-scheme",
    severity: Severity::Info,
    title: "Custom URI schemes are explained",
    explanation: "A scheme of the server's own means nothing to a model unless something explains \
        it. Here no resource of that scheme has a description, and neither the \
        instructions nor any other description mentions it.",
    fix: "Describe the resources, or say in the instructions what the scheme addresses.",
    needs: &[Area::List(ItemKind::Resource), Area::List(ItemKind::Template)],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const KNOWN: [&str; 11] =
    ["file", "http", "https", "git", "ui", "data", "urn", "s3", "ftp", "postgres", "skill"];
/// Each costs a search of all the descriptions.
const MOST_SCHEMES: usize = 100;

fn check(case: &Case, tally: &mut Tally) {
    let mut schemes: BTreeMap<_, Vec<&Listed>> = BTreeMap::new();
    for listed in [ItemKind::Resource, ItemKind::Template]
        .into_iter()
        .flat_map(|kind| case.evidence.items(kind))
    {
        if let Some(name) = scheme(&listed.item.key).filter(|name| !KNOWN.contains(&&**name)) {
            schemes.entry(name).or_default().push(listed);
        }
    }
    let mut schemes = tally.each(schemes);
    schemes.retain(|(_, users)| users.iter().all(|user| user.item.text("description").is_none()));
    let instructions = case.evidence.server.as_ref().and_then(|server| server.instructions());
    let prose: String = case
        .items()
        .filter_map(|listed| listed.item.text("description"))
        .chain(instructions)
        .map(str::to_lowercase)
        .collect();
    for (name, users) in schemes.iter().take(MOST_SCHEMES) {
        if !prose.contains(&format!("{name}:")) {
            tally.flag(users[0].at(""), format!("Nothing explains the scheme {name}:."));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![resource(json!({ "uri": "db://a" }))],
        passing: vec![
            resource(json!({ "uri": "db://a", "description": "订单" })),
            resource(json!({ "uri": "file:///a" })),
            resource(json!({ "uri": "db://a" }))
                .listing(ItemKind::Tool, [json!({ "description": "返回db://地址" })]),
        ],
    }
}
