//! The seam on an operating system: real HTTP, real processes, and tokio on one thread.

mod group;
pub(super) mod http;
mod process;
mod runtime;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use tokio::sync::mpsc;
use tokio::task::{AbortHandle, spawn_local};

pub use self::http::tls::{Trust, is_insecure, set_trust};
pub use self::process::inherited_credentials;
pub use self::runtime::{ending, interrupted, run, runtime};
use crate::wire::host::{CertificateCheck, Io, Route};
use crate::wire::seam::{Command, Ending, Event, RouteError, StreamId};

/// The most bytes in one event.
const CHUNK_BYTES: usize = 64 << 10;
/// How many events may wait for the engine before servers are made to wait in turn.
const WAITING_EVENTS: usize = 8;

/// The I/O for one client. It works only inside [`run`].
pub fn io() -> Box<dyn Io> {
    Box::new(NativeIo::new())
}

pub struct NativeIo {
    streams: RefCell<HashMap<StreamId, Stream>>,
    cookies: Rc<http::Cookies>,
    sender: mpsc::Sender<Event>,
    events: RefCell<mpsc::Receiver<Event>>,
}

/// Dropping a stream ends it.
enum Stream {
    Http { _exchange: Task },
    Process(process::Handle),
}

/// A task that ends when this is dropped.
pub struct Task(AbortHandle);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self(spawn_local(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Where one stream's events go. Each call waits for room, and does nothing once nobody listens.
struct Outlet {
    stream: StreamId,
    sender: mpsc::Sender<Event>,
}

impl Outlet {
    async fn emit(&self, event: Event) {
        let _ = self.sender.send(event).await;
    }

    async fn data(&self, bytes: &[u8]) {
        for chunk in bytes.chunks(CHUNK_BYTES) {
            self.emit(Event::Data { stream: self.stream, bytes: chunk.to_vec() }).await;
        }
    }

    async fn end(self, ending: Ending) {
        self.emit(Event::End { stream: self.stream, ending }).await;
    }
}

impl NativeIo {
    pub fn new() -> Self {
        let (sender, events) = mpsc::channel(WAITING_EVENTS);
        Self {
            streams: RefCell::default(),
            cookies: Rc::default(),
            sender,
            events: RefCell::new(events),
        }
    }

    /// Ends a stream that was never started.
    pub fn refuse(&self, stream: StreamId, error: RouteError) {
        spawn_local(self.outlet(stream).end(Ending::Failed(error)));
    }

    fn outlet(&self, stream: StreamId) -> Outlet {
        Outlet { stream, sender: self.sender.clone() }
    }
}

impl Io for NativeIo {
    fn route(&self) -> Route {
        Route::Native
    }

    fn certificate_check(&self, _url: &str) -> CertificateCheck {
        CertificateCheck::of_flag(is_insecure())
    }

    fn send(&self, command: Command) {
        let mut streams = self.streams.borrow_mut();
        match command {
            Command::Http { stream, request, body } => {
                let (cookies, outlet) = (self.cookies.clone(), self.outlet(stream));
                let _exchange = Task::spawn(http::exchange(request, body, cookies, outlet));
                streams.insert(stream, Stream::Http { _exchange });
            }
            Command::Spawn { stream, launch } => {
                match process::start(&launch, self.outlet(stream)) {
                    Ok(handle) => drop(streams.insert(stream, Stream::Process(handle))),
                    Err(error) => self.refuse(stream, error),
                }
            }
            Command::Write { stream, bytes } => {
                if let Some(Stream::Process(handle)) = streams.get_mut(&stream) {
                    handle.write(bytes);
                }
            }
            Command::Close { stream } => drop(streams.remove(&stream)),
        }
    }

    fn poll_event(&self, cx: &mut Context) -> Poll<Event> {
        // We hold a sender ourselves, so the channel never ends.
        let Some(event) = ready!(self.events.borrow_mut().poll_recv(cx)) else {
            return Poll::Pending;
        };
        if let Event::End { stream, .. } = &event {
            self.streams.borrow_mut().remove(stream);
        }
        Poll::Ready(event)
    }
}
