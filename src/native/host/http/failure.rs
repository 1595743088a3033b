//! The library's errors in words. They name the host but never the whole URL, which may hold a secret.

use std::error::Error;
use std::io;

use url::Url;

use super::tls::{self, Rejection};
use crate::wire::seam::{Certificate, RouteCause, RouteError};

type Cause = dyn Error + 'static;

pub fn peer(url: &Url) -> String {
    let port = url.port_or_known_default().unwrap_or_default();
    format!("{}:{port}", url.host_str().unwrap_or_default())
}

pub fn not_resolved(host: &str) -> RouteError {
    RouteError::new(RouteCause::NameNotResolved, format!("The name {host} does not resolve."))
}

pub fn of_set_up(error: &Cause) -> RouteError {
    RouteError::new(RouteCause::Tls, format!("TLS could not be set up: {}.", root_cause(error)))
}

pub fn of_request(error: &reqwest::Error, url: &Url, proxy: Option<&str>) -> RouteError {
    let (peer, root) = (peer(url), root_cause(error));
    if let Some(error) = root.downcast_ref() {
        return of_tls(error, url);
    }
    let is_refused = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    let (cause, message) = match proxy {
        _ if !error.is_connect() => return broken(url, root),
        Some(proxy) => (
            RouteCause::Other,
            format!("Could not connect to {peer} through the proxy at {proxy}: {root}."),
        ),
        None if error.is_dns() => return not_resolved(url.host_str().unwrap_or_default()),
        None if root.downcast_ref().is_some_and(is_refused) => {
            (RouteCause::ConnectionRefused, format!("Nothing is listening at {peer}."))
        }
        None => (RouteCause::Other, format!("Could not connect to {peer}: {root}.")),
    };
    RouteError::new(cause, message)
}

pub fn of_proxy_refusal(proxy: &str) -> RouteError {
    let message = format!(
        "The proxy at {proxy} wants a sign-in. Give it in its URL, as http://USER:PASSWORD@{proxy}."
    );
    RouteError::new(RouteCause::Other, message)
}

/// `codings` are what the body was being decoded from.
pub fn of_body(error: &Cause, url: &Url, codings: &[String]) -> RouteError {
    let root = root_cause(error);
    if codings.is_empty() || chain(error).any(|cause| cause.is::<reqwest::Error>()) {
        return broken(url, root);
    }
    let codings = codings.join(", ");
    let message =
        format!("The response says Content-Encoding: {codings}, but is not that: {root}.");
    RouteError::new(RouteCause::Undecodable, message)
}

fn broken(url: &Url, root: &Cause) -> RouteError {
    let message = format!("The connection to {} broke: {root}.", peer(url));
    RouteError::new(RouteCause::Interrupted, message)
}

fn of_tls(error: &rustls::Error, url: &Url) -> RouteError {
    let peer = peer(url);
    let Some(Rejection { fingerprint, fault }) = tls::rejection_in(error) else {
        let message = match error {
            rustls::Error::InvalidMessage(_) => format!("{peer} does not answer in TLS."),
            _ => format!("TLS with {peer} failed: {error}."),
        };
        return RouteError::new(RouteCause::Tls, message);
    };
    let origin = url.origin().ascii_serialization();
    let certificate =
        fingerprint.clone().map(|fingerprint| Box::new(Certificate { origin, fingerprint }));
    let message = format!("The certificate of {peer} {fault}.");
    RouteError { certificate, ..RouteError::new(RouteCause::Tls, message) }
}

fn chain(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |&error| {
        // An `io::Error` leaves the error that it wraps out of its chain of sources.
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        }
    })
}

fn root_cause(error: &Cause) -> &Cause {
    chain(error).last().unwrap_or(error)
}
