//! Signing in from the command line: the flags, and what they set up.

pub(crate) mod key;
mod redirect;
mod token_file;

use std::path::PathBuf;
use std::rc::Rc;

use url::Url;

use crate::client::{Client, authorize};
use crate::oauth::{Account, IdentityProvider, Settings};
use crate::secrets::Sharer;
use crate::wire::address::names_loopback;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Sign-in", about = None, long_about = None)]
pub struct SignInArgs {
    /// Sign in through a browser if the server asks for it
    #[arg(long, group = "grant")]
    sign_in: bool,
    /// Sign in as the client itself, with its secret or key
    #[arg(long, group = "grant", requires = "client_id")]
    client_credentials: bool,
    /// Sign in as a workload, with the JSON Web Token that its platform put in this file
    #[arg(long, group = "grant", value_name = "FILE")]
    workload_token: Option<PathBuf>,
    /// Sign in with this ID token from --idp-issuer, in place of a browser
    #[arg(long, group = "grant", value_name = "FILE", requires = "idp_issuer")]
    id_token: Option<PathBuf>,
    /// A client that was registered beforehand
    #[arg(long, value_name = "ID", env = "LOUPE_CLIENT_ID")]
    client_id: Option<String>,
    /// Its secret. The variable keeps it out of process lists
    #[arg(long, value_name = "SECRET", env = "LOUPE_CLIENT_SECRET", hide_env_values = true)]
    client_secret: Option<String>,
    /// Its private key (PEM; P-256 or RSA), in place of a secret
    #[arg(long, value_name = "FILE", requires = "client_id")]
    client_key: Option<PathBuf>,
    /// The name (kid) under which the authorization server knows that key
    #[arg(long, value_name = "ID", requires = "client_key")]
    client_key_id: Option<String>,
    /// The aud of what that key signs; Okta needs token-endpoint [default: issuer]
    #[arg(long, value_name = "AUD", requires = "client_key", hide_possible_values = true)]
    #[arg(value_parser = ["issuer", TOKEN_ENDPOINT])]
    client_key_audience: Option<String>,
    /// A client ID metadata document, used if the authorization server reads them
    #[arg(long, value_name = "URL", requires = "sign_in")]
    client_metadata_url: Option<String>,
    /// Where the browser comes back to; port 0 picks a free one
    #[arg(long, value_name = "URL", value_parser = parse_callback)]
    #[arg(default_value = "http://127.0.0.1:0/callback")]
    callback_url: Url,
    /// Print the sign-in address without opening a browser
    #[arg(long, requires = "sign_in")]
    no_browser: bool,
    /// The only authorization server to use, also where the server lists it by another name
    #[arg(long, value_name = "URL")]
    oauth_issuer: Option<String>,
    /// Ask for these scopes, separated by spaces, in place of those advertised
    #[arg(long, value_name = "SCOPES")]
    oauth_scope: Option<String>,
    /// Send this as the resource, or leave it out with `none`
    #[arg(long, value_name = "URI")]
    oauth_resource: Option<String>,
    /// Send S256 to an issuer that does not list it, such as Entra ID or Cognito
    #[arg(long)]
    oauth_assume_pkce: bool,
    /// Leave out prompt=consent, which stops users who may not consent
    #[arg(long)]
    oauth_no_prompt: bool,
    /// Bind the token with DPoP, also if the server does not require it
    #[arg(long)]
    oauth_dpop: bool,
    /// The identity provider for enterprise-managed authorization, with --sign-in or --id-token
    #[arg(long, value_name = "URL", requires_all = ["client_id", "idp_client_id"])]
    #[arg(conflicts_with_all = ["client_credentials", "workload_token"])]
    idp_issuer: Option<String>,
    /// The client that was registered at the identity provider
    #[arg(long, value_name = "ID", requires = "idp_issuer")]
    idp_client_id: Option<String>,
    /// Its secret, if it has one
    #[arg(long, value_name = "SECRET", env = "LOUPE_IDP_CLIENT_SECRET", hide_env_values = true)]
    idp_client_secret: Option<String>,
}

const TOKEN_ENDPOINT: &str = "token-endpoint";

fn parse_callback(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "http" && names_loopback(url));
    url.ok_or("expected an address on this machine, such as http://127.0.0.1:6276/callback")
}

/// Does nothing unless a sign-in was asked for.
#[derive(Clone, Default)]
pub struct SignIn(Option<(Settings, Rc<redirect::Browser>)>);

