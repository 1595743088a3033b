//! Follows a log as it grows, and keeps what the host saw. It needs no rule and no validator.

mod from_host;
mod from_server;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::calls::Calls;
use super::conduct::Conduct;
use super::lists::SeenList;
use super::sessions::{SeenHost, Session, Sessions};
use super::tools::{ToolUse, sum_up};
use crate::audit::scanner::Scanner;
use crate::log::frame::{Direction, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::protocol::server::Server;
use crate::wire::json::Json;

const STEP_BYTES: usize = 256 << 10;
const FRAME_COST: usize = 200;

/// Something of the server's for rules to judge.
#[derive(Clone)]
pub(super) enum Topic {
    /// The response of a handshake.
    Greeting(FrameId),
    /// Responses that hold lists, each item once.
    Pages(Vec<FrameId>),
    /// A call, and whether the server may have changed its definition by the time it answered.
    Call { index: usize, is_stale: bool },
    /// The response to any other request.
    Other(FrameId),
}

/// A request of the host's that has no response yet.
#[derive(Clone)]
struct Open {
    session: usize,
    call: Option<usize>,
}

#[derive(Clone)]
pub struct Seen {
    /// Changes whenever the host, the server or a list does.
    pub version: u64,
    /// Changes whenever [`Seen::tools`] may have.
    pub calls_version: u64,
    pub(super) sessions: Sessions,
    pub(super) calls: Calls,
    pub(super) conduct: Conduct,
    /// Knows how far the log has been read, and keeps the server's malformed frames.
    pub(super) scanner: Scanner,
    /// In the order in which they came, each with its session's server at that time.
    pub(super) topics: Vec<(Option<Arc<Server>>, Topic)>,
    /// The tools that have given a result.
    pub(super) working: HashSet<String>,
    pub(super) last_gap: Option<FrameId>,
    /// How many requests the server has answered with JSON-RPC.
    pub(super) answers: usize,
    /// Batches that a frame holds whole, whose requests are not read.
    pub(super) batches: usize,
    /// The first request that got a status of 500 or more.
    pub(super) server_error: Option<FrameId>,
    /// The latest error for each list that the server declares, unless it gave the list since.
    pub(super) refused_lists: [Option<FrameId>; ItemKind::ALL.len()],
    /// The first exit of a server that nobody had stopped.
    pub(super) crash: Option<FrameId>,
    /// The first request that the host cancelled, saying that it had timed out.
    pub(super) time_out: Option<FrameId>,
    /// The session of the latest handshake.
    shown: Option<usize>,
    open: BTreeMap<FrameId, Open>,
    last_request: Option<FrameId>,
    /// The host's frames that broke the protocol.
    faulty: BTreeSet<FrameId>,
    /// Every tool that any list held, with its definition if that was always the same.
    offered: HashMap<String, Option<Json>>,
    /// Digests of the pages that are among the topics. Hosts read the same lists many times.
    judged: HashSet<u64>,
    /// A list from before this frame may no longer hold.
    doubted_at: [Option<FrameId>; ItemKind::ALL.len()],
    no_list: SeenList,
}

impl Default for Seen {
    fn default() -> Self {
        Self {
            version: 0,
            calls_version: 0,
            sessions: Sessions::default(),
            calls: Calls::default(),
            conduct: Conduct::default(),
            scanner: Scanner::new(FrameId(0)),
            topics: Vec::new(),
            working: HashSet::new(),
            last_gap: None,
            answers: 0,
            batches: 0,
            server_error: None,
            refused_lists: Default::default(),
            crash: None,
            time_out: None,
            shown: None,
            open: BTreeMap::new(),
            last_request: None,
            faulty: BTreeSet::new(),
            offered: HashMap::new(),
            judged: HashSet::new(),
            doubted_at: Default::default(),
            no_list: SeenList::default(),
        }
    }
}

impl Seen {
    /// Does a few milliseconds of work. True when it has caught up with the log.
    pub fn read(&mut self, log: &Log) -> bool {
        let mut cost = 0;
        for (id, frame) in log.frames_from(self.scanner.next) {
            if cost > STEP_BYTES {
                return false;
            }
            cost += frame.body.len() + FRAME_COST;
            // The log may have dropped frames before they were read.
            if id > self.scanner.next {
                self.gap(self.scanner.next);
            }
            self.scanner.next = FrameId(id.0 + 1);
            match (frame.kind, frame.direction) {
                (Kind::Gap, _) => self.gap(id),
                (Kind::Note, _) if frame.body.starts_with(b"The file ends early") => self.gap(id),
                (Kind::Exit, _) => self.exit(id, frame.failed),
                (_, Direction::Out) => self.take_from_host(log, id, &frame),
                (_, Direction::In) => self.take_from_server(log, id, &frame),
                (_, Direction::Local) => {}
            }
        }
        true
    }

    /// Says that the log will not grow, so that what the host has left undone counts.
    pub fn finish(&mut self) {
        self.conduct.end(&self.sessions.all, None);
    }

    /// All of a log that will not grow.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn whole(log: &Log) -> Self {
        let mut seen = Self::default();
        while !seen.read(log) {}
        seen.finish();
        seen
    }

    /// The host of the latest handshake.
    pub fn host(&self) -> Option<&SeenHost> {
        self.session()?.host.as_ref()
    }

    /// Without a [`Seen::greeting`], it holds only what the `_meta` of a result said.
    pub fn server(&self) -> Option<&Server> {
        self.session()?.server.as_deref()
    }

    /// The response of the latest handshake. A 2026-07-28 host may do without one.
    pub fn greeting(&self) -> Option<FrameId> {
        self.session()?.greeting
    }

    /// As the host of the latest handshake last saw it.
    pub fn list(&self, kind: ItemKind) -> &SeenList {
        self.session().map_or(&self.no_list, |it| &it.lists[kind as usize])
    }

    /// Calls, reads and gets, in the order in which they began.
    #[cfg(target_arch = "wasm32")]
    pub fn calls(&self) -> &[super::Call] {
        &self.calls.all
    }

    /// Each tool that any host called, the most called first. It passes over all the calls.
    pub fn tools(&self) -> Vec<ToolUse> {
        sum_up(&self.calls.all, self.last_gap)
    }

    fn session(&self) -> Option<&Session> {
        self.sessions.all.get(self.shown.or(self.sessions.latest)?)
    }

    fn gap(&mut self, id: FrameId) {
        self.last_gap = Some(id);
        self.doubted_at.fill(Some(id));
        self.conduct.forgive();
        self.calls_version += 1;
    }

    fn exit(&mut self, id: FrameId, has_failed: bool) {
        self.doubted_at.fill(Some(id));
        let was_running =
            self.sessions.latest.is_some_and(|it| self.sessions.all[it].server.is_some());
        let was_provoked = self.faulty.last() >= self.last_request.as_ref();
        if has_failed && was_running && !was_provoked {
            self.crash.get_or_insert(id);
        }
        self.conduct.end(&self.sessions.all, self.sessions.latest);
    }

    /// Whether a session's list may have changed since it was read.
    fn is_stale(&self, session: usize, kind: ItemKind) -> bool {
        let list = &self.sessions.all[session].lists[kind as usize];
        self.doubted_at[kind as usize] > list.pages.first().copied()
    }
}
