//! Requests with one defect each, which a server must refuse.

use serde_json::{Value, json};

use super::answer::clause;
use super::http;
use super::prober::{Prober, Stop};
use super::resources::MISSING;
use crate::audit::evidence::{Area, Defect, Defective};
use crate::audit::plan::Level;
use crate::client::Error;
use crate::protocol::item::ItemKind;
use crate::protocol::server::Transport;
use crate::protocol::{headers, meta};

const NO_SUCH_VERSION: &str = "2099-01-01";

pub async fn probe(prober: &mut Prober<'_>) -> Result<(), Stop> {
    let Some(server) = prober.evidence.server.clone() else { return Ok(()) };
    let is_http = server.transport == Transport::StreamableHttp;
    if !server.revision.is_modern() {
        if is_http && server.revision.traits().version_header {
            send(prober, Defect::UnsupportedVersion, "ping", json!({})).await?;
        }
        return Ok(());
    }
    let method = server.first_list_method().unwrap_or("server/discover");
    for defect in [Defect::UnsupportedVersion, Defect::MissingMeta] {
        send(prober, defect, method, json!({})).await?;
    }
    if !is_http {
        return Ok(());
    }
    for defect in
        [Defect::MissingMethodHeader, Defect::WrongMethodHeader, Defect::WrongVersionHeader]
    {
        send(prober, defect, method, json!({})).await?;
    }
    if server.declares(ItemKind::Resource) && prober.evidence.plan.level != Level::ListsOnly {
        send(prober, Defect::WrongNameHeader, "resources/read", json!({ "uri": MISSING })).await?;
    }
    Ok(())
}

async fn send(
    prober: &mut Prober<'_>,
    defect: Defect,
    method: &str,
    params: Value,
) -> Result<(), Stop> {
    let usual = prober.client.preview(method, params.clone());
    let mut message: Value = serde_json::from_str(&usual.body).unwrap_or_default();
    message["id"] = format!("loupe-{}", prober.next_frame().0).into();
    if let Some(meta) = message.pointer_mut("/params/_meta").and_then(Value::as_object_mut) {
        match defect {
            Defect::UnsupportedVersion | Defect::WrongVersionHeader => {
                meta.insert(meta::PROTOCOL_VERSION.to_owned(), NO_SUCH_VERSION.into())
            }
            // Without the version too, it would be a request of the older era.
            Defect::MissingMeta => meta.shift_remove(meta::CLIENT_CAPABILITIES),
            _ => None,
        };
    }
    let Some((mut post, _)) = http::preview(prober, method, params) else {
        return send_on_stdio(prober, defect, method, message.to_string()).await;
    };
    match defect {
        Defect::UnsupportedVersion => post.headers.set(headers::PROTOCOL_VERSION, NO_SUCH_VERSION),
        Defect::MissingMeta | Defect::WrongVersionHeader => {}
        Defect::MissingMethodHeader => post.headers.remove(headers::METHOD),
        Defect::WrongMethodHeader => post.headers.set(headers::METHOD, "completion/complete"),
        Defect::WrongNameHeader => post.headers.set(headers::NAME, "loupe-audit://another"),
    }
    match http::send(prober, Area::Conformance, post, &message.to_string()).await? {
        (_, Err(gap)) => prober.evidence.gaps.push(gap),
        (_, Ok(reply)) if reply.head.status == 401 => {
            prober.miss(Area::Conformance, "An HTTP probe was turned away with 401.".into());
        }
        (frame, Ok(http::Reply { head, error })) => {
            let status = Some(head.status);
            prober.evidence.defective.push(Defective { defect, frame, status, error });
        }
    }
    Ok(())
}

async fn send_on_stdio(
    prober: &mut Prober<'_>,
    defect: Defect,
    method: &str,
    message: String,
) -> Result<(), Stop> {
    let first = prober.next_frame();
    let call = prober.client.send_raw(message.into()).timeout(prober.evidence.plan.timeout);
    let outcome = prober.within(prober.longest_wait(), call.into_future()).await?;
    let outcome = outcome.unwrap_or_else(|| prober.overdue(first));
    let error = match outcome.result {
        Ok(_) => None,
        Err(Error::Rpc(error)) => Some(error),
        Err(error) => {
            let reason = format!("A defective {method} got no answer: {}.", clause(&error));
            prober.miss(Area::Conformance, reason);
            return prober.survive(method, &error).await;
        }
    };
    let frame = outcome.response;
    prober.evidence.defective.push(Defective { defect, frame, status: None, error });
    Ok(())
}
