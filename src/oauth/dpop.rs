//! DPoP (RFC 9449): a token that is bound to a key, and a new proof of that key for each request.

use std::cell::RefCell;
use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::discovery::Discovery;
use super::flow::{Failure, Stage, nonce, quote};
use super::settings::{ProofKey, Settings};
use crate::wire::seam::{HttpHead, HttpRequest};

pub const USE_NONCE: &str = "use_dpop_nonce";
pub const INVALID_PROOF: &str = "invalid_dpop_proof";
pub const NEEDS_COMMAND_LINE: &str =
    "The page cannot make DPoP proofs, so this needs the command line: mcp-loupe";
const ALGORITHM: &str = "ES256";

/// Whether the token must be bound. The error says why it cannot be.
pub fn is_needed(discovery: &Discovery, settings: &Settings) -> Result<bool, Failure> {
    let (issuer, listed) = (&discovery.issuer, &discovery.issuer.dpop_algorithms);
    if !discovery.requires_dpop && !settings.wants_dpop {
        Ok(false)
    } else if settings.proof_key.is_none() {
        Err(has_no_key())
    } else if listed.is_empty() || listed.iter().any(|name| name == ALGORITHM) {
        Ok(true)
    } else {
        let message = format!(
            "{} takes DPoP proofs signed with {}, and Loupe signs them with {ALGORITHM}.",
            quote(&issuer.id),
            quote(&listed.join(", "))
        );
        Err(Failure { frame: issuer.frame, ..Failure::new(Stage::Issuer, message) })
    }
}

pub fn has_no_key() -> Failure {
    let message = format!(
        "The server takes only tokens bound with DPoP. {NEEDS_COMMAND_LINE} with --sign-in."
    );
    Failure::new(Stage::Challenge, message)
}

/// The proofs for one recipient, with the latest nonce that it gave.
#[derive(Default)]
pub struct Proofs(RefCell<Option<String>>);

impl Proofs {
    pub fn make(
        &self,
        key: &ProofKey,
        request: &HttpRequest,
        access_token: Option<&str>,
        now: Duration,
    ) -> Option<String> {
        let url = Url::parse(&request.url).ok()?;
        let mut claims = json!({
            "jti": nonce(Stage::Token).ok()?,
            "htm": request.method,
            "htu": url.origin().ascii_serialization() + url.path(),
            "iat": now.as_secs(),
        });
        if let Some(token) = access_token {
            claims["ath"] = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(token)).into();
        }
        if let Some(nonce) = &*self.0.borrow() {
            claims["nonce"] = nonce.as_str().into();
        }
        key(&claims)
    }

    /// Keeps the nonce of any response for the next proof, and says whether there was one.
    pub fn learn(&self, head: &HttpHead) -> bool {
        let Some(nonce) = head.headers.get("dpop-nonce") else { return false };
        self.0.replace(Some(nonce.to_owned()));
        true
    }
}
