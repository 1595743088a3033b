//! An authorization server's metadata, and whether it is the one that was named.

use url::Url;

use super::discovery::{Fault, Miss, first_usable};
use super::flow::{Document, Failure, Flow, Stage, quote};
use super::link::Link;
use super::scopes::Scopes;
use super::settings::{Choice, Settings};
use crate::log::frame::FrameId;
use crate::wire::seam::HttpHead;

const OAUTH_METADATA: &str = "/.well-known/oauth-authorization-server";
const OPENID_METADATA: &str = "/.well-known/openid-configuration";

/// An authorization server.
pub struct Issuer {
    /// As its metadata has it, which is what an `iss` must equal.
    pub id: String,
    /// How the server spells it, where the two differ by a final slash.
    pub listed_as: Option<String>,
    pub authorization: Option<Link>,
    pub token: Link,
    pub registration: Option<Link>,
    pub revocation: Option<Link>,
    pub scopes: Scopes,
    pub auth_methods: Vec<String>,
    pub grant_types: Vec<String>,
    pub dpop_algorithms: Vec<String>,
    pub has_pkce: bool,
    pub sends_iss: bool,
    pub reads_client_documents: bool,
    /// It publishes nothing, and these are the default endpoints of revision 2025-03-26.
    pub is_assumed: bool,
    pub frame: Option<FrameId>,
}

/// Two names that differ only by a final slash have their metadata at the same URL.
pub fn is_same(one: &str, other: &str) -> bool {
    one == other || one.strip_suffix('/') == Some(other) || other.strip_suffix('/') == Some(one)
}

/// The one that the resource's metadata lists.
pub async fn listed(
    flow: Flow<'_>,
    source: &Link,
    resource: &Document,
    settings: &Settings,
) -> Result<Issuer, Failure> {
    let listed = resource.list("authorization_servers");
    if let Some(id) = listed.iter().find(|id| !id.is_empty() && is_same(id, &settings.issuer)) {
        return named(flow, &chosen(&settings.issuer)?, id).await;
    }
    let first = listed.first().map_or("", String::as_str);
    let link = source.follow(&resource.head, Stage::Issuer, first);
    if settings.issuer.is_empty() {
        return named(flow, &link?, first).await;
    }
    if let Ok(link) = link
        && let Some(found) = trusted(flow, &link, settings).await
    {
        return found;
    }
    let message = format!(
        "The server names the authorization server {:?}, but this client belongs to {:?}. Its \
         credentials were not sent. Change the issuer if the move is intended.",
        quote(first),
        settings.issuer
    );
    Err(resource.failure(Stage::Issuer, message))
}

/// The user's issuer, for a server that lists none.
pub async fn unlisted(flow: Flow<'_>, site: &Link, settings: &Settings) -> Result<Issuer, Failure> {
    match given(flow, &settings.issuer).await {
        Err(failure) => trusted(flow, &site.at("/"), settings).await.unwrap_or(Err(failure)),
        found => found,
    }
}

/// One that the user named.
pub async fn given(flow: Flow<'_>, id: &str) -> Result<Issuer, Failure> {
    let found = read_first(flow, &chosen(id)?, id).await;
    // A user who names an identity provider is not helped by the setting for the server's issuer.
    found.map_err(|miss| miss.or(Stage::Issuer, absent(id)).offering(None))
}

fn chosen(id: &str) -> Result<Link, Failure> {
    let malformed = || Failure::new(Stage::Issuer, format!("The issuer {id:?} is not a URL."));
    http_url(id).map(Link::chosen).ok_or_else(malformed)
}

fn http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "https" | "http"))
}

fn absent(id: &str) -> String {
    format!("{} publishes no metadata.", quote(id))
}

/// One that the server named.
async fn named(flow: Flow<'_>, link: &Link, id: &str) -> Result<Issuer, Failure> {
    let found = read_first(flow, link, id).await;
    let mut issuer = found.map_err(|miss| miss.or(Stage::Issuer, absent(id)))?;
    if issuer.id != id {
        let text = format!(
            "The server lists the issuer {:?}, and its metadata has {:?}. Loupe goes on, but \
             strict hosts refuse the difference in the final slash.",
            quote(id),
            quote(&issuer.id)
        );
        flow.warn(Stage::Issuer, text, issuer.frame);
        issuer.listed_as = Some(id.to_owned());
    }
    Ok(issuer)
}

