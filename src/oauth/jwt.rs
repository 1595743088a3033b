//! The compact form of a JSON Web Token, for whatever holds the key.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

/// A token that lacks only its signature.
pub struct Unsigned(String);

impl Unsigned {
    pub fn new(header: &Value, claims: &Value) -> Self {
        let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        Self(format!("{}.{}", encode(header), encode(claims)))
    }

    /// For `private_key_jwt`. An empty `key_id` is left out.
    pub fn client_assertion(algorithm: &str, key_id: &str, claims: &Value) -> Self {
        let mut header = json!({ "typ": "JWT", "alg": algorithm });
        if !key_id.is_empty() {
            header["kid"] = key_id.into();
        }
        Self::new(&header, claims)
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub fn signed(self, signature: &[u8]) -> String {
        format!("{}.{}", self.0, BASE64_URL_SAFE_NO_PAD.encode(signature))
    }
}

/// The secret part of a token that Loupe signed. The rest anybody could write.
pub fn signature(token: &str) -> &str {
    token.rsplit_once('.').map_or(token, |(_, signature)| signature)
}
