//! The window in which a person signs in, so that the page and its log stay as they are.

use futures_channel::mpsc;
use futures_util::StreamExt;
use url::Url;
use wasm_bindgen::prelude::*;
use web_sys::{BroadcastChannel, MessageEvent, Window};

use crate::oauth::is_answer_to;

/// Both are also named in `static/sign-in.js`.
const REDIRECT_PAGE: &str = "sign-in.html";
const CHANNEL: &str = "loupe.sign-in";

pub fn page_url() -> Option<Url> {
    web_sys::window()?.location().href().ok()?.parse().ok()
}

pub fn redirect_uri() -> String {
    page_url().and_then(|page| page.join(REDIRECT_PAGE).ok()).map(String::from).unwrap_or_default()
}

/// Without a window if the browser blocked it. The answer is then still heard from any tab.
pub struct Popup(Option<Window>);

impl Popup {
    /// Browsers allow this only during a click, before the address is known.
    pub fn open() -> Self {
        let features = "popup,width=520,height=720";
        let opened = web_sys::window().and_then(|page| {
            page.open_with_url_and_target_and_features("about:blank", "_blank", features).ok()?
        });
        if let Some(window) = &opened {
            // Otherwise the sign-in page could navigate this tab.
            let _ = window.set_opener(&JsValue::NULL);
            if let Some(body) = window.document().and_then(|document| document.body()) {
                body.set_text_content(Some("Preparing the sign-in…"));
            }
        }
        Self(opened)
    }

    /// Gives the query of the redirect. A closed window cannot be told from one that the sign-in
    /// page has isolated, so this waits until it is dropped.
    pub async fn visit(&self, url: &str, state: &str) -> Option<String> {
        let (sender, mut queries) = mpsc::unbounded();
        let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |message: MessageEvent| {
            let _ = sender.unbounded_send(message.data().as_string().unwrap_or_default());
        });
        let channel = Listening(BroadcastChannel::new(CHANNEL).ok()?);
        channel.0.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
        if let Some(window) = &self.0 {
            let _ = window.location().replace(url);
        }
        loop {
            let query = queries.next().await?;
            if is_answer_to(&query, state) {
                let _ = channel.0.post_message(&format!("received {query}").into());
                return Some(query);
            }
        }
    }
}

impl Drop for Popup {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(Window::close);
    }
}

struct Listening(BroadcastChannel);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.close();
    }
}
