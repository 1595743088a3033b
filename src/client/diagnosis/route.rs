//! Why bytes did not get to a server, or back.

use super::case::Case;
use super::ladder::{Cause, Diagnosis, Fix, Rung};
use super::{fixes, status};
use crate::config::target::Target;
use crate::wire::seam::{RouteCause, RouteError};

pub fn of_unreached(case: &Case, error: &RouteError) -> Diagnosis {
    let diagnosis = of_route(&case.target, error, Cause::Unreachable);
    match (diagnosis.cause, error.certificate.as_deref()) {
        (Cause::NothingListening, _) => status::nothing_listening(&case.origin()),
        (Cause::Tls, Some(certificate)) => diagnosis.fix(Fix::Trust(certificate.clone())),
        (Cause::Tls, None) => {
            diagnosis.advise("Check the certificate, or use http if the server has none.")
        }
        (Cause::Interrupted, _) if case.url.scheme() == "http" => {
            diagnosis.advise("The server's own log may say why. If it expects TLS, use https.")
        }
        _ => diagnosis,
    }
}

pub fn of_route(target: &Target, error: &RouteError, otherwise: Cause) -> Diagnosis {
    let named = |cause| Diagnosis::new(cause, error.message.as_str());
    match error.cause {
        RouteCause::BridgeUnavailable => named(Cause::BridgeUnavailable).fix(fixes::bridge(target)),
        RouteCause::Refused => named(Cause::NotAllowed).fix(fixes::bridge(target)),
        RouteCause::ForbiddenHeader => named(Cause::ForbiddenHeader)
            .advise(
                "The bridge can send it. If the server does not need it, remove it in Settings.",
            )
            .fix(fixes::bridge(target)),
        RouteCause::CommandNotFound => {
            named(Cause::CommandNotFound).advise("Install it, or give its full path.")
        }
        RouteCause::NameNotResolved => named(Cause::NameNotResolved)
            .advise("Check the spelling, and whether the name needs a VPN."),
        RouteCause::ConnectionRefused => named(Cause::NothingListening),
        RouteCause::Tls => named(Cause::Tls),
        RouteCause::Interrupted => named(Cause::Interrupted),
        RouteCause::Undecodable => named(Cause::Undecodable).unseen_from(Rung::Origin).advise(
            "A proxy that decodes a body must also remove that header, and one that adds it must \
             encode the body.",
        ),
        RouteCause::StdinFull => named(Cause::NoAnswer),
        RouteCause::StartFailed | RouteCause::Opaque | RouteCause::Other => named(otherwise),
    }
}
