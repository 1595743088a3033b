//! HTTP requests that the session would not make, sent only to the server's own endpoint.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, pending, select};
use serde_json::{Value, json};
use url::Url;

use super::answer::clause;
use super::prober::{Prober, Stop};
use crate::audit::evidence::{Area, Gap, HttpProbe, HttpPurpose, browser_headers};
use crate::client::Error;
use crate::log::frame::FrameId;
use crate::protocol::headers::SESSION_ID;
use crate::protocol::rpc_error::RpcError;
use crate::protocol::server::Transport;
use crate::wire::host::Route;
use crate::wire::json::Json;
use crate::wire::seam::{Headers, HttpHead, HttpRequest, RouteCause};

const FOREIGN_ORIGIN: &str = "https://loupe.invalid";
const LOCAL_ORIGIN: &str = "http://localhost:6274";
/// A well-formed id that no server has issued.
const UNKNOWN_SESSION: &str = "00000000-0000-4000-8000-000000000000";
/// A balancer that picks one of two replicas at random picks the right one this often in 1 of 1,024 audits.
const COOKIELESS_TRIES: usize = 10;
const RETRIES: usize = 3;
const LOOK_AGAIN: Duration = Duration::from_millis(25);

pub async fn probe(prober: &mut Prober<'_>) -> Result<(), Stop> {
    prober.step("Checking the transport".into());
    let Some(server) = prober.evidence.server.clone() else { return Ok(()) };
    let (is_modern, is_sse) = (server.revision.is_modern(), server.transport == Transport::Sse);
    let usual = if is_modern { "server/discover" } else { "ping" };
    let Some((post, body)) = preview(prober, usual, json!({})) else {
        prober.finish(Area::Http);
        return Ok(());
    };
    // Over HTTP+SSE, the answer to a request would arrive on the session's own stream.
    let notification = json!({
        "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "loupe" },
    });
    let body = if is_sse { notification.to_string() } else { body };
    let has_session = post.headers.get(SESSION_ID).is_some();
    let with = |name, value| post.clone().with(name, value);

    let mut requests = vec![(HttpPurpose::ForeignOrigin, with("Origin", FOREIGN_ORIGIN))];
    if !is_sse {
        let asked = browser_headers(server.revision, has_session).join(",").to_lowercase();
        let preflight = HttpRequest {
            no_redirect: true,
            no_cookies: true,
            ..HttpRequest::new("OPTIONS", &post.url)
        }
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
        let body = if request.method == "POST" { body.as_str() } else { "" };
        let (frame, reply) = send(prober, Area::Http, request, body).await?;
        let head = match reply {
            // These serve only advice, on use from a browser.
            Err(gap) if matches!(purpose, HttpPurpose::Preflight | HttpPurpose::LocalOrigin) => {
                Err(Gap { in_scope: false, ..gap })
            }
            other => other.map(|reply| judged_part(&reply.head)),
        };
        let method = String::new();
        prober.evidence.http.push(HttpProbe { purpose, method, frame, head, error: None });
    }
    let mut foreign =
        prober.evidence.http.iter().filter(|it| it.purpose == HttpPurpose::ForeignOrigin);
    if prober.evidence.is_loopback
        && foreign.any(|it| it.head.as_ref().is_ok_and(HttpHead::is_success))
    {
        let rebound = with("Origin", FOREIGN_ORIGIN).with("Host", "loupe.invalid");
        if let (frame, Ok(reply)) = send(prober, Area::Http, rebound, &body).await? {
            let (purpose, head) = (HttpPurpose::ForeignHost, Ok(judged_part(&reply.head)));
            prober.evidence.http.push(HttpProbe {
                purpose,
                method: String::new(),
                frame,
                head,
                error: None,
            });
        }
    }
    ask_without_cookies(prober, post, &body).await?;
    prober.finish(Area::Http);
    Ok(())
}

/// As a host that keeps no cookies would, if the server has set any.
async fn ask_without_cookies(
    prober: &mut Prober<'_>,
    post: HttpRequest,
    body: &str,
) -> Result<(), Stop> {
    let log = prober.client.log();
    let is_added = |id| {
        log.borrow()
            .exchange(id)
            .is_some_and(|it| it.request.headers.get("cookie") != post.headers.get("cookie"))
    };
    let mut heard =
        prober.evidence.http.iter().filter(|it| it.purpose == HttpPurpose::ForeignOrigin);
    if !heard.any(|probe| probe.frame.is_some_and(is_added)) {
        return Ok(());
    }
    for _ in 0..COOKIELESS_TRIES {
        let request = HttpRequest { no_cookies: true, ..post.clone() };
        let (frame, reply) = send(prober, Area::Http, request, body).await?;
        let head = reply.map(|reply| judged_part(&reply.head));
        let is_served = head.as_ref().is_ok_and(HttpHead::is_success);
        let (purpose, method) = (HttpPurpose::Cookieless, String::new());
        prober.evidence.http.push(HttpProbe { purpose, method, frame, head, error: None });
        if !is_served {
            break;
        }
    }
    Ok(())
}

