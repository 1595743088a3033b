use crate::audit::rules::outcome;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{denies_access, refusal};
use crate::protocol::meta;

pub const RULE: Rule = Rule {
    id: "capability-unimplemented",
    severity: Severity::Error,
    title: "What the server declares, works",
    explanation: "A capability is declared, but a method that belongs to it fails: a list, \
        `logging/setLevel`, `completion/complete`, `resources/subscribe` or, from \
        2026-07-28, `subscriptions/listen`, which must begin with its acknowledgement. \
        Some hosts then give up on the whole server. A server with resources need not \
        know `resources/templates/list`.",
    fix: "Answer the list method, with an empty list if need be, or stop declaring the \
        capability.",
    needs: &[Area::Handshake, Area::Conformance],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

fn check(case: &Case, tally: &mut Tally) {
    let Some(server) = &case.evidence.server else { return };
    for kind in ItemKind::ALL.into_iter().filter(|kind| server.declares(*kind)) {
        let Some(first) = case.pages(kind).next() else {
            continue;
        };
        let is_optional = kind == ItemKind::Template
            && first.error().is_some_and(|error| error.code() == Some(code::METHOD_NOT_FOUND));
        tally.answered([first].into_iter());
        match refusal(first) {
            _ if is_optional => {}
            Some(text) if denies_access(&text) => tally.skip_probe(first),
            Some(text) => {
                let message = format!(
                    "The {} capability is declared, but this fails: {}.",
                    kind.capability(),
                    quote(&text)
                );
                tally.flag(first.at(""), message);
            }
            None => {}
        }
    }
    let purposes = [Purpose::Capability, Purpose::Completion, Purpose::Listen];
    let uses = case.evidence.probes.iter().filter(|probe| purposes.contains(&probe.purpose));
    for probe in tally.answered(uses) {
        let first = probe.result().map(|message| message.value()["method"].as_str());
        if let Some(said) = outcome::failure(case, probe) {
            let capability = match probe.method.as_str() {
                "logging/setLevel" => "logging",
                "completion/complete" => "completions",
                "subscriptions/listen" => "listChanged or subscribe",
                _ => "resources.subscribe",
            };
            let message =
                format!("The {capability} capability is declared, but this fails: {said}.");
            tally
                .flag(probe.at(""), message)
                .fix("Handle the method, or stop declaring the capability.");
        } else if probe.purpose == Purpose::Listen
            && first.is_some_and(|it| it != Some(ACKNOWLEDGED))
        {
            let place = Place { pointer: None, ..probe.at("") };
            tally.flag(place, "The subscription does not begin with its acknowledgement.").fix(
                "Send `notifications/subscriptions/acknowledged` first, and keep the request open.",
            );
        } else if probe.purpose == Purpose::Listen
            && probe.result().is_some_and(|it| !names_subscription(it.value()))
        {
            let place = Place { pointer: None, ..probe.at("") };
            tally
                .flag(place, "The acknowledgement does not name its subscription, or what it grants.")
                .fix("Send `notifications`, and the request's id as `io.modelcontextprotocol/subscriptionId` in `_meta`.");
        }
    }
}

/// The probe gives the notification the id of its request.
fn names_subscription(message: &Value) -> bool {
    let params = &message["params"];
    let uris = &params["notifications"]["resourceSubscriptions"];
    (uris.is_null() || uris.as_array().is_some_and(|all| all.iter().all(Value::is_string)))
        && params["notifications"].is_object()
        && params["_meta"][meta::SUBSCRIPTION_ID] == message["id"]
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let page = |method, answer| legacy().asked(Purpose::Page, method, json!({}), answer);
    let heard = |method| {
        modern().asked(
            Purpose::Listen,
            "subscriptions/listen",
            json!({}),
            ok(json!({ "method": method, "params": { "notifications": {} } })),
        )
    };
    Fixtures {
        failing: vec![
            page("tools/list", err(-32601, "Method not found")),
            legacy().asked(Purpose::Capability, "logging/setLevel", json!({}), err(-32601, "No")),
            heard("notifications/tools/list_changed"),
        ],
        passing: vec![
            heard(ACKNOWLEDGED),
            page("tools/list", ok(json!({ "tools": [] }))),
            page("prompts/list", err(-32601, "Method not found")),
        ],
    }
}
