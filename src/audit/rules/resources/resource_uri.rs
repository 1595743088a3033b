use crate::audit::rules::prelude::*;
use crate::audit::rules::resources::scheme;

pub const RULE: Rule = Rule {
    id: "resource-uri",
    severity: Severity::Warning,
    title: "Resource URIs are well formed",
    explanation: "A URI with raw spaces or non-ASCII characters is rewritten by some clients, \
        which then ask for a resource that the server does not know. One with no scheme \
        is an error: it is no URI at all, and strict clients reject the whole list.",
    fix: "Give the URI a scheme, and percent-encode spaces and non-ASCII characters.",
    needs: &[Area::List(ItemKind::Resource)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for resource in tally.each(case.evidence.items(ItemKind::Resource)) {
        let Some(uri) = resource.item.get("uri").as_str() else { continue };
        if scheme(uri).is_none() {
            tally
                .flag(resource.at("/uri"), "It is not an absolute URI: it has no scheme.")
                .level(Severity::Error);
        } else if let Some(letter) = uri.chars().find(|letter| !letter.is_ascii_graphic()) {
            tally.flag(resource.at("/uri"), format!("The URI holds a raw {letter:?}."));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let at = |uri: &str| resource(json!({ "uri": uri }));
    Fixtures {
        failing: vec![at("db://my orders"), at("db://订单"), at("docs/a.md"), at("my_db://a")],
        passing: vec![at("db://%E8%AE%A2"), at("urn:isbn:1"), at("file:///a")],
    }
}
