//! From a refused request to the authorization server's endpoints.

use super::challenge::Challenge;
use super::flow::{Document, Failure, Flow, Stage, quote};
use super::link::{Link, covers};
use super::scopes::Scopes;
use super::settings::{NO_RESOURCE, Settings};
use crate::wire::seam::HttpHead;

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const OAUTH_METADATA: &str = "/.well-known/oauth-authorization-server";
const OPENID_METADATA: &str = "/.well-known/openid-configuration";

pub struct Discovery {
    /// The value of the `resource` parameter, never normalised.
    pub resource: Option<String>,
    pub resource_scopes: Scopes,
    pub issuer: Issuer,
}

/// An authorization server.
pub struct Issuer {
    pub id: String,
    pub authorization: Option<Link>,
    pub token: Link,
    pub registration: Option<Link>,
    pub revocation: Option<Link>,
    pub scopes: Scopes,
    pub auth_methods: Vec<String>,
    pub has_pkce: bool,
    pub sends_iss: bool,
    pub reads_client_documents: bool,
    /// It publishes nothing, and these are the default endpoints of revision 2025-03-26.
    pub is_assumed: bool,
}

/// Why no candidate URL gave a usable document.
enum Miss {
    /// Each said that it has none.
    Absent,
    /// One gave no answer, so the document may exist.
    Unanswered(Failure),
    Faulty(Failure),
}

