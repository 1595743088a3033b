//! The part of a sign-in that goes through a person's browser.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::LocalBoxFuture;
use sha2::{Digest, Sha256};
use url::form_urlencoded;

use super::assertion::JWT_BEARER;
use super::discovery::Discovery;
use super::flow::{Failure, Flow, Stage, explained, nonce, quote};
use super::issuer::Issuer;
use super::link::Link;
use super::scopes::{OFFLINE_ACCESS, Scopes};
use super::settings::{Choice, Settings};

/// What a person is asked before anything is registered or opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ask {
    /// The origin of the page that will open.
    pub site: String,
    pub scopes: Scopes,
    /// Set when the person is signed in, and the server wants these scopes too.
    pub step_up: Option<Scopes>,
    /// The server publishes no OAuth metadata, so it may well want some other credential.
    pub is_guess: bool,
    /// The body of the server's refusal, which may say which.
    pub refusal: String,
}

/// Errors are whole sentences.
pub trait UserAgent {
    fn open(&self, ask: Ask) -> LocalBoxFuture<'_, Result<Box<dyn Window>, String>>;

    /// For an agent that does not show the account's steps.
    fn warn(&self, _text: &str) {}

    /// Where several share stored tokens, only the holder of this uses the refresh token, which
    /// may work just once. The account has the latest stored tokens by then.
    fn take_turn(&self) -> LocalBoxFuture<'_, Option<Turn>> {
        Box::pin(async { None })
    }
}

pub type Turn = Box<dyn std::any::Any>;

/// One visit to an authorization server. Dropping it ends the visit.
pub trait Window {
    fn redirect_uri(&self) -> String;
    /// Gives the query with which the browser came back.
    fn visit(&mut self, url: String, state: String) -> LocalBoxFuture<'_, Result<String, String>>;
}

/// Whether a redirect is for this visit. One without a state counts, so that its fault is shown.
pub fn is_answer_to(query: &str, state: &str) -> bool {
    match parameter(query, "state") {
        Some(returned) => returned == state,
        None => parameter(query, "code").or(parameter(query, "error")).is_some(),
    }
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let found = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
    found.map(|(_, value)| value.into_owned())
}

pub struct Approval {
    code: String,
    verifier: String,
    redirect_uri: String,
}

impl Approval {
    /// What redeems it at the token endpoint.
    pub fn form(&self) -> [(&str, &str); 4] {
        [
            ("grant_type", "authorization_code"),
            ("code", &self.code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", &self.redirect_uri),
        ]
    }
}

fn lacks(issuer: &Issuer, lack: &str) -> Failure {
    let message = format!("The metadata of {} {lack}.", quote(&issuer.id));
    Failure { frame: issuer.frame, ..Failure::new(Stage::Issuer, message) }
}

fn endpoint(issuer: &Issuer) -> Result<&Link, Failure> {
    let offers = |grant: &str| issuer.grant_types.iter().any(|offered| offered == grant);
    if offers(JWT_BEARER) && !offers("authorization_code") {
        let lack = "lists the JWT bearer grant and no authorization code. That needs the command \
                    line: mcp-loupe with --idp-issuer for enterprise-managed authorization, or \
                    with --workload-token";
        return Err(lacks(issuer, lack));
    }
    let lack = "has no authorization_endpoint, so only client credentials can work";
    issuer.authorization.as_ref().ok_or_else(|| lacks(issuer, lack))
}

/// The origin to which a person is sent, if this issuer can be trusted with one.
pub fn site(flow: Flow, issuer: &Issuer, settings: &Settings) -> Result<String, Failure> {
    let site = endpoint(issuer)?.url.origin().ascii_serialization();
    if !issuer.has_pkce {
        let lack = "does not list S256 in code_challenge_methods_supported, and MCP requires PKCE";
        let failure = lacks(issuer, lack);
        if !settings.assumes_pkce {
            return Err(failure.offering(Some(Choice::AssumePkce)));
        }
        let text =
            format!("{failure} As you chose, Loupe sends S256, and cannot tell if it is checked.");
        flow.warn(Stage::Issuer, text, issuer.frame);
    }
    Ok(site)
}

pub async fn approve(
    flow: Flow<'_>,
    window: &mut dyn Window,
    settings: &Settings,
    discovery: &Discovery,
    client_id: &str,
    scopes: &Scopes,
) -> Result<Approval, Failure> {
    let (verifier, state) = (nonce(Stage::Approval)?, nonce(Stage::Approval)?);
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier));
    let redirect_uri = window.redirect_uri();
    // OpenID Connect ignores a request for offline access that does not ask for consent.
    let prompts = scopes.contains(OFFLINE_ACCESS) && !settings.omits_prompt;
    let mut url = endpoint(&discovery.issuer)?.url.clone();
    for (name, value) in [
        ("response_type", "code"),
        ("client_id", client_id),
        ("redirect_uri", &redirect_uri),
        ("state", &state),
        ("code_challenge", &challenge),
        ("code_challenge_method", "S256"),
        ("scope", &scopes.to_string()),
        ("resource", discovery.resource.as_deref().unwrap_or_default()),
        ("prompt", if prompts { "consent" } else { "" }),
    ] {
        if !value.is_empty() {
            url.query_pairs_mut().append_pair(name, value);
        }
    }
    let frame = flow.web.note(&format!("OAuth, {}: opening {url}", Stage::Approval.title()));
    let origin = url.origin().ascii_serialization();
    flow.done(Stage::Approval, format!("Sent the browser to {origin}{}", url.path()), Some(frame));

    let fail = |message| Failure::new(Stage::Approval, message);
    let query = window.visit(url.into(), state.clone()).await.map_err(fail)?;
    let code = read_answer(&query, &state, &discovery.issuer).map_err(|message| {
        let is_about_consent = prompts
            && ["consent", "admin", "interaction_required"]
                .iter()
                .any(|it| message.to_lowercase().contains(it));
        fail(message).offering(is_about_consent.then_some(Choice::OmitPrompt))
    })?;
    flow.web.conceal(&verifier);
    flow.web.conceal(&code);
    let checked = if parameter(&query, "iss").is_some() { "state and iss" } else { "state" };
    flow.done(Stage::Approval, format!("A code came back, with the right {checked}."), None);
    Ok(Approval { code, verifier, redirect_uri })
}

/// Nothing else in the answer is believed, or shown, until `state` and `iss` hold.
fn read_answer(query: &str, state: &str, issuer: &Issuer) -> Result<String, String> {
    if parameter(query, "state").as_deref() != Some(state) {
        return Err("The answer lacks the state that was sent, so it was discarded.".to_owned());
    }
    match parameter(query, "iss") {
        Some(iss) if iss != issuer.id => {
            let (iss, id) = (quote(&iss), quote(&issuer.id));
            return Err(format!("The answer's iss is {iss:?}, not {id:?}, so it was discarded."));
        }
        None if issuer.sends_iss => {
            return Err("The answer lacks the iss that the metadata promises.".to_owned());
        }
        _ => {}
    }
    if let Some(error) = parameter(query, "error") {
        let error = explained(&error, parameter(query, "error_description").as_deref());
        return Err(format!("The authorization server answered {error}."));
    }
    let code = parameter(query, "code").filter(|code| !code.is_empty());
    code.ok_or_else(|| "The answer holds neither a code nor an error.".to_owned())
}
