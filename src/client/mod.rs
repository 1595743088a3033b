//! The async handle on a session: it joins the state machine to a host, and does what takes
//! several steps, such as the handshake, paging, a server's requests and tasks.

pub mod authorize;
mod call;
mod card;
pub mod diagnosis;
mod exchange;
mod handshake;
mod hosted_tasks;
mod listing;
mod message;
mod pump;
mod recovery;
#[cfg(test)]
pub mod scripted;
mod server_requests;
mod start_up;
mod subscriptions;
mod tasks;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::AbortHandle;
use futures_util::lock::Mutex;
use futures_util::task::AtomicWaker;
use serde_json::{Map, Value};
use url::Url;

pub use self::call::{Canceller, PendingCall};
pub use self::card::FoundCard;
pub use self::exchange::Authorizer;
pub use self::listing::{Incomplete, Listing, Page};
#[cfg(target_arch = "wasm32")]
pub use self::message::Outgoing;
use self::recovery::Contact;
pub use self::server_requests::Answerer;
use crate::config::target::{Address, Target};
use crate::log::frame::FrameId;
use crate::log::store::SharedLog;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::server::Server;
pub use crate::session::{
    Error, Notification, Policy, RequestOutcome, ServerRequest, StreamState, Update,
};
use crate::session::{OperationId, Remote, Session, Timeouts};
use crate::wire::host::{CertificateCheck, Io, Route, Runtime};
use crate::wire::json::Json;

/// Enough for a host to go from closing stdin to killing a process.
const CLOSING_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Options {
    /// Progress and the server's requests start it again.
    pub timeout: Duration,
    /// The most that one request or task may take, however much progress it reports.
    pub longest: Duration,
    /// For the handshake, which includes the time that a server takes to start.
    pub connect_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let minute = Duration::from_secs(60);
        Self { timeout: minute, longest: 60 * minute, connect_timeout: minute }
    }
}

/// Dropping the last clone ends every stream and process.
#[derive(Clone)]
pub struct Client(Rc<Shared>);

struct Shared {
    runtime: Rc<dyn Runtime>,
    io: Box<dyn Io>,
    target: Target,
    options: Options,
    log: SharedLog,
    session: RefCell<Session>,
    state: RefCell<State>,
    last_operation: Cell<u32>,
    pump: AtomicWaker,
    /// Held while an expired session is replaced.
    renewing: Mutex<()>,
    /// Held while a `subscriptions/listen` waits to be acknowledged.
    relistening: Mutex<()>,
    /// Held while the server is asked whether it is still there.
    checking: Mutex<()>,
}

