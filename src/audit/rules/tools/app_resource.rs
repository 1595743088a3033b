use std::collections::HashMap;

use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{denies_access, refusal};
use crate::protocol::apps::{app_uri, is_app_type};

pub const RULE: Rule = Rule {
    id: "app-resource",
    severity: Severity::Error,
    title: "Each app's resource exists and is an app",
    explanation: "With MCP Apps, a tool's `_meta.ui.resourceUri` names the page that a host shows \
        for it. It must be a `ui://` resource that can be read and has the type \
        `text/html;profile=mcp-app`. Otherwise the host shows nothing.",
    fix: "Register the resource under exactly that URI, with the MIME type \
        `text/html;profile=mcp-app`.",
    needs: &[Area::List(ItemKind::Tool), Area::Apps],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No tool has an app.");
    let reads: HashMap<_, _> = case
        .evidence
        .probes_for(Purpose::ReadApp)
        .map(|probe| (probe.subject.key(), probe))
        .collect();
    for tool in case.tools() {
        let Some(uri) = app_uri(&tool.item) else { continue };
        if !uri.starts_with("ui://") {
            tally.flag(
                tool.at("/_meta"),
                format!("Its app, {}, is not a ui:// resource.", quote(&uri)),
            );
        }
        for read in tally.answered(reads.get(&*uri).copied().into_iter()) {
            let content =
                read.result().map_or(&Value::Null, |result| &result.value()["contents"][0]);
            let mime_type = content["mimeType"].as_str().unwrap_or_default();
            let (pointer, fault) = match refusal(read) {
                Some(text) if denies_access(&text) => {
                    tally.skip_probe(read);
                    continue;
                }
                Some(text) => ("", format!("cannot be read: {}", quote(&text))),
                None if content.is_null() => ("/contents", "has no contents".to_owned()),
                None if is_app_type(mime_type) => continue,
                None => ("/contents/0/mimeType", format!("has the type {}", quote(mime_type))),
            };
            let place = Place { subject: tool.at("").subject, ..read.at(pointer) };
            tally.flag(place, format!("Its app {uri} {fault}."));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let page = |kind: &str| ok(json!({ "contents": [{ "mimeType": kind, "text": "" }] }));
    let app = |answer| {
        tool(json!({ "name": "a", "_meta": { "ui": { "resourceUri": "ui://a" } } })).asked(
            Purpose::ReadApp,
            "resources/read",
            json!({ "uri": "ui://a" }),
            answer,
        )
    };
    Fixtures {
        failing: vec![app(err(-32002, "Not found")), app(page("text/html"))],
        passing: vec![app(page("text/html; profile=mcp-app"))],
    }
}
