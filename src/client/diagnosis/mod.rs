//! Why a connection failed, and what to change.
//!
//! The evidence is the error, the frames of the attempt, and a few probes of the same origin.

mod browser;
mod case;
mod fixes;
mod ladder;
mod output;
mod paths;
mod route;
mod status;

use url::Url;

pub use self::browser::Page;
use self::case::Case;
pub use self::ladder::{Cause, Diagnosis, Fix, Rung};
use self::route::{of_route, of_unreached};
#[cfg(target_arch = "wasm32")]
pub use self::{
    browser::Permission, browser::ProbeResult, case::excerpt, fixes::FRAMEWORKS, ladder::RungStatus,
};
use super::{Client, Error};
use crate::config::target::{Address, ProtocolChoice, Target};
use crate::oauth::Failure;
use crate::wire::address::names_private_host;
use crate::wire::host::Route;
use crate::wire::seam::{RouteCause, RouteError};

/// Explains the error that the client's latest `connect` gave, or with which it lost its server.
/// `sign_in` is where a sign-in broke.
pub async fn diagnose(
    client: &Client,
    error: &Error,
    page: Option<&dyn Page>,
    sign_in: Option<&Failure>,
) -> Diagnosis {
    let page = page.filter(|_| client.route() == Route::Direct);
    let mut rungs = Vec::from_iter((client.route() == Route::Bridge).then_some(Rung::Bridge));
    let diagnosis = match &client.target().address {
        Address::Command(_) => {
            rungs.extend([Rung::Start, Rung::Run]);
            of_command(client, error)
        }
        Address::Url(endpoint) => match Url::parse(&endpoint.url) {
            Ok(url) => {
                rungs.extend(http_rungs(&url, page.is_some()));
                match error {
                    Error::Unreadable { flaw, frame } => output::unreadable(client, *flaw, *frame),
                    Error::SessionExpired => lost_sessions(client),
                    _ => of_url(&Case::gather(client, endpoint, url, page, sign_in), error).await,
                }
            }
            Err(_) => of_messages(client.target(), error),
        },
    };
    rungs.extend([Rung::Handshake, Rung::Version]);
    diagnosis.climb(rungs).masked(&client.log().borrow().secrets)
}

fn http_rungs(url: &Url, is_direct: bool) -> impl Iterator<Item = Rung> {
    let rungs = [
        (Rung::Loadable, is_direct),
        (Rung::Permission, is_direct && names_private_host(url)),
        (Rung::Reach, true),
        (Rung::Cors, is_direct),
        (Rung::Preflight, is_direct),
        (Rung::Origin, true),
        (Rung::Credentials, true),
        (Rung::Endpoint, true),
        (Rung::Session, is_direct),
    ];
    rungs.into_iter().filter_map(|(rung, applies)| applies.then_some(rung))
}

fn of_command(client: &Client, error: &Error) -> Diagnosis {
    match error {
        Error::Route(error) => of_route(client.target(), error, Cause::StartFailed),
        Error::Exited { exit, stderr } => output::exited(client, exit, stderr),
        Error::Unreadable { flaw, frame } => output::unreadable(client, *flaw, *frame),
        Error::TimedOut(_) => {
            let mut diagnosis = of_messages(client.target(), error);
            if output::answers_on_stderr(client) {
                diagnosis =
                    diagnosis.advise("It wrote an answer to stderr. Messages go to stdout.");
            }
            let diagnosis =
                output::CAUSES_OF_SILENCE.into_iter().fold(diagnosis, Diagnosis::advise);
            Diagnosis { excerpt: output::last_lines(client), ..diagnosis }
        }
        _ => of_messages(client.target(), error),
    }
}

fn lost_sessions(client: &Client) -> Diagnosis {
    let detail = "It turns away sessions that it has just given out, so Loupe stopped asking for more. It \
                  probably runs as several replicas that each keep sessions in memory.";
    let mut diagnosis = Diagnosis::new(Cause::SessionsLost, detail).advise(
        "Route by Mcp-Session-Id, keep sessions in a store that the replicas share, or run without sessions.",
    );
    if client.route() == Route::Direct {
        let doubt = "A balancer that keeps a session together by a cookie looks the same, since this page sends none.";
        diagnosis = diagnosis.doubt(doubt).fix(fixes::bridge(client.target()));
    }
    Diagnosis { frame: client.lost_sessions().pop(), ..diagnosis }
}

async fn of_url(case: &Case<'_>, error: &Error) -> Diagnosis {
    let unanswered = case.attempts.iter().rfind(|attempt| attempt.head.is_none());
    let answer = case.telling_answer(error);
    if let Some(diagnosis) = paths::bad_announcement(case, error) {
        return diagnosis;
    }
    let (diagnosis, evidence) = match (error, case.page.zip(unanswered), answer) {
        (Error::Route(RouteError { cause: RouteCause::Opaque, .. }), Some((page, failed)), _) => {
            (browser::explain(case, page, failed).await, unanswered)
        }
        (Error::Route(error), ..) if !answer.is_some_and(case::Attempt::is_redirect) => {
            (of_unreached(case, error), case.attempts.last())
        }
        (Error::TimedOut(_), _, None) => {
            let diagnosis = of_messages(&case.target, error).unseen_from(Rung::Permission);
            let doubt = match case.page.filter(|_| names_private_host(&case.url)) {
                Some(_) => "An unanswered permission prompt looks the same as a server that hangs.",
                None => "A firewall that drops packets looks the same as a server that hangs.",
            };
            (diagnosis.doubt(doubt), unanswered)
        }
        (Error::TimedOut(_), ..) | (_, _, None) => (of_messages(&case.target, error), unanswered),
        (_, _, Some(answer)) => {
            let diagnosis = status::explain(case, answer).await;
            (diagnosis.unwrap_or_else(|| of_messages(&case.target, error)), Some(answer))
        }
    };
    Diagnosis { frame: evidence.and_then(|attempt| attempt.frame), ..diagnosis }
}

/// The bytes got there and back, so the fault is in what they said.
fn of_messages(target: &Target, error: &Error) -> Diagnosis {
    let cause = match error {
        Error::TimedOut(_) => Cause::NoAnswer,
        Error::NoCommonVersion(_) => Cause::NoCommonVersion,
        _ => Cause::BadHandshake,
    };
    let diagnosis = Diagnosis::new(cause, error.to_string());
    if target.protocol == ProtocolChoice::Auto {
        return diagnosis;
    }
    let target = Target { protocol: ProtocolChoice::Auto, ..target.clone() };
    diagnosis.fix(Fix::Retry { label: "Let Loupe detect the protocol version".to_owned(), target })
}
