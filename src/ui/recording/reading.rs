//! Reads a log behind the user, as it grows, and has the worker judge it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::audit::finding::{Finding, Severity};
use crate::audit::plan::{Controls, Plan};
use crate::audit::recording::{
    Call, Extent, Findings, Judging, Seen, SeenHost, ToolUse, gaps, is_hosts,
};
use crate::log::frame::FrameId;
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::ui::audit::{add_mark, badge};
use crate::ui::state::{Connection, Following, Marks};
use crate::web::host::runtime;
use crate::web::worker::ask;
use crate::worker::audit::{Job, Output};
use crate::workspace::catalog::List;

const MOST_UNNAMED: usize = 20;
const LATEST_CALLS: usize = 8;
/// How far past its answer a handshake's notification is looked for.
const HANDSHAKE_FRAMES: usize = 20;

#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub host: RwSignal<Option<SeenHost>>,
    /// The newest first.
    pub calls: RwSignal<Vec<Call>>,
    pub tools: RwSignal<Vec<ToolUse>>,
    /// Errors and warnings.
    pub findings: RwSignal<Vec<Finding>>,
    pub is_judging: RwSignal<bool>,
    /// Sentences on what failed or is missing, for which no rule has a finding.
    pub gaps: RwSignal<Vec<String>>,
}

#[derive(Default)]
struct Progress {
    seen: Seen,
    is_reading: bool,
    /// The versions of `seen` that the page shows.
    shown: (u64, u64),
    judging: Judging,
    failed_jobs: usize,
    /// What the worker found that no rule names.
    unnamed: BTreeSet<String>,
    found: Findings,
}

type Shared = Rc<RefCell<Progress>>;

impl Reading {
    pub fn follow_log(self, connection: Connection) {
        let progress = Shared::default();
        Effect::new(move || {
            connection.log_version.track();
            connection.following.track();
            if !std::mem::replace(&mut progress.borrow_mut().is_reading, true) {
                spawn_local(self.read(connection, progress.clone()));
            }
        });
    }

    async fn read(self, connection: Connection, shared: Shared) {
        let log = connection.log();
        while !shared.borrow_mut().seen.read(&log.borrow()) {
            runtime().yield_now().await;
        }
        let Some(following) = connection.following.try_get_untracked() else { return };
        let (log, mut progress) = (log.borrow(), shared.borrow_mut());
        // After a reload, the frames of an opened file come later.
        if matches!(following, Following::No | Following::Ended) && log.next_id() > FrameId(0) {
            progress.seen.finish();
        }
        let seen = &progress.seen;
        if seen.version != progress.shown.0 {
            self.show_server(connection, seen, &log);
        }
        if seen.calls_version != progress.shown.1 {
            self.calls.set(seen.calls().iter().rev().take(LATEST_CALLS).cloned().collect());
            self.tools.set(seen.tools());
        }
        (progress.shown, progress.is_reading) = ((seen.version, seen.calls_version), false);
        if !self.is_judging.get_untracked() {
            self.is_judging.set(true);
            spawn_local(self.judge(connection, shared.clone()));
        }
    }

    fn show_server(self, connection: Connection, seen: &Seen, log: &Log) {
        self.host.set(seen.host().cloned());
        connection.handshake.set(seen.greeting().map(|answer| {
            let mut after = log.frames_from(answer).take(HANDSHAKE_FRAMES);
            let last = after
                .find(|(_, it)| it.method == "notifications/initialized")
                .map_or(answer, |it| it.0);
            (log.get(answer).and_then(|it| it.partner).unwrap_or(answer), FrameId(last.0 + 1))
        }));
        connection.server.set(seen.server().cloned());
        for kind in ItemKind::ALL {
            let list = seen.list(kind);
            connection.list(kind).set(match list.extent {
                Extent::NeverAsked | Extent::NotGiven => List::recorded(None, None),
                Extent::Partial => {
                    List::recorded(Some(&list.items), Some("The host has not read every page."))
                }
                Extent::Whole => {
                    let problem = list
                        .is_outdated
                        .then_some("The server announced a change after the host had read it.");
                    List::recorded(Some(&list.items), problem)
                }
            });
        }
    }

    async fn judge(self, connection: Connection, shared: Shared) {
        let (log, plan) = (connection.log(), Plan { controls: Controls::Page, ..Plan::default() });
        let next_job = || {
            let Progress { seen, judging, .. } = &mut *shared.borrow_mut();
            judging.next_job(seen, &log.borrow(), &plan)
        };
        while let Some(job) = next_job() {
            let judged = ask(Job::Recording(job.into())).await;
            if self.findings.is_disposed() {
                return;
            }
            let mut progress = shared.borrow_mut();
            match judged {
                Ok(Output::Recorded((found, unnamed))) => {
                    let room = MOST_UNNAMED.saturating_sub(progress.unnamed.len());
                    progress.unnamed.extend(unnamed.into_iter().take(room));
                    if progress.found.add(found) {
                        self.show_findings(connection, &progress.found);
                    }
                }
                _ => progress.failed_jobs += 1,
            }
        }
        let progress = shared.borrow();
        let (seen, log) = (&progress.seen, log.borrow());
        // A host that has only just begun has missed nothing yet.
        let is_growing =
            matches!(connection.following.get_untracked(), Following::Live | Following::Reading);
        let is_early =
            is_growing && seen.calls().is_empty() && gaps::cause_of_silence(&log).is_none();
        let mut all = gaps::failures(seen);
        if !is_early && log.next_id() > FrameId(0) {
            all.extend(gaps::holes(seen, &log, progress.judging.skipped + progress.failed_jobs));
        }
        all.extend(progress.unnamed.iter().cloned());
        self.gaps.maybe_update(|shown| std::mem::replace(shown, all.clone()) != all);
        self.is_judging.set(false);
    }

    fn show_findings(self, connection: Connection, found: &Findings) {
        let mut findings =
            Vec::from_iter(found.all.iter().filter(|it| it.severity > Severity::Info).cloned());
        findings.sort_by_key(|it| (std::cmp::Reverse(it.severity), it.rule.clone()));
        let mut marks = Marks::default();
        for finding in &findings {
            let whose = if is_hosts(finding) { "The host's mistake: " } else { "" };
            add_mark(
                &mut marks,
                &Finding { message: format!("{whose}{}", finding.message), ..finding.clone() },
            );
        }
        connection.marks.set(marks);
        connection.audit_badge.set(badge(&Vec::from_iter(findings.iter().map(|it| it.severity))));
        self.findings.set(findings);
    }
}
