//! The token endpoint, and what it grants.

use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::discovery::Discovery;
use super::flow::{Document, Failure, Flow, Stage, nonce, quote};
use super::identity::{BASIC, Identity, POST, SIGNED};
use super::link::Link;
use super::scopes::Scopes;
use super::settings::Signer;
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
    /// Empty when there is none.
    pub refresh_token: String,
    /// Since the Unix epoch.
    pub expires: Option<Duration>,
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
        signer: Option<&Signer>,
        form: &[(&str, &str)],
    ) -> Result<Self, TokenError> {
        let form = [form, &[("resource", self.resource.as_deref().unwrap_or_default())]].concat();
        let answer = self.post(flow, stage, signer, &self.token_endpoint, &form).await;
        let answer = answer.map_err(TokenError::Other)?;
        let fail = |fault: String| answer.failure(stage, format!("The token endpoint {fault}."));
        if !answer.head.is_success() || answer.text("error").is_some() {
            let failure = fail(format!("answered {}", answer.complaint()));
            let is_final = matches!(answer.head.status, 200 | 400 | 401 | 403);
            return Err(if is_final { TokenError::Rejected } else { TokenError::Other }(failure));
        }
        self.access_token = access_token(&answer).map_err(fail).map_err(TokenError::Other)?;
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

        let mut text = "Got an access token".to_owned();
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

    /// Tells the issuer to forget the tokens, if it has a way to be told.
    pub async fn revoke(&self, flow: Flow<'_>, signer: Option<&Signer>) {
        let Some(endpoint) = &self.revocation_endpoint else { return };
        let tokens = [("refresh_token", &self.refresh_token), ("access_token", &self.access_token)];
        for (kind, token) in tokens.into_iter().filter(|(_, token)| !token.is_empty()) {
            let form = [("token", token.as_str()), ("token_type_hint", kind)];
            match self.post(flow, Stage::SignOut, signer, endpoint, &form).await {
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
        signer: Option<&Signer>,
        endpoint: &Link,
        fields: &[(&str, &str)],
    ) -> Result<Document, Failure> {
        let Identity { id, secret, method } = &self.client;
        self.conceal(flow.web);
        let mut request =
            endpoint.request("POST").with("Content-Type", "application/x-www-form-urlencoded");
        let mut fields = fields.to_vec();
        let assertion;
        match (method.as_str(), signer) {
            (BASIC, _) => {
                let escape = |text: &str| -> String {
                    form_urlencoded::byte_serialize(text.as_bytes()).collect()
                };
                let pair = BASE64_STANDARD.encode(format!("{}:{}", escape(id), escape(secret)));
                request.headers.set("Authorization", format!("Basic {pair}"));
            }
            (POST, _) => fields.extend([("client_id", id.as_str()), ("client_secret", secret)]),
            (SIGNED, Some(sign)) => {
                let now = flow.web.now().as_secs();
                let claims = json!({
                    "iss": id, "sub": id, "aud": self.issuer, "jti": nonce(stage)?,
                    "iat": now, "exp": now + ASSERTION_SECONDS,
                });
                assertion = sign(&claims).map_err(|why| Failure::new(stage, why))?;
                fields.extend([
                    ("client_id", id.as_str()),
                    ("client_assertion_type", ASSERTION_TYPE),
                    ("client_assertion", &assertion),
                ]);
            }
            _ => fields.push(("client_id", id)),
        }
        fields.retain(|(_, value)| !value.is_empty());
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        flow.send(stage, request, body.into_bytes()).await
    }
}

fn access_token(answer: &Document) -> Result<String, String> {
    let token = answer.text("access_token").ok_or("sent no JSON with an access_token")?;
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("sent an access token that cannot go in a header".to_owned());
    }
    match answer.text("token_type") {
        Some(kind) if !kind.eq_ignore_ascii_case("bearer") => {
            Err(format!("sent a token of the type {:?}, and MCP uses Bearer", quote(kind)))
        }
        _ => Ok(token.to_owned()),
    }
}
