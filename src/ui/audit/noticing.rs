//! Reads the log behind the user, and has the worker judge what needs no probe.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::AuditState;
use crate::audit::evidence::{Evidence, List, Listed};
use crate::audit::finding::Finding;
use crate::audit::passive::{Dialogue, UNJUDGED};
use crate::audit::probes::FlawedFrames;
use crate::client::Client;
use crate::log::frame::{Direction, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::protocol::server::Transport;
use crate::web::host::runtime;
use crate::web::worker::ask;
use crate::worker::audit::{Job, Output};

/// The page first shows what has arrived.
const PAUSE: Duration = Duration::from_millis(400);
/// What one task reads, and what it copies for the worker.
const FRAMES: usize = 20_000;
const BYTES: usize = 16 << 20;
const DIALOGUES: usize = 100;
/// The oldest findings beyond these are forgotten.
const MOST_KEPT: usize = 500;

/// How far one session's log has been read.
#[derive(Clone)]
struct Reader {
    first: FrameId,
    next: FrameId,
    flawed: FlawedFrames,
    /// The responses of the latest read of each list.
    pages: [Vec<FrameId>; 4],
    are_lists_new: bool,
}

pub fn follow_log(audit: AuditState) {
    let (connection, reader) = (audit.connection, StoredValue::new(None::<Reader>));
    let is_reading = StoredValue::new(false);
    Effect::new(move || {
        connection.log_version.track();
        connection.handshake.track();
        if audit.running.get() || std::mem::replace(&mut *is_reading.write_value(), true) {
            return;
        }
        spawn_local(async move {
            runtime().sleep(PAUSE).await;
            while let Some(client) = unread(audit, reader) {
                let Some(mut reading) = reader.get_value() else { break };
                reading.advance(audit, &client).await;
                reader.try_update_value(|reader| *reader = Some(reading));
                runtime().yield_now().await;
            }
            is_reading.try_update_value(|is_reading| *is_reading = false);
        });
    });
}

/// The session, if it has frames to read. A new session gets a new reader.
fn unread(audit: AuditState, reader: StoredValue<Option<Reader>>) -> Option<Client> {
    let (first, _) = audit.connection.handshake.try_get_untracked()??;
    let client = audit.connection.client.get_untracked().filter(|it| it.first_frame() == first)?;
    let mut reader = reader.write_value();
    reader.take_if(|reader| reader.first != first);
    let reader = reader.get_or_insert_with(|| Reader::starting_at(first));
    let has_more = reader.next < client.log().borrow().next_id();
    (has_more && !audit.running.get_untracked()).then_some(client)
}

impl Reader {
    fn starting_at(first: FrameId) -> Self {
        let (flawed, pages) = Default::default();
        Self { first, next: first, flawed, pages, are_lists_new: true }
    }

    async fn advance(&mut self, audit: AuditState, client: &Client) {
        let (log, known_flaws) = (client.log(), self.flawed.0.len());
        let skipped = audit.probed.get_value();
        let uses = self.scan(&log.borrow(), &skipped);
        let flawed = self.flawed.0[known_flaws..].to_vec();
        if !uses.is_empty() || !flawed.is_empty() {
            let lists = definitions(audit, &log.borrow(), &uses);
            let evidence = Evidence { lists, flawed, ..Evidence::default() };
            let found = self.judge(audit, client, evidence, &uses).await;
            if let Some(found) = found.filter(|found| !found.is_empty()) {
                let mut kept = audit.in_use.write();
                kept.extend(found);
                let excess = kept.len().saturating_sub(MOST_KEPT);
                kept.drain(..excess);
            }
        }
        if self.next == log.borrow().next_id() && std::mem::take(&mut self.are_lists_new) {
            let greeting = client.greeting().and_then(|(_, outcome)| outcome.response);
            let frames: Vec<_> = greeting.into_iter().chain(self.pages.concat()).collect();
            if let Some(found) = self.judge(audit, client, Evidence::default(), &frames).await {
                audit.in_lists.set(found);
            }
        }
    }

    /// Reads on, and gives the responses to calls, reads and gets. An audit's are its own to judge.
    fn scan(&mut self, log: &Log, skipped: &[std::ops::Range<FrameId>]) -> Vec<FrameId> {
        let (mut uses, mut bytes) = (Vec::new(), 0);
        let start = std::mem::replace(&mut self.next, log.next_id());
        for (count, (id, frame)) in log.frames_from(start).enumerate() {
            if count == FRAMES || uses.len() == DIALOGUES || bytes > BYTES {
                self.next = id;
                break;
            }
            // How an older server turns down the probe for a newer era is no fault of its own.
            let opener = frame.exchange.and_then(|opener| log.get(opener));
            let is_era_probe = opener.unwrap_or(frame).method == "server/discover";
            if is_era_probe || skipped.iter().any(|range| range.contains(&id)) {
                continue;
            }
            self.flawed.consider(id, &frame);
            let is_answer = frame.direction == Direction::In
                && matches!(frame.kind, Kind::Result | Kind::Error);
            let Some(request) = frame.partner.filter(|_| is_answer).and_then(|it| log.get(it))
            else {
                continue;
            };
            if let Some(kind) =
                ItemKind::ALL.into_iter().find(|it| it.list_method() == frame.method)
            {
                let pages = &mut self.pages[kind as usize];
                if !request.text().contains("\"cursor\"") {
                    pages.clear();
                }
                pages.push(id);
                self.are_lists_new = true;
            } else if matches!(frame.method, "tools/call" | "resources/read" | "prompts/get") {
                uses.push(id);
                bytes += frame.body.len();
            }
        }
        uses
    }

    /// `None` if the session has ended meanwhile, or the worker failed. Nobody asked for this, so
    /// nobody is told.
    async fn judge(
        &self,
        audit: AuditState,
        client: &Client,
        mut known: Evidence,
        responses: &[FrameId],
    ) -> Option<Vec<Finding>> {
        let server = client.server()?;
        known.over_stdio = server.transport == Transport::Stdio;
        known.server = Some(server);
        audit.running.try_get_untracked()?;
        known.plan.max_tokens = untrack(|| audit.options.plan()).unwrap_or_default().max_tokens;
        let log = client.log();
        let dialogues = responses.iter().filter_map(|id| dialogue(&log.borrow(), *id)).collect();
        let Ok(Output::Findings(found)) = ask(Job::Notice(known.into(), dialogues)).await else {
            return None;
        };
        (audit.connection.handshake.try_get_untracked()??.0 == self.first).then_some(found)
    }
}

fn dialogue(log: &Log, frame: FrameId) -> Option<Dialogue> {
    let response = log.get(frame).filter(|response| response.body.len() <= BYTES)?;
    let request = log.get(response.partner?)?.text().into_owned();
    Some(Dialogue {
        frame,
        method: response.method.into(),
        request,
        response: response.text().into(),
    })
}

/// The listed items that these responses are about.
fn definitions(audit: AuditState, log: &Log, responses: &[FrameId]) -> Vec<List> {
    let requests = responses.iter().filter_map(|id| log.get(log.get(*id)?.partner?));
    let keys: Vec<_> = requests.map(|request| request.subject).collect();
    let list = |kind| {
        let all = audit.connection.list(kind).read_untracked().items.clone();
        let items = all.iter().filter(|item| keys.contains(&&*item.key)).cloned();
        List::new(
            kind,
            items.map(|item| Listed { item, frame: UNJUDGED, index: 0 }).collect(),
            true,
        )
    };
    ItemKind::ALL.map(list).into()
}
