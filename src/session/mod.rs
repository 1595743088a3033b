//! One conversation with a server, as a state machine with no I/O and no clock.
//!
//! The owner calls, in this order and as often as it likes:
//!
//! 1. [`Session::set_time`];
//! 2. [`Session::handle_event`] with a host's event, [`Session::handle_timeout`] once the time from
//!    [`Session::poll_timeout`] has come, or a method that begins or ends something;
//! 3. [`Session::poll_command`] for the host and then [`Session::poll_event`], until both are empty;
//! 4. [`Session::poll_timeout`], which any of these may have changed.
//!
//! Every byte goes to the recorder first, and the session acts on what that yields.

mod back_off;
mod error;
mod event_stream;
mod glued;
mod http;
mod inbound;
mod outbound;
mod pending;
mod policy;
mod process;
mod response;
mod unreadable;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use url::Url;

pub use self::back_off::back_off;
pub use self::error::Error;
use self::event_stream::Resume;
pub use self::event_stream::{StreamState, UnauthorizedStream};
use self::http::HttpStream;
pub use self::http::Prover;
use self::pending::Pending;
pub use self::pending::{OperationId, Timeouts};
pub use self::policy::Policy;
use self::process::Process;
use crate::log::frame::{Frame, FrameId};
use crate::log::store::SharedLog;
use crate::protocol::revision::Revision;
use crate::protocol::server::Transport;
use crate::recorder::{HttpRecording, Recorder};
use crate::wire::json::Json;
use crate::wire::seam::{Command, Event, Headers, HttpHead, StreamId};

/// How many aborted exchanges are remembered, for the bytes that were already on their way.
const ABORTED_EXCHANGES: usize = 1024;

/// How a request ended.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestOutcome {
    pub result: Result<Json, Error>,
    pub request: Option<FrameId>,
    pub response: Option<FrameId>,
    pub elapsed: Duration,
    /// Of the HTTP response.
    pub status: Option<u16>,
}

impl From<Result<Json, Error>> for RequestOutcome {
    fn from(result: Result<Json, Error>) -> Self {
        Self { result, request: None, response: None, elapsed: Duration::ZERO, status: None }
    }
}

/// News of a request that is under way.
#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    Sent(FrameId),
    Progress {
        progress: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    Task {
        id: String,
        status: String,
        message: Option<String>,
    },
    /// To `tasks/cancel`, with the refusal if it was one.
    CancelAnswered(Option<String>),
}

#[derive(Clone, Debug)]
pub struct Notification {
    pub method: String,
    pub params: Json,
}

/// What a server asks of its client, in either era.
#[derive(Clone, Debug)]
pub struct ServerRequest {
    pub method: String,
    pub params: Json,
    pub frame: FrameId,
}

pub enum SessionEvent {
    Update(OperationId, Update),
    /// Comes just before the `Done` of a fetch that got a response.
    Fetched(OperationId, HttpHead, Vec<u8>),
    /// Every operation gets exactly one.
    Done(OperationId, RequestOutcome),
    Notified(Notification),
    /// To be answered with [`Session::respond`].
    Asked(ServerRequest),
    /// The server's request in this frame needs no answer any more.
    Withdrawn(FrameId),
    /// To be answered with [`Session::retry_stream`] or [`Session::give_up`].
    UnauthorizedStream(UnauthorizedStream),
    /// News of the GET stream, with the frame that opened it.
    Stream(StreamState, FrameId),
    /// The process or the HTTP+SSE stream is gone.
    Lost(Error),
}

/// Where messages go.
enum Channel {
    Closed(Error),
    Stdio(StreamId),
    Http,
    /// The URL for messages, once the stream has announced it.
    Sse(Option<Url>),
}

/// The URL that the user named, and the credentials that go to its origin alone.
pub struct Remote {
    pub url: Url,
    pub headers: Headers,
    /// A browser that follows a redirect takes every header but `Authorization` along.
    pub through_browser: bool,
}

enum Timer {
    /// Opens a GET stream again, for a request or for the session.
    Reopen(Option<OperationId>, Resume),
    /// Ends a response that has given what was wanted.
    CloseResponse(StreamId),
    /// Shows a line of stderr that has no end yet, such as a prompt.
    FlushStderr(StreamId),
    /// Looks at a line or an event that has had no end for a while.
    Pause(StreamId),
}

pub struct Session {
    now: Duration,
    policy: Policy,
    audit_policy: Policy,
    revision: Option<Revision>,
    authorization: Option<String>,
    prover: Option<Rc<dyn Prover>>,
    commands: VecDeque<Command>,
    events: VecDeque<SessionEvent>,
    recorder: Recorder,
    channel: Channel,
    remote: Option<Remote>,
    /// With the origin that issued it.
    session_id: Option<(String, url::Origin)>,
    pending: BTreeMap<OperationId, Pending>,
    /// The frame and the id of each that waits for our answer.
    server_requests: Vec<(FrameId, String)>,
    processes: BTreeMap<u32, Process>,
    exchanges: BTreeMap<u32, HttpStream>,
    aborted: BTreeMap<u32, HttpRecording>,
    timers: Vec<(Duration, Timer)>,
    last_stream: u32,
    glues_answers: bool,
}

