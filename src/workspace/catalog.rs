//! What a server offers, as of its latest listing, and what changed in it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::audit::consent::is_repeatable;
use crate::client::Listing;
use crate::protocol::item::Item;
use crate::wire::json::Json;

/// One of the four lists. The old items stay while the new ones load.
#[derive(Clone, Default)]
pub struct List {
    pub items: Arc<[Item]>,
    pub loading: bool,
    /// False until the server has listed them, and for a kind that it does not declare.
    pub is_loaded: bool,
    /// Nothing since that listing suggests that the server would now say otherwise.
    pub is_current: bool,
    /// Why the list may be incomplete or out of date.
    pub problem: Option<String>,
    pub changes: Changes,
    /// The items are all that the server had at the time.
    is_whole: bool,
}

/// The keys of the items that differ from the listing before.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub added: BTreeSet<String>,
    pub changed: BTreeSet<String>,
    pub removed: BTreeSet<String>,
}

impl Changes {
    fn between(old: &[Item], new: &[Item]) -> Self {
        let (old, new) = (by_key(old), by_key(new));
        let mut changes = Self::default();
        for (key, now) in &new {
            match old.get(key) {
                None => _ = changes.added.insert((*key).to_owned()),
                // Some servers order an object's members differently on each start.
                Some(before) if before != now && before.to_value() != now.to_value() => {
                    changes.changed.insert((*key).to_owned());
                }
                Some(_) => {}
            }
        }
        changes
            .removed
            .extend(old.into_keys().filter(|key| !new.contains_key(key)).map(Into::into));
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.changed.is_empty() && self.removed.is_empty()
    }
}

fn by_key(items: &[Item]) -> BTreeMap<&str, &Json> {
    let mut map = BTreeMap::new();
    map.extend(items.iter().map(|item| (item.key.as_str(), &item.json)));
    map
}

impl List {
    /// As a recorded host saw it. `None` if it never got the list.
    pub fn recorded(items: Option<&[Item]>, problem: Option<&str>) -> Self {
        let (is_loaded, items) = (items.is_some(), items.unwrap_or_default().into());
        Self { items, is_loaded, problem: problem.map(str::to_owned), ..Self::default() }
    }

    /// For a kind that the server does not declare.
    pub fn withdraw(&mut self) {
        if !self.items.is_empty() {
            self.changes = Changes::between(&self.items, &[]);
        }
        *self = Self { changes: std::mem::take(&mut self.changes), ..Self::default() };
    }

    /// Returns whether the server now offers something else.
    pub fn take(&mut self, listing: &Listing) -> bool {
        self.problem = listing.incomplete.as_ref().map(ToString::to_string);
        let is_whole = self.problem.is_none();
        // A listing that failed at once does not show that anything has gone.
        self.is_current = is_whole || !listing.items.is_empty();
        self.is_loaded = true;
        if !self.is_current {
            return false;
        }
        let mut has_changed = false;
        if std::mem::replace(&mut self.is_whole, is_whole) && is_whole {
            let changes = Changes::between(&self.items, &listing.items);
            has_changed = !changes.is_empty();
            // A listing that brings no news leaves the last news in view.
            if has_changed {
                self.changes = changes;
            }
        }
        self.items = listing.items.as_slice().into();
        has_changed
    }

    /// The tools that may be called under the read-only lock. The audit believes the same marks.
    pub fn read_only_tools(&self) -> BTreeSet<String> {
        let tools = if self.is_current { &*self.items } else { &[] };
        let names = |is_allowed: bool| -> BTreeSet<String> {
            let tools = tools.iter().filter(|tool| is_repeatable(tool) == is_allowed);
            tools.map(|tool| tool.key.clone()).collect()
        };
        // A name that is listed twice must be read-only both times.
        &names(true) - &names(false)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::client::{Error, Incomplete};
    use crate::protocol::item::ItemKind;

    fn listing(tools: &[(&str, bool)]) -> Listing {
        let tool = |(name, mark): &(&str, bool)| {
            let json = json!({ "name": name, "annotations": { "readOnlyHint": mark } });
            Item::new(ItemKind::Tool, json.into())
        };
        Listing { items: tools.iter().map(tool).collect(), ..Listing::default() }
    }

    #[test]
    fn a_failed_listing_removes_nothing_and_vouches_for_nothing() {
        let mut list = List::default();
        assert!(!list.take(&listing(&[("get", true), ("old", true)])));
        let incomplete = Some(Incomplete::Failed(Error::Closed));
        assert!(!list.take(&Listing { incomplete, ..Listing::default() }));
        assert_eq!((list.items.len(), list.read_only_tools().len()), (2, 0));
        assert!(list.take(&listing(&[("get", false)])));
        assert!(!list.take(&listing(&[("get", false)])));
        let Changes { added, changed, removed } = list.changes;
        assert_eq!(
            [added, changed, removed].map(Vec::from_iter),
            [vec![], vec!["get"], vec!["old"]]
        );
    }

    #[test]
    fn the_lock_distrusts_what_the_audit_distrusts() {
        let mut list = List::default();
        let tools = [("get", true), ("cancel_order", true), ("twin", true), ("twin", false)];
        list.take(&listing(&tools));
        assert_eq!(Vec::from_iter(list.read_only_tools()), ["get"]);
    }
}
