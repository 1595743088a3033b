//! Signing in from the command line: the flags, and what they set up.

pub(crate) mod key;
mod redirect;

use std::path::PathBuf;
use std::rc::Rc;

use url::Url;

use crate::client::{Client, authorize};
use crate::oauth::{Account, Settings};
use crate::secrets::Sharer;
use crate::wire::address::names_loopback;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Sign-in", about = None, long_about = None)]
pub struct SignInArgs {
    /// Sign in through a browser if the server asks for it
    #[arg(long, conflicts_with = "client_credentials")]
    sign_in: bool,
    /// Sign in as the client itself, with its secret or key
    #[arg(long, requires = "client_id")]
    client_credentials: bool,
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
    /// The only authorization server that may get the client's credentials
    #[arg(long, value_name = "URL")]
    oauth_issuer: Option<String>,
    /// Ask for these scopes, separated by spaces, in place of those advertised
    #[arg(long, value_name = "SCOPES")]
    oauth_scope: Option<String>,
    /// Send this as the resource, or leave it out with `none`
    #[arg(long, value_name = "URI")]
    oauth_resource: Option<String>,
}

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
        let mut words = match (self.sign_in, self.client_credentials) {
            (true, _) => vec!["--sign-in".to_owned()],
            (_, true) => vec!["--client-credentials".to_owned()],
            _ => return Vec::new(),
        };
        let key = self.client_key.as_ref().map(|path| path.display().to_string());
        let callback = self
            .callback_url
            .port()
            .filter(|port| *port != 0)
            .map(|_| self.callback_url.to_string());
        for (flag, value) in [
            ("client-id", &self.client_id),
            ("client-key", &key),
            ("client-key-id", &self.client_key_id),
            ("client-metadata-url", &self.client_metadata_url),
            ("callback-url", &callback),
            ("oauth-issuer", &self.oauth_issuer),
            ("oauth-scope", &self.oauth_scope),
            ("oauth-resource", &self.oauth_resource),
        ] {
            words.extend(value.iter().map(|value| format!("--{flag}={}", sharer.text(value))));
        }
        words
    }

    /// The error is wrong usage, in a whole sentence.
    pub fn prepare(&self, server_count: usize) -> Result<SignIn, String> {
        if !self.sign_in && !self.client_credentials {
            return Ok(SignIn(None));
        }
        let text = |flag: &Option<String>| flag.clone().unwrap_or_default();
        let read_key = |path: &PathBuf| key::signer(path, self.client_key_id.clone());
        let settings = Settings {
            client_id: text(&self.client_id),
            client_secret: text(&self.client_secret),
            signer: self.client_key.as_ref().map(read_key).transpose()?,
            issuer: text(&self.oauth_issuer),
            client_document: text(&self.client_metadata_url),
            scopes: text(&self.oauth_scope),
            resource: text(&self.oauth_resource),
            client_credentials: self.client_credentials,
        };
        let has_proof = settings.signer.is_some() || !settings.client_secret.is_empty();
        let mistake = if self.client_credentials && !has_proof {
            "--client-credentials needs LOUPE_CLIENT_SECRET, --client-secret or --client-key."
        } else if has_proof && settings.client_id.is_empty() {
            "A client secret needs --client-id."
        } else if has_proof && server_count > 1 && settings.issuer.is_empty() {
            "With several servers, say with --oauth-issuer who may get the client's credentials."
        } else {
            let browser =
                redirect::Browser { callback: self.callback_url.clone(), opens: !self.no_browser };
            return Ok(SignIn(Some((settings, Rc::new(browser)))));
        };
        Err(mistake.to_owned())
    }
}

impl SignIn {
    /// Call it before connecting. The account knows where a sign-in broke.
    pub fn install(&self, client: &Client) -> Option<Rc<Account>> {
        let (settings, browser) = self.0.clone()?;
        let url = authorize::server_url(client.target())?;
        let account = Rc::new(Account::new(url, settings, Box::new(|| ())));
        authorize::install(client, account.clone(), browser);
        Some(account)
    }
}
