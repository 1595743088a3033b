//! HTTP requests that the session would not make, sent only to the server's own endpoint.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use serde_json::json;

use super::answer::clause;
use super::prober::{Prober, Stop};
use crate::audit::evidence::{Area, HttpProbe, HttpPurpose, browser_headers};
use crate::protocol::headers::SESSION_ID;
use crate::protocol::server::Binding;
use crate::wire::address::names_loopback;
use crate::wire::host::Route;
use crate::wire::seam::{Headers, HttpHead, HttpRequest};

const FOREIGN_ORIGIN: &str = "https://loupe.invalid";
const LOCAL_ORIGIN: &str = "http://localhost:6274";
/// A well-formed id that no server has issued.
const UNKNOWN_SESSION: &str = "00000000-0000-4000-8000-000000000000";
const LOOK_AGAIN: Duration = Duration::from_millis(25);

pub async fn probe(prober: &mut Prober<'_>) -> Result<(), Stop> {
    prober.step("Checking the transport".into());
    let Some(server) = prober.evidence.server.clone() else { return Ok(()) };
    let (is_modern, is_sse) = (server.revision.is_modern(), server.binding == Binding::Sse);
    let usual =
        prober.client.preview(if is_modern { "server/discover" } else { "ping" }, json!({}));
    let Some(post) = usual.http.map(|post| HttpRequest { no_redirect: true, ..post }) else {
        prober.finish(Area::Http);
        return Ok(());
    };
    // Over HTTP+SSE, the answer to a request would arrive on the session's own stream.
    let notification = json!({
        "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "loupe" },
    });
    let body = if is_sse { notification.to_string() } else { usual.body };
    let has_session = post.headers.get(SESSION_ID).is_some();
    let with = |name, value| post.clone().with(name, value);

    let mut requests = Vec::new();
    if url::Url::parse(&post.url).is_ok_and(|url| names_loopback(&url)) {
        requests.push((HttpPurpose::ForeignOrigin, with("Origin", FOREIGN_ORIGIN)));
    }
    if !is_sse {
        let asked = browser_headers(server.revision, has_session).join(",").to_lowercase();
        let preflight = HttpRequest { no_redirect: true, ..HttpRequest::new("OPTIONS", &post.url) }
            .with("Origin", LOCAL_ORIGIN)
            .with("Access-Control-Request-Method", "POST")
            .with("Access-Control-Request-Headers", asked);
        requests.push((HttpPurpose::Preflight, preflight));
        requests.push((HttpPurpose::LocalOrigin, with("Origin", LOCAL_ORIGIN)));
    }
    if has_session {
        requests.push((HttpPurpose::UnknownSession, with(SESSION_ID, UNKNOWN_SESSION)));
    }
    // In the handshake revisions the session has sent its own, and servers refuse a second.
    if is_modern {
        let mut get = HttpRequest { method: "GET".into(), ..with("Accept", "text/event-stream") };
        get.headers.remove("content-type");
        requests.push((HttpPurpose::Get, get));
    }
    for (purpose, request) in requests {
        let body = if request.method == "POST" { body.as_bytes() } else { b"" };
        send(prober, purpose, request, body.to_vec()).await?;
    }
    prober.finish(Area::Http);
    Ok(())
}

async fn send(
    prober: &mut Prober<'_>,
    purpose: HttpPurpose,
    request: HttpRequest,
    body: Vec<u8>,
) -> Result<(), Stop> {
    let (client, id, method) = (prober.client, prober.next_frame(), String::new());
    if client.route() == Route::Direct && request.headers.get("origin").is_some() {
        let head = Err("A browser cannot set Origin; the bridge and mcp-loupe can.".into());
        prober.evidence.http.push(HttpProbe { purpose, method, frame: None, head });
        return Ok(());
    }
    prober.traffic.probes.push(id);
    // Only the head matters, and the body may be a stream that never ends.
    let head_in_log = async {
        loop {
            client.runtime().sleep(LOOK_AGAIN).await;
            if let Some(head) = client.log().borrow().exchange(id).and_then(|it| it.head.clone()) {
                return head;
            }
        }
    };
    let head = async {
        match select(pin!(client.fetch(request, body)), pin!(head_in_log)).await {
            Either::Left((fetched, _)) => fetched.response.map(|(head, _)| head),
            Either::Right((head, _)) => Ok(head),
        }
    };
    let head = match prober.within(prober.evidence.plan.timeout, head).await? {
        None => Err("An HTTP probe got no response in time.".into()),
        Some(Err(error)) => Err(format!("An HTTP probe failed: {}.", clause(&error))),
        // A preflight carries no credentials, so refusing it is the very fault.
        Some(Ok(head)) if matches!(head.status, 401 | 429) && purpose != HttpPurpose::Preflight => {
            Err(format!("An HTTP probe was turned away with {}.", head.status))
        }
        Some(Ok(head)) if head.is_redirect() && purpose != HttpPurpose::Preflight => {
            Err("An HTTP probe was redirected. Audit the URL that it leads to.".into())
        }
        Some(Ok(head)) => Ok(judged_part(&head)),
    };
    prober.evidence.http.push(HttpProbe { purpose, method, frame: Some(id), head });
    Ok(())
}

/// A head without its cookies, its session's id and whatever else no rule reads.
pub fn judged_part(head: &HttpHead) -> HttpHead {
    let kept = head.headers.0.iter().filter_map(|(name, value)| {
        let name = name.to_ascii_lowercase();
        match &*name {
            "mcp-session-id" => Some((name, String::new())),
            "content-type" | "location" => Some((name, value.clone())),
            _ => name.starts_with("access-control-").then(|| (name, value.clone())),
        }
    });
    HttpHead { headers: Headers(kept.collect()), ..head.clone() }
}