/// The user's issuer, if the metadata at another name says that it is that one.
///
/// Anybody can say so. The document is therefore believed only as far as codes and credentials
/// still go to the user's issuer, or where there is nothing of that issuer's to lose.
async fn trusted(
    flow: Flow<'_>,
    link: &Link,
    settings: &Settings,
) -> Option<Result<Issuer, Failure>> {
    let (id, home) = (&settings.issuer, chosen(&settings.issuer).ok()?);
    let claimed = read_first(flow, link, id).await.ok()?;
    let is_home = |link: &Link| link.url.origin() == home.url.origin();
    let stays_home = is_home(&claimed.token) && claimed.revocation.iter().all(is_home);
    let has_credentials = !settings.client_id.is_empty() || settings.workload_token.is_some();
    let frame = claimed.frame;
    let issuer = if stays_home {
        claimed
    } else {
        match read_first(flow, &home, id).await {
            Ok(own) => own,
            Err(Miss::Absent | Miss::Unanswered(_)) if !has_credentials => claimed,
            Err(_) => {
                let message = format!(
                    "The metadata of {} has the issuer {id:?} but endpoints at another origin, \
                     and no metadata of that issuer confirms them. Nothing was sent there.",
                    quote(link.url.as_str())
                );
                return Some(Err(Failure { frame, ..Failure::new(Stage::Issuer, message) }));
            }
        }
    };
    let text = format!(
        "The metadata of {} has another issuer, {id:?}, which the specification forbids. Loupe \
         goes on because it is the one that is set. Tokens come from {}.",
        quote(link.url.as_str()),
        quote(issuer.token.url.as_str())
    );
    flow.warn(Stage::Issuer, text, frame);
    Some(Ok(issuer))
}

/// Before resource metadata existed, a server was its own authorization server.
pub async fn own(
    flow: Flow<'_>,
    site: &Link,
    refusal: &HttpHead,
    earlier: Miss,
) -> Result<Issuer, Failure> {
    let id = site.url.origin().ascii_serialization();
    match (read_first(flow, &site.at("/"), &id).await, earlier) {
        (Ok(issuer), _) => return Ok(issuer),
        (Err(Miss::Faulty(failure)), _)
        | (_, Miss::Unanswered(failure))
        | (Err(Miss::Unanswered(failure)), _) => return Err(failure),
        _ => {}
    }
    let endpoint = |path: &str| site.follow(refusal, Stage::Issuer, &format!("{id}{path}"));
    let issuer = Issuer {
        listed_as: None,
        authorization: Some(endpoint("/authorize")?),
        token: endpoint("/token")?,
        registration: Some(endpoint("/register")?),
        revocation: None,
        scopes: Scopes::default(),
        auth_methods: Vec::new(),
        grant_types: Vec::new(),
        dpop_algorithms: Vec::new(),
        has_pkce: true,
        sends_iss: false,
        reads_client_documents: false,
        is_assumed: true,
        frame: None,
        id,
    };
    let text = "Nothing is published, so the default endpoints of version 2025-03-26 are assumed.";
    flow.done(Stage::Issuer, text.to_owned(), None);
    Ok(issuer)
}

/// The first of `link`'s well-known documents that has the issuer `id`.
async fn read_first(flow: Flow<'_>, link: &Link, id: &str) -> Result<Issuer, Miss> {
    let path = link.path();
    let forms = [[OAUTH_METADATA, path], [OPENID_METADATA, path], [path, OPENID_METADATA]];
    let candidates = forms.iter().map(|parts| link.at(&parts.concat())).collect();
    let check = |document: &Document| check_issuer(document, id);
    let (source, document) = first_usable(flow, Stage::Issuer, candidates, &check).await?;
    Issuer::read(&source, &document).map_err(Miss::Faulty)
}

fn check_issuer(document: &Document, expected: &str) -> Result<(), Fault> {
    let found = document.text("issuer").ok_or(("has no issuer".to_owned(), None))?;
    if is_same(found, expected) {
        return Ok(());
    }
    // Only what can be shown whole, and reads as what it is, is offered for a click.
    let is_plain = quote(found) == found && found.bytes().all(|byte| byte.is_ascii_graphic());
    let url = http_url(found).filter(|url| url.username().is_empty() && url.password().is_none());
    let choice = url.filter(|_| is_plain).map(|_| Choice::TrustIssuer(found.to_owned()));
    let (found, expected) = (quote(found), quote(expected));
    Err((format!("has the issuer {found:?}, which must be identical to {expected:?}"), choice))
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
            listed_as: None,
            authorization: endpoint("authorization_endpoint")?,
            token: endpoint("token_endpoint")?.ok_or_else(no_token)?,
            registration: endpoint("registration_endpoint")?,
            revocation: endpoint("revocation_endpoint")?,
            scopes: Scopes::parse(&document.list("scopes_supported").join(" ")),
            auth_methods: document.list("token_endpoint_auth_methods_supported"),
            grant_types: document.list("grant_types_supported"),
            dpop_algorithms: document.list("dpop_signing_alg_values_supported"),
            has_pkce: pkce_methods.iter().any(|method| method == "S256"),
            sends_iss: document.json["authorization_response_iss_parameter_supported"] == true,
            reads_client_documents: document.json["client_id_metadata_document_supported"] == true,
            is_assumed: false,
            frame: document.frame,
        })
    }
}