impl Miss {
    fn or(self, stage: Stage, absent: String) -> Failure {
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
    let named = Challenge::of(refusal).resource_metadata;
    let site = Link { public_only: !refusal.private_peer, ..server.clone() };
    let candidates = resource_candidates(flow, &site, refusal, named.as_deref());
    let check = |document: &Document| check_resource(document, server, settings);
    let (published, resource_scopes, issuer) =
        match first_usable(flow, Stage::Resource, candidates, &check).await {
            Ok((link, document)) => (
                document.text("resource").unwrap_or_default().to_owned(),
                Scopes::parse(&document.list("scopes_supported").join(" ")),
                listed_issuer(flow, &link, &document, settings).await?,
            ),
            Err(Miss::Faulty(failure)) => return Err(failure),
            Err(_) if !settings.issuer.is_empty() => {
                (canonical(server), Scopes::default(), chosen_issuer(flow, settings).await?)
            }
            Err(miss) if named.is_some() => {
                let absent = "The server names resource metadata, but none could be read.";
                return Err(miss.or(Stage::Resource, absent.to_owned()));
            }
            Err(miss) => {
                let issuer = own_issuer(flow, &site, refusal, miss).await?;
                (canonical(server), Scopes::default(), issuer)
            }
        };
    let resource = match settings.resource.as_str() {
        "" => Some(published),
        NO_RESOURCE => None,
        chosen => Some(chosen.to_owned()),
    };
    Ok(Discovery { resource, resource_scopes, issuer })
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

/// Tries each URL in turn, and records every attempt.
async fn first_usable(
    flow: Flow<'_>,
    stage: Stage,
    candidates: Vec<Link>,
    check: &dyn Fn(&Document) -> Result<(), String>,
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
        let fault = match check(&document) {
            _ if !document.head.is_success() => format!("answered {}", document.head.status),
            _ if !is_document => "is not a JSON object".to_owned(),
            Err(fault) => fault,
            Ok(()) => {
                flow.done(stage, format!("Read {url}"), document.frame);
                return Ok((link.clone(), document));
            }
        };
        let failure = document.failure(stage, format!("{url} {fault}."));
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

async fn listed_issuer(
    flow: Flow<'_>,
    source: &Link,
    resource: &Document,
    settings: &Settings,
) -> Result<Issuer, Failure> {
    let listed = resource.list("authorization_servers");
    if listed.contains(&settings.issuer) {
        return chosen_issuer(flow, settings).await;
    }
    let first = listed.first().map_or("", String::as_str);
    if !settings.issuer.is_empty() {
        let message = format!(
            "The server names the authorization server {:?}, but this client belongs to {:?}. Its \
             credentials were not sent. Change the issuer if the move is intended.",
            quote(first),
            settings.issuer
        );
        return Err(resource.failure(Stage::Issuer, message));
    }
    named_issuer(flow, &source.follow(&resource.head, Stage::Issuer, first)?, first).await
}

async fn chosen_issuer(flow: Flow<'_>, settings: &Settings) -> Result<Issuer, Failure> {
    let id = &settings.issuer;
    let url = url::Url::parse(id).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
    let malformed = || Failure::new(Stage::Issuer, format!("The issuer {id:?} is not a URL."));
    named_issuer(flow, &Link::chosen(url.ok_or_else(malformed)?), id).await
}

async fn named_issuer(flow: Flow<'_>, link: &Link, id: &str) -> Result<Issuer, Failure> {
    let check = |document: &Document| check_issuer(document, id);
    match first_usable(flow, Stage::Issuer, issuer_candidates(link), &check).await {
        Ok((source, document)) => Issuer::read(&source, &document),
        Err(miss) => Err(miss.or(Stage::Issuer, format!("{} publishes no metadata.", quote(id)))),
    }
}

/// Before resource metadata existed, a server was its own authorization server.
async fn own_issuer(
    flow: Flow<'_>,
    site: &Link,
    refusal: &HttpHead,
    earlier: Miss,
) -> Result<Issuer, Failure> {
    let id = site.url.origin().ascii_serialization();
    let check = |document: &Document| {
        check_issuer(document, &format!("{id}/")).or_else(|_| check_issuer(document, &id))
    };
    let found = first_usable(flow, Stage::Issuer, issuer_candidates(&site.at("/")), &check).await;
    match (found, earlier) {
        (Ok((source, document)), _) => return Issuer::read(&source, &document),
        (Err(Miss::Faulty(failure)), _)
        | (_, Miss::Unanswered(failure))
        | (Err(Miss::Unanswered(failure)), _) => return Err(failure),
        _ => {}
    }
    let endpoint = |path: &str| site.follow(refusal, Stage::Issuer, &format!("{id}{path}"));
    let issuer = Issuer {
        authorization: Some(endpoint("/authorize")?),
        token: endpoint("/token")?,
        registration: Some(endpoint("/register")?),
        revocation: None,
        scopes: Scopes::default(),
        auth_methods: Vec::new(),
        has_pkce: true,
        sends_iss: false,
        reads_client_documents: false,
        is_assumed: true,
        id,
    };
    let text = "Nothing is published, so the default endpoints of revision 2025-03-26 are assumed.";
    flow.done(Stage::Issuer, text.to_owned(), None);
    Ok(issuer)
}

fn issuer_candidates(issuer: &Link) -> Vec<Link> {
    let path = issuer.path();
    let forms = [[OAUTH_METADATA, path], [OPENID_METADATA, path], [path, OPENID_METADATA]];
    forms.iter().map(|parts| issuer.at(&parts.concat())).collect()
}

fn check_issuer(document: &Document, expected: &str) -> Result<(), String> {
    let found = document.text("issuer").ok_or("has no issuer")?;
    if found == expected {
        return Ok(());
    }
    let is_close = found.trim_end_matches('/') == expected.trim_end_matches('/');
    let hint = if is_close { ", down to the final slash" } else { "" };
    let (found, expected) = (quote(found), quote(expected));
    Err(format!("has the issuer {found:?}, which must be identical to {expected:?}{hint}"))
}

impl Issuer {
    fn read(source: &Link, document: &Document) -> Result<Self, Failure> {
        let fail = |message| document.failure(Stage::Issuer, message);
        let endpoint = |name: &str| {
            let link = document.text(name);
            let link = link.map(|text| source.follow(&document.head, Stage::Issuer, text));
            link.transpose().map_err(|why| fail(format!("The {name} cannot be used. {why}")))
        };
        let no_token = || fail("The metadata has no token_endpoint.".to_owned());
        let pkce_methods = document.list("code_challenge_methods_supported");
        Ok(Self {
            id: document.text("issuer").unwrap_or_default().to_owned(),
            authorization: endpoint("authorization_endpoint")?,
            token: endpoint("token_endpoint")?.ok_or_else(no_token)?,
            registration: endpoint("registration_endpoint")?,
            revocation: endpoint("revocation_endpoint")?,
            scopes: Scopes::parse(&document.list("scopes_supported").join(" ")),
            auth_methods: document.list("token_endpoint_auth_methods_supported"),
            has_pkce: pkce_methods.iter().any(|method| method == "S256"),
            sends_iss: document.json["authorization_response_iss_parameter_supported"] == true,
            reads_client_documents: document.json["client_id_metadata_document_supported"] == true,
            is_assumed: false,
        })
    }
}
