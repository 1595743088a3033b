//! HTTP by the browser's own fetch, where CORS applies.

use std::cell::RefCell;
use std::collections::HashMap;
use std::task::{Context, Poll, ready};

use futures_channel::mpsc;
use futures_util::{SinkExt, StreamExt};
use gloo_net::http::{Request, Response};
use js_sys::Uint8Array;
use url::Url;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    AbortController, AbortSignal, ReadableStreamDefaultReader, ReadableStreamReadResult,
    ReferrerPolicy, RequestCache, RequestCredentials, RequestInit, RequestRedirect,
};

use crate::wire::address::names_private_host;
use crate::wire::host::{Io, Route};
use crate::wire::seam::{
    Command, Ending, Event, Headers, HttpHead, HttpRequest, RouteCause, RouteError, StreamId,
};

/// The most bytes in one event.
const CHUNK_BYTES: u32 = 64 << 10;

/// The I/O for one client.
pub fn direct() -> Box<dyn Io> {
    let (sender, events) = mpsc::channel(4);
    Box::new(Direct { open: RefCell::default(), sender, events: RefCell::new(events) })
}

struct Direct {
    open: RefCell<HashMap<StreamId, AbortController>>,
    sender: mpsc::Sender<Event>,
    events: RefCell<mpsc::Receiver<Event>>,
}

impl Io for Direct {
    fn route(&self) -> Route {
        Route::Direct
    }

    fn send(&self, command: Command) {
        let mut events = self.sender.clone();
        match command {
            Command::Http { stream, request, body } => {
                let controller = AbortController::new().ok();
                let signal = controller.as_ref().map(AbortController::signal);
                self.open.borrow_mut().extend(controller.map(|controller| (stream, controller)));
                spawn_local(async move {
                    let outcome =
                        exchange(stream, &request, body, signal.as_ref(), &mut events).await;
                    if !signal.is_some_and(|signal| signal.aborted()) {
                        let ending = outcome.map_or_else(Ending::Failed, |()| Ending::Complete);
                        let _ = events.send(Event::End { stream, ending }).await;
                    }
                });
            }
            Command::Spawn { stream, .. } => {
                let message = "A page cannot start a command by itself. Run it with stdio-bridge.";
                let ending =
                    Ending::Failed(RouteError::new(RouteCause::BridgeUnavailable, message));
                // Each new sender has a place of its own in the channel.
                let _ = events.try_send(Event::End { stream, ending });
            }
            Command::Write { .. } => {}
            Command::Close { stream } => {
                if let Some(controller) = self.open.borrow_mut().remove(&stream) {
                    controller.abort();
                }
            }
        }
    }

    fn poll_event(&self, cx: &mut Context) -> Poll<Event> {
        // We hold a sender ourselves, so the channel never ends.
        let Some(event) = ready!(self.events.borrow_mut().poll_next_unpin(cx)) else {
            return Poll::Pending;
        };
        if let Event::End { stream, .. } = &event {
            self.open.borrow_mut().remove(stream);
        }
        Poll::Ready(event)
    }
}

impl Drop for Direct {
    fn drop(&mut self) {
        self.open.get_mut().values().for_each(AbortController::abort);
    }
}

async fn exchange(
    stream: StreamId,
    request: &HttpRequest,
    body: Vec<u8>,
    signal: Option<&AbortSignal>,
    events: &mut mpsc::Sender<Event>,
) -> Result<(), RouteError> {
    if request.public_only && is_private(&request.url) {
        let message = "A public server pointed Loupe to a private address. Nothing was sent there.";
        return Err(RouteError::new(RouteCause::Refused, message));
    }
    let response = outgoing(request, body, signal)?.send().await.map_err(|_| {
        let message = "The browser could not complete the request, and does not say why.";
        RouteError::new(RouteCause::Opaque, message)
    })?;
    let _ = events.send(Event::Head { stream, head: head_of(&response, request) }).await;
    let Some(body) = response.body() else { return Ok(()) };
    let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
    loop {
        let read = JsFuture::from(reader.read()).await.map_err(|_| {
            RouteError::new(RouteCause::Interrupted, "The connection broke during the response.")
        })?;
        let value = read.unchecked_into::<ReadableStreamReadResult>().get_value();
        let Ok(chunk) = value.dyn_into::<Uint8Array>() else { return Ok(()) };
        for start in (0..chunk.length()).step_by(CHUNK_BYTES as usize) {
            let bytes = chunk.subarray(start, start + CHUNK_BYTES).to_vec();
            let _ = events.send(Event::Data { stream, bytes }).await;
        }
    }
}

/// Not gloo-net's builder, which panics on a bad header and adds an `&` to any query.
fn outgoing(
    request: &HttpRequest,
    body: Vec<u8>,
    signal: Option<&AbortSignal>,
) -> Result<Request, RouteError> {
    let refused = |what: &str| {
        RouteError::new(RouteCause::Other, format!("The browser will not send {what}."))
    };
    let init = RequestInit::new();
    init.set_method(&request.method);
    init.set_signal(signal);
    init.set_cache(RequestCache::NoStore);
    init.set_credentials(RequestCredentials::Omit);
    init.set_referrer_policy(ReferrerPolicy::NoReferrer);
    if request.no_redirect {
        // The redirect then comes back with status 0 and no headers.
        init.set_redirect(RequestRedirect::Manual);
    }
    if !body.is_empty() {
        init.set_body(&Uint8Array::from(body.as_slice()));
    }
    let outgoing = web_sys::Request::new_with_str_and_init(&request.url, &init)
        .map_err(|_| refused("this request: its URL holds a password, or is not valid"))?;
    for (name, value) in &request.headers.0 {
        let appended = outgoing.headers().append(name, value);
        appended.map_err(|_| refused(&format!("the header {name} with this value")))?;
        // The browser drops what a page may not set, and says nothing.
        if outgoing.headers().has(name) != Ok(true) {
            let message = format!("A browser does not let a page set {name}, so nothing was sent.");
            return Err(RouteError::new(RouteCause::ForbiddenHeader, message));
        }
    }
    Ok(outgoing.into())
}

fn head_of(response: &Response, request: &HttpRequest) -> HttpHead {
    let followed_to = response.redirected().then(|| response.url());
    let head = HttpHead {
        status: response.status(),
        headers: Headers(response.headers().entries().collect()),
        private_peer: is_private(followed_to.as_ref().unwrap_or(&request.url)),
        followed_to,
        ..HttpHead::default()
    };
    HttpHead { is_decoded: !head.content_codings().is_empty(), ..head }
}

/// A page cannot resolve names, so it judges a URL on its face.
fn is_private(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| names_private_host(&url))
}
