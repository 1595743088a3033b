//! Who Loupe is to an authorization server: a client registered beforehand, the URL of a metadata
//! document, or a client registered on the spot.

use serde_json::{Value, json};
use url::Url;

use super::discovery::Discovery;
use super::flow::{Failure, Flow, Stage, quote};
use super::issuer::Issuer;
use super::link::Link;
use super::scopes::Scopes;
use super::settings::Settings;
use crate::wire::address::names_loopback;

/// The name of the client ID metadata document that a hosted site may keep beside its page.
pub const CLIENT_DOCUMENT: &str = "client-metadata.json";

const PUBLIC: &str = "none";
pub const BASIC: &str = "client_secret_basic";
pub const POST: &str = "client_secret_post";
pub const SIGNED: &str = "private_key_jwt";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub id: String,
    pub secret: String,
    /// How it proves itself at the token endpoint.
    pub method: String,
}

impl Identity {
    /// An empty secret makes it a public client.
    pub fn at(issuer: &Issuer, id: &str, secret: &str) -> Self {
        let method = if secret.is_empty() { PUBLIC } else { secret_method(issuer) };
        Self { id: id.to_owned(), secret: secret.to_owned(), method: method.to_owned() }
    }
}

/// A dynamic registration, which is good for one issuer only.
#[derive(Clone)]
pub struct Registration {
    identity: Identity,
    issuer: String,
    /// Two documents may claim one issuer, and the secret is for the first alone.
    token_endpoint: Url,
    redirect_uri: String,
    scopes: Scopes,
}

impl Registration {
    fn serves(&self, issuer: &Issuer, redirect_uri: &str, scopes: &Scopes) -> bool {
        self.issuer == issuer.id
            && self.token_endpoint == issuer.token.url
            && self.redirect_uri == redirect_uri
            && self.scopes.covers(scopes)
    }
}

/// The first way that applies, in the specification's order.
pub async fn choose(
    flow: Flow<'_>,
    settings: &Settings,
    discovery: &Discovery,
    redirect_uri: &str,
    scopes: &Scopes,
    registration: &mut Option<Registration>,
) -> Result<Identity, Failure> {
    let issuer = &discovery.issuer;
    if let Some(client) = given(flow, issuer, settings) {
        return Ok(client);
    }
    if let Some(client) = documented(flow, issuer, settings, redirect_uri).await? {
        return Ok(client);
    }
    if let Some(known) = registration.as_ref().filter(|it| it.serves(issuer, redirect_uri, scopes))
    {
        flow.done(
            Stage::Client,
            format!("Registered before as {}.", quote(&known.identity.id)),
            None,
        );
        return Ok(known.identity.clone());
    }
    let new = register(flow, discovery, redirect_uri, scopes).await?;
    Ok(registration.insert(new).identity.clone())
}

fn secret_method(issuer: &Issuer) -> &'static str {
    let offers = |method: &&str| issuer.auth_methods.iter().any(|offered| offered == method);
    [BASIC, POST, PUBLIC].into_iter().find(offers).unwrap_or(BASIC)
}

pub fn given(flow: Flow, issuer: &Issuer, settings: &Settings) -> Option<Identity> {
    if settings.client_id.is_empty() {
        return None;
    }
    let mut client = Identity::at(issuer, &settings.client_id, &settings.client_secret);
    if settings.signer.is_some() {
        client.method = SIGNED.to_owned();
    }
    let Identity { id, method, .. } = &client;
    flow.done(Stage::Client, format!("Using the given client {id} ({method})."), None);
    Some(client)
}

/// The client of a grant that has no redirect URI to register. A workload's token needs none.
pub fn without_code(flow: Flow, issuer: &Issuer, settings: &Settings) -> Result<Identity, Failure> {
    match given(flow, issuer, settings) {
        Some(client) => Ok(client),
        None if settings.workload_token.is_some() => Ok(Identity::at(issuer, "", "")),
        None => Err(Failure::new(Stage::Client, "Client credentials need a client ID.")),
    }
}

/// A server can name any issuer, and that one would get the credential.
pub fn check_recipient(settings: &Settings, issuer: &Issuer) -> Result<(), Failure> {
    let Some(credential) = settings.reusable_credential().filter(|_| settings.issuer.is_empty())
    else {
        return Ok(());
    };
    let message = format!(
        "The {credential} was not sent, since no issuer was given for it. The server names {:?}. \
         If the client is registered there, give that as the issuer: in Settings, or with --oauth-issuer.",
        quote(&issuer.id)
    );
    Err(Failure::new(Stage::Client, message))
}

