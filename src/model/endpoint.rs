//! Where a model is, and the key that goes only there.

use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::secrets::{Secrets, Sharer};
use crate::wire::address::names_private_host;
use crate::wire::host::Route;
use crate::wire::seam::HttpRequest;

const ANTHROPIC_VERSION: &str = "2023-06-01";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
pub enum Api {
    /// Chat completions
    #[default]
    #[cfg_attr(not(target_arch = "wasm32"), value(name = "openai"))]
    OpenAi,
    /// Messages
    Anthropic,
}

impl Api {
    /// For a user who names none.
    pub fn usual_at(url: &str) -> Self {
        let url = Url::parse(url.trim()).ok();
        let is_anthropic = url.is_some_and(|url| {
            let path = url.path().trim_end_matches('/');
            url.host_str() == Some("api.anthropic.com") || path.ends_with("/messages")
        });
        if is_anthropic { Self::Anthropic } else { Self::OpenAi }
    }
}

/// It has no `Debug`, so that the key is in no message.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub api: Api,
    pub model: String,
    /// As the user gave it.
    base: String,
    url: Url,
    key: String,
}

impl Endpoint {
    /// `key` may be empty. The error is a sentence, and quotes neither the key nor the URL.
    pub fn new(api: Api, base: &str, model: &str, key: &str) -> Result<Self, &'static str> {
        let url = Url::parse(base.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let mut url = url.ok_or("The model's URL must begin with http:// or https://.")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("The model's URL has a user name or password. Give an API key instead.");
        }
        let (model, key) = (model.trim().to_owned(), key.trim().to_owned());
        if model.is_empty() {
            return Err("The model's name is missing.");
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("The API key has a space, or a character that no header can hold.");
        }
        if !key.is_empty() && url.scheme() == "http" && !is_local(&url) {
            return Err("The API key would cross the internet unencrypted. Use an https:// URL.");
        }
        let path = url.path().trim_end_matches('/');
        let path = match api {
            Api::OpenAi => {
                format!("{}/chat/completions", path.trim_end_matches("/chat/completions"))
            }
            // Its own SDKs take a base without the version.
            Api::Anthropic => {
                format!(
                    "{}/v1/messages",
                    path.trim_end_matches("/messages").trim_end_matches("/v1")
                )
            }
        };
        url.set_path(&path);
        url.set_fragment(None);
        Ok(Self { api, model, base: base.trim().to_owned(), url, key })
    }

    /// Without its query, which may hold a key.
    pub fn address(&self) -> &str {
        &self.url[..Position::AfterPath]
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub fn has_key(&self) -> bool {
        !self.key.is_empty()
    }

    /// A short one, such as a local server's stand-in, may turn up by chance.
    pub fn has_its_key_in(&self, text: &str) -> bool {
        self.key.len() >= 12 && text.contains(&self.key)
    }

    pub fn add_secrets_to(&self, secrets: &mut Secrets) {
        secrets.add_credential("LOUPE_MODEL_KEY", &self.key);
        self.url.query_pairs().for_each(|(name, value)| secrets.add_given(&name, &value));
    }

    pub fn flags(&self, repeat: usize) -> ModelFlags {
        ModelFlags { api: self.api, url: self.base.clone(), model: self.model.clone(), repeat }
    }

    pub(super) fn request(&self, route: Route) -> HttpRequest {
        let mut request = HttpRequest::new("POST", self.url.as_str())
            .with("Content-Type", "application/json")
            .with("Accept", "text/event-stream");
        // A redirect could take the key and the conversation elsewhere.
        (request.no_redirect, request.no_cookies) = (true, true);
        let headers = &mut request.headers;
        match self.api {
            Api::OpenAi if self.has_key() => {
                headers.set("Authorization", format!("Bearer {}", self.key));
            }
            Api::OpenAi => {}
            Api::Anthropic => {
                headers.set("anthropic-version", ANTHROPIC_VERSION);
                if self.has_key() {
                    headers.set("x-api-key", &self.key);
                }
                if route == Route::Direct {
                    headers.set("anthropic-dangerous-direct-browser-access", "true");
                }
            }
        }
        request
    }
}

/// For a command that asks the same model again.
#[derive(Clone, Serialize, Deserialize)]
pub struct ModelFlags {
    api: Api,
    url: String,
    model: String,
    repeat: usize,
}

impl ModelFlags {
    pub fn words(&self, sharer: &mut Sharer) -> Vec<String> {
        let (url, model) = (sharer.url(&self.url), sharer.text(&self.model));
        let mut words = vec!["--model-url".to_owned(), url, format!("--model={model}")];
        words.push(match self.api {
            Api::OpenAi => "--model-api=openai".to_owned(),
            Api::Anthropic => "--model-api=anthropic".to_owned(),
        });
        words.extend((self.repeat > 1).then(|| format!("--repeat={}", self.repeat)));
        words
    }
}

/// A name with no dot is that of a container or a machine nearby.
fn is_local(url: &Url) -> bool {
    let is_local_name = |name: &str| {
        !name.contains('.') || [".local", ".internal"].iter().any(|it| name.ends_with(it))
    };
    names_private_host(url) || url.domain().is_some_and(is_local_name)
}