/// What a client has learned of its server, whoever sent the request.
pub enum ClientEvent<'a> {
    /// Log messages and progress are left out: they come in floods, and the log has them.
    Notified(&'a Notification),
    Listed(ItemKind, &'a Listing),
    /// The server may be another program now, and has been greeted again.
    Renewed,
    /// Changes may have been announced while there was no stream to hear them on.
    StreamReopened,
    /// The connection, its stream or a subscription has changed state.
    Status,
}

type Observer = Rc<dyn Fn(&ClientEvent)>;

#[derive(Default)]
struct State {
    server: Option<Server>,
    handshake: Option<(&'static str, RequestOutcome)>,
    /// How `server/discover` and `notifications/initialized` last went.
    discovery: Option<RequestOutcome>,
    initialized: Option<RequestOutcome>,
    lost_sessions: Vec<FrameId>,
    first_frame: Option<FrameId>,
    /// Of the latest handshake.
    handshake_frames: Option<Range<FrameId>>,
    contact: Contact,
    closed: Option<Error>,
    /// Counts handshakes, so that requests which lose one session renew it once between them.
    handshakes: u32,
    announced_tool_changes: u32,
    last_rpc_id: u64,
    waiters: BTreeMap<OperationId, pump::Waiter>,
    /// The listed tools that ask for headers or for tasks.
    particular_tools: BTreeMap<String, Item>,
    extensions: Map<String, Value>,
    log_level: Option<String>,
    /// Each resource that the user wants updates of, and whether the server has granted that.
    subscribed: BTreeMap<String, bool>,
    listening: Option<Canceller>,
    /// How many of its streams in a row the server has soon ended.
    short_streams: u32,
    acknowledged: Option<oneshot::Sender<Json>>,
    answering: BTreeMap<FrameId, AbortHandle>,
    hosted_tasks: hosted_tasks::HostedTasks,
    answerer: Option<Rc<dyn Answerer>>,
    authorizer: Option<Rc<dyn Authorizer>>,
    observers: Vec<Observer>,
}

impl Client {
    pub fn new(
        runtime: Rc<dyn Runtime>,
        io: Box<dyn Io>,
        target: Target,
        options: Options,
        log: SharedLog,
    ) -> Self {
        log.borrow_mut().secrets.add_target(&target);
        let target = target.filled();
        let remote = match &target.address {
            Address::Command(_) => None,
            Address::Url(endpoint) => Url::parse(&endpoint.url).ok().map(|url| Remote {
                url,
                headers: endpoint.headers.clone(),
                through_browser: io.route() == Route::Direct,
            }),
        };
        let client = Self(Rc::new(Shared {
            session: RefCell::new(Session::new(log.clone(), remote)),
            state: RefCell::default(),
            last_operation: Cell::default(),
            pump: AtomicWaker::new(),
            renewing: Mutex::default(),
            relistening: Mutex::default(),
            checking: Mutex::default(),
            runtime,
            io,
            target,
            options,
            log,
        }));
        client.start_pump();
        client
    }

    /// A client that declares and is allowed the same, and writes to the same log.
    pub fn sibling(&self, io: Box<dyn Io>, target: Target) -> Self {
        let sibling = Self::new(self.runtime(), io, target, self.0.options.clone(), self.log());
        sibling.set_policy(self.0.session.borrow().policy().clone());
        {
            let (own, mut state) = (self.0.state.borrow(), sibling.0.state.borrow_mut());
            state.extensions.clone_from(&own.extensions);
            state.answerer.clone_from(&own.answerer);
            state.authorizer.clone_from(&own.authorizer);
        }
        sibling
    }

    /// Ends the session, or stops the process and waits for it.
    pub async fn close(&self) {
        self.0.state.borrow_mut().closed.get_or_insert(Error::Closed);
        self.0.state.borrow_mut().hosted_tasks.withdraw_all();
        self.close_session().await;
    }

    async fn close_session(&self) {
        let timeouts = self.timeouts(Some(CLOSING_TIME));
        self.wait(None, |session, operation| session.close(operation, timeouts)).await;
    }

    /// It stays after the connection has closed.
    pub fn server(&self) -> Option<Server> {
        self.0.state.borrow().server.clone()
    }

    /// The last `initialize` or `server/discover`, and how it went.
    pub fn greeting(&self) -> Option<(&'static str, RequestOutcome)> {
        self.0.state.borrow().handshake.clone()
    }

    /// How the last `server/discover` went, even if the server then got `initialize`.
    pub fn discovery(&self) -> Option<RequestOutcome> {
        self.0.state.borrow().discovery.clone()
    }

    /// How the last `notifications/initialized` was received.
    pub fn initialized_outcome(&self) -> Option<RequestOutcome> {
        self.0.state.borrow().initialized.clone()
    }

    /// The messages that the server turned away because it did not know their session.
    pub fn lost_sessions(&self) -> Vec<FrameId> {
        self.0.state.borrow().lost_sessions.clone()
    }

    pub fn handshake_frames(&self) -> Range<FrameId> {
        self.0.state.borrow().handshake_frames.clone().unwrap_or(FrameId(0)..FrameId(0))
    }

    /// Where the latest [`Self::connect`] began in the log, or the latest [`ClientEvent::Renewed`].
    pub fn first_frame(&self) -> FrameId {
        self.0.state.borrow().first_frame.unwrap_or(FrameId(0))
    }

    /// What ended a connection that had been made.
    pub fn closed(&self) -> Option<Error> {
        self.0.state.borrow().closed.clone()
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// With its values put in.
    pub fn target(&self) -> &Target {
        &self.0.target
    }

    pub fn route(&self) -> Route {
        self.0.io.route()
    }

    pub fn certificate_check(&self) -> CertificateCheck {
        match &self.0.target.address {
            Address::Url(endpoint) => self.0.io.certificate_check(&endpoint.url),
            Address::Command(_) => CertificateCheck::Usual,
        }
    }

    pub fn log(&self) -> SharedLog {
        self.0.log.clone()
    }

    pub fn runtime(&self) -> Rc<dyn Runtime> {
        self.0.runtime.clone()
    }

    pub fn set_policy(&self, policy: Policy) {
        self.0.session.borrow_mut().set_policy(policy);
    }

    pub fn set_audit_policy(&self, policy: Policy) {
        self.0.session.borrow_mut().set_audit_policy(policy);
    }

    pub fn set_answerer(&self, answerer: Rc<dyn Answerer>) {
        self.0.state.borrow_mut().answerer = Some(answerer);
    }

    pub fn replace_answerer(&self, new: Option<Rc<dyn Answerer>>) -> Option<Rc<dyn Answerer>> {
        std::mem::replace(&mut self.0.state.borrow_mut().answerer, new)
    }

    /// Grows whenever the tools that were listed may have become others.
    pub fn tool_changes(&self) -> u32 {
        let state = self.0.state.borrow();
        state.handshakes + state.announced_tool_changes
    }

    pub fn set_authorizer(&self, authorizer: Rc<dyn Authorizer>) {
        self.0.state.borrow_mut().authorizer = Some(authorizer);
    }

    pub fn declare_extension(&self, name: &str, settings: Value) {
        self.0.state.borrow_mut().extensions.insert(name.to_owned(), settings);
    }

    pub fn observe(&self, observer: impl Fn(&ClientEvent) + 'static) {
        self.0.state.borrow_mut().observers.push(Rc::new(observer));
    }

    fn tell(&self, event: &ClientEvent) {
        let observers = self.0.state.borrow().observers.clone();
        observers.iter().for_each(|observer| observer(event));
    }

    pub fn is_auditing(&self) -> bool {
        *self.0.session.borrow().audit_policy() != Policy::Open
    }

    fn timeouts(&self, timeout: Option<Duration>) -> Timeouts {
        Timeouts { timeout, longest: self.0.options.longest, is_probe: false }
    }

    fn usual_timeouts(&self) -> Timeouts {
        self.timeouts(Some(self.0.options.timeout))
    }

    fn handshake_timeouts(&self) -> Timeouts {
        self.timeouts(Some(self.0.options.connect_timeout))
    }

    fn note(&self, text: &str) {
        self.act(|session| session.note(text));
    }
}
