//! Private keys: the client's own for `private_key_jwt`, and a new one for DPoP.

use std::future::ready;
use std::path::Path;
use std::rc::Rc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::json;

use crate::oauth::jwt::Unsigned;
use crate::oauth::{ProofKey, Signer};

pub fn signer(path: &Path, key_id: Option<String>) -> Result<Signer, String> {
    let pem =
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    from_pem(&pem, key_id).map_err(|why| format!("{}: {why}", path.display()))
}

pub fn from_pem(pem: &str, key_id: Option<String>) -> Result<Signer, &'static str> {
    let der = PrivateKeyDer::from_pem_slice(pem.trim_start_matches('\u{feff}').as_bytes())
        .map_err(|_| "no private key in PEM form without a passphrase")?;
    let key =
        Key::of(&der).ok_or("the key must be RSA of 2048 bits or more, or P-256 in PKCS #8")?;
    let key_id = key_id.unwrap_or_default();
    Ok(Rc::new(move |claims| {
        let token = key.complete(Unsigned::client_assertion(key.algorithm(), &key_id, &claims));
        Box::pin(ready(token.ok_or_else(|| "The client's key could not sign.".to_owned())))
    }))
}

/// It never leaves memory, so the tokens that are bound to it end with the program.
pub fn new_proof_key() -> Option<ProofKey> {
    let (kind, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
    let der = EcdsaKeyPair::generate_pkcs8(kind, &random).ok()?;
    let pair = EcdsaKeyPair::from_pkcs8(kind, der.as_ref(), &random).ok()?;
    // An uncompressed point is one byte and then its two coordinates.
    let (x, y) = pair.public_key().as_ref().get(1..)?.split_at_checked(32)?;
    let [x, y] = [x, y].map(|coordinate| BASE64_URL_SAFE_NO_PAD.encode(coordinate));
    let key = Key::Elliptic(pair);
    let jwk = json!({ "kty": "EC", "crv": "P-256", "x": x, "y": y });
    let header = json!({ "typ": "dpop+jwt", "alg": key.algorithm(), "jwk": jwk });
    Some(Rc::new(move |claims| key.complete(Unsigned::new(&header, claims))))
}

enum Key {
    Elliptic(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

impl Key {
    fn of(der: &PrivateKeyDer) -> Option<Self> {
        let der = der.secret_der();
        let elliptic =
            EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, der, &SystemRandom::new());
        let rsa = || RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der));
        elliptic.map(Self::Elliptic).or_else(|_| rsa().map(Self::Rsa)).ok()
    }

    fn algorithm(&self) -> &'static str {
        match self {
            Self::Elliptic(_) => "ES256",
            Self::Rsa(_) => "RS256",
        }
    }

    fn complete(&self, token: Unsigned) -> Option<String> {
        self.sign(token.bytes()).map(|signature| token.signed(&signature))
    }

    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let random = SystemRandom::new();
        match self {
            Self::Elliptic(key) => Some(key.sign(&random, message).ok()?.as_ref().to_vec()),
            Self::Rsa(key) => {
                let mut signature = vec![0; key.public().modulus_len()];
                key.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature).ok()?;
                Some(signature)
            }
        }
    }
}