/// The document that the user named, or else the one beside a hosted page if it is in order.
async fn documented(
    flow: Flow<'_>,
    issuer: &Issuer,
    settings: &Settings,
    redirect_uri: &str,
) -> Result<Option<Identity>, Failure> {
    if !issuer.reads_client_documents {
        return Ok(None);
    }
    let public = |id: &str| {
        flow.done(Stage::Client, format!("Using the client ID metadata document {id}"), None);
        Ok(Some(Identity::at(issuer, id, "")))
    };
    let named = &settings.client_document;
    if !named.is_empty() {
        if Url::parse(named).is_ok_and(|url| url.scheme() == "https" && url.path() != "/") {
            return public(named);
        }
        let message = format!("The client document {named:?} must be an https URL with a path.");
        return Err(Failure::new(Stage::Client, message));
    }
    let Some(url) = site_document_url(redirect_uri) else { return Ok(None) };
    let failure = match flow.get(Stage::Client, &Link::chosen(url.clone())).await {
        Ok(document) => {
            let is_listed = document.list("redirect_uris").iter().any(|uri| uri == redirect_uri);
            if is_listed && document.text("client_id") == Some(url.as_str()) {
                return public(url.as_str());
            }
            document.failure(Stage::Client, format!("{url} is not this page's client document."))
        }
        Err(failure) => failure,
    };
    flow.missed(&failure);
    Ok(None)
}

fn site_document_url(redirect_uri: &str) -> Option<Url> {
    let page = Url::parse(redirect_uri).ok().filter(|url| url.scheme() == "https")?;
    page.join(CLIENT_DOCUMENT).ok()
}

/// What a site on https must publish to have a client ID of its own.
#[cfg(any(target_arch = "wasm32", test))]
pub fn site_document(redirect_uri: &str) -> Option<Value> {
    let mut document = client_metadata(redirect_uri, PUBLIC);
    document["client_id"] = site_document_url(redirect_uri)?.as_str().into();
    Some(document)
}

fn client_metadata(redirect_uri: &str, method: &str) -> Value {
    let is_native = Url::parse(redirect_uri).is_ok_and(|url| names_loopback(&url));
    json!({
        "client_name": "MCP Loupe",
        "application_type": if is_native { "native" } else { "web" },
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    })
}

async fn register(
    flow: Flow<'_>,
    discovery: &Discovery,
    redirect_uri: &str,
    wanted: &Scopes,
) -> Result<Registration, Failure> {
    let issuer = &discovery.issuer;
    let Some(endpoint) = &issuer.registration else {
        let or_document =
            if issuer.reads_client_documents { ", or a client ID metadata document" } else { "" };
        let message = format!(
            "{} does not register clients on request. Register one there with the redirect URI \
             {redirect_uri} and give its client ID{or_document}.",
            quote(&issuer.id)
        );
        return Err(Failure::new(Stage::Client, message));
    };
    let may_be_public =
        issuer.auth_methods.is_empty() || issuer.auth_methods.iter().any(|name| name == PUBLIC);
    let mut metadata =
        client_metadata(redirect_uri, if may_be_public { PUBLIC } else { secret_method(issuer) });
    // Some issuers grant only what a client registered for, and others refuse to register a scope
    // that they do not list.
    let scopes = wanted.union(&discovery.resource_scopes);
    let listed = scopes.filter(&|scope| issuer.scopes.is_empty() || issuer.scopes.contains(scope));
    if !listed.is_empty() {
        metadata["scope"] = listed.to_string().into();
    }
    let request = endpoint.request("POST").with("Content-Type", "application/json");
    let answer = flow.send(Stage::Client, request, metadata.to_string().into_bytes()).await?;
    let id = match answer.text("client_id") {
        Some(id) if answer.head.is_success() => id.to_owned(),
        _ => {
            let message = format!(
                "Registering the redirect URI {redirect_uri} gave no client ID: the answer was {}.",
                answer.complaint()
            );
            return Err(answer.failure(Stage::Client, message));
        }
    };
    let secret = answer.text("client_secret").unwrap_or_default().to_owned();
    let method = match answer.text("token_endpoint_auth_method") {
        _ if secret.is_empty() => PUBLIC,
        Some(method @ (PUBLIC | BASIC | POST)) => method,
        _ => secret_method(issuer),
    };
    flow.web.conceal(&secret);
    flow.done(Stage::Client, format!("Registered as {} ({method}).", quote(&id)), answer.frame);
    Ok(Registration {
        identity: Identity { id, secret, method: method.to_owned() },
        issuer: issuer.id.clone(),
        token_endpoint: issuer.token.url.clone(),
        redirect_uri: redirect_uri.to_owned(),
        scopes,
    })
}
