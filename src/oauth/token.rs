//! The token endpoint, and what it grants.

use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::discovery::Discovery;
use super::dpop::{NEEDS_COMMAND_LINE, Proofs, USE_NONCE};
use super::flow::{Document, Failure, Flow, Stage, nonce, quote};
use super::identity::{BASIC, Identity, POST, SIGNED};
use super::jwt::signature;
use super::link::Link;
use super::scopes::Scopes;
use super::settings::{Choice, Settings};
use crate::wire::json::Json;

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ASSERTION_SECONDS: u64 = 300;

/// Tokens, with all that is needed to renew or revoke them where they came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub issuer: String,
    pub token_endpoint: Link,
    pub revocation_endpoint: Option<Link>,
    pub client: Identity,
    pub resource: Option<String>,
    pub requested: Scopes,
    pub granted: Scopes,
    pub access_token: String,
    /// With DPoP.
    pub is_bound: bool,
    /// The client's assertion for it had the token endpoint as `aud`.
    pub was_signed_for_endpoint: bool,
    /// Empty when there is none.
    pub refresh_token: String,
    /// Since the Unix epoch.
    pub expires: Option<Duration>,
}

/// What a request to the token endpoint is signed with.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    pub settings: &'a Settings,
    pub proofs: &'a Proofs,
}

pub enum TokenError {
    /// The issuer said no, so asking again in the same way is of no use.
    Rejected(Failure),
    Other(Failure),
}

impl From<TokenError> for Failure {
    fn from(error: TokenError) -> Self {
        let (TokenError::Rejected(failure) | TokenError::Other(failure)) = error;
        failure
    }
}

impl Grant {
    /// A grant that has no tokens yet.
    pub fn sought(discovery: &Discovery, client: Identity, scopes: Scopes) -> Self {
        Self {
            issuer: discovery.issuer.id.clone(),
            token_endpoint: discovery.issuer.token.clone(),
            revocation_endpoint: discovery.issuer.revocation.clone(),
            client,
            resource: discovery.resource.clone(),
            granted: scopes.clone(),
            requested: scopes,
            access_token: String::new(),
            is_bound: false,
            was_signed_for_endpoint: false,
            refresh_token: String::new(),
            expires: None,
        }
    }

    /// What the access token says of itself, if it is a JSON Web Token. Nothing verifies it.
    pub fn claims(&self) -> Option<Value> {
        let payload = BASE64_URL_SAFE_NO_PAD.decode(self.access_token.split('.').nth(1)?).ok()?;
        Some(Json::parse(str::from_utf8(&payload).ok()?).ok()?.to_value()).filter(Value::is_object)
    }

    pub fn conceal(&self, web: &dyn super::Web) {
        for secret in [&self.access_token, &self.refresh_token, &self.client.secret] {
            web.conceal(secret);
        }
    }

    /// Asks for tokens. What the answer leaves out stays as it was.
    pub async fn obtain(
        mut self,
        flow: Flow<'_>,
        stage: Stage,
        keys: Keys<'_>,
        form: &[(&str, &str)],
    ) -> Result<Self, TokenError> {
        let form = [form, &[("resource", self.resource.as_deref().unwrap_or_default())]].concat();
        let answer = self.ask(flow, stage, keys, &form).await?;
        self.access_token = access_token(&answer, self.is_bound).map_err(|fault| {
            TokenError::Other(answer.failure(stage, format!("The token endpoint {fault}.")))
        })?;
        self.was_signed_for_endpoint =
            self.client.method == SIGNED && keys.settings.signs_for_endpoint;
        if let Some(token) = answer.text("refresh_token") {
            self.refresh_token = token.to_owned();
        }
        if let Some(scopes) = answer.text("scope") {
            self.granted = Scopes::parse(scopes);
        }
        let seconds = answer.json["expires_in"].as_u64();
        let seconds = seconds.or_else(|| answer.text("expires_in")?.parse().ok());
        self.expires = seconds.and_then(|s| flow.web.now().checked_add(Duration::from_secs(s)));
        self.conceal(flow.web);

        let kind = if self.is_bound { "a DPoP-bound" } else { "an" };
        let mut text = format!("Got {kind} access token");
        if let Some(seconds) = seconds {
            text += &format!(" for {seconds} s");
        }
        if !self.granted.is_empty() {
            text += &format!(" with the scope {}", quote(&self.granted.to_string()));
        }
        if answer.text("refresh_token").is_some() {
            text += ", and a refresh token";
        }
        flow.done(stage, text + ".", answer.frame);
        Ok(self)
    }

    /// The token endpoint's answer, unless it is a refusal.
    pub async fn ask(
        &self,
        flow: Flow<'_>,
        stage: Stage,
        keys: Keys<'_>,
        form: &[(&str, &str)],
    ) -> Result<Document, TokenError> {
        let post = || self.post(flow, stage, keys, &self.token_endpoint, form);
        let mut answer = post().await.map_err(TokenError::Other)?;
        if self.is_bound
            && keys.proofs.learn(&answer.head)
            && answer.text("error") == Some(USE_NONCE)
        {
            let text = "The token endpoint wants its nonce in the DPoP proof.".to_owned();
            flow.missed(&answer.failure(stage, text));
            answer = post().await.map_err(TokenError::Other)?;
            keys.proofs.learn(&answer.head);
        }
        for name in ["access_token", "refresh_token", "id_token"] {
            answer.text(name).inspect(|token| flow.web.conceal(token));
        }
        if answer.head.is_success() && answer.text("error").is_none() {
            return Ok(answer);
        }
        let failure = self.refusal(stage, &answer, keys.settings);
        let is_final = matches!(answer.head.status, 200 | 400 | 401 | 403);
        Err(if is_final { TokenError::Rejected } else { TokenError::Other }(failure))
    }

