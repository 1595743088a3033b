//! From a refused request to the resource's metadata, and on to its authorization server.

use super::challenge::Challenge;
use super::flow::{Document, Failure, Flow, Stage, quote};
use super::issuer::{self, Issuer};
use super::link::{Link, covers};
use super::scopes::Scopes;
use super::settings::{Choice, NO_RESOURCE, Settings};
use crate::wire::seam::HttpHead;

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub struct Discovery {
    /// The value of the `resource` parameter, never normalised.
    pub resource: Option<String>,
    pub resource_scopes: Scopes,
    pub requires_dpop: bool,
    pub issuer: Issuer,
}

/// Why no candidate URL gave a usable document.
pub enum Miss {
    /// Each said that it has none.
    Absent,
    /// One gave no answer, so the document may exist.
    Unanswered(Failure),
    Faulty(Failure),
}

impl Miss {
    pub fn or(self, stage: Stage, absent: String) -> Failure {
        match self {
            Self::Absent => Failure::new(stage, absent),
            Self::Unanswered(failure) | Self::Faulty(failure) => failure,
        }
    }
}

pub async fn discover(
    flow: Flow<'_>,
    server: &Link,
    refusal: &HttpHead,
    settings: &Settings,
) -> Result<Discovery, Failure> {
    let challenge = Challenge::of(refusal);
    let (mut requires_dpop, named) = (challenge.requires_dpop(), challenge.resource_metadata);
    let site = Link { public_only: !refusal.private_peer, ..server.clone() };
    let candidates = resource_candidates(flow, &site, refusal, named.as_deref());
    let check = |document: &Document| {
        check_resource(document, server, settings).map_err(|fault| (fault, None))
    };
    let (published, resource_scopes, issuer) =
        match first_usable(flow, Stage::Resource, candidates, &check).await {
            Ok((link, document)) => {
                requires_dpop |= document.json["dpop_bound_access_tokens_required"] == true;
                (
                    document.text("resource").unwrap_or_default().to_owned(),
                    Scopes::parse(&document.list("scopes_supported").join(" ")),
                    issuer::listed(flow, &link, &document, settings).await?,
                )
            }
            Err(Miss::Faulty(failure)) => return Err(failure),
            Err(_) if !settings.issuer.is_empty() => (
                canonical(server),
                Scopes::default(),
                issuer::unlisted(flow, &site, settings).await?,
            ),
            Err(miss) if named.is_some() => {
                let absent = "The server names resource metadata, but none could be read.";
                return Err(miss.or(Stage::Resource, absent.to_owned()));
            }
            Err(miss) => {
                let issuer = issuer::own(flow, &site, refusal, miss).await?;
                (canonical(server), Scopes::default(), issuer)
            }
        };
    let resource = match settings.resource.as_str() {
        "" => Some(published),
        NO_RESOURCE => None,
        chosen => Some(chosen.to_owned()),
    };
    Ok(Discovery { resource, resource_scopes, requires_dpop, issuer })
}

fn canonical(server: &Link) -> String {
    let path = if server.path().is_empty() { "" } else { server.url.path() };
    server.url.origin().ascii_serialization() + path
}

fn resource_candidates(flow: Flow, site: &Link, head: &HttpHead, named: Option<&str>) -> Vec<Link> {
    let named = named.map(|text| site.follow(head, Stage::Resource, text));
    let named = named.and_then(|link| link.inspect_err(|failure| flow.missed(failure)).ok());
    let mut at_path = site.at(&format!("{RESOURCE_METADATA}{}", site.path()));
    at_path.url.set_query(site.url.query());
    named.into_iter().chain([at_path, site.at(RESOURCE_METADATA)]).collect()
}

fn check_resource(document: &Document, server: &Link, settings: &Settings) -> Result<(), String> {
    if document.list("authorization_servers").is_empty() {
        return Err("lists no authorization_servers".to_owned());
    }
    match document.text("resource") {
        _ if !matches!(settings.resource.as_str(), "" | NO_RESOURCE) => Ok(()),
        Some(resource) if covers(resource, server) => Ok(()),
        Some(resource) => Err(format!(
            "describes the resource {:?}, which is not this server ({}). Correct the metadata, or \
             set the resource yourself",
            quote(resource),
            canonical(server)
        )),
        None => Err("has no resource".to_owned()),
    }
}

/// What is wrong with a document, as the end of a sentence, and what would get past that.
pub type Fault = (String, Option<Choice>);

/// Tries each URL in turn, and records every attempt.
pub async fn first_usable(
    flow: Flow<'_>,
    stage: Stage,
    candidates: Vec<Link>,
    check: &dyn Fn(&Document) -> Result<(), Fault>,
) -> Result<(Link, Document), Miss> {
    let mut miss = Miss::Absent;
    for (index, link) in candidates.iter().enumerate() {
        if candidates[..index].contains(link) {
            continue;
        }
        let document = match flow.get(stage, link).await {
            Ok(document) => document,
            Err(failure) => {
                flow.missed(&failure);
                if matches!(miss, Miss::Absent) {
                    miss = Miss::Unanswered(failure);
                }
                continue;
            }
        };
        let url = quote(link.url.as_str());
        let is_document = document.head.is_success() && document.json.is_object();
        let (fault, choice) = match check(&document) {
            _ if !document.head.is_success() => {
                (format!("answered {}", document.head.status), None)
            }
            _ if !is_document => ("is not a JSON object".to_owned(), None),
            Err(fault) => fault,
            Ok(()) => {
                flow.done(stage, format!("Read {url}"), document.frame);
                return Ok((link.clone(), document));
            }
        };
        let failure = document.failure(stage, format!("{url} {fault}.")).offering(choice);
        flow.missed(&failure);
        match miss {
            Miss::Faulty(_) => {}
            _ if is_document => miss = Miss::Faulty(failure),
            _ if document.head.status >= 500 => miss = Miss::Unanswered(failure),
            _ => {}
        }
    }
    Err(miss)
}