/// A request as the session would post it. `None` on stdio.
pub fn preview(prober: &Prober, method: &str, params: Value) -> Option<(HttpRequest, String)> {
    let outgoing = prober.client.preview(method, params);
    Some((HttpRequest { no_redirect: true, ..outgoing.http? }, outgoing.body))
}

pub struct Reply {
    pub head: HttpHead,
    pub error: Option<RpcError>,
}

/// Sends one request outside the session, and gives its frame and what came back.
pub async fn send(
    prober: &mut Prober<'_>,
    area: Area,
    mut request: HttpRequest,
    body: &str,
) -> Result<(Option<FrameId>, Result<Reply, Gap>), Stop> {
    let mut tries = 0;
    loop {
        let (frame, reply) = send_once(prober, area, request.clone(), body).await?;
        let Ok(Reply { head, .. }) = &reply else { return Ok((frame, reply)) };
        let is_redirected = head.is_redirect() && request.method != "OPTIONS";
        tries += 1;
        let why = match (head.retry_after(), same_origin_target(&request, head)) {
            (Some(wait), _) if tries <= RETRIES => {
                prober.within(wait, pending::<()>()).await?;
                continue;
            }
            // Many frameworks redirect `/mcp` to `/mcp/`.
            (_, Some(url)) if is_redirected && tries <= RETRIES => {
                request.url = url.into();
                continue;
            }
            _ if head.status == 429 => "was turned away with 429",
            _ if is_redirected => "was redirected. Audit the URL that it leads to",
            _ => return Ok((frame, reply)),
        };
        // A browser hides where a redirect leads.
        let in_scope = head.status != 0;
        return Ok((frame, Err(Gap { area, reason: format!("An HTTP probe {why}."), in_scope })));
    }
}

fn same_origin_target(request: &HttpRequest, head: &HttpHead) -> Option<Url> {
    let own = Url::parse(&request.url).ok()?;
    own.join(head.headers.get("location")?).ok().filter(|url| url.origin() == own.origin())
}

async fn send_once(
    prober: &mut Prober<'_>,
    area: Area,
    request: HttpRequest,
    body: &str,
) -> Result<(Option<FrameId>, Result<Reply, Gap>), Stop> {
    let (client, id) = (prober.client, prober.next_frame());
    let in_browser = client.route() == Route::Direct;
    if in_browser && request.headers.get("origin").is_some() {
        let reason = "A browser cannot set Origin; the bridge and mcp-loupe can.";
        return Ok((None, Err(Gap::left_out(area, reason))));
    }
    prober.traffic.probes.push(id);
    let is_post = request.method == "POST";
    // Only the head of a GET matters, and its body may be a stream that never ends.
    let head_in_log = async {
        loop {
            client.runtime().sleep(LOOK_AGAIN).await;
            let head = client.head_for(id);
            if !is_post && let Some(head) = head {
                return head;
            }
        }
    };
    let response = async {
        match select(pin!(client.fetch(request, body.into())), pin!(head_in_log)).await {
            Either::Left((fetched, _)) => fetched.response,
            Either::Right((head, _)) => Ok((head, Vec::new())),
        }
    };
    let missed = |why: &str| Err(Gap::missed(area, format!("An HTTP probe {why}.")));
    let reply = match prober.within(prober.evidence.plan.timeout, response).await? {
        None => missed("got no response in time"),
        Some(Err(Error::Route(error))) if in_browser && error.cause == RouteCause::Opaque => {
            let reason = "The browser hid the answer to an HTTP probe; the bridge would show it.";
            Err(Gap::left_out(area, reason))
        }
        Some(Err(error)) => missed(&format!("failed: {}", clause(&error))),
        Some(Ok((head, body))) => Ok(Reply { head, error: error_in(&body) }),
    };
    Ok((Some(id), reply))
}

/// In a JSON body, or in the first event of a stream.
fn error_in(body: &[u8]) -> Option<RpcError> {
    let text = str::from_utf8(body).ok()?;
    let mut data = text.lines().filter_map(|line| line.strip_prefix("data:"));
    let message = Json::parse(text).ok().or_else(|| data.find_map(|it| Json::parse(it).ok()))?;
    message.member("error").filter(|error| error.text().starts_with('{')).map(RpcError)
}

/// A head without its cookies, its session's id and whatever else no rule reads.
pub fn judged_part(head: &HttpHead) -> HttpHead {
    let kept = head.headers.0.iter().filter_map(|(name, value)| {
        let name = name.to_ascii_lowercase();
        match &*name {
            // Only what may not be in an id.
            "mcp-session-id" => Some((name, value.replace(|it: char| it.is_ascii_graphic(), ""))),
            "content-type" | "location" | "www-authenticate" => Some((name, value.clone())),
            _ => name.starts_with("access-control-").then(|| (name, value.clone())),
        }
    });
    HttpHead { headers: Headers(kept.collect()), added: Headers::default(), ..head.clone() }
}
