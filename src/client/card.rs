//! Looks for a server's card, at its own origin only. A card is public, so no credentials are sent.

use url::Url;

use super::{Client, Error};
use crate::config::target::{Address, ProtocolChoice};
use crate::log::frame::FrameId;
use crate::protocol::card::{CATALOG_TYPE, Card, MEDIA_TYPE, is_card, remotes_at};
use crate::protocol::server::Transport;
use crate::wire::host::Route;
use crate::wire::json::Json;
use crate::wire::seam::HttpRequest;

/// How many of a catalog's cards are fetched to find this server's.
const MOST_CARDS: usize = 10;

/// With the frame of the request that brought it.
pub type FoundCard = (Card, Option<FrameId>);

impl Client {
    /// At the place that is reserved for it, and then in the origin's AI Catalog if that is wanted.
    pub async fn card(&self, tries_catalog: bool) -> Result<Option<FoundCard>, Error> {
        let (Address::Url(endpoint), Some(server)) = (&self.target().address, self.server()) else {
            return Ok(None);
        };
        let url = Url::parse(&endpoint.url).ok().filter(|_| self.route() != Route::InProcess);
        let Some(url) = url else { return Ok(None) };
        let origin = url.origin().ascii_serialization();
        let endpoint = format!("{origin}{}", url.path().trim_end_matches('/'));
        let mut found = None;
        if server.transport == Transport::StreamableHttp {
            found = self.card_at(format!("{endpoint}/server-card")).await?;
        }
        if found.is_none() && tries_catalog {
            found = self.card_in_catalog(&url, &endpoint).await?;
        }
        let is_era_detected = self.target().protocol == ProtocolChoice::Auto;
        Ok(found.map(|(json, frame)| (Card { json, endpoint, is_era_detected }, frame)))
    }

    async fn card_at(&self, url: String) -> Result<Option<(Json, Option<FrameId>)>, Error> {
        let found = self.document(url, MEDIA_TYPE).await?;
        let found = found.filter(|it| it.has_the_type || is_card(it.json.value()));
        Ok(found.map(|it| (it.json, it.frame)))
    }

    async fn card_in_catalog(
        &self,
        own: &Url,
        endpoint: &str,
    ) -> Result<Option<(Json, Option<FrameId>)>, Error> {
        let at = own.origin().ascii_serialization() + "/.well-known/ai-catalog.json";
        let Some(catalog) = self.document(at, CATALOG_TYPE).await? else { return Ok(None) };
        let entries = catalog.json.value()["entries"].as_array().into_iter().flatten();
        for entry in entries.filter(|entry| entry["type"] == MEDIA_TYPE).take(MOST_CARDS) {
            let url = entry["url"].as_str().and_then(|url| own.join(url).ok());
            let card = match url.filter(|url| url.origin() == own.origin()) {
                Some(url) => self.card_at(url.into()).await?,
                None => Some((entry["data"].clone().into(), catalog.frame)),
            };
            if card.as_ref().is_some_and(|it| !remotes_at(it.0.value(), endpoint).is_empty()) {
                return Ok(card);
            }
        }
        Ok(None)
    }

    async fn document(&self, url: String, media_type: &str) -> Result<Option<Document>, Error> {
        let request = HttpRequest::new("GET", url).with("Accept", media_type);
        let request = HttpRequest { no_redirect: true, no_cookies: true, ..request };
        let fetched = self.fetch(request, Vec::new()).await;
        let (head, body) = fetched.response?;
        if head.status >= 500 && head.status != 501 {
            return Err(Error::Http { head, body: String::new() });
        }
        let text = String::from_utf8_lossy(&body);
        Ok((head.status == 200).then(|| Document {
            json: Json::parse(text.trim_start_matches('\u{feff}')).unwrap_or_else(|_| Json::null()),
            has_the_type: head.headers.media_type() == media_type,
            frame: fetched.frame,
        }))
    }
}

struct Document {
    json: Json,
    has_the_type: bool,
    frame: Option<FrameId>,
}
