//! What a readable HTTP answer says about why there is no connection.

use url::Url;

use super::browser::with_cors_fixes;
use super::case::{Attempt, Case};
use super::ladder::{Cause, Diagnosis, Fix, Rung};
use super::{fixes, paths};
use crate::oauth::{Challenge, Stage};
use crate::protocol::headers::SESSION_ID;

pub fn nothing_listening(origin: &str) -> Diagnosis {
    Diagnosis::new(Cause::NothingListening, format!("No server answered at {origin}."))
        .advise("Start the server, or check the host and the port.")
}

/// `None` when HTTP did its part, and the fault lies in the messages.
pub async fn explain(case: &Case<'_>, answer: &Attempt) -> Option<Diagnosis> {
    let status = answer.status();
    let diagnosis = match (redirect(case, answer), refused_origin(case, answer)) {
        (Some(diagnosis), _) | (_, Some(diagnosis)) => diagnosis,
        _ if matches!(status, 401 | 403) => refused_credentials(case, answer),
        _ if status >= 500 => {
            let advice = match status {
                502..=504 => "This status comes from a proxy. Check the server behind it.",
                _ => "The server's own log should say why.",
            };
            http_error(answer).advise(advice)
        }
        _ => match hidden_session(case, answer) {
            Some(diagnosis) => diagnosis,
            // A JSON-RPC refusal of the GET is a Streamable HTTP server's, taken for HTTP+SSE.
            None if answer.is_mcp() && (answer.request.method != "GET" || status < 400) => {
                return None;
            }
            None => paths::explain(case, answer).await,
        },
    };
    Some(Diagnosis { excerpt: answer.body.clone(), ..diagnosis })
}

pub fn http_error(answer: &Attempt) -> Diagnosis {
    let detail = format!("{} gave {}.", answer.request.url, answer.status());
    Diagnosis::new(Cause::ServerError, detail).unseen_from(Rung::Origin)
}

/// A redirect that was followed is to blame only if it lost the credentials or led to no server.
fn redirect(case: &Case, answer: &Attempt) -> Option<Diagnosis> {
    let to = answer.redirected_to.as_ref();
    let left_origin = to.is_some_and(|to| to.origin() != case.url.origin());
    let went_astray = to.is_some() && !answer.is_mcp() && (left_origin || answer.is_html());
    if !answer.is_redirect() && !went_astray {
        return None;
    }
    let from = &case.endpoint.url;
    let Some(to) = to else {
        let detail = format!("{from} gave {} without a usable Location.", answer.status());
        return Some(Diagnosis::new(Cause::Redirect, detail).unseen_from(Rung::Origin));
    };
    let diagnosis = Diagnosis::new(Cause::Redirect, format!("{from} leads to {to}"));
    let diagnosis = diagnosis.unseen_from(Rung::Origin);
    Some(match () {
        () if answer.is_html() && !answer.is_redirect() => diagnosis.advise(
            "That is a web page, often the login of a proxy. An MCP server must answer 401 instead.",
        ),
        () if *to == case.url => diagnosis.advise("The redirects go round in a circle."),
        () if left_origin => diagnosis
            .advise("Credentials do not follow a redirect to another origin.")
            .fix(use_url(case, to)),
        () => diagnosis.fix(use_url(case, to)),
    })
}

fn use_url(case: &Case, url: &Url) -> Fix {
    case.retry(format!("Use {url}"), url, case.endpoint.transport)
}

/// The SDKs' guards against DNS rebinding say in the body which header they refused.
pub fn refused_origin(case: &Case, answer: &Attempt) -> Option<Diagnosis> {
    let body = answer.body.to_ascii_lowercase();
    let has_challenge =
        answer.head.as_ref().is_some_and(|it| !Challenge::of(it).schemes.is_empty());
    let is_guard = matches!(answer.status(), 400 | 403) && !answer.is_html() && !has_challenge;
    if answer.status() == 421 || (is_guard && blames(&body, "host")) {
        let host = case.url.host_str().unwrap_or_default();
        let detail = format!("Its protection against DNS rebinding does not list {host}.");
        let advice = "Add that name to allowed_hosts (Python) or allowedHosts (TypeScript).";
        return Some(Diagnosis::new(Cause::HostRefused, detail).advise(advice));
    }
    if !(is_guard && (blames(&body, "origin") || body.contains("cross-origin"))) {
        return None;
    }
    let sent = case.endpoint.headers.get("origin").and_then(|origin| Url::parse(origin).ok());
    let Some(page) = case.page.map(|page| page.url()).or(sent) else {
        let detail = "It refuses a request that has no Origin header.";
        let advice = "Add an Origin header with a value that the server allows.";
        return Some(Diagnosis::new(Cause::OriginRefused, detail).advise(advice));
    };
    let origin = page.origin().ascii_serialization();
    let detail = format!("Its own list of allowed origins, apart from CORS, lacks {origin}.");
    let mut diagnosis = Diagnosis::new(Cause::OriginRefused, detail);
    diagnosis.fixes.extend(case.page.map(|_| fixes::bridge(&case.target)));
    Some(diagnosis.fix(fixes::cors_code(&page, case)))
}

