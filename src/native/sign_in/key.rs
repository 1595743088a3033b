//! A client's private key, which signs its assertions for `private_key_jwt`.

use std::path::Path;
use std::rc::Rc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use crate::oauth::Signer;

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
    let mut header = json!({ "typ": "JWT", "alg": key.algorithm() });
    if let Some(key_id) = key_id {
        header["kid"] = key_id.into();
    }
    Ok(Rc::new(move |claims| {
        let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        let message = format!("{}.{}", encode(&header), encode(claims));
        let signature = key.sign(message.as_bytes()).ok_or("The client's key could not sign.")?;
        Ok(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }))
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
