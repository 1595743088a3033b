//! What the user may decide about signing in to one server. Empty text means not given.

use std::rc::Rc;

pub const NO_RESOURCE: &str = "none";

/// Signs claims into a JSON Web Token with the client's private key.
pub type Signer = Rc<dyn Fn(&serde_json::Value) -> Result<String, String>>;

#[derive(Clone, Default)]
pub struct Settings {
    /// A client that was registered beforehand.
    pub client_id: String,
    pub client_secret: String,
    pub signer: Option<Signer>,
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
}

impl Settings {
    pub fn is_default(&self) -> bool {
        let Self { client_id, client_secret, issuer, client_document, scopes, resource, .. } = self;
        let texts = [client_id, client_secret, issuer, client_document, scopes, resource];
        texts.iter().all(|it| it.is_empty()) && !self.client_credentials
    }
}
