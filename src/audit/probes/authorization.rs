//! Asks once without the user's credentials, and follows the refusal as a new client would.

use serde_json::json;
use url::Url;

use super::http::{self, judged_part};
use super::prober::{Prober, Stop};
use crate::audit::evidence::{Area, HttpProbe, HttpPurpose};
use crate::config::target::Address;
use crate::oauth::{Survey, survey};
use crate::protocol::server::Transport;
use crate::secrets::hints_at_credential;
use crate::wire::host::Route;

const AREA: Area = Area::Authorization;

pub async fn probe(prober: &mut Prober<'_>) -> Result<(), Stop> {
    ask_anonymously(prober).await?;
    prober.finish(AREA);
    Ok(())
}

async fn ask_anonymously(prober: &mut Prober<'_>) -> Result<(), Stop> {
    let client = prober.client;
    let (Address::Url(endpoint), Some(server)) = (&client.target().address, client.server()) else {
        return Ok(());
    };
    let usual = if prober.is_modern() { "server/discover" } else { "ping" };
    let method = server.first_list_method().unwrap_or(usual);
    let Some((mut request, mut body)) = http::preview(prober, method, json!({})) else {
        return Ok(());
    };
    let is_credential = |name: &str| {
        name.eq_ignore_ascii_case("authorization")
            || endpoint.headers.get(name).is_some() && hints_at_credential(name)
    };
    // A cookie may stand for an earlier sign-in.
    request.no_cookies = true;
    let signs_in = |(name, value): &(String, String)| {
        is_credential(name) && (!name.eq_ignore_ascii_case("cookie") || has_session_cookie(value))
    };
    if !request.headers.0.iter().any(signs_in) {
        return Ok(());
    }
    request.headers.0.retain(|(name, _)| !is_credential(name));
    // The address to post to is only known to a client that was let into the stream.
    if server.transport == Transport::Sse {
        (request.method, request.url, body) = ("GET".into(), endpoint.url.clone(), String::new());
        request.headers.remove("content-type");
        request.headers.set("Accept", "text/event-stream");
    }
    let (frame, reply) = http::send(prober, AREA, request, &body).await?;
    prober.evidence.http.push(HttpProbe {
        purpose: HttpPurpose::Anonymous,
        method: method.to_owned(),
        frame,
        head: reply.as_ref().map(|reply| judged_part(&reply.head)).map_err(Clone::clone),
        error: reply.as_ref().ok().and_then(|reply| reply.error.clone()),
    });
    let (Ok(reply), Ok(url)) = (reply, Url::parse(&endpoint.url)) else { return Ok(()) };
    if !matches!(reply.head.status, 401 | 403) || prober.is_other_era {
        return Ok(());
    }
    let surveying = survey(client, url, &reply.head, client.sign_in_concessions());
    match prober.within(prober.longest_wait(), surveying).await? {
        None => prober.miss(AREA, "The authorization metadata did not come in time.".into()),
        // A browser reports a missing CORS header and a dead host alike.
        Some(Survey::Unanswered(why)) if client.route() == Route::Direct => {
            prober.leave_out(AREA, why);
        }
        Some(Survey::Unanswered(why)) => prober.miss(AREA, why),
        found => prober.evidence.authorization = found,
    }
    Ok(())
}

/// As against one that picks a replica or a theme.
fn has_session_cookie(line: &str) -> bool {
    line.split(';').filter_map(|cookie| cookie.split_once('=')).any(|(name, _)| {
        let name = name.trim().to_ascii_lowercase();
        hints_at_credential(&name) || name.contains("sess") || name.ends_with("sid")
    })
}
