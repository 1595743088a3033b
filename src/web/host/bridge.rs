//! The socket to `stdio-bridge`, and the transports that share it.

mod file;
mod recordings;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use futures_channel::mpsc;
use futures_util::StreamExt;
use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;
use web_sys::{BinaryType, MessageEvent, WebSocket};

use self::file::FileState;
use super::BridgeAddress;
use crate::config::target::Target;
use crate::web::certificates;
use crate::wire::codec::{ToBridge, ToPage, WINDOW, Welcome};
use crate::wire::host::{CertificateCheck, Io, Route};
use crate::wire::seam::{Command, Ending, Event, RouteCause, RouteError, StreamId};

/// An open socket to a bridge. It stays open until either side closes it.
#[derive(Clone)]
pub struct Bridge(Rc<Shared>);

type ChangeObserver = Rc<dyn Fn(&[String])>;

struct Shared {
    address: BridgeAddress,
    socket: WebSocket,
    welcome: Welcome<Target>,
    is_open: Cell<bool>,
    last_channel: Cell<u32>,
    inboxes: RefCell<BTreeMap<u32, Inbox>>,
    on_change: RefCell<Vec<ChangeObserver>>,
    on_close: RefCell<Vec<Box<dyn Fn()>>>,
    file: FileState,
    recordings: recordings::Waiting,
}

impl Bridge {
    /// Opens the socket, and keeps the address for this tab's next reload.
    pub async fn connect(address: BridgeAddress) -> Result<Self, RouteError> {
        let socket = address.open_socket().map_err(|_| not_admitted(&address))?;
        let mut messages = messages_of(&socket);
        let first = messages.next().await.ok_or_else(|| not_admitted(&address))?;
        let welcome = match ToPage::decode(&first) {
            Ok(ToPage::Welcome(welcome)) => welcome,
            other => {
                let _ = socket.close();
                let why = other.err().map_or("it sent no welcome".into(), |why| why.to_string());
                return Err(unavailable(format!(
                    "This page cannot use the bridge: {why}. Update the older of the two, or \
                     open the bridge's own address."
                )));
            }
        };
        address.remember();
        let bridge = Self(Rc::new(Shared {
            address,
            socket,
            welcome,
            is_open: Cell::new(true),
            last_channel: Cell::new(0),
            inboxes: RefCell::default(),
            on_change: RefCell::default(),
            on_close: RefCell::default(),
            file: FileState::default(),
            recordings: Default::default(),
        }));
        wasm_bindgen_futures::spawn_local(bridge.clone().receive(messages));
        Ok(bridge)
    }

    pub fn address(&self) -> &BridgeAddress {
        &self.0.address
    }

    pub fn welcome(&self) -> &Welcome<Target> {
        &self.0.welcome
    }

    pub fn is_open(&self) -> bool {
        self.0.is_open.get()
    }

    /// Called with the names of watched files after each burst of edits.
    pub fn on_change(&self, observer: impl Fn(&[String]) + 'static) {
        self.0.on_change.borrow_mut().push(Rc::new(observer));
    }

    pub fn on_close(&self, observer: impl Fn() + 'static) {
        self.0.on_close.borrow_mut().push(Box::new(observer));
    }

    /// Closes the socket, which stops what this page started, and forgets the address.
    pub fn unpair(&self) {
        BridgeAddress::forget();
        self.close();
    }

    /// The I/O for one client.
    pub fn io(&self) -> Box<dyn Io> {
        let id = self.0.last_channel.get() + 1;
        self.0.last_channel.set(id);
        self.0.inboxes.borrow_mut().insert(id, Inbox::default());
        Box::new(Channel { id, bridge: self.clone() })
    }

    async fn receive(self, mut messages: mpsc::UnboundedReceiver<Vec<u8>>) {
        while let Some(message) = messages.next().await {
            match ToPage::<Target>::decode(&message) {
                Ok(ToPage::Event { channel, event }) => {
                    self.with_inbox(channel, |inbox| inbox.push(event, message.len() as u32));
                }
                Ok(ToPage::Changed(names)) => {
                    let observers = self.0.on_change.borrow().clone();
                    observers.iter().for_each(|observer| observer(&names));
                }
                Ok(ToPage::Recording { id, answer, bytes }) => {
                    self.0.recordings.hear(id, (answer, bytes))
                }
                Ok(ToPage::File(news)) => self.0.file.hear(news),
                Ok(ToPage::Welcome(_)) | Err(_) => break,
            }
        }
        self.close();
    }

    pub fn close(&self) {
        self.0.is_open.set(false);
        let _ = self.0.socket.close();
        self.0.inboxes.borrow_mut().values_mut().for_each(Inbox::fail_open_streams);
        self.0.on_change.take();
        self.0.file.close();
        self.0.recordings.close();
        self.0.on_close.take().iter().for_each(|observer| observer());
    }

