//! An account as the browser stores it.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::account::Account;
use super::identity::Identity;
use super::link::Link;
use super::scopes::Scopes;
use super::settings::Settings;
use super::token::Grant;

const FORMAT: u64 = 1;

impl Account {
    /// Names the server in storage. It is a digest, because a URL may hold a secret.
    pub fn key(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(self.server().as_str()))
    }

    /// The client secret and the tokens are left out unless `with_secrets`.
    pub fn save(&self, with_secrets: bool) -> Value {
        let settings = self.settings.borrow();
        let mut saved = json!({
            "format": FORMAT,
            "server": self.key(),
            "clientId": settings.client_id,
            "clientKeyId": settings.client_key_id,
            "issuer": settings.issuer,
            "clientDocument": settings.client_document,
            "scopes": settings.scopes,
            "clientCredentials": settings.client_credentials,
            "resource": settings.resource,
            "assumePkce": settings.assumes_pkce,
            "omitPrompt": settings.omits_prompt,
            "signForEndpoint": settings.signs_for_endpoint,
        });
        if with_secrets {
            let grant = self.grant.borrow().as_ref().map(save_grant);
            saved["secrets"] = json!({ "clientSecret": settings.client_secret, "grant": grant });
        }
        saved
    }

    /// Takes over what was saved for this same server, and says whether secrets were among it.
    pub fn restore(&self, saved: &Value) -> Result<bool, &'static str> {
        const DAMAGED: &str = "The stored sign-in for this server is damaged, and was not used.";
        match saved["format"].as_u64() {
            Some(FORMAT) if saved["server"] == self.key() => {}
            Some(format) if format > FORMAT => {
                return Err("A newer Loupe stored the sign-in for this server. It was not used.");
            }
            _ => return Err(DAMAGED),
        }
        let secrets = &saved["secrets"];
        self.grant.replace(match &secrets["grant"] {
            Value::Null => None,
            grant => Some(restore_grant(grant).ok_or(DAMAGED)?),
        });
        // A key is never stored, so this tab keeps the one that it has.
        let unstored = self.settings.borrow().clone();
        self.settings.replace(Settings {
            client_id: text(&saved["clientId"]),
            client_secret: text(&secrets["clientSecret"]),
            client_key_id: text(&saved["clientKeyId"]),
            issuer: text(&saved["issuer"]),
            client_document: text(&saved["clientDocument"]),
            scopes: text(&saved["scopes"]),
            client_credentials: saved["clientCredentials"] == true,
            resource: text(&saved["resource"]),
            assumes_pkce: saved["assumePkce"] == true,
            omits_prompt: saved["omitPrompt"] == true,
            signs_for_endpoint: saved["signForEndpoint"] == true,
            ..unstored
        });
        Ok(secrets.is_object())
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn save_grant(grant: &Grant) -> Value {
    let link = |link: &Link| json!({ "url": link.url.as_str(), "publicOnly": link.public_only });
    json!({
        "issuer": grant.issuer,
        "tokenEndpoint": link(&grant.token_endpoint),
        "revocationEndpoint": grant.revocation_endpoint.as_ref().map(link),
        "clientId": grant.client.id,
        "clientSecret": grant.client.secret,
        "authMethod": grant.client.method,
        "resource": grant.resource,
        "requested": grant.requested.to_string(),
        "granted": grant.granted.to_string(),
        "signedForEndpoint": grant.was_signed_for_endpoint,
        "accessToken": grant.access_token,
        "refreshToken": grant.refresh_token,
        "expires": grant.expires.map(|time| time.as_secs()),
    })
}

fn restore_grant(saved: &Value) -> Option<Grant> {
    let link = |saved: &Value| {
        let url = saved["url"].as_str()?.parse().ok()?;
        Some(Link { url, public_only: saved["publicOnly"] != false })
    };
    Some(Grant {
        issuer: text(&saved["issuer"]),
        token_endpoint: link(&saved["tokenEndpoint"])?,
        revocation_endpoint: link(&saved["revocationEndpoint"]),
        client: Identity {
            id: text(&saved["clientId"]),
            secret: text(&saved["clientSecret"]),
            method: text(&saved["authMethod"]),
        },
        resource: saved["resource"].as_str().map(str::to_owned),
        requested: Scopes::parse(&text(&saved["requested"])),
        granted: Scopes::parse(&text(&saved["granted"])),
        access_token: saved["accessToken"].as_str()?.to_owned(),
        is_bound: false,
        was_signed_for_endpoint: saved["signedForEndpoint"] == true,
        refresh_token: text(&saved["refreshToken"]),
        expires: saved["expires"].as_u64().map(Duration::from_secs),
    })
}
