//! What the page keeps in the browser. Every value carries the number of its format.

use std::marker::PhantomData;

use serde::{Serialize, de::DeserializeOwned};
use web_sys::Storage;

use crate::wire::json::Members;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StorageError {
    #[error("Browser storage is unavailable, so nothing is remembered after this tab closes.")]
    Unavailable,
    #[error("Browser storage is full, so this change is not remembered after this tab closes.")]
    Full,
    #[error("A newer Loupe stored \"{0}\" in this browser. This one leaves it as it is.")]
    Newer(&'static str),
    #[error(
        "\"{0}\" in browser storage is damaged, and is left as it is. To reset it, clear this site's data."
    )]
    Damaged(&'static str),
}

/// A small value, stored as `{"format": N, "data": …}` under `loupe.KEY`.
pub struct Stored<T> {
    slot: Slot,
    value: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Stored<T> {
    pub const fn new(key: &'static str, format: u32) -> Self {
        Self { slot: Slot { key, format, is_for_tab: false }, value: PhantomData }
    }

    /// Survives a reload, and ends with the tab.
    pub const fn for_tab(key: &'static str, format: u32) -> Self {
        Self { slot: Slot { key, format, is_for_tab: true }, value: PhantomData }
    }

    pub fn load(&self) -> Result<Option<T>, StorageError> {
        let Some(data) = self.slot.read()? else { return Ok(None) };
        serde_json::from_str(&data).map(Some).map_err(|_| StorageError::Damaged(self.slot.key))
    }

    /// Never overwrites a value that it could not read.
    pub fn save(&self, value: &T) -> Result<(), StorageError> {
        self.load()?;
        let data =
            serde_json::to_string(value).map_err(|_| StorageError::Damaged(self.slot.key))?;
        self.slot.write(&data)
    }

    pub fn remove(&self) -> Result<(), StorageError> {
        self.slot.area()?.remove_item(&self.slot.name()).map_err(|_| StorageError::Unavailable)
    }
}

struct Slot {
    key: &'static str,
    format: u32,
    is_for_tab: bool,
}

impl Slot {
    fn name(&self) -> String {
        format!("loupe.{}", self.key)
    }

    fn area(&self) -> Result<Storage, StorageError> {
        let window = web_sys::window().ok_or(StorageError::Unavailable)?;
        let area = if self.is_for_tab { window.session_storage() } else { window.local_storage() };
        area.ok().flatten().ok_or(StorageError::Unavailable)
    }

    fn read(&self) -> Result<Option<String>, StorageError> {
        let text = self.area()?.get_item(&self.name()).map_err(|_| StorageError::Unavailable)?;
        let Some(text) = text else { return Ok(None) };
        let members = Members::of(&text).ok_or(StorageError::Damaged(self.key))?;
        let format = members.get("format").and_then(|number| number.parse::<u32>().ok());
        match (format, members.get("data")) {
            (Some(format), _) if format > self.format => Err(StorageError::Newer(self.key)),
            (Some(_), Some(data)) => Ok(Some(data.to_owned())),
            _ => Err(StorageError::Damaged(self.key)),
        }
    }

    fn write(&self, data: &str) -> Result<(), StorageError> {
        let text = format!(r#"{{"format":{},"data":{data}}}"#, self.format);
        self.area()?.set_item(&self.name(), &text).map_err(|_| StorageError::Full)
    }
}

/// Large texts, in IndexedDB. Each holds its own format number.
pub mod files {
    use idb::{Database, DatabaseEvent, Factory, ObjectStore, ObjectStoreParams, TransactionMode};
    use wasm_bindgen::JsValue;

    use super::StorageError;

    const STORE: &str = "files";

    impl From<idb::Error> for StorageError {
        fn from(_: idb::Error) -> Self {
            Self::Unavailable
        }
    }

    pub async fn get(key: &str) -> Result<Option<String>, StorageError> {
        let store = open(TransactionMode::ReadOnly).await?;
        Ok(store.get(JsValue::from(key))?.await?.and_then(|value| value.as_string()))
    }

    pub async fn put(key: &str, text: &str) -> Result<(), StorageError> {
        let store = open(TransactionMode::ReadWrite).await?;
        store.put(&text.into(), Some(&key.into()))?;
        // Lack of room shows only when the transaction ends.
        match store.transaction().await {
            Ok(outcome) if outcome.is_committed() => Ok(()),
            _ => Err(StorageError::Full),
        }
    }

    pub async fn remove(key: &str) -> Result<(), StorageError> {
        let store = open(TransactionMode::ReadWrite).await?;
        Ok(store.delete(JsValue::from(key))?.await?)
    }

    /// The keys that begin with `prefix`, in order.
    pub async fn keys(prefix: &str) -> Result<Vec<String>, StorageError> {
        let keys = open(TransactionMode::ReadOnly).await?.get_all_keys(None, None)?.await?;
        let keys = keys.iter().filter_map(JsValue::as_string);
        Ok(keys.filter(|key| key.starts_with(prefix)).collect())
    }

    async fn open(mode: TransactionMode) -> Result<ObjectStore, idb::Error> {
        let mut request = Factory::new()?.open("loupe", Some(1))?;
        request.on_upgrade_needed(|event| {
            if let Ok(database) = event.database() {
                _ = database.create_object_store(STORE, ObjectStoreParams::new());
            }
        });
        let database: Database = request.await?;
        let store = database.transaction(&[STORE], mode)?.object_store(STORE);
        // It closes when the transaction has ended.
        database.close();
        store
    }
}
