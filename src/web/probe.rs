//! What only a page can find out about a fetch that failed.

use std::pin::pin;
use std::time::Duration;

use futures_channel::mpsc;
use futures_util::StreamExt;
use futures_util::future::{Either, LocalBoxFuture, select};
use gloo_timers::future::sleep;
use js_sys::{Object, Reflect};
use url::{Host, Url};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    HtmlIFrameElement, PermissionState, PermissionStatus, ReferrerPolicy, RequestCache,
    RequestCredentials, RequestInit, RequestMode,
};

use crate::client::diagnosis::{Page, Permission, ProbeResult};
use crate::wire::address::{names_loopback, names_private_host};

const TIMEOUT: Duration = Duration::from_secs(15);
/// A breach of a policy is reported in a task of its own, just after the fetch has failed.
const REPORT_DELAY: Duration = Duration::from_millis(200);

pub struct ThisPage(Url);

impl ThisPage {
    pub fn new() -> Option<Self> {
        super::popup::page_url().map(Self)
    }
}

impl Page for ThisPage {
    fn url(&self) -> Url {
        self.0.clone()
    }

    fn knock(&self, url: &Url) -> LocalBoxFuture<'_, ProbeResult> {
        let url = url.clone();
        Box::pin(async move { knock(&url).await.unwrap_or(ProbeResult::Impossible) })
    }

    fn permission(&self, is_loopback: bool) -> LocalBoxFuture<'_, Permission> {
        Box::pin(async move {
            // Browsers first had one permission for both.
            let name = if is_loopback { "loopback-network" } else { "local-network" };
            for name in [name, "local-network-access"] {
                match permission(name).await {
                    Some(PermissionState::Denied) => return Permission::Denied,
                    Some(PermissionState::Prompt) => return Permission::Unanswered,
                    Some(_) => break,
                    None => {}
                }
            }
            Permission::Granted
        })
    }
}

/// Whether the browser may ask the visitor before it lets this page reach a URL.
pub fn may_need_permission(url: &str) -> bool {
    let is_public = super::popup::page_url().is_some_and(|page| !names_loopback(&page));
    is_public && Url::parse(url).is_ok_and(|url| names_private_host(&url))
}

async fn permission(name: &str) -> Option<PermissionState> {
    let descriptor = Object::new();
    Reflect::set(&descriptor, &"name".into(), &name.into()).ok()?;
    let query = web_sys::window()?.navigator().permissions().ok()?.query(&descriptor).ok()?;
    Some(JsFuture::from(query).await.ok()?.unchecked_into::<PermissionStatus>().state())
}

/// A request without CORS must follow redirects, so it is sent from an empty frame whose own
/// policy allows this one origin.
async fn knock(url: &Url) -> Option<ProbeResult> {
    // A policy cannot name such a host.
    let is_plain =
        |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it));
    match url.host()? {
        Host::Ipv6(_) => return None,
        Host::Domain(name) if !is_plain(name) => return None,
        _ => {}
    }
    let policy = format!("connect-src {}", url.origin().ascii_serialization());
    let (sender, mut breaches) = mpsc::unbounded();
    let on_breach = Closure::<dyn Fn(JsValue)>::new(move |event: JsValue| {
        let breached = Reflect::get(&event, &"originalPolicy".into()).ok();
        _ = sender.unbounded_send(breached.and_then(|it| it.as_string()).unwrap_or_default());
    });
    let frame = EmptyFrame::new()?;
    let window = frame.0.content_window()?;
    let document = window.document()?;
    let meta = document.create_element("meta").ok()?;
    meta.set_attribute("http-equiv", "Content-Security-Policy").ok()?;
    meta.set_attribute("content", &policy).ok()?;
    document.query_selector("head").ok()??.append_child(&meta).ok()?;
    let listener = on_breach.as_ref().unchecked_ref();
    document.add_event_listener_with_callback("securitypolicyviolation", listener).ok()?;

    let init = RequestInit::new();
    init.set_method("HEAD");
    init.set_mode(RequestMode::NoCors);
    init.set_cache(RequestCache::NoStore);
    init.set_credentials(RequestCredentials::Omit);
    init.set_referrer_policy(ReferrerPolicy::NoReferrer);
    let fetch = JsFuture::from(window.fetch_with_str_and_init(url.as_str(), &init));
    if let Either::Left((Ok(_), _)) = select(fetch, pin!(sleep(TIMEOUT))).await {
        return Some(ProbeResult::Answered);
    }
    Some(match select(breaches.next(), pin!(sleep(REPORT_DELAY))).await {
        Either::Left((Some(breached), _)) if breached.trim_end_matches([';', '/']) == policy => {
            ProbeResult::SentElsewhere
        }
        Either::Left(_) => ProbeResult::Forbidden,
        Either::Right(_) => ProbeResult::Silent,
    })
}

struct EmptyFrame(HtmlIFrameElement);

impl EmptyFrame {
    fn new() -> Option<Self> {
        let document = web_sys::window()?.document()?;
        let frame = Self(document.create_element("iframe").ok()?.unchecked_into());
        frame.0.set_hidden(true);
        document.body()?.append_child(&frame.0).ok()?;
        Some(frame)
    }
}

impl Drop for EmptyFrame {
    fn drop(&mut self) {
        self.0.remove();
    }
}
