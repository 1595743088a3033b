//! A browser reports every failed fetch alike. These probes tell the causes apart, as far as that
//! can be done.

use futures_util::future::{LocalBoxFuture, join_all};
use url::Url;

use super::case::{Attempt, Case};
use super::ladder::{Cause, Diagnosis, Rung};
use super::{fixes, status};
use crate::wire::address::{names_loopback, names_private_host};

/// What only the page can find out.
pub trait Page {
    fn url(&self) -> Url;
    /// Sends a request whose answer need not be readable, and which cannot leave the URL's origin.
    fn knock(&self, url: &Url) -> LocalBoxFuture<'_, ProbeResult>;
    /// The page's permission to reach this machine, or else the local network.
    fn permission(&self, is_loopback: bool) -> LocalBoxFuture<'_, Permission>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeResult {
    Answered,
    /// It answered with a redirect to another origin.
    SentElsewhere,
    /// The site's own Content-Security-Policy stopped it.
    Forbidden,
    Silent,
    /// It could not be sent.
    Impossible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// Granted, or not known to this browser.
    Granted,
    Unanswered,
    Denied,
}

/// Adds the two ways out of any CORS fault.
pub fn with_cors_fixes(diagnosis: Diagnosis, case: &Case, page: &dyn Page) -> Diagnosis {
    diagnosis.fix(fixes::bridge(&case.target)).fix(fixes::cors_code(&page.url(), case))
}

pub async fn explain(case: &Case<'_>, page: &dyn Page, failed: &Attempt) -> Diagnosis {
    let url = &failed.request.url;
    if case.ping(url, None).await.is_some() {
        return with_cors_fixes(missing_headers(case, failed).await, case, page);
    }
    // Needs no preflight, so it shows whether any answer may be read.
    let plain = case.plain_get(url).await;
    if let Some(answer) = &plain {
        if answer.is_redirect() {
            return redirect(case);
        }
        if let Some(refused) = status::refused_origin(case, answer) {
            return refused;
        }
    }
    let is_readable = plain.is_some() || case.attempts.iter().any(|it| it.head.is_some());
    let origin = page.url().origin().ascii_serialization();
    if is_readable {
        let detail = "A plain GET can be read, but a POST of JSON cannot. The server must answer \
                      OPTIONS with success, before any authentication, and allow Content-Type.";
        let diagnosis = Diagnosis::new(Cause::PreflightRefused, detail).doubt(
            "A browser cannot tell this from a preflight that passes, followed by an error \
             response without CORS headers.",
        );
        return with_cors_fixes(diagnosis, case, page);
    }
    match page.knock(&case.url).await {
        ProbeResult::Answered => {
            let detail = format!("It answers, but does not allow {origin} to read the answer.");
            let diagnosis = Diagnosis::new(Cause::NoCors, detail).doubt(
                "A browser hides the status too, so a refused Origin, a wrong path, a redirect and \
                 a 401 all look like this when they lack CORS headers. The bridge sees which it is.",
            );
            with_cors_fixes(diagnosis, case, page)
        }
        ProbeResult::SentElsewhere => redirect(case).unseen_from(Rung::Cors),
        ProbeResult::Forbidden => {
            let detail = format!("The Content-Security-Policy of {origin} does not list it.");
            Diagnosis::new(Cause::PagePolicy, detail)
                .advise(format!(
                    "Whoever hosts this page can add {} to connect-src.",
                    case.origin()
                ))
                .fix(fixes::bridge(&case.target))
        }
        ProbeResult::Impossible => {
            let doubt = "A browser cannot tell this from a server that sends no CORS headers.";
            let diagnosis = status::nothing_listening(&case.origin()).unseen_from(Rung::Loadable);
            with_cors_fixes(diagnosis.doubt(doubt), case, page)
        }
        ProbeResult::Silent => silence(case, page).await.fix(fixes::bridge(&case.target)),
    }
}

fn redirect(case: &Case) -> Diagnosis {
    let detail = "A browser does not follow a redirect of a preflight, and hides where it leads.";
    Diagnosis::new(Cause::Redirect, detail)
        .unseen_from(Rung::Preflight)
        .advise("Use the final URL. Often it differs by https or by a slash at the end.")
        .fix(fixes::bridge(&case.target))
}

/// A bare POST passes, so each header of the failed request is tried alone.
async fn missing_headers(case: &Case<'_>, failed: &Attempt) -> Diagnosis {
    let headers = &failed.request.headers.0;
    let probes = headers.iter().map(|header| case.ping(&failed.request.url, Some(header)));
    let answers = join_all(probes).await;
    let refused = headers.iter().zip(answers).filter(|(_, answer)| answer.is_none());
    let names: Vec<&str> = refused.map(|((name, _), _)| name.as_str()).collect();
    if names.is_empty() {
        let detail = "Other requests can be read, but the answer to this one could not. An error \
                      response may lack the CORS headers.";
        return Diagnosis::new(Cause::NoCors, detail)
            .doubt("A browser cannot tell this from a connection that broke at that moment.");
    }
    let detail = format!("Access-Control-Allow-Headers must list {}.", names.join(" and "));
    Diagnosis::new(Cause::HeaderNotAllowed, detail)
}

async fn silence(case: &Case<'_>, page: &dyn Page) -> Diagnosis {
    let (here, origin) = (page.url(), case.origin());
    let is_loopback = names_loopback(&case.url);
    let is_local = names_private_host(&case.url);
    let is_mixed = here.scheme() == "https" && case.url.scheme() == "http";
    let permission = page.permission(is_loopback).await;
    if is_local && permission == Permission::Denied {
        let detail = format!("This site has no permission to reach {origin}.");
        return Diagnosis::new(Cause::LocalNetwork, detail).advise(
            "Open the site settings beside the address bar, allow access to the local network or \
             to apps on this device, and try again.",
        );
    }
    if is_mixed && !is_loopback {
        let detail = format!("This page is on https, so the browser will not load {origin}.");
        let diagnosis =
            Diagnosis::new(Cause::MixedContent, detail).advise("Give the server an https address.");
        let doubt = "Some browsers exempt private addresses. There, nothing may be listening.";
        return if is_local { diagnosis.doubt(doubt) } else { diagnosis };
    }
    let may_be_asked = permission != Permission::Granted && !names_loopback(&here);
    let alike = [
        (!is_local, "a name that does not resolve"),
        (case.url.scheme() == "https", "a certificate that it does not trust"),
        (may_be_asked, "a local address that this site has no permission for"),
        (is_mixed, "Safari's ban on http from an https page"),
        (true, "a server without CORS that also sends Cross-Origin-Resource-Policy"),
    ];
    let alike: Vec<&str> = alike.iter().filter(|(applies, _)| *applies).map(|it| it.1).collect();
    let diagnosis = match case.url.scheme() {
        "https" => Diagnosis::new(Cause::Unreachable, format!("No answer came from {origin}."))
            .advise("Open the URL in a tab. The browser then says whether the name, the port or the certificate is at fault."),
        _ => status::nothing_listening(&origin),
    };
    let diagnosis =
        diagnosis.doubt(format!("A browser cannot tell this from {}.", alike.join(", or from ")));
    match (is_mixed, may_be_asked) {
        (true, _) => diagnosis.unseen_from(Rung::Loadable),
        (_, true) => diagnosis.unseen_from(Rung::Permission),
        _ => diagnosis,
    }
}
