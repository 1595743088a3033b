//! A client's private key, which signs for `private_key_jwt` through the browser's Web Crypto.

use std::rc::Rc;

use base64::{Engine, prelude::BASE64_STANDARD};
use js_sys::{Array, JSON, Uint8Array};
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::oauth::Signer;
use crate::oauth::jwt::Unsigned;

/// Each by its name in a token, with what Web Crypto needs both to import and to sign.
const ALGORITHMS: [(&str, &str); 2] = [
    ("ES256", r#"{"name":"ECDSA","namedCurve":"P-256","hash":"SHA-256"}"#),
    ("RS256", r#"{"name":"RSASSA-PKCS1-v1_5","hash":"SHA-256"}"#),
];
const UNUSABLE: &str = "The client key must be P-256 or RSA, in PEM that begins with BEGIN PRIVATE \
    KEY. `openssl pkey -in FILE` gives that form.";
const NO_CRYPTO: &str = "A browser signs with a key only on a page from https or localhost.";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["crypto", "subtle"], js_name = importKey)]
    async fn import_key(
        format: &str,
        der: &Uint8Array,
        algorithm: &JsValue,
        is_extractable: bool,
        uses: &Array,
    ) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(catch, js_namespace = ["crypto", "subtle"], js_name = sign)]
    async fn sign_bytes(
        algorithm: &JsValue,
        key: &JsValue,
        bytes: &Uint8Array,
    ) -> Result<JsValue, JsValue>;
}

pub fn signer(pem: String, key_id: String) -> Signer {
    Rc::new(move |claims| {
        let (pem, key_id) = (pem.clone(), key_id.clone());
        Box::pin(async move { sign(&pem, &key_id, &claims).await.map_err(str::to_owned) })
    })
}

async fn sign(pem: &str, key_id: &str, claims: &Value) -> Result<String, &'static str> {
    if !web_sys::window().is_some_and(|window| window.is_secure_context()) {
        return Err(NO_CRYPTO);
    }
    let der = Uint8Array::from(&der_of(pem).ok_or(UNUSABLE)?[..]);
    for (name, algorithm) in ALGORITHMS {
        let (algorithm, uses) =
            (JSON::parse(algorithm).unwrap_or_default(), Array::of1(&"sign".into()));
        if let Ok(key) = import_key("pkcs8", &der, &algorithm, false, &uses).await {
            let token = Unsigned::client_assertion(name, key_id, claims);
            let signature = sign_bytes(&algorithm, &key, &token.bytes().into()).await;
            let signature = signature.map_err(|_| "The client's key could not sign.")?;
            return Ok(token.signed(&Uint8Array::new(&signature).to_vec()));
        }
    }
    Err(UNUSABLE)
}

/// A field of one line turns the line breaks into spaces, or drops them.
fn der_of(pem: &str) -> Option<Vec<u8>> {
    let (_, rest) = pem.split_once("-----BEGIN PRIVATE KEY-----")?;
    let (body, _) = rest.split_once("-----END")?;
    BASE64_STANDARD.decode(body.replace(char::is_whitespace, "")).ok()
}
