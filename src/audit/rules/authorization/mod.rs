//! Rules on a server that takes credentials.

mod auth_assertion;
mod auth_challenge;
mod auth_metadata;
mod auth_pkce;
mod auth_registration;
mod auth_unenforced;

use super::{Case, Tally};
use crate::oauth::{Published, Survey};

pub const RULES: &[super::Rule] = &[
    auth_unenforced::RULE,
    auth_challenge::RULE,
    auth_metadata::RULE,
    auth_pkce::RULE,
    auth_registration::RULE,
    auth_assertion::RULE,
];

const NO_CREDENTIAL: &str = "No credential was sent in a header.";

/// The authorization server, if people sign in at it.
fn for_people<'a>(case: &Case<'a>, tally: &mut Tally) -> Option<&'a Published> {
    tally.otherwise("No authorization server for people was found.");
    match &case.evidence.authorization {
        Some(Survey::Published(found)) if found.has_authorization_endpoint => {
            tally.each([found]).pop()
        }
        _ => None,
    }
}

#[cfg(test)]
fn publishing(change: fn(&mut Published)) -> super::fixture::Evidence {
    let mut published = Published {
        has_resource_metadata: true,
        has_authorization_endpoint: true,
        has_pkce: true,
        registers_clients: true,
        ..Published::default()
    };
    change(&mut published);
    super::fixture::legacy().with(|it| it.authorization = Some(Survey::Published(published)))
}