/// As against a body that only has the word in it, like "it did not reach the origin server".
fn blames(body: &str, header: &str) -> bool {
    let is_gap = |c: char| !(c.is_ascii_alphabetic() || "-_".contains(c));
    let words: Vec<_> = body.split(is_gap).filter(|word| !word.is_empty()).collect();
    let refusals = ["invalid", "forbidden", "missing", "untrusted", "disallowed", "bad"];
    let is_blame = |pair: &[&str]| {
        refusals.contains(&pair[0]) && pair[1] == header || pair == [header, "header"]
    };
    words.windows(2).any(is_blame) || words.contains(&header) && body.contains("not allowed")
}

fn refused_credentials(case: &Case, answer: &Attempt) -> Diagnosis {
    let challenge = answer.head.as_ref().map(Challenge::of).unwrap_or_default();
    let mut detail = challenge.describe(answer.status());
    if let Some(failure) = case.sign_in {
        detail += &format!(" The sign-in stopped: {failure}");
    }
    if answer.status() == 403 && !challenge.wants_more_scope() {
        let diagnosis = Diagnosis::new(Cause::Forbidden, "The server answered 403.")
            .unseen_from(Rung::Origin)
            .advise("Check the account's rights, and any firewall or proxy before the server.");
        let doubt = "A refused Origin, or a lack of scope with WWW-Authenticate not exposed, would \
                     look the same. The bridge sees which it is.";
        return match case.page {
            Some(_) => diagnosis.doubt(doubt).fix(fixes::bridge(&case.target)),
            None => diagnosis,
        };
    }
    let has_own_token = case.endpoint.headers.get("authorization").is_some();
    let advice = if has_own_token {
        "The Authorization header that you gave was refused. Correct it, or remove it to sign in. \
         An API key may belong in another header."
    } else if !case.endpoint.headers.0.is_empty() {
        "The headers that you gave were not enough. If one is an API key, check its name and \
         value. If not, and the server takes a key or a token, add it as a header."
    } else {
        "If the server takes an API key or a token, add it as a header."
    };
    let found_no_issuer = case.sign_in.is_some_and(|failure| failure.stage.is_discovery());
    if let Some(page) = case.page.filter(|_| challenge.schemes.is_empty() && found_no_issuer) {
        let detail = "The server answered 401, and its metadata is at no well-known address. \
                      Access-Control-Expose-Headers must list WWW-Authenticate.";
        let diagnosis = Diagnosis::new(Cause::ChallengeHidden, detail)
            .doubt("A browser cannot tell a header that is hidden from one that was never sent.");
        return with_cors_fixes(diagnosis.advise(advice), case, page);
    }
    let diagnosis = Diagnosis::new(Cause::Unauthorized, detail);
    if let Some(certificate) = case.sign_in.and_then(|failure| failure.certificate.as_deref()) {
        return diagnosis.fix(Fix::Trust(certificate.clone()));
    }
    let Some(failure) = case.sign_in else { return diagnosis.advise(advice) };
    let may_take_key = failure.is_guess
        || !failure.needs_bridge && (found_no_issuer || failure.stage == Stage::Approval);
    let diagnosis = if may_take_key { diagnosis.advise(advice) } else { diagnosis };
    if failure.needs_bridge { diagnosis.fix(fixes::bridge(&case.target)) } else { diagnosis }
}

/// `initialize` succeeded with no session in sight, and the next message was a bad request.
fn hidden_session(case: &Case, answer: &Attempt) -> Option<Diagnosis> {
    let page = case.page?;
    let opening = case.attempts.iter().rfind(|attempt| attempt.method == "initialize")?;
    let head = opening.head.as_ref().filter(|head| head.is_success())?;
    if head.headers.get(SESSION_ID).is_some() || answer.status() != 400 {
        return None;
    }
    let detail = "The handshake began well, but the next message was refused for lack of a \
                  session. Access-Control-Expose-Headers must list Mcp-Session-Id.";
    let mut diagnosis = Diagnosis::new(Cause::SessionHidden, detail);
    if !answer.body.to_ascii_lowercase().contains("session") {
        diagnosis = diagnosis.doubt("The answer does not say so, and may have another reason.");
    }
    Some(with_cors_fixes(diagnosis, case, page))
}
