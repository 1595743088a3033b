//! The certificates that the user has chosen to trust: one for each origin, through the bridge.
//! They are no part of a server's settings, so that no link or file can bring one along.

use std::cell::RefCell;
use std::collections::BTreeMap;

use url::Url;

use super::storage::{StorageError, Stored};
use crate::wire::seam::Certificate;

/// Fingerprints by origin.
type Trusted = BTreeMap<String, String>;

const STORED: Stored<Trusted> = Stored::new("certificates", 1);

thread_local! {
    /// What the browser would not store lasts as long as the page.
    static UNSTORED: RefCell<Trusted> = RefCell::default();
}

pub fn trusted_for(url: &str) -> Option<String> {
    let origin = origin_of(url).filter(|origin| origin.starts_with("https:"))?;
    let unstored = UNSTORED.with_borrow(|it| it.get(&origin).cloned());
    unstored.or_else(|| STORED.load().ok()??.remove(&origin))
}

pub fn trust(Certificate { origin, fingerprint }: Certificate) -> Result<(), StorageError> {
    change(&origin, Some(fingerprint.clone()))
        .inspect_err(|_| UNSTORED.with_borrow_mut(|it| _ = it.insert(origin.clone(), fingerprint)))
}

pub fn distrust(url: &str) -> Result<(), StorageError> {
    origin_of(url).map_or(Ok(()), |origin| change(&origin, None))
}

fn change(origin: &str, fingerprint: Option<String>) -> Result<(), StorageError> {
    UNSTORED.with_borrow_mut(|it| it.remove(origin));
    let mut all = STORED.load()?.unwrap_or_default();
    all.remove(origin);
    all.extend(fingerprint.map(|it| (origin.to_owned(), it)));
    STORED.save(&all)
}

fn origin_of(url: &str) -> Option<String> {
    Some(Url::parse(url).ok()?.origin().ascii_serialization())
}