    fn with_inbox<T>(&self, channel: u32, work: impl FnOnce(&mut Inbox) -> T) -> Option<T> {
        self.0.inboxes.borrow_mut().get_mut(&channel).map(work)
    }

    /// A failure shows as the socket's closing.
    fn post(&self, message: &ToBridge) {
        if self.is_open() {
            let _ = self.0.socket.send_with_u8_array(&message.encode());
        }
    }
}

/// Ends when the socket closes. The bridge's credit bounds how much can wait here.
fn messages_of(socket: &WebSocket) -> mpsc::UnboundedReceiver<Vec<u8>> {
    let (sender, messages) = mpsc::unbounded();
    let closer = sender.clone();
    let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |message: MessageEvent| {
        let _ = sender.unbounded_send(Uint8Array::new(&message.data()).to_vec());
    });
    let on_close = Closure::<dyn Fn()>::new(move || closer.close_channel());
    socket.set_binary_type(BinaryType::Arraybuffer);
    socket.set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
    socket.set_onclose(Some(on_close.into_js_value().unchecked_ref()));
    messages
}

fn unavailable(message: impl Into<String>) -> RouteError {
    RouteError::new(RouteCause::BridgeUnavailable, message)
}

/// A browser does not say why a socket failed to open.
fn not_admitted(address: &BridgeAddress) -> RouteError {
    let (bridge, page) = (address.origin(), web_sys::window().map(|window| window.origin()));
    unavailable(match page.filter(|page| page != bridge) {
        None => format!(
            "The bridge at {bridge} has stopped, or was restarted with a new token. Open the \
             address that stdio-bridge printed last."
        ),
        Some(page) => format!(
            "The bridge at {bridge} did not let this page in. Check that it is running with \
             --allow-origin {page}, that this is the address it printed last, and that the \
             browser lets this page reach your machine."
        ),
    })
}

#[derive(Default)]
struct Inbox {
    /// Each with the size of its message.
    events: VecDeque<(Event, u32)>,
    /// Streams that still owe the engine their end.
    exchanges: Vec<StreamId>,
    processes: Vec<StreamId>,
    /// Bytes that the engine has taken and the bridge has not been credited with.
    used: u32,
    waker: Option<Waker>,
}

impl Inbox {
    fn push(&mut self, event: Event, size: u32) {
        if let Event::End { stream, .. } = &event {
            self.exchanges.retain(|open| open != stream);
            self.processes.retain(|open| open != stream);
        }
        self.events.push_back((event, size));
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    fn fail_open_streams(&mut self) {
        for stream in [&self.exchanges[..], &self.processes].concat() {
            let message = "The bridge has stopped. Start stdio-bridge again and open its address.";
            self.push(Event::End { stream, ending: Ending::Failed(unavailable(message)) }, 0);
        }
    }
}

struct Channel {
    id: u32,
    bridge: Bridge,
}

impl Io for Channel {
    fn route(&self) -> Route {
        Route::Bridge
    }

    fn certificate_check(&self, url: &str) -> CertificateCheck {
        match CertificateCheck::of_flag(self.bridge.welcome().is_insecure) {
            CertificateCheck::Usual if certificates::trusted_for(url).is_some() => {
                CertificateCheck::Waived
            }
            check => check,
        }
    }

    fn send(&self, mut command: Command) {
        if let Command::Http { request, .. } = &mut command {
            request.trusted_fingerprint = certificates::trusted_for(&request.url);
        }
        self.bridge.with_inbox(self.id, |inbox| {
            match &command {
                Command::Http { stream, .. } => inbox.exchanges.push(*stream),
                Command::Spawn { stream, .. } => inbox.processes.push(*stream),
                Command::Close { stream } => inbox.exchanges.retain(|open| open != stream),
                Command::Write { .. } => {}
            }
            if !self.bridge.is_open() {
                inbox.fail_open_streams();
            }
        });
        self.bridge.post(&ToBridge::Command { channel: self.id, command });
    }

    fn poll_event(&self, cx: &mut Context) -> Poll<Event> {
        let next = self.bridge.with_inbox(self.id, |inbox| {
            let Some((event, size)) = inbox.events.pop_front() else {
                inbox.waker = Some(cx.waker().clone());
                return Poll::Pending;
            };
            inbox.used += size;
            if inbox.used >= WINDOW / 4 {
                let bytes = std::mem::take(&mut inbox.used);
                self.bridge.post(&ToBridge::Credit { channel: self.id, bytes });
            }
            Poll::Ready(event)
        });
        next.unwrap_or(Poll::Pending)
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.bridge.0.inboxes.borrow_mut().remove(&self.id);
        self.bridge.post(&ToBridge::Release { channel: self.id });
    }
}
