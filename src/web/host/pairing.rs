//! A bridge's address and token, and how a tab comes by them and keeps them.

use url::Url;
use wasm_bindgen::prelude::*;
use web_sys::{BroadcastChannel, MessageEvent, Storage};

use crate::wire::address::names_loopback;
use crate::wire::codec::{SOCKET_PATH, SUBPROTOCOL, TOKEN_PREFIX};

/// In session storage, which no other tab sees. The value is the address as the bridge prints it.
const KEY: &str = "loupe.bridge.1";

#[derive(Clone, PartialEq)]
pub struct BridgeAddress {
    origin: String,
    token: String,
}

impl BridgeAddress {
    /// Reads the line that a bridge printed.
    pub fn parse(text: &str) -> Result<Self, String> {
        let whole = "Paste the whole address that stdio-bridge printed, with its #token=… part.";
        let word = text.split_whitespace().find(|word| word.starts_with("http://"));
        let url = word.and_then(|word| Url::parse(word).ok()).ok_or(whole)?;
        if !names_loopback(&url) {
            return Err("A bridge runs on this machine, at 127.0.0.1 or localhost.".into());
        }
        let token = url.fragment().and_then(|fragment| fragment.strip_prefix("token="));
        let is_token = |it: &&str| !it.is_empty() && it.bytes().all(|b| b.is_ascii_alphanumeric());
        let token = token.filter(is_token).ok_or(whole)?.to_owned();
        Ok(Self { origin: url.origin().ascii_serialization(), token })
    }

    /// The bridge that opened this tab, or that it was paired with before a reload. Call it once,
    /// first: it takes the token out of the address bar, and so out of bookmarks and screenshots.
    pub fn of_this_tab() -> Option<Self> {
        Self::take_from_address_bar().or_else(|| Self::parse(&storage()?.get_item(KEY).ok()??).ok())
    }

    /// Lets the other tabs of this origin, which may have lost an earlier bridge, use this one.
    pub fn announce(&self) {
        if let Ok(channel) = BroadcastChannel::new(KEY) {
            _ = channel.post_message(&self.text().into());
            channel.close();
        }
    }

    pub fn on_announced(observer: impl Fn(Self) + 'static) {
        let Ok(channel) = BroadcastChannel::new(KEY) else { return };
        let listener = Closure::<dyn Fn(MessageEvent)>::new(move |message: MessageEvent| {
            _ = Self::parse(&message.data().as_string().unwrap_or_default()).map(&observer);
        });
        channel.set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    }

    fn text(&self) -> String {
        format!("{}/#token={}", self.origin, self.token)
    }

    pub fn take_from_address_bar() -> Option<Self> {
        let window = web_sys::window()?;
        let (address, without_token) = Self::in_address_bar()?;
        address.remember();
        if let Ok(history) = window.history() {
            let _ = history.replace_state_with_url(&JsValue::NULL, "", Some(&without_token));
        }
        Some(address)
    }

    fn in_address_bar() -> Option<(Self, String)> {
        let href = web_sys::window()?.location().href().ok()?;
        Some((Self::parse(&href).ok()?, href.split_once('#')?.0.to_owned()))
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub(super) fn open_socket(&self) -> Result<web_sys::WebSocket, JsValue> {
        let url = format!("ws{}{SOCKET_PATH}", self.origin.trim_start_matches("http"));
        let token = format!("{TOKEN_PREFIX}{}", self.token);
        let protocols = js_sys::Array::of2(&SUBPROTOCOL.into(), &token.into());
        web_sys::WebSocket::new_with_str_sequence(&url, &protocols)
    }

    /// Without storage the pairing lasts until the next reload.
    pub(super) fn remember(&self) {
        if let Some(storage) = storage() {
            let _ = storage.set_item(KEY, &self.text());
        }
    }

    pub(super) fn forget() {
        if let Some(storage) = storage() {
            let _ = storage.remove_item(KEY);
        }
    }
}

fn storage() -> Option<Storage> {
    web_sys::window()?.session_storage().ok()?
}
