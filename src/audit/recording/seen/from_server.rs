//! What the server sends.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{Open, Seen, Topic};
use crate::audit::finding::Subject;
use crate::audit::passive::listed_by;
use crate::audit::recording::calls::{Ending, kind_used_by};
use crate::audit::recording::conduct::{Lapse, Mistake, Owed, is_answered_at_once};
use crate::audit::recording::lists::Extent;
use crate::audit::rules::denies_tool;
use crate::log::frame::{Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::protocol::meta;
use crate::protocol::revision::Revision;
use crate::protocol::server::Server;
use crate::secrets::MASK;
use crate::wire::json::{Json, Members};

impl Seen {
    pub(super) fn take_from_server(&mut self, log: &Log, id: FrameId, frame: &Frame) {
        if !frame.flaws.is_empty() && !self.is_excused(log, frame) {
            self.scanner.keep_if_flawed(id, frame);
        }
        let exchange = frame.exchange.and_then(|opener| log.exchange(opener));
        let carrier = frame.exchange.and_then(|opener| self.open.get(&opener));
        let session = carrier.map(|it| it.session).or_else(|| self.sessions.of_other(exchange));
        match frame.kind {
            Kind::Event if frame.method == "endpoint" => {
                self.sessions.sse_url = exchange.map(|it| it.request.url.clone());
            }
            Kind::Notification => self.notification(log, id, frame, session),
            Kind::Request if frame.flaws.is_empty() && is_answered_at_once(frame.method) => {
                let Some(session) = session.filter(|it| !self.sessions.all[*it].is_modern()) else {
                    return;
                };
                let lapse = Lapse {
                    mistake: Mistake::NoResponse,
                    subject: Subject::Method(frame.method.to_owned()),
                    message: "The host went on, and left the server's request unanswered.".into(),
                    frame: id,
                };
                self.conduct.owe(session, Owed::Response(id), frame.time, lapse);
            }
            Kind::Http if !frame.failed => {}
            Kind::Result | Kind::Error | Kind::Http | Kind::Stray => self.response(log, id, frame),
            _ => {}
        }
    }

    /// How a server turns down a faulty message, or a probe for another era, is not held against it.
    fn is_excused(&self, log: &Log, frame: &Frame) -> bool {
        let is_unfair = |id: FrameId| {
            self.faulty.contains(&id)
                || log.get(id).is_some_and(|it| it.method == "server/discover")
        };
        match frame.partner.or(frame.exchange) {
            Some(request) => frame.kind != Kind::Result && is_unfair(request),
            // On stdio, only its place shows what an error with no usable id answers.
            None if frame.kind == Kind::Error => {
                self.last_request.is_some_and(is_unfair)
                    || !self.faulty.is_empty() && matches!(frame.rpc_id, "" | "null")
            }
            None => false,
        }
    }

    fn notification(&mut self, log: &Log, id: FrameId, frame: &Frame, session: Option<usize>) {
        for kind in ItemKind::changed_by(frame.method) {
            self.doubted_at[kind as usize] = Some(id);
            let list = session.map(|it| &mut self.sessions.all[it].lists[kind as usize]);
            if let Some(list) = list.filter(|it| !it.pages.is_empty() && !it.is_outdated) {
                list.is_outdated = true;
                self.version += 1;
            }
        }
        if frame.method == "notifications/cancelled" {
            let text = frame.text();
            let params = Members::of(&text).and_then(|it| it.object("params"));
            if let Some(rpc_id) = params.and_then(|it| it.get("requestId")) {
                self.conduct.withdraw(|it| log.get(it).is_some_and(|it| it.rpc_id == rpc_id));
            }
        }
    }

    fn response(&mut self, log: &Log, id: FrameId, frame: &Frame) {
        let Some(request_id) = frame.partner else { return };
        let Some(Open { session, call }) = self.open.remove(&request_id) else { return };
        let Some(request) = log.get(request_id) else { return };
        let member = if frame.kind == Kind::Error { "error" } else { "result" };
        let payload = Json::parse(&frame.text()).ok().and_then(|it| it.member(member));
        let result = payload.as_ref().filter(|_| frame.kind == Kind::Result);
        let exchange = request.exchange.and_then(|opener| log.exchange(opener));
        let is_fair = !self.faulty.contains(&request_id) && request.method != "server/discover";

        self.answers += usize::from(matches!(frame.kind, Kind::Result | Kind::Error));
        let status = exchange.and_then(|it| it.head.as_ref()).map(|head| head.status);
        if frame.kind == Kind::Http && status >= Some(500) && is_fair {
            self.server_error.get_or_insert(id);
        }
        match (request.method, result) {
            ("initialize", Some(result)) => {
                self.sessions.learn_id(session, exchange);
                self.greet(session, id, result);
                return;
            }
            ("initialize", None) => self.sessions.all[session].has_ended = true,
            ("server/discover", Some(result)) => {
                // Some servers of the other era give an empty result for any method.
                if self.sessions.all[session].is_modern()
                    && result.member("supportedVersions").is_some()
                {
                    self.greet(session, id, result);
                }
                return;
            }
            (_, Some(result)) => self.meet(session, result),
            _ => {}
        }
        if let Some(kind) = listed_by(request.method).filter(|_| is_fair) {
            let server = self.sessions.all[session].server.as_ref();
            // A server with resources need have no templates, and a cursor may be the host's own.
            let is_due = server.is_some_and(|it| it.declares(kind) && kind != ItemKind::Template)
                && !request.text().contains("\"cursor\"");
            if is_due {
                self.refused_lists[kind as usize] = (frame.kind == Kind::Error).then_some(id);
            }
        }
        if let Some(index) = call {
            self.calls_version += 1;
            if self.calls.answer(index, request.method, (id, frame), payload.as_ref()) {
                self.conclude(index, frame.time, payload.as_ref());
            }
        } else if let Some((kind, page)) = listed_by(request.method).zip(result) {
            let text = request.text();
            let params = Members::of(&text).and_then(|it| it.object("params"));
            let cursor = params.and_then(|it| it.string("cursor")).filter(|it| !it.is_empty());
            self.page(session, kind, (id, frame.time), cursor.as_deref(), page);
        } else if result.is_some()
            && kind_used_by(request.method).is_none()
            && !request.method.starts_with("tasks/")
            && request.method != "subscriptions/listen"
        {
            self.add_new(session, Topic::Other(id), request.method, result);
        }
    }

    fn greet(&mut self, index: usize, id: FrameId, greeting: &Json) {
        let session = &mut self.sessions.all[index];
        let named = greeting.member("protocolVersion").map(|it| it.to_value());
        let named = named.and_then(|it| it.as_str()?.parse::<Revision>().ok());
        let named = named.filter(|it| !it.is_modern() && !session.is_modern());
        let Some(revision) = named.or(session.asked) else { return };
        let server = Server { revision, transport: session.transport, greeting: greeting.clone() };
        (session.server, session.greeting) = (Some(Arc::new(server)), Some(id));
        self.shown = Some(index);
        self.version += 1;
        self.add_new(index, Topic::Greeting(id), "", Some(greeting));
    }

    /// In 2026-07-28 any result shows the server, and may name it.
    fn meet(&mut self, index: usize, result: &Json) {
        let session = &mut self.sessions.all[index];
        let Some(revision) = session.asked.filter(|it| it.is_modern()) else { return };
        if session.greeting.is_some() {
            return;
        }
        let info = result.member("_meta").and_then(|it| it.member(meta::SERVER_INFO));
        let info = info.map(|it| it.to_value());
        let is_known =
            |server: &Arc<Server>| info.as_ref().is_none_or(|it| it == server.identity());
        if !session.server.as_ref().is_some_and(is_known) {
            let greeting = json!({ "_meta": { meta::SERVER_INFO: info } }).into();
            let transport = session.transport;
            session.server = Some(Arc::new(Server { revision, transport, greeting }));
            self.shown = Some(index);
            self.version += 1;
        }
    }

    fn page(
        &mut self,
        session: usize,
        kind: ItemKind,
        (id, time): (FrameId, Duration),
        cursor: Option<&str>,
        page: &Json,
    ) {
        let lists = &mut self.sessions.all[session].lists;
        let list = &mut lists[kind as usize];
        let known = if cursor.is_some() { list.items.len() } else { 0 };
        if !list.add_page(kind, id, cursor, page) {
            return;
        }
        self.version += 1;
        for item in list.items.iter().skip(known).filter(|_| kind == ItemKind::Tool) {
            let same = self.offered.entry(item.key.clone()).or_insert(Some(item.json.clone()));
            same.take_if(|it| *it != item.json);
        }
        if list.has_next_page() {
            let lapse = Lapse {
                mistake: Mistake::Pagination,
                subject: Subject::Method(kind.list_method().to_owned()),
                message: "The host went on, and did not ask for the page behind nextCursor.".into(),
                frame: id,
            };
            self.conduct.owe(session, Owed::Page(kind), time, lapse);
        }
        // Some faults lie between pages, or between resources and templates.
        let mut pages = if list.has_next_page() { vec![id] } else { list.pages.clone() };
        match kind {
            ItemKind::Resource => pages.extend(&lists[ItemKind::Template as usize].pages),
            ItemKind::Template => pages.extend(&lists[ItemKind::Resource as usize].pages),
            _ => {}
        }
        self.add_new(session, Topic::Pages(pages), kind.list_method(), Some(page));
    }

    /// A call has its final answer.
    fn conclude(&mut self, index: usize, time: Duration, answer: Option<&Json>) {
        let call = &self.calls.all[index];
        let (session, is_tool) = (&self.sessions.all[call.session], call.kind == ItemKind::Tool);
        let (list, is_stale) =
            (&session.lists[call.kind as usize], self.is_stale(call.session, call.kind));
        self.topics.push((session.server.clone(), Topic::Call { index, is_stale }));
        let is_denied = || answer.is_some_and(|it| denies_tool(it, &call.key));
        if !is_tool || call.key.contains(MASK) {
            return;
        }
        if call.ending == Ending::Succeeded {
            if !self.working.contains(&call.key) && !is_denied() {
                self.working.insert(call.key.clone());
            }
            return;
        }
        let lapse = |mistake, message: &str| Lapse {
            mistake,
            subject: Subject::Item(ItemKind::Tool, call.key.clone()),
            message: message.to_owned(),
            frame: call.request,
        };
        if list.extent == Extent::Whole
            && self.last_gap.is_none()
            && !is_stale
            && !self.offered.contains_key(&call.key)
        {
            let message = "The host called it, though no list held it, and the call failed.";
            self.conduct.note(lapse(Mistake::UnlistedTool, message));
        } else if list.is_outdated && call.definition.is_some() && is_denied() {
            let message = "The server announced a change and no longer has it, but the host \
                called it and did not read the list again.";
            let lapse = lapse(Mistake::StaleList, message);
            self.conduct.owe(call.session, Owed::Reread(ItemKind::Tool), time, lapse);
        }
    }

    /// Adds a topic, unless the same result has been judged under the same revision.
    fn add_new(&mut self, session: usize, topic: Topic, method: &str, result: Option<&Json>) {
        let server = self.sessions.all[session].server.clone();
        let mut hasher = DefaultHasher::new();
        (server.as_ref().map(|it| it.revision), method, result.map(Json::text)).hash(&mut hasher);
        if self.judged.insert(hasher.finish()) {
            self.topics.push((server, topic));
        }
    }
}
