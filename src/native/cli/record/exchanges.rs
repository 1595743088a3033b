//! Makes frames of HTTP exchanges. Many hosts may share the port and use the same ids, so each
//! session is a conversation of its own, and so is each request that has no session.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use url::{Position, Url};

use super::inflate::Inflater;
use super::observer::Reading;
use super::queue::Ending;
use crate::log::frame::Direction;
use crate::log::store::SharedLog;
use crate::protocol::headers::{EVENT_STREAM, PROTOCOL_VERSION, SESSION_ID};
use crate::protocol::revision::Revision;
use crate::recorder::{ExchangeKind, HttpRecording, Recorded, Recorder};
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::seam::{HttpHead, HttpRequest, RouteCause, RouteError};

/// Hosts seldom end their sessions, so the one that has been silent longest is forgotten.
const MOST_SESSIONS: usize = 256;

#[derive(PartialEq)]
enum Session {
    Id(String),
    /// Of HTTP+SSE: the path and query that messages are posted to.
    Endpoint(String),
}

pub struct Exchanges {
    pub now: Duration,
    pub has_missed: bool,
    log: SharedLog,
    server_path: String,
    sessions: VecDeque<(Session, Recorder)>,
    open: BTreeMap<u64, Open>,
}

struct Open {
    recorder: Recorder,
    recording: HttpRecording,
    inflater: Option<Inflater>,
    flow: Flow,
}

#[derive(PartialEq)]
enum Flow {
    Whole,
    /// The next bytes are the end of an event that was lost.
    MidEvent,
    /// Nothing more of the body can be read.
    Lost(Option<String>),
}

impl Exchanges {
    pub fn new(log: SharedLog, url: &str) -> Self {
        let server_path = Url::parse(url).map_or_else(|_| String::new(), |it| path(&it).to_owned());
        let (now, sessions, open) = Default::default();
        Self { now, has_missed: false, log, server_path, sessions, open }
    }

    pub fn open(&mut self, number: u64, request: HttpRequest, body: &[u8], reading: &mut Reading) {
        let Ok(url) = Url::parse(&request.url) else { return };
        let text = str::from_utf8(body.trim_ascii()).unwrap_or_default();
        let envelope = Envelope::scan(text);
        let over_sse = self.session(&endpoint(&url));
        let is_at_server = path(&url) == self.server_path;
        let wants_events =
            request.headers.get("accept").is_some_and(|it| it.contains(EVENT_STREAM));
        let kind = match &*request.method {
            "POST" if is_at_server || over_sse.is_some() || envelope.is_some() => {
                ExchangeKind::Post {
                    is_request: envelope.as_ref().is_some_and(|it| it.shape == Shape::Request),
                    over_sse: over_sse.is_some(),
                }
            }
            "GET" if is_at_server || wants_events => ExchangeKind::Listen,
            _ => ExchangeKind::Fetch,
        };
        let is_post = matches!(kind, ExchangeKind::Post { .. });
        let recorder = match over_sse.filter(|_| is_post) {
            Some(recorder) => recorder,
            None => self.conversation(&request, envelope.as_ref()),
        };
        prepare(&recorder, self.now, self.has_missed);
        let opener = if is_post {
            recorder.record_whole(Direction::Out, body, &mut |it| reading.read(&recorder, it))
        } else {
            recorder.record_http_request(&request, body)
        };
        let recording =
            HttpRecording::new(&recorder, kind, request, opener, is_post.then_some(opener));
        self.open.insert(number, Open { recorder, recording, inflater: None, flow: Flow::Whole });
    }

    fn conversation(&mut self, request: &HttpRequest, message: Option<&Envelope>) -> Recorder {
        let session = request.headers.get(SESSION_ID).map(|id| Session::Id(id.to_owned()));
        if let Some(known) = session.as_ref().and_then(|it| self.session(it)) {
            return known;
        }
        // With no session, the server asks on one exchange and is answered on another.
        let answered =
            message.filter(|it| it.method.is_none() && session.is_none()).and_then(|it| it.id);
        let mut others = self.open.values().map(|open| &open.recorder);
        if let Some(asker) = answered.and_then(|id| others.find(|it| it.server_awaits(id))) {
            return asker.clone();
        }
        let recorder = Recorder::new(self.log.clone());
        // The specification tells servers to assume that revision where none is named.
        let named = request.headers.get(PROTOCOL_VERSION).map(str::parse);
        named.unwrap_or(Ok(Revision::V2025_03_26)).into_iter().for_each(|it| recorder.assume(it));
        if session.is_some() || request.headers.get("last-event-id").is_some() {
            recorder.miss_messages();
        }
        session.into_iter().for_each(|session| self.remember(session, &recorder));
        recorder
    }

