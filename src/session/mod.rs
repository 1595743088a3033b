//! One conversation with a server, as a state machine with no I/O and no clock.
//!
//! The owner sets the time, calls a method or hands over a host's event, and then takes the
//! commands for the host and the events for itself. Every byte goes into the log first.

mod error;
mod event_stream;
mod http;
mod inbound;
mod outbound;
mod pending;
mod policy;
mod process;
mod response;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use url::Url;

pub use self::error::Error;
use self::event_stream::Resume;
pub use self::event_stream::UnauthorizedStream;
use self::http::HttpStream;
use self::pending::{Pending, Settled};
pub use self::pending::{Ticket, Timeouts};
pub use self::policy::Policy;
use self::process::Process;
use crate::log::frame::{Frame, FrameId};
use crate::log::store::SharedLog;
use crate::protocol::revision::Revision;
use crate::protocol::server::Transport;
use crate::wire::json::Json;
use crate::wire::seam::{Command, Event, Headers, HttpHead, StreamId};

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
    Progress { progress: f64, total: Option<f64>, message: Option<String> },
    Task { id: String, status: String, message: Option<String> },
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
    Update(Ticket, Update),
    /// Comes just before the `Done` of a fetch that got a response.
    Fetched(Ticket, HttpHead, Vec<u8>),
    /// Every ticket gets exactly one.
    Done(Ticket, RequestOutcome),
    Notified(Notification),
    /// To be answered with [`Session::respond`].
    Asked(ServerRequest),
    /// The question in this frame needs no answer any more.
    Withdrawn(FrameId),
    /// To be answered with [`Session::retry_stream`] or [`Session::give_up`].
    UnauthorizedStream(UnauthorizedStream),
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
    Reopen(Option<Ticket>, Resume),
    /// Ends a response that has given what was wanted.
    Hangup(StreamId),
    /// Shows a line of stderr that has no end yet, such as a prompt.
    FlushStderr(StreamId),
}

pub struct Session {
    /// Since the Unix epoch.
    pub now: Duration,
    pub policy: Policy,
    /// Holds beside the other while an audit runs, so that neither can loosen what the other forbids.
    pub audit_policy: Policy,
    /// `None` until the handshake has settled it.
    pub revision: Option<Revision>,
    /// From a sign-in. It replaces the user's own header.
    pub authorization: Option<String>,
    pub commands: VecDeque<Command>,
    pub events: VecDeque<SessionEvent>,
    log: SharedLog,
    channel: Channel,
    remote: Option<Remote>,
    /// With the origin that issued it.
    session_id: Option<(String, url::Origin)>,
    pending: BTreeMap<Ticket, Pending>,
    settled: VecDeque<Settled>,
    /// The server's open requests: each one's frame, id and method.
    asked: Vec<(FrameId, String, String)>,
    /// The latest thing sent, if it was malformed: an error with no id may be its answer.
    malformed_send: Option<FrameId>,
    processes: BTreeMap<u32, Process>,
    exchanges: BTreeMap<u32, HttpStream>,
    timers: Vec<(Duration, Timer)>,
    last_stream: u32,
}

impl Session {
    pub fn new(log: SharedLog, remote: Option<Remote>) -> Self {
        Self {
            now: Duration::ZERO,
            policy: Policy::Open,
            audit_policy: Policy::Open,
            revision: None,
            authorization: None,
            commands: VecDeque::new(),
            events: VecDeque::new(),
            log,
            channel: Channel::Closed(Error::Closed),
            remote,
            session_id: None,
            pending: BTreeMap::new(),
            settled: VecDeque::new(),
            asked: Vec::new(),
            malformed_send: None,
            processes: BTreeMap::new(),
            exchanges: BTreeMap::new(),
            timers: Vec::new(),
            last_stream: 0,
        }
    }

    pub fn transport(&self) -> Result<Transport, Error> {
        match &self.channel {
            Channel::Closed(error) => Err(error.clone()),
            Channel::Stdio(_) => Ok(Transport::Stdio),
            Channel::Http => Ok(Transport::StreamableHttp),
            Channel::Sse(_) => Ok(Transport::Sse),
        }
    }

    pub fn handle(&mut self, event: Event) {
        let (Event::Head { stream, .. }
        | Event::Data { stream, .. }
        | Event::Stderr { stream, .. }
        | Event::End { stream, .. }) = event;
        if let Some(process) = self.processes.remove(&stream.0) {
            self.on_process_event(process, event);
        } else if let Some(exchange) = self.exchanges.remove(&stream.0) {
            self.on_http_event(exchange, event);
        }
    }

    /// When [`Self::tick`] next has something to do.
    pub fn next_tick(&self) -> Option<Duration> {
        let deadlines = self.pending.values().filter_map(|pending| pending.deadline);
        deadlines.chain(self.timers.iter().map(|(due, _)| *due)).min()
    }

    pub fn tick(&mut self) {
        let now = self.now;
        let due: Vec<_> = self.timers.extract_if(.., |(due, _)| *due <= now).collect();
        for (_, timer) in due {
            match timer {
                Timer::Reopen(ticket, resume) => self.open_event_stream(ticket, resume),
                Timer::Hangup(stream) => self.hang_up(stream),
                Timer::FlushStderr(stream) => self.flush_stderr(stream),
            }
        }
        self.expire();
    }

    /// Ends the conversation. The ticket is done once the process is gone or the server has been
    /// told, or else when its time is up.
    pub fn close(&mut self, ticket: Ticket, timeouts: Timeouts) {
        let session_delete = self.session_delete();
        let process = if let Channel::Stdio(stream) = self.channel { Some(stream) } else { None };
        self.shut(Error::Closed);
        match (process, session_delete) {
            (Some(stream), _) => self.stop_process(stream, ticket, timeouts),
            (_, Some(request)) => self.fetch(ticket, request, Vec::new(), timeouts),
            _ => self.events.push_back(SessionEvent::Done(ticket, Ok(Json::null()).into())),
        }
    }

    pub fn note(&self, text: &str) -> FrameId {
        self.log.borrow_mut().note(self.now, text)
    }

    fn record(&self, frame: Frame) -> FrameId {
        let mut log = self.log.borrow_mut();
        let id = log.push(Frame { time: self.now, ..frame });
        if let Some(request) = frame.partner {
            log.pair(request, id);
        }
        id
    }

    /// Ends the conversation as if the server had.
    pub fn lose(&mut self, error: Error) {
        self.shut(error.clone());
        self.events.push_back(SessionEvent::Lost(error));
    }

    fn shut(&mut self, error: Error) {
        self.channel = Channel::Closed(error.clone());
        (self.revision, self.session_id) = (None, None);
        self.timers.clear();
        for stream in std::mem::take(&mut self.exchanges).into_keys() {
            self.commands.push_back(Command::Close { stream: StreamId(stream) });
        }
        for ticket in self.pending.keys().copied().collect::<Vec<_>>() {
            self.fail_unanswered(ticket, error.clone());
        }
        self.events.extend(self.asked.drain(..).map(|(frame, ..)| SessionEvent::Withdrawn(frame)));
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