impl Session {
    pub fn new(log: SharedLog, remote: Option<Remote>) -> Self {
        Self {
            now: Duration::ZERO,
            policy: Policy::Open,
            audit_policy: Policy::Open,
            revision: None,
            authorization: None,
            prover: None,
            commands: VecDeque::new(),
            events: VecDeque::new(),
            recorder: Recorder::new(log),
            channel: Channel::Closed(Error::Closed),
            remote,
            session_id: None,
            pending: BTreeMap::new(),
            server_requests: Vec::new(),
            processes: BTreeMap::new(),
            exchanges: BTreeMap::new(),
            aborted: BTreeMap::new(),
            timers: Vec::new(),
            last_stream: 0,
            glues_answers: false,
        }
    }

    /// Since the Unix epoch.
    pub fn set_time(&mut self, now: Duration) {
        self.now = now;
        self.recorder.set_time(now);
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = policy;
    }

    pub fn audit_policy(&self) -> &Policy {
        &self.audit_policy
    }

    /// Holds beside the other while an audit runs, so that neither can loosen what the other forbids.
    pub fn set_audit_policy(&mut self, policy: Policy) {
        self.audit_policy = policy;
    }

    /// `None` until the handshake has settled it.
    pub fn revision(&self) -> Option<Revision> {
        self.revision
    }

    pub fn set_revision(&mut self, revision: Option<Revision>) {
        self.revision = revision;
    }

    /// The `Authorization` header from a sign-in. It replaces the user's own.
    pub fn set_authorization(&mut self, header: Option<String>, prover: Option<Rc<dyn Prover>>) {
        (self.authorization, self.prover) = (header, prover);
    }

    pub fn has_session_id(&self) -> bool {
        self.session_id.is_some()
    }

    pub fn transport(&self) -> Result<Transport, Error> {
        match &self.channel {
            Channel::Closed(error) => Err(error.clone()),
            Channel::Stdio(_) => Ok(Transport::Stdio),
            Channel::Http => Ok(Transport::StreamableHttp),
            Channel::Sse(_) => Ok(Transport::Sse),
        }
    }

    pub fn handle_event(&mut self, event: Event) {
        let (Event::Head { stream, .. }
        | Event::Data { stream, .. }
        | Event::Stderr { stream, .. }
        | Event::End { stream, .. }) = event;
        if let Some(process) = self.processes.remove(&stream.0) {
            self.on_process_event(process, event);
        } else if let Some(exchange) = self.exchanges.remove(&stream.0) {
            self.on_http_event(exchange, event);
        } else if let (Some(recording), Event::Data { bytes, .. }) =
            (self.aborted.get_mut(&stream.0), event)
        {
            recording.feed(&bytes, &mut |_| {});
        }
    }

    pub fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    pub fn poll_event(&mut self) -> Option<SessionEvent> {
        self.events.pop_front()
    }

    /// When [`Self::handle_timeout`] next has something to do.
    pub fn poll_timeout(&self) -> Option<Duration> {
        let deadlines = self.pending.values().filter_map(|pending| pending.deadline);
        deadlines.chain(self.timers.iter().map(|(due, _)| *due)).min()
    }

    pub fn handle_timeout(&mut self) {
        let now = self.now;
        let due: Vec<_> = self.timers.extract_if(.., |(due, _)| *due <= now).collect();
        for (_, timer) in due {
            match timer {
                Timer::Reopen(operation, resume) => self.open_event_stream(operation, resume),
                Timer::CloseResponse(stream) => self.close_response(stream),
                Timer::FlushStderr(stream) => self.flush_stderr(stream),
                Timer::Pause(stream) => self.on_pause(stream),
            }
        }
        self.expire();
    }

    /// Ends the conversation. The operation is done once the process is gone or the server has been
    /// told, or else when its time is up.
    pub fn close(&mut self, operation: OperationId, timeouts: Timeouts) {
        let session_delete = self.session_delete();
        let process = if let Channel::Stdio(stream) = self.channel { Some(stream) } else { None };
        self.shut(Error::Closed);
        match (process, session_delete) {
            (Some(stream), _) => self.stop_process(stream, operation, timeouts),
            (_, Some(request)) => self.fetch(operation, request, Vec::new(), timeouts),
            _ => self.events.push_back(SessionEvent::Done(operation, Ok(Json::null()).into())),
        }
    }

    pub fn note(&self, text: &str) -> FrameId {
        let raw = text.as_bytes();
        self.recorder.record(Frame { raw, body: raw, ..Frame::default() })
    }

    /// Ends the conversation as if the server had.
    pub fn close_with_error(&mut self, error: Error) {
        self.shut(error.clone());
        self.events.push_back(SessionEvent::Lost(error));
    }

    fn shut(&mut self, error: Error) {
        self.channel = Channel::Closed(error.clone());
        (self.revision, self.session_id) = (None, None);
        self.timers.clear();
        self.abort_exchanges(|_| true);
        for operation in self.pending.keys().copied().collect::<Vec<_>>() {
            self.fail_unanswered(operation, error.clone());
        }
        let withdrawn = self.server_requests.drain(..).map(|(frame, _)| frame);
        self.events.extend(withdrawn.map(SessionEvent::Withdrawn));
    }

    fn is_modern(&self) -> bool {
        self.revision.is_some_and(Revision::is_modern)
    }

    fn new_stream(&mut self) -> StreamId {
        self.last_stream += 1;
        StreamId(self.last_stream)
    }

    fn after(&mut self, delay: Duration, timer: Timer) {
        self.timers.push((self.now + delay, timer));
    }
}
