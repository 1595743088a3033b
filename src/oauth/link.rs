//! Which of the URLs that a server supplies may be followed.

use url::Url;

use super::flow::{Failure, Stage, quote};
use crate::wire::address::{names_loopback, names_private_host};
use crate::wire::seam::{HttpHead, HttpRequest};

/// A URL that passed the checks, with how far its supplier is trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub url: Url,
    pub public_only: bool,
}

impl Link {
    /// A URL that the user gave.
    pub fn chosen(url: Url) -> Self {
        Self { url, public_only: false }
    }

    pub fn request(&self, method: &str) -> HttpRequest {
        let mut request = HttpRequest::new(method, self.url.as_str());
        request.public_only = self.public_only;
        // What is posted holds credentials, which must reach this URL and no other.
        request.no_redirect = method == "POST";
        request.with("Accept", "application/json")
    }

    /// Another path on the same origin.
    pub fn at(&self, path: &str) -> Self {
        let mut url = self.url.clone();
        url.set_path(path);
        url.set_query(None);
        url.set_fragment(None);
        Self { url, ..*self }
    }

    /// The path without a final slash, so empty for a bare origin.
    pub fn path(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }

    /// Checks a URL that was named in `head`'s response, which came from this link.
    pub fn follow(&self, head: &HttpHead, stage: Stage, text: &str) -> Result<Self, Failure> {
        let refuse = |why| Err(Failure::new(stage, format!("Refused {:?}: {why}.", quote(text))));
        let Ok(url) = Url::parse(text) else { return refuse("it is not a whole URL") };
        let public_only = self.public_only || !head.private_peer;
        // A test set-up on a private network may do without TLS, but may not lose it on the way.
        let may_be_plain = names_loopback(&url) || (self.url.scheme() == "http" && !public_only);
        match url.scheme() {
            "https" | "http" if public_only && names_private_host(&url) => {
                refuse("a public server may not point at a loopback or private address")
            }
            "https" | "http" if !url.username().is_empty() || url.password().is_some() => {
                refuse("it holds a user name or password")
            }
            "https" => Ok(Self { url, public_only }),
            "http" if may_be_plain => Ok(Self { url, public_only }),
            _ => refuse("OAuth endpoints must use https"),
        }
    }
}

/// Whether a resource identifier names this server, or a part of its site that holds it.
pub fn covers(resource: &str, server: &Link) -> bool {
    let Ok(resource) = Url::parse(resource) else { return false };
    let rest = server.path().strip_prefix(resource.path().trim_end_matches('/'));
    resource.origin() == server.url.origin()
        && resource.fragment().is_none()
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
