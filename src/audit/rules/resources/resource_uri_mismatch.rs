use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::elements;

pub const RULE: Rule = Rule {
    id: "resource-uri-mismatch",
    severity: Severity::Warning,
    title: "A read returns the URI that was asked for",
    explanation: "No returned content has the requested URI, or one below it as a folder's files \
        do. Hosts that look the content up by URI find nothing.",
    fix: "Copy the request's URI into the content's `uri`.",
    needs: &[Area::List(ItemKind::Resource), Area::Reads, Area::Expansions],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    // SDKs pass URIs through a URL parser, which adds a slash or encodes a character.
    let normal = |uri: &str| {
        url::Url::parse(uri)
            .map_or_else(|_| uri.to_owned(), String::from)
            .trim_end_matches('/')
            .to_owned()
    };
    for (probe, result) in case.successes("resources/read", tally) {
        let asked = normal(probe.params.value()["uri"].as_str().unwrap_or_default());
        let returned: Vec<_> = elements(&result["contents"])
            .filter_map(|(_, content)| content["uri"].as_str())
            .collect();
        let fits = |uri: &&str| {
            normal(uri)
                .strip_prefix(&asked)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '#']))
        };
        if let Some(first) = returned.first()
            && !returned.iter().any(fits)
        {
            tally.flag(
                probe.at("/contents/0/uri"),
                format!("Reading {asked} returned {}.", quote(first)),
            );
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let returning =
        |uri: &str| legacy().read(Purpose::Read, ok(json!({ "contents": [{ "uri": uri }] })));
    Fixtures {
        failing: vec![returning("db://ab")],
        passing: vec![returning("db://a"), returning("db://a/"), returning("db://a/1.txt")],
    }
}