    fn session(&mut self, session: &Session) -> Option<Recorder> {
        let found = self.sessions.remove(self.sessions.iter().position(|it| it.0 == *session)?)?;
        self.sessions.push_front(found);
        Some(self.sessions[0].1.clone())
    }

    fn remember(&mut self, session: Session, recorder: &Recorder) {
        self.sessions.retain(|it| it.0 != session);
        self.sessions.push_front((session, recorder.clone()));
        self.sessions.truncate(MOST_SESSIONS);
    }

    pub fn head(&mut self, number: u64, head: HttpHead) {
        let Some(open) = self.open.get_mut(&number) else { return };
        let (codings, recorder) = (head.content_codings(), open.recorder.clone());
        let session = head.headers.get(SESSION_ID).map(|id| Session::Id(id.to_owned()));
        let is_decoded = !codings.is_empty();
        open.inflater = is_decoded.then(|| Inflater::new(codings));
        open.recording.feed_head(HttpHead { is_decoded, ..head });
        session.into_iter().for_each(|session| self.remember(session, &recorder));
    }

    pub fn data(&mut self, number: u64, mut bytes: Vec<u8>, reading: &mut Reading) {
        let Some(Open { recorder, recording, inflater, flow }) = self.open.get_mut(&number) else {
            return;
        };
        match flow {
            Flow::Whole => {}
            Flow::Lost(_) => return,
            Flow::MidEvent => {
                let after = |blank: &[u8]| Some(memchr::memmem::find(&bytes, blank)? + blank.len());
                let ends = [after(b"\n\n"), after(b"\n\r\n")];
                let Some(end) = ends.into_iter().flatten().min() else { return };
                bytes.drain(..end);
                *flow = Flow::Whole;
            }
        }
        prepare(recorder, self.now, self.has_missed);
        let mut named = None;
        let mut feed = |bytes: &[u8]| {
            recording.feed(bytes, &mut |recorded| match recorded {
                Recorded::Event { event, .. } if event.name == b"endpoint" => {
                    named = Some(String::from_utf8_lossy(&event.data).into_owned());
                }
                other => reading.read(recorder, other),
            });
        };
        match inflater {
            None => feed(&bytes),
            Some(inflater) => {
                if let Err(cause) = inflater.feed(bytes, feed) {
                    *flow = Flow::Lost(Some(cause));
                }
            }
        }
        if let Some(url) =
            named.and_then(|it| Url::parse(&recording.request().url).ok()?.join(&it).ok())
        {
            let recorder = recorder.clone();
            self.remember(endpoint(&url), &recorder);
        }
    }

    pub fn resume(&mut self, number: u64, is_mid_event: bool) {
        let Some(open) = self.open.get_mut(&number) else { return };
        open.recording.forget_unfinished();
        open.flow = match (open.recording.reads_events() && open.inflater.is_none(), is_mid_event) {
            (true, true) => Flow::MidEvent,
            (true, false) => Flow::Whole,
            (false, _) => Flow::Lost(None),
        };
    }

    pub fn end(&mut self, number: u64, ending: Ending, reading: &mut Reading) {
        let Some(Open { recorder, mut recording, flow, .. }) = self.open.remove(&number) else {
            return;
        };
        prepare(&recorder, self.now, self.has_missed);
        let consume = &mut |it: Recorded| reading.read(&recorder, it);
        match (ending, flow) {
            (Ending::Failed(error), _) => _ = recording.end(Some(&error), consume),
            (_, Flow::Lost(Some(cause))) => {
                recording.end(Some(&RouteError::new(RouteCause::Undecodable, cause)), consume);
            }
            (Ending::Complete, Flow::Whole) if !recording.is_oversized() => {
                recording.end(None, consume);
            }
            _ => recording.abort(),
        }
    }

    pub fn pause(&mut self, reading: &mut Reading) {
        for Open { recorder, recording, .. } in self.open.values_mut() {
            recording.pause(&mut |it| reading.read(recorder, it));
        }
    }

    pub fn abort(&mut self) {
        self.open.clear();
    }
}

fn prepare(recorder: &Recorder, now: Duration, has_missed: bool) {
    recorder.set_time(now);
    if has_missed {
        recorder.miss_messages();
    }
}

fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn endpoint(url: &Url) -> Session {
    Session::Endpoint(url[Position::BeforePath..Position::AfterQuery].to_owned())
}
