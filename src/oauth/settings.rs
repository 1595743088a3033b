//! What the user may decide about signing in to one server. Empty text means not given.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

pub const NO_RESOURCE: &str = "none";

/// Signs claims into a JSON Web Token with the client's private key. A browser takes its time.
pub type Signer = Rc<dyn Fn(Value) -> LocalBoxFuture<'static, Result<String, String>>>;
/// Signs claims into a DPoP proof, with ES256.
pub type ProofKey = Rc<dyn Fn(&Value) -> Option<String>>;
/// Gives a token that came from elsewhere, and that may have been replaced since the last time.
pub type TokenSource = Rc<dyn Fn() -> String>;

#[derive(Clone, Default)]
pub struct Settings {
    /// A client that was registered beforehand.
    pub client_id: String,
    pub client_secret: String,
    pub signer: Option<Signer>,
    /// In PEM, as the page was given it for the signer. It is never stored.
    pub client_key: String,
    pub client_key_id: String,
    /// The `aud` of what the client signs is the endpoint that gets it, and not the issuer.
    pub signs_for_endpoint: bool,
    /// The only authorization server to use. A client with a secret needs it. Any other that was
    /// registered beforehand is bound to the first one that it is used with.
    pub issuer: String,
    /// The URL of a client ID metadata document.
    pub client_document: String,
    /// Asked for in place of the scopes that the server advertises.
    pub scopes: String,
    /// Sent in place of the published `resource`. [`NO_RESOURCE`] leaves the parameter out.
    pub resource: String,
    /// The client signs in as itself, with no person.
    pub client_credentials: bool,
    /// S256 is sent also to an issuer that does not list it.
    pub assumes_pkce: bool,
    /// `prompt=consent` is never sent.
    pub omits_prompt: bool,
    /// `None` in the page, where nothing can sign at the moment that a request leaves.
    pub proof_key: Option<ProofKey>,
    /// DPoP is used also with a server that does not require it.
    pub wants_dpop: bool,
    /// For workload identity federation.
    pub workload_token: Option<TokenSource>,
    /// For enterprise-managed authorization.
    pub identity_provider: Option<IdentityProvider>,
}

#[derive(Clone)]
pub struct IdentityProvider {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: String,
    /// Without one, a person signs in there.
    pub id_token: Option<TokenSource>,
}

impl Settings {
    pub fn is_default(&self) -> bool {
        let Self { client_id, client_secret, issuer, client_document, scopes, resource, .. } = self;
        let texts = [client_id, client_secret, issuer, client_document, scopes, resource];
        let switches = [
            self.client_credentials,
            self.assumes_pkce,
            self.omits_prompt,
            self.signs_for_endpoint,
        ];
        texts.iter().all(|it| it.is_empty())
            && self.client_key.is_empty()
            && self.client_key_id.is_empty()
            && !switches.contains(&true)
    }

    /// Whether a person approves at the server's own issuer.
    pub fn uses_code(&self) -> bool {
        !self.client_credentials
            && self.workload_token.is_none()
            && self.identity_provider.is_none()
    }

    /// The credential that anybody who received it could use, if there is one.
    pub fn reusable_credential(&self) -> Option<&'static str> {
        if !self.client_secret.is_empty() {
            Some("client secret")
        } else {
            self.workload_token.as_ref().map(|_| "workload's token")
        }
    }
}

/// A setting that may get past a failure, and that only the user may change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    TrustIssuer(String),
    AssumePkce,
    OmitPrompt,
    SignForEndpoint,
}

impl Choice {
    pub fn advice(&self) -> &'static str {
        match self {
            Self::TrustIssuer(_) => {
                "If you trust the issuer that the metadata has, give that one: in Settings, or \
                 with --oauth-issuer."
            }
            Self::AssumePkce => {
                "If you know that it checks S256, as Entra ID and Cognito do, assume PKCE: in \
                 Settings, or with --oauth-assume-pkce."
            }
            Self::OmitPrompt => {
                "The request had prompt=consent, which stops users who may not consent. Leave it \
                 out in Settings, or with --oauth-no-prompt."
            }
            Self::SignForEndpoint => {
                "The assertion's aud was the issuer. If it must be the token endpoint, as for \
                 Okta, choose that in Settings, or with --client-key-audience token-endpoint."
            }
        }
    }

    #[cfg(any(target_arch = "wasm32", test))]
    pub fn apply(&self, settings: &mut Settings) {
        match self {
            Self::TrustIssuer(issuer) => settings.issuer.clone_from(issuer),
            Self::AssumePkce => settings.assumes_pkce = true,
            Self::OmitPrompt => settings.omits_prompt = true,
            Self::SignForEndpoint => settings.signs_for_endpoint = true,
        }
    }
}
