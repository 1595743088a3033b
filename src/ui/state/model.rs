//! The model that the user has named. It is the same for every server.

use std::collections::BTreeMap;
use std::rc::Rc;

use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Connection;
use crate::model::{Api, Endpoint, Model};
use crate::ui::widgets::or_toast;
use crate::web::host::{Bridge, direct, runtime};
use crate::web::storage::Stored;
use crate::wire::host::Io;

const SETTINGS: Stored<ModelSettings> = Stored::new("model", 1);
/// Those that the user asked to keep, by origin.
const KEYS: Stored<BTreeMap<String, String>> = Stored::new("model-keys", 1);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelSettings {
    pub url: String,
    pub name: String,
    pub api: Api,
    /// The browser asks it, even where there is a bridge.
    pub is_direct: bool,
    /// It was given one, so nothing is sent until a key that a reload took is typed again.
    pub needs_key: bool,
}

#[derive(Clone, Copy)]
pub struct ModelChoice {
    pub settings: RwSignal<Option<ModelSettings>>,
    /// By origin, so that none follows the URL to another provider.
    keys: RwSignal<BTreeMap<String, String>>,
}

pub fn origin_of(url: &str) -> String {
    Url::parse(url.trim()).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

fn stored_keys() -> BTreeMap<String, String> {
    KEYS.load().ok().flatten().unwrap_or_default()
}

impl Default for ModelChoice {
    fn default() -> Self {
        let settings = RwSignal::new(SETTINGS.load().ok().flatten());
        Self { settings, keys: RwSignal::new(stored_keys()) }
    }
}

impl ModelChoice {
    pub fn key_for(self, url: &str) -> String {
        self.keys.read().get(&origin_of(url)).cloned().unwrap_or_default()
    }

    pub fn is_key_stored(self, url: &str) -> bool {
        stored_keys().contains_key(&origin_of(url))
    }

    pub fn choose(self, settings: ModelSettings, key: String, stores_key: bool) {
        let (origin, mut stored) = (origin_of(&settings.url), stored_keys());
        let before = stored.remove(&origin);
        stored.extend((stores_key && !key.is_empty()).then(|| (origin.clone(), key.clone())));
        if before.as_ref() != stored.get(&origin) {
            or_toast(KEYS.save(&stored));
        }
        // A query may hold a key.
        if stores_key || !settings.url.contains('?') {
            or_toast(SETTINGS.save(&settings));
        } else {
            _ = SETTINGS.remove();
        }
        self.keys.write().insert(origin, key);
        self.settings.set(Some(settings));
    }

    /// With every key.
    pub fn forget(self) {
        or_toast(KEYS.remove().and(SETTINGS.remove()));
        self.keys.write().clear();
        self.settings.set(None);
    }

    pub fn endpoint(self) -> Option<Endpoint> {
        let ModelSettings { url, name, api, needs_key, .. } = self.settings.get()?;
        let endpoint = Endpoint::new(api, &url, &name, &self.key_for(&url)).ok()?;
        (endpoint.has_key() || !needs_key).then_some(endpoint)
    }
}

impl Connection {
    /// `None` until the user has named one.
    pub fn model(&self) -> Option<Model> {
        let (endpoint, bridge) = (self.app.model.endpoint()?, self.bridge_to_model());
        let io =
            move || -> Box<dyn Io> { bridge.as_ref().map_or_else(direct, |bridge| bridge.io()) };
        Some(Model::new(endpoint, runtime(), Rc::new(io), self.log()))
    }

    fn bridge_to_model(&self) -> Option<Bridge> {
        let is_direct = self.app.model.settings.read().as_ref()?.is_direct;
        if is_direct { None } else { self.app.bridge.get() }
    }

    /// `llama3 at http://…, through the bridge`
    pub fn model_destination(&self) -> Option<String> {
        let endpoint = self.app.model.endpoint()?;
        let route = if self.bridge_to_model().is_some() {
            "through the bridge"
        } else {
            "straight from this browser"
        };
        Some(format!("{} at {}, {route}", endpoint.model, endpoint.address()))
    }
}
