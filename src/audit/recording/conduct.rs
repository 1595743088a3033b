//! The host's own mistakes. `rules/client.rs` has the words of their rules.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::sessions::Session;
use crate::audit::finding::{Finding, Subject};
use crate::log::frame::{Frame, FrameId};
use crate::protocol::item::ItemKind;
use crate::wire::flaw::Flaw;

/// How long a host may take over what needs no user.
const GRACE: Duration = Duration::from_secs(5);
const MOST_DEBTS: usize = 100;
const MOST_LAPSES: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mistake {
    Malformed,
    Handshake,
    Header,
    UnlistedTool,
    Arguments,
    Pagination,
    StaleList,
    NoResponse,
}

/// Whether a finding is about the host. Any other is about the server.
pub fn is_hosts(finding: &Finding) -> bool {
    finding.rule.starts_with("client-")
}

/// One mistake, where it was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lapse {
    pub mistake: Mistake,
    pub subject: Subject,
    pub message: String,
    pub frame: FrameId,
}

/// What a host has yet to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Owed {
    /// Any further request for that list.
    Page(ItemKind),
    Reread(ItemKind),
    Response(FrameId),
}

#[derive(Clone)]
struct Debt {
    session: usize,
    owed: Owed,
    since: Duration,
    /// The host has sent another request since.
    went_on: bool,
    lapse: Lapse,
}

#[derive(Clone, Default)]
pub struct Conduct {
    /// Each once, however often it was repeated.
    pub lapses: Vec<Lapse>,
    known: HashSet<(Subject, String)>,
    debts: Vec<Debt>,
}

impl Conduct {
    pub fn note(&mut self, lapse: Lapse) {
        if self.lapses.len() < MOST_LAPSES
            && self.known.insert((lapse.subject.clone(), lapse.message.clone()))
        {
            self.lapses.push(lapse);
        }
    }

    /// It becomes a lapse unless the host pays in time.
    pub fn owe(&mut self, session: usize, owed: Owed, since: Duration, lapse: Lapse) {
        let is_known = self.debts.iter().any(|it| (it.session, it.owed) == (session, owed));
        if !is_known && self.debts.len() < MOST_DEBTS {
            self.debts.push(Debt { session, owed, since, went_on: false, lapse });
        }
    }

    /// For every session, since a request may have been taken for another's.
    pub fn pay(&mut self, owed: Owed) {
        self.debts.retain(|it| it.owed != owed);
    }

    /// The server has cancelled a request, and must then get no response.
    pub fn withdraw(&mut self, is_meant: impl Fn(FrameId) -> bool) {
        self.debts.retain(|it| !matches!(it.owed, Owed::Response(request) if is_meant(request)));
    }

    /// A gap may hold whatever was owed.
    pub fn forgive(&mut self) {
        self.debts.clear();
    }

    /// The host sends a request, so it is still there.
    pub fn go_on(&mut self, sessions: &[Session], session: usize, now: Duration) {
        let own = self.debts.iter_mut().filter(|it| it.session == session);
        own.for_each(|it| it.went_on = true);
        self.collect(sessions, |it| it.session == session && now >= it.since + GRACE);
    }

    /// A session has ended, or with `None` the recording. A host may leave at any moment, so only
    /// what it passed over counts.
    pub fn end(&mut self, sessions: &[Session], session: Option<usize>) {
        let has_ended = |debt: &Debt| session.is_none_or(|it| it == debt.session);
        let is_due = |it: &Debt| it.went_on && !matches!(it.owed, Owed::Response(_));
        self.collect(sessions, |it| has_ended(it) && is_due(it));
        self.debts.retain(|it| !has_ended(it));
    }

    fn collect(&mut self, sessions: &[Session], is_due: impl Fn(&Debt) -> bool) {
        let due: Vec<_> = self.debts.extract_if(.., |it| is_due(it)).collect();
        // Among mixed sessions, the host that went on may not be the one that was told or asked.
        let is_sure =
            |it: &Debt| matches!(it.owed, Owed::Page(_)) || !sessions[it.session].is_mixed;
        for debt in due.into_iter().filter(is_sure) {
            self.note(debt.lapse);
        }
    }
}

/// What is wrong with the form of a host's frame, in sentences.
pub fn malformations(frame: &Frame) -> Vec<String> {
    // These are Loupe's limits, or depend on what else was recorded.
    let is_own = |flaw: &Flaw| {
        use Flaw::{AnsweredTwice, TooDeep, TooLarge, Truncated, Unanswered, Unmatched};
        !matches!(flaw, TooLarge | TooDeep | Truncated | Unanswered | Unmatched | AnsweredTwice)
    };
    let flaws = frame.flaws.iter().filter(is_own).filter(|_| !frame.body.trim_ascii().is_empty());
    flaws.map(|flaw| format!("A message is malformed: {}.", flaw.describe())).collect()
}

/// Whether a host can answer this request of a server's without its user, a model or a task.
pub fn is_answered_at_once(method: &str) -> bool {
    !matches!(method, "elicitation/create" | "sampling/createMessage" | "tasks/result")
}
