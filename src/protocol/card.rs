//! Server cards (SEP-2127): what one claims, against what the server showed.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::revision::Revision;
use super::server::{Server, Transport};
use crate::wire::json::Json;

pub const MEDIA_TYPE: &str = "application/mcp-server-card+json";
pub const CATALOG_TYPE: &str = "application/ai-catalog+json";
const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json";
const DESCRIPTION_LETTERS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// Null if it is not JSON.
    pub json: Json,
    /// The server's own URL, without its query.
    pub endpoint: String,
    /// Loupe chose the era, so the server would have been spoken to in the newest that it has.
    pub is_era_detected: bool,
}

/// Many servers answer any GET with their name and version, and that is no card.
pub fn is_card(document: &Value) -> bool {
    document["$schema"].as_str().is_some_and(|schema| schema.contains("server-card"))
        || document["remotes"].is_array() && document["name"].is_string()
}

/// The entries of a card's `remotes` that name this URL.
pub fn remotes_at<'a>(card: &'a Value, endpoint: &str) -> Vec<&'a Value> {
    let plain = |url: &str| {
        let url = Url::parse(url).ok()?;
        Some((url.origin(), url.path().trim_end_matches('/').to_owned()))
    };
    let is_here = |remote: &&Value| remote["url"].as_str().and_then(plain) == plain(endpoint);
    card["remotes"].as_array().into_iter().flatten().filter(is_here).collect()
}

impl Card {
    /// Whole sentences on where it breaks its schema or contradicts the server.
    pub fn faults(&self, server: &Server) -> Vec<String> {
        let card = self.json.value();
        if !card.is_object() {
            return vec![
                "The card is not a JSON object. Look for a comment or a stray comma.".to_owned(),
            ];
        }
        let mut faults = shape_faults(card);
        for member in ["name", "version", "title", "description"] {
            let Some((claim, own)) = card[member].as_str().zip(server.identity()[member].as_str())
            else {
                continue;
            };
            // A card's name has a namespace before it, which a server's seldom has.
            let is_same = claim == own || member == "name" && claim.rsplit('/').next() == Some(own);
            if !is_same {
                faults.push(format!(
                    "The card's {member} is {claim:?}, but the server's is {own:?}."
                ));
            }
        }
        let transport = if server.transport == Transport::Sse { "sse" } else { "streamable-http" };
        let here = remotes_at(card, &self.endpoint);
        match here.iter().find(|remote| remote["type"] == transport) {
            Some(remote) => faults.extend(self.version_faults(remote, server)),
            None if here.is_empty() => {}
            None => faults.push(format!(
                "The card gives this URL the type {}, but it speaks {transport}.",
                here[0]["type"]
            )),
        }
        faults
    }

    /// A sentence on the claims that could not be put to this server.
    pub fn unchecked(&self) -> Option<&'static str> {
        let card = self.json.value();
        (!card["remotes"][0].is_null() && remotes_at(card, &self.endpoint).is_empty()).then_some(
            "None of the card's remotes is this URL, so their transports and protocol versions were not checked.",
        )
    }

    fn version_faults(&self, remote: &Value, server: &Server) -> Vec<String> {
        let Some(claimed) = remote["supportedProtocolVersions"].as_array() else {
            return Vec::new();
        };
        let mut faults = Vec::new();
        if !claimed.iter().any(|it| it == server.revision.name()) {
            faults
                .push(format!("The card leaves out {}, which the server speaks.", server.revision));
        }
        let offered = server.greeting.value()["supportedVersions"].as_array();
        let revisions = claimed.iter().filter_map(|it| it.as_str()?.parse::<Revision>().ok());
        for revision in revisions.filter(|it| it.is_modern() && *it != server.revision) {
            let is_refused = match offered {
                Some(offered) => !offered.iter().any(|it| it == revision.name()),
                None => self.is_era_detected,
            };
            if is_refused {
                faults.push(format!("The card claims {revision}, which the server did not offer."));
            }
        }
        faults
    }
}

fn shape_faults(card: &Value) -> Vec<String> {
    let text = |member: &str| card[member].as_str().filter(|it| !it.is_empty());
    let missing =
        ["$schema", "name", "version", "description"].into_iter().filter(|it| text(it).is_none());
    let mut faults: Vec<_> = missing.map(|member| format!("The card has no {member}.")).collect();
    if text("$schema").is_some_and(|schema| schema != SCHEMA) {
        faults.push(format!("The card's $schema must be {SCHEMA}."));
    }
    let is_part = |part: &str| {
        !part.is_empty()
            && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it))
    };
    let is_name = |name: &str| name.split_once('/').is_some_and(|(a, b)| is_part(a) && is_part(b));
    if text("name").is_some_and(|name| !is_name(name)) {
        faults.push("The card's name must be like com.example/weather.".to_owned());
    }
    if text("description").is_some_and(|it| it.chars().count() > DESCRIPTION_LETTERS) {
        faults.push(format!("The card's description is over {DESCRIPTION_LETTERS} characters."));
    }
    let is_remote = |remote: &Value| {
        remote["url"].is_string()
            && matches!(remote["type"].as_str(), Some("streamable-http" | "sse"))
    };
    if card
        .get("remotes")
        .is_some_and(|it| !it.as_array().is_some_and(|all| all.iter().all(is_remote)))
    {
        faults.push(
            "Each of the card's remotes needs a url, and the type streamable-http or sse."
                .to_owned(),
        );
    }
    faults
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(pointer: &str, value: Value) -> Vec<String> {
        let remote = json!({
            "type": "streamable-http", "url": "https://a.example/mcp/",
            "supportedProtocolVersions": ["2025-06-18", "2025-11-25"],
        });
        let mut json = json!({
            "$schema": SCHEMA, "name": "example.a/depot", "version": "1", "description": "Parts",
            "remotes": [remote],
        });
        *json.pointer_mut(pointer).unwrap() = value;
        let card = Card {
            json: json.into(),
            endpoint: "https://a.example/mcp".into(),
            is_era_detected: true,
        };
        let greeting = json!({ "serverInfo": { "name": "depot", "version": "1" } }).into();
        card.faults(&Server {
            revision: Revision::V2025_11_25,
            transport: Transport::StreamableHttp,
            greeting,
        })
    }

    #[test]
    fn each_contradiction_is_named_and_nothing_else() {
        assert_eq!(faults("/version", json!("1")), [""; 0]);
        assert_eq!(
            faults("/remotes/0", json!({ "type": "sse", "url": "https://b.example/" })),
            [""; 0]
        );
        let versions = "/remotes/0/supportedProtocolVersions";
        for (pointer, value, fault) in [
            ("/version", json!("2"), "version is \"2\", but the server's is \"1\""),
            ("/name", json!("example.a/shop"), "but the server's is \"depot\""),
            ("/name", json!("depot"), "must be like"),
            ("/description", json!(null), "no description"),
            ("/$schema", json!("x"), "$schema must be"),
            ("/remotes/0/type", json!("sse"), "it speaks streamable-http"),
            ("/remotes", json!({}), "needs a url"),
            (versions, json!(["2025-06-18"]), "leaves out 2025-11-25"),
            (versions, json!(["2025-11-25", "2026-07-28"]), "claims 2026-07-28"),
            ("", json!([]), "not a JSON object"),
        ] {
            let found = faults(pointer, value);
            assert!(matches!(&found[..], [only] if only.contains(fault)), "{fault}: {found:?}");
        }
    }
}
