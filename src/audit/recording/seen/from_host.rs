//! What the host sends.

use std::time::Duration;

use super::{Open, Seen};
use crate::audit::finding::Subject;
use crate::audit::passive::listed_by;
use crate::audit::recording::calls::{Call, Ending, kind_used_by};
use crate::audit::recording::conduct::{Lapse, Mistake, Owed, malformations};
use crate::audit::recording::headers;
use crate::audit::recording::lists::Extent;
use crate::log::frame::{Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::protocol::meta;
use crate::protocol::server::Transport;
use crate::wire::envelope::same_id;
use crate::wire::json::Members;

/// How far back a cancelled request is looked for.
const MOST_SEARCHED: usize = 1_000;

impl Seen {
    pub(super) fn take_from_host(&mut self, log: &Log, id: FrameId, frame: &Frame) {
        for message in malformations(frame) {
            self.blame(Mistake::Malformed, id, frame.method, message);
        }
        let exchange = frame.exchange.and_then(|opener| log.exchange(opener));
        let text = frame.text();
        let params = Members::of(&text).and_then(|it| it.object("params"));
        let params = params.unwrap_or(Members(Vec::new()));
        match (frame.kind, frame.method) {
            (Kind::Request, "batch") if text.starts_with('[') => {
                self.batches += 1;
                self.conduct.forgive();
                if let Some(session) = self.sessions.of_other(exchange) {
                    self.sessions.all[session].is_initialized = true;
                }
            }
            (Kind::Request, _) => self.request(log, id, frame, &params),
            (_, "notifications/initialized") => {
                if let Some(session) = self.sessions.of_other(exchange) {
                    self.sessions.all[session].is_initialized = true;
                }
            }
            (_, "notifications/cancelled") => {
                let session = self.sessions.of_other(exchange);
                self.cancel(log, session, &params);
            }
            (Kind::Result | Kind::Error, _) => {
                frame.partner.iter().for_each(|it| self.conduct.pay(Owed::Response(*it)));
            }
            (Kind::Http, "DELETE") => {
                if let Some(session) = self.sessions.of_other(exchange) {
                    self.sessions.all[session].has_ended = true;
                    if !self.sessions.all[session].is_mixed {
                        self.conduct.end(&self.sessions.all, Some(session));
                    }
                }
            }
            _ => {}
        }
    }

    fn request(&mut self, log: &Log, id: FrameId, frame: &Frame, params: &Members) {
        let (method, exchange) = (frame.method, frame.exchange.and_then(|it| log.exchange(it)));
        let host = self.host().cloned();
        let session = self.sessions.of_request(method, params, exchange);
        self.version += u64::from(self.host() != host.as_ref());

        if let Some(message) = self.missing_step(session, method, params) {
            self.blame(Mistake::Handshake, id, "", message.to_owned());
        }
        if let Some(exchange) = exchange
            && self.sessions.transport(Some(exchange)) == Transport::StreamableHttp
        {
            let session = &self.sessions.all[session];
            for message in headers::faults(&exchange.request.headers, method, params, session) {
                self.blame(Mistake::Header, id, "", message);
            }
        }
        if let Some(kind) = listed_by(method) {
            self.conduct.pay(Owed::Page(kind));
            self.conduct.pay(Owed::Reread(kind));
            let list = &mut self.sessions.all[session].lists[kind as usize];
            if list.extent == Extent::NeverAsked {
                list.extent = Extent::NotGiven;
                self.version += 1;
            }
        }
        self.conduct.go_on(&self.sessions.all, session, frame.time);
        let call = match kind_used_by(method) {
            Some(kind) => Some(self.call(session, kind, id, frame.time, params)),
            None if method.starts_with("tasks/") => self.calls.of_task(params),
            None => None,
        };
        self.last_request = Some(id);
        self.open.insert(id, Open { session, call });
    }

    fn missing_step(&self, index: usize, method: &str, params: &Members) -> Option<&'static str> {
        let session = &self.sessions.all[index];
        if session.is_modern() {
            let declared = params.object("_meta")?.get(meta::CLIENT_CAPABILITIES);
            return declared.is_none().then_some("A request's _meta has no clientCapabilities.");
        }
        if matches!(method, "initialize" | "ping" | "server/discover") || session.is_mixed {
            return None;
        }
        match session.greeting {
            // Over HTTP, the session may be older than the recording.
            None if session.asked.is_none() && session.transport == Transport::Stdio => {
                self.last_gap.is_none().then_some(
                    "A request came with neither initialize before it nor a protocol version in its _meta.",
                )
            }
            Some(greeting) if !session.is_initialized && self.last_gap < Some(greeting) => {
                Some("A request came before notifications/initialized.")
            }
            _ => None,
        }
    }

    fn call(
        &mut self,
        session: usize,
        kind: ItemKind,
        request: FrameId,
        started: Duration,
        params: &Members,
    ) -> usize {
        let key = params.string(kind.key_member()).unwrap_or_default().into_owned();
        let is_faulty = self.faulty.contains(&request);
        if let Some(index) = self.calls.resume(kind, &key, params) {
            self.calls.all[index].is_faulty |= is_faulty;
            return index;
        }
        let own = &self.sessions.all[session];
        let list = &own.lists[kind as usize];
        // A gap may hold a newer list, and among mixed sessions this one may be another host's.
        let is_known = self.last_gap < list.pages.first().copied()
            && (!own.is_mixed || self.offered.get(&key).is_none_or(Option::is_some));
        self.calls.all.push(Call {
            definition: list.find(&key).filter(|_| is_known).map(|it| it.json.clone()),
            session,
            kind,
            key,
            request,
            started,
            is_faulty,
            ending: Ending::Open,
            answer: None,
            is_in_task: false,
            elapsed: Duration::ZERO,
            tokens: 0,
        });
        self.calls_version += 1;
        self.calls.all.len() - 1
    }

    fn cancel(&mut self, log: &Log, session: Option<usize>, params: &Members) {
        let rpc_id = params.get("requestId").unwrap_or_default();
        let recent = self.open.iter().rev().take(MOST_SEARCHED);
        let named =
            recent.filter(|(id, _)| log.get(**id).is_some_and(|it| same_id(it.rpc_id, rpc_id)));
        let meant = named.min_by_key(|(_, open)| Some(open.session) != session);
        let reason = params.string("reason").unwrap_or_default().to_lowercase();
        if ["timed out", "timeout"].iter().any(|it| reason.contains(it)) {
            // Silence is how some servers turn down a probe for their era.
            let is_probe =
                |id: &FrameId| log.get(*id).is_some_and(|it| it.method == "server/discover");
            self.time_out = self.time_out.or(meant.map(|(id, _)| *id).filter(|id| !is_probe(id)));
        }
        if let Some(call) = meant.and_then(|(_, open)| open.call) {
            self.calls.cancel(call);
            self.calls_version += 1;
        }
    }

    fn blame(&mut self, mistake: Mistake, frame: FrameId, method: &str, message: String) {
        let subject =
            if method.is_empty() { Subject::Host } else { Subject::Method(method.to_owned()) };
        self.faulty.insert(frame);
        self.conduct.note(Lapse { mistake, subject, message, frame });
    }
}