impl SignInArgs {
    /// The flags with which another command signs in the same way. A secret is left to its variable.
    pub fn words(&self, sharer: &mut Sharer) -> Vec<String> {
        if !self.is_asked_for() {
            return Vec::new();
        }
        let switches = [
            ("--sign-in", self.sign_in),
            ("--client-credentials", self.client_credentials),
            ("--oauth-assume-pkce", self.oauth_assume_pkce),
            ("--oauth-no-prompt", self.oauth_no_prompt),
            ("--oauth-dpop", self.oauth_dpop),
        ];
        let mut words: Vec<_> =
            switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_string()).collect();
        let file = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let callback = self
            .callback_url
            .port()
            .filter(|port| *port != 0)
            .map(|_| self.callback_url.to_string());
        for (flag, value) in [
            ("client-id", &self.client_id),
            ("workload-token", &file(&self.workload_token)),
            ("id-token", &file(&self.id_token)),
            ("client-key", &file(&self.client_key)),
            ("client-key-id", &self.client_key_id),
            ("client-key-audience", &self.client_key_audience),
            ("client-metadata-url", &self.client_metadata_url),
            ("callback-url", &callback),
            ("oauth-issuer", &self.oauth_issuer),
            ("oauth-scope", &self.oauth_scope),
            ("oauth-resource", &self.oauth_resource),
            ("idp-issuer", &self.idp_issuer),
            ("idp-client-id", &self.idp_client_id),
        ] {
            words.extend(value.iter().map(|value| format!("--{flag}={}", sharer.text(value))));
        }
        words
    }

    fn is_asked_for(&self) -> bool {
        let has_token = self.workload_token.is_some() || self.id_token.is_some();
        self.sign_in || self.client_credentials || has_token
    }

    /// The error is wrong usage, in a whole sentence.
    pub fn prepare(&self, server_count: usize) -> Result<SignIn, String> {
        if !self.is_asked_for() {
            return Ok(SignIn(None));
        }
        let text = |flag: &Option<String>| flag.clone().unwrap_or_default();
        let read_key = |path: &PathBuf| key::signer(path, self.client_key_id.clone());
        let read_token =
            |path: &Option<PathBuf>| path.as_deref().map(token_file::source).transpose();
        let id_token = read_token(&self.id_token)?;
        let settings = Settings {
            client_id: text(&self.client_id),
            client_secret: text(&self.client_secret),
            signer: self.client_key.as_ref().map(read_key).transpose()?,
            issuer: text(&self.oauth_issuer),
            client_document: text(&self.client_metadata_url),
            scopes: text(&self.oauth_scope),
            resource: text(&self.oauth_resource),
            client_credentials: self.client_credentials,
            signs_for_endpoint: self.client_key_audience.as_deref() == Some(TOKEN_ENDPOINT),
            assumes_pkce: self.oauth_assume_pkce,
            omits_prompt: self.oauth_no_prompt,
            wants_dpop: self.oauth_dpop,
            workload_token: read_token(&self.workload_token)?,
            identity_provider: self.idp_issuer.clone().map(|issuer| IdentityProvider {
                issuer,
                client_id: text(&self.idp_client_id),
                client_secret: text(&self.idp_client_secret),
                id_token,
            }),
            ..Settings::default()
        };
        let has_proof = settings.signer.is_some() || !settings.client_secret.is_empty();
        let mistake = if self.client_credentials && !has_proof {
            "--client-credentials needs LOUPE_CLIENT_SECRET, --client-secret or --client-key."
        } else if has_proof && settings.client_id.is_empty() {
            "A client secret needs --client-id."
        } else if has_proof && server_count > 1 && settings.issuer.is_empty() {
            "With several servers, say with --oauth-issuer who may get the client's credentials."
        } else {
            let (callback, opens) = (self.callback_url.clone(), !self.no_browser);
            let browser = redirect::Browser { callback, opens, warned: Default::default() };
            return Ok(SignIn(Some((settings, Rc::new(browser)))));
        };
        Err(mistake.to_owned())
    }
}

impl SignIn {
    /// Call it before connecting. The account knows where a sign-in broke.
    pub fn install(&self, client: &Client) -> Option<Rc<Account>> {
        let (mut settings, browser) = self.0.clone()?;
        let url = authorize::server_url(client.target())?;
        settings.proof_key = key::new_proof_key();
        let account = Rc::new(Account::new(url, settings, Box::new(|| ())));
        authorize::install(client, account.clone(), browser);
        Some(account)
    }
}
