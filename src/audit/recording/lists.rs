//! A list, as far as a host read it.

use std::collections::HashMap;

use crate::log::frame::FrameId;
use crate::protocol::item::{Item, ItemKind};
use crate::wire::json::Json;

/// From the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    #[default]
    NeverAsked,
    /// The host asked, and got an error or nothing yet.
    NotGiven,
    /// Some of its pages.
    Partial,
    Whole,
}

#[derive(Clone, Debug, Default)]
pub struct SeenList {
    pub items: Vec<Item>,
    pub extent: Extent,
    /// The responses that held them.
    pub pages: Vec<FrameId>,
    /// The server has told this host of a change since.
    pub is_outdated: bool,
    next_cursor: Option<String>,
    has_first_page: bool,
    by_key: HashMap<String, usize>,
}

impl SeenList {
    /// The first of that name.
    pub fn find(&self, key: &str) -> Option<&Item> {
        self.by_key.get(key).map(|index| &self.items[*index])
    }

    pub(super) fn has_next_page(&self) -> bool {
        self.next_cursor.is_some()
    }

    /// False for a page out of turn, whose items would look like duplicates.
    pub(super) fn add_page(
        &mut self,
        kind: ItemKind,
        frame: FrameId,
        cursor: Option<&str>,
        page: &Json,
    ) -> bool {
        if cursor.is_none() || self.pages.is_empty() {
            *self = Self { has_first_page: cursor.is_none(), ..Self::default() };
        } else if cursor != self.next_cursor.as_deref() {
            return false;
        }
        let entries = page.member(kind.list_member()).and_then(|it| it.elements());
        for json in entries.into_iter().flatten() {
            let item = Item::new(kind, json);
            self.by_key.entry(item.key.clone()).or_insert(self.items.len());
            self.items.push(item);
        }
        let next = page.member("nextCursor").map(|it| it.to_value());
        let next = next.as_ref().and_then(|it| it.as_str()).filter(|it| !it.is_empty());
        self.next_cursor = next.map(str::to_owned);
        self.pages.push(frame);
        let is_whole = self.has_first_page && next.is_none();
        self.extent = if is_whole { Extent::Whole } else { Extent::Partial };
        true
    }
}