    fn refusal(&self, stage: Stage, answer: &Document, settings: &Settings) -> Failure {
        let complaint = answer.complaint();
        let whose = if stage == Stage::IdentityProvider { " identity provider's" } else { "" };
        let mut message = format!("The{whose} token endpoint answered {complaint}.");
        if !self.is_bound && whose.is_empty() && complaint.to_lowercase().contains("dpop") {
            message += &match settings.proof_key {
                Some(_) => " To send a proof, add --oauth-dpop.".to_owned(),
                None => format!(" {NEEDS_COMMAND_LINE} with --oauth-dpop."),
            };
        }
        let may_be_audience = self.client.method == SIGNED
            && !settings.signs_for_endpoint
            && answer.text("error") == Some("invalid_client");
        answer.failure(stage, message).offering(may_be_audience.then_some(Choice::SignForEndpoint))
    }

    /// Tells the issuer to forget the tokens, if it has a way to be told.
    pub async fn revoke(&self, flow: Flow<'_>, keys: Keys<'_>) {
        let Some(endpoint) = &self.revocation_endpoint else { return };
        let tokens = [("refresh_token", &self.refresh_token), ("access_token", &self.access_token)];
        for (kind, token) in tokens.into_iter().filter(|(_, token)| !token.is_empty()) {
            let form = [("token", token.as_str()), ("token_type_hint", kind)];
            match self.post(flow, Stage::SignOut, keys, endpoint, &form).await {
                Ok(answer) if answer.head.is_success() => {
                    flow.done(Stage::SignOut, format!("Revoked the {kind}."), answer.frame);
                }
                Ok(answer) => {
                    let message = format!("Revoking the {kind} gave {}.", answer.complaint());
                    flow.missed(&answer.failure(Stage::SignOut, message));
                }
                Err(failure) => flow.missed(&failure),
            }
        }
    }

    /// Posts a form as this client. Empty fields are left out.
    async fn post(
        &self,
        flow: Flow<'_>,
        stage: Stage,
        keys: Keys<'_>,
        endpoint: &Link,
        fields: &[(&str, &str)],
    ) -> Result<Document, Failure> {
        let Identity { id, secret, method } = &self.client;
        self.conceal(flow.web);
        let mut request =
            endpoint.request("POST").with("Content-Type", "application/x-www-form-urlencoded");
        let mut fields = fields.to_vec();
        let assertion;
        match method.as_str() {
            BASIC => {
                let escape = |text: &str| -> String {
                    form_urlencoded::byte_serialize(text.as_bytes()).collect()
                };
                let pair = BASE64_STANDARD.encode(format!("{}:{}", escape(id), escape(secret)));
                flow.web.conceal(&pair);
                request.headers.set("Authorization", format!("Basic {pair}"));
            }
            POST => fields.extend([("client_id", id.as_str()), ("client_secret", secret)]),
            SIGNED => {
                assertion = self.client_assertion(flow, stage, keys.settings, endpoint).await?;
                fields.extend([
                    ("client_id", id.as_str()),
                    ("client_assertion_type", ASSERTION_TYPE),
                    ("client_assertion", &assertion),
                ]);
            }
            _ => fields.push(("client_id", id)),
        }
        if let Some(key) = keys.settings.proof_key.as_ref().filter(|_| self.is_bound) {
            let proof = keys.proofs.make(key, &request, None, flow.web.now());
            let proof =
                proof.ok_or_else(|| Failure::new(stage, "No DPoP proof could be signed."))?;
            flow.web.conceal(signature(&proof));
            request.headers.set("DPoP", proof);
        }
        fields.retain(|(_, value)| !value.is_empty());
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        flow.send(stage, request, body.into_bytes()).await
    }

    async fn client_assertion(
        &self,
        flow: Flow<'_>,
        stage: Stage,
        settings: &Settings,
        endpoint: &Link,
    ) -> Result<String, Failure> {
        let gone = "The client signs with a key, which is never stored. Give it again in Settings.";
        let sign = settings.signer.as_ref().ok_or_else(|| Failure::new(stage, gone))?;
        // Never another endpoint than the one that gets it, which could pass it on.
        let audience =
            if settings.signs_for_endpoint { endpoint.url.as_str() } else { &self.issuer };
        let (id, now) = (&self.client.id, flow.web.now().as_secs());
        let claims = json!({
            "iss": id, "sub": id, "aud": audience, "jti": nonce(stage)?,
            "iat": now, "exp": now + ASSERTION_SECONDS,
        });
        let assertion = sign(claims).await.map_err(|why| Failure::new(stage, why))?;
        flow.web.conceal(signature(&assertion));
        Ok(assertion)
    }
}

fn access_token(answer: &Document, is_bound: bool) -> Result<String, String> {
    let token = answer.text("access_token").ok_or("sent no JSON with an access_token")?;
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("sent an access token that cannot go in a header".to_owned());
    }
    match answer.text("token_type") {
        Some(kind) if is_bound && kind.eq_ignore_ascii_case("dpop") => Ok(token.to_owned()),
        _ if is_bound => Err("did not bind the token: its token_type is not DPoP".to_owned()),
        Some(kind) if !kind.eq_ignore_ascii_case("bearer") => {
            Err(format!("sent a token of the type {:?}, and MCP uses Bearer", quote(kind)))
        }
        _ => Ok(token.to_owned()),
    }
}
