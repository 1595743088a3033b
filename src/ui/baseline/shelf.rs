//! The snapshots that the user saved in the browser, of any server.

use js_sys::Date;
use wasm_bindgen::JsValue;

use crate::web::storage::files;
use crate::worker::baseline::Named;

/// A key goes on with the time and the server's name, so the list needs no snapshot read.
const PREFIX: &str = "snapshot/";
const NAME_BYTES: usize = 120;

#[derive(Clone, PartialEq)]
pub struct Saved {
    key: String,
    pub name: String,
    /// In the user's own notation.
    pub time: String,
}

/// The latest first.
pub async fn list() -> Vec<Saved> {
    let parse = |key: String| {
        let (millis, name) = key.strip_prefix(PREFIX)?.split_once('/')?;
        let time = Date::new(&(millis.parse::<u64>().ok()? as f64).into());
        let time = time.to_locale_string("default", &JsValue::UNDEFINED).into();
        Some(Saved { name: name.to_owned(), time, key })
    };
    files::keys(PREFIX).await.unwrap_or_default().into_iter().rev().filter_map(parse).collect()
}

pub async fn save(Named { name, text }: &Named) -> Result<(), String> {
    let name = &name[..name.floor_char_boundary(NAME_BYTES)];
    let saved = files::put(&format!("{PREFIX}{:015}/{name}", Date::now() as u64), text).await;
    saved.map_err(|_| "The browser's storage is full or unavailable. Download it instead.".into())
}

impl Saved {
    pub async fn load(&self) -> Result<Named, String> {
        let text = files::get(&self.key).await.map_err(|error| error.to_string())?;
        let text = text.ok_or("That snapshot was deleted in another tab.")?;
        Ok(Named { name: format!("{}, saved {}", self.name, self.time), text })
    }

    pub async fn delete(&self) -> Result<(), String> {
        files::remove(&self.key).await.map_err(|error| error.to_string())
    }
}
