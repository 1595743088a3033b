use crate::audit::rules::prelude::*;
use crate::schema::template::Template;

pub const RULE: Rule = Rule {
    id: "template-overlap",
    severity: Severity::Info,
    title: "Each URI has one owner",
    explanation: "A template also matches a listed resource, or the URIs of another template. \
        Which handler answers then depends on the order in which they were registered.",
    fix: "Give each template its own prefix, or check that the more specific handler wins.",
    needs: &[Area::List(ItemKind::Resource), Area::List(ItemKind::Template)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let templates: Vec<_> = case
        .evidence
        .items(ItemKind::Template)
        .iter()
        .filter_map(|listed| Some((listed, Template::parse(&listed.item.key).ok()?)))
        .collect();
    let resources = case
        .evidence
        .items(ItemKind::Resource)
        .iter()
        .map(|listed| (listed.item.key.clone(), listed));
    let samples = templates.iter().map(|(listed, template)| {
        let required = template.variables().into_iter().filter(|variable| !variable.optional);
        (template.expand(required.map(|variable| (variable.name, "x0"))), *listed)
    });
    // Sorted, so that each template meets only the URIs that share its prefix.
    let mut uris: Vec<_> = resources.chain(samples).collect();
    uris.sort_by(|a, b| a.0.cmp(&b.0));
    for (listed, template) in tally.each(templates) {
        let prefix = listed.item.key.split('{').next().unwrap_or_default();
        let near = uris[uris.partition_point(|(uri, _)| uri.as_str() < prefix)..].iter();
        let mut near = near.take_while(|(uri, _)| uri.starts_with(prefix)).take(MOST_COMPARED);
        if let Some((_, other)) =
            near.find(|(uri, other)| other.item.key != listed.item.key && template.matches(uri))
        {
            let message =
                format!("It also matches the {} {}.", other.item.kind.noun(), other.item.key);
            tally.flag(listed.at("/uriTemplate"), message);
        }
    }
}

/// Keeps the work linear where thousands of URIs share a prefix.
const MOST_COMPARED: usize = 500;

#[cfg(test)]
fn fixtures() -> Fixtures {
    let templates = |server: Evidence, other: &str| {
        server.listing(
            ItemKind::Template,
            ["db://orders/{id}", other].map(|text| json!({ "uriTemplate": text })),
        )
    };
    Fixtures {
        failing: vec![
            templates(resource(json!({ "uri": "db://orders/new" })), "db://users/{id}"),
            templates(legacy(), "db://{table}/{id}"),
        ],
        passing: vec![templates(
            resource(json!({ "uri": "db://orders" })),
            "db://orders/{id}/lines",
        )],
    }
}
