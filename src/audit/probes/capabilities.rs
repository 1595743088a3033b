//! Uses `ping`, and each declared capability that no list stands for.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use serde_json::{Value, json};

use super::prober::{Prober, Stop};
use super::resources::completions;
use crate::audit::evidence::{Area, Origin, Purpose};
use crate::client::{Client, Error, RequestOutcome};
use crate::log::frame::{Direction, FrameId, Kind};
use crate::protocol::item::ItemKind;
use crate::protocol::meta;
use crate::schema::template::Template;
use crate::wire::json::Json;

const LISTEN: &str = "subscriptions/listen";
const LOOK_AGAIN: Duration = Duration::from_millis(5);

pub async fn probe(prober: &mut Prober<'_>) -> Result<(), Stop> {
    prober.step("Using the declared capabilities".into());
    complete_something(prober).await?;
    let resources = prober.evidence.items(ItemKind::Resource).iter();
    let uri = resources.map(|it| it.item.key.clone()).min();
    let uri = if prober.supports("/resources/subscribe") { uri } else { None };
    if prober.is_modern() {
        return listen(prober, uri).await;
    }
    prober.ask(Purpose::Ping, "ping", json!({})).await?;
    if prober.supports("/logging") {
        prober.ask(Purpose::Capability, "logging/setLevel", json!({ "level": "info" })).await?;
    }
    if let Some(uri) = uri {
        for method in ["resources/subscribe", "resources/unsubscribe"] {
            let probe = prober.ask(Purpose::Capability, method, json!({ "uri": uri })).await?;
            // A server need not offer updates for every resource.
            probe.origin = Origin::Invented;
            if probe.result().is_none() {
                break;
            }
        }
    }
    prober.within(prober.evidence.plan.timeout, prober.client.restore_subscriptions()).await?;
    Ok(())
}

/// Asks for one completion, unless the prompts and templates already needed some.
async fn complete_something(prober: &mut Prober<'_>) -> Result<(), Stop> {
    let evidence = &prober.evidence;
    if !prober.supports("/completions") || evidence.probes_for(Purpose::Completion).next().is_some()
    {
        return Ok(());
    }
    let of_prompt = evidence.items(ItemKind::Prompt).iter().find_map(|prompt| {
        let name = prompt.item.get("arguments")[0]["name"].as_str()?.to_owned();
        Some((json!({ "type": "ref/prompt", "name": prompt.item.key }), name))
    });
    let of_template = evidence.items(ItemKind::Template).iter().find_map(|listed| {
        let template = Template::parse(&listed.item.key).ok()?;
        let name = template.variables().into_iter().next()?.name.to_owned();
        Some((json!({ "type": "ref/resource", "uri": listed.item.key }), name))
    });
    if let Some((reference, name)) = of_prompt.or(of_template)
        && prober.may_read(Area::Conformance)
    {
        completions(prober, &reference, &name, &json!({})).await?;
    }
    Ok(())
}

async fn listen(prober: &mut Prober<'_>, uri: Option<String>) -> Result<(), Stop> {
    let Some(server) = &prober.evidence.server else { return Ok(()) };
    let mut filter = server.list_changes_filter();
    filter.extend(uri.map(|uri| ("resourceSubscriptions".to_owned(), json!([uri]))));
    if filter.is_empty() {
        return Ok(());
    }
    let (client, request) = (prober.client, prober.next_frame());
    let (params, timeout) = (json!({ "notifications": filter }), prober.evidence.plan.timeout);
    // The Ruby SDK keeps one stream for each id, across all its clients.
    let mut message: Value =
        serde_json::from_str(&client.preview(LISTEN, params.clone()).body).unwrap_or_default();
    message["id"] = format!("loupe-{}", client.runtime().now().as_micros()).into();
    let call = client.send_raw(message.to_string().into()).without_timeout().into_future();
    let heard = async {
        loop {
            client.runtime().sleep(LOOK_AGAIN).await;
            if let Some(outcome) = first_notification(client, request) {
                return outcome;
            }
        }
    };
    let first = async {
        match select(call, pin!(heard)).await {
            Either::Left((ended, _)) => first_notification(client, request).unwrap_or(ended),
            Either::Right((heard, _)) => heard,
        }
    };
    let outcome = prober.within(timeout, first).await?;
    let overdue =
        || RequestOutcome { result: Err(Error::TimedOut(timeout)), ..prober.overdue(request) };
    let outcome = outcome.unwrap_or_else(overdue);
    let failure = outcome.result.clone().err();
    prober.record(Purpose::Listen, LISTEN, params, outcome);
    match failure {
        Some(error) => prober.survive(LISTEN, &error).await,
        None => Ok(()),
    }
}

/// The first notification of the subscription that was opened since a frame, as if a result,
/// and with the id of the request.
fn first_notification(client: &Client, since: FrameId) -> Option<RequestOutcome> {
    let log = client.log();
    let log = log.borrow();
    let (request, opener) = log
        .frames_from(since)
        .filter(|(_, frame)| frame.kind == Kind::Request && frame.method == LISTEN)
        .last()?;
    log.frames_from(request).find_map(|(id, frame)| {
        if frame.direction != Direction::In || frame.kind != Kind::Notification {
            return None;
        }
        let mut message = Json::parse(&frame.text()).ok()?.to_value();
        let own_id: Value = serde_json::from_str(opener.rpc_id).ok()?;
        let is_ours = frame.exchange == Some(request)
            || frame.method == "notifications/subscriptions/acknowledged"
            || message["params"]["_meta"][meta::SUBSCRIPTION_ID] == own_id;
        message.as_object_mut()?.insert("id".to_owned(), own_id);
        is_ours.then(|| RequestOutcome {
            result: Ok(message.into()),
            request: Some(request),
            response: Some(id),
            elapsed: frame.time.saturating_sub(opener.time),
            status: None,
        })
    })
}
