//! Reads every page of a list.

use std::collections::BTreeSet;
use std::fmt;

use memchr::memmem::Finder;
use serde_json::Value;

use super::message::Draft;
use super::{Client, ClientEvent, Error, RequestOutcome};
use crate::log::frame::FrameId;
use crate::protocol::headers::ANNOTATION;
use crate::protocol::item::{Item, ItemKind};
use crate::wire::json::{self, Json, Members};
use crate::wire::limits;

/// How many items are read before the page may draw.
const ITEMS_PER_SLICE: usize = 1000;

#[derive(Debug, Default)]
pub struct Listing {
    pub items: Vec<Item>,
    pub pages: Vec<Page>,
    pub incomplete: Option<Incomplete>,
}

#[derive(Debug)]
pub struct Page {
    pub cursor: Option<String>,
    pub outcome: RequestOutcome,
    /// How many of the listing's items it gave.
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Incomplete {
    Failed(Error),
    NotAList,
    /// With the page that gave it for the second time.
    RepeatedCursor(FrameId),
    TooManyPages,
    TooLarge,
}

impl fmt::Display for Incomplete {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let stopped = "Loupe stopped reading";
        match self {
            Self::Failed(error) => error.fmt(f),
            Self::NotAList => f.write_str("The server's result holds no list."),
            Self::RepeatedCursor(_) => write!(f, "The server repeated a cursor, so {stopped}."),
            Self::TooManyPages => write!(f, "{stopped} at the limit of {} pages.", limits::PAGES),
            Self::TooLarge => {
                write!(f, "{stopped} at the limit of {} MiB a list.", limits::LIST_BYTES >> 20)
            }
        }
    }
}

impl Client {
    /// Listing tools also teaches the client which of them need headers or tasks.
    pub async fn list(&self, kind: ItemKind) -> Listing {
        self.list_with(kind, Value::Null).await
    }

    /// `params`, null or an object, go with every page's request.
    pub async fn list_with(&self, kind: ItemKind, params: Value) -> Listing {
        let mut listing = Listing::default();
        listing.incomplete = self.read_pages(kind, &params, &mut listing).await.err();
        self.take_listing(kind, &listing);
        listing
    }

    /// A list that was asked for by hand counts too, if one page holds it all.
    pub(super) fn notice_list(&self, draft: &Draft, result: &Json) -> Option<()> {
        let kind = ItemKind::ALL.into_iter().find(|kind| kind.list_method() == draft.method)?;
        let members = Members::of(result.text())?;
        if draft.params.get("cursor").is_none() && members.string("nextCursor").is_none() {
            let texts = json::elements(members.get(kind.list_member())?)?;
            let items = texts.iter().map(|it| Item::new(kind, result.part(it))).collect();
            self.take_listing(kind, &Listing { items, ..Listing::default() });
        }
        Some(())
    }

    fn take_listing(&self, kind: ItemKind, listing: &Listing) {
        if kind == ItemKind::Tool && (listing.incomplete.is_none() || !listing.items.is_empty()) {
            let words = [ANNOTATION, "taskSupport"].map(Finder::new);
            let is_particular = |tool: &&Item| {
                words.iter().any(|it| it.find(tool.json.text().as_bytes()).is_some())
            };
            let tools = listing.items.iter().filter(is_particular);
            self.0.state.borrow_mut().particular_tools =
                tools.map(|tool| (tool.key.clone(), tool.clone())).collect();
        }
        self.tell(&ClientEvent::Listed(kind, listing));
    }

    async fn read_pages(
        &self,
        kind: ItemKind,
        params: &Value,
        listing: &mut Listing,
    ) -> Result<(), Incomplete> {
        let (mut cursor, mut cursors, mut bytes) = (None::<String>, BTreeSet::new(), 0);
        loop {
            let mut params = params.clone();
            if let Some(cursor) = &cursor {
                params["cursor"] = cursor.as_str().into();
            }
            let outcome = self.request(kind.list_method(), params).without_follow_up().await;
            let (result, frame) = (outcome.result.clone(), outcome.response.unwrap_or(FrameId(0)));
            listing.pages.push(Page { cursor, outcome, count: 0 });
            let result = result.map_err(Incomplete::Failed)?;
            let members = Members::of(result.text()).ok_or(Incomplete::NotAList)?;
            self.rest_after(&result).await;
            let texts = members.get(kind.list_member()).and_then(json::elements);
            let mut texts = texts.ok_or(Incomplete::NotAList)?;
            self.rest_after(&result).await;

            // An empty cursor is a cursor.
            cursor = members.string("nextCursor").map(Into::into);
            let is_repeated = cursor.as_ref().is_some_and(|it| !cursors.insert(it.clone()));
            if is_repeated {
                let known: BTreeSet<_> = listing.items.iter().map(|it| it.json.text()).collect();
                texts.retain(|text| !known.contains(text));
            }
            for (index, texts) in texts.chunks(ITEMS_PER_SLICE).enumerate() {
                if index > 0 {
                    self.0.runtime.yield_now().await;
                }
                listing.items.extend(texts.iter().map(|it| Item::new(kind, result.part(it))));
            }
            self.rest_after(&result).await;
            listing.pages.last_mut().into_iter().for_each(|page| page.count = texts.len());

            bytes += result.text().len();
            match cursor {
                None => return Ok(()),
                _ if is_repeated => return Err(Incomplete::RepeatedCursor(frame)),
                _ if listing.pages.len() == limits::PAGES => return Err(Incomplete::TooManyPages),
                _ if bytes > limits::LIST_BYTES => return Err(Incomplete::TooLarge),
                _ => {}
            }
        }
    }
}
