//! A connection's audit: running it, and what came of it.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{Either, select};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::options::Options;
use crate::audit::baseline::change::Comparison;
use crate::audit::consent::Consent;
use crate::audit::evidence::Evidence;
use crate::audit::finding::{Finding, Report};
use crate::audit::passive::Noticed;
use crate::audit::plan::{Ignore, Level, Plan};
use crate::audit::probes::{self, Step, Watch};
use crate::client::Client;
use crate::log::frame::FrameId;
use crate::protocol::item::ItemKind;
use crate::ui::access::without_sign_in;
use crate::ui::format;
use crate::ui::state::Connection;
use crate::ui::widgets::{confirm, or_toast};
use crate::web::host::runtime;
use crate::web::worker::ask;
use crate::worker::audit::{Job, Output};

/// Between two judgements of an audit that is still running.
const LIVE_PAUSE: Duration = Duration::from_millis(120);

#[derive(Clone, Copy)]
pub struct AuditState {
    /// Of the latest audit, until the server restarts or changes.
    pub evidence: RwSignal<Option<Arc<Evidence>>>,
    pub running: RwSignal<bool>,
    pub comparison: RwSignal<Option<Arc<Comparison>>>,
    pub(super) connection: Connection,
    pub(super) options: Options,
    /// It stays through a restart, for the user who is working through it.
    pub(super) report: RwSignal<Option<Arc<Report>>>,
    /// What the report was made from, and when. `None` while the report is still growing.
    pub(super) source: RwSignal<Option<(Arc<Evidence>, Duration)>>,
    pub(super) step: RwSignal<Step>,
    /// What ordinary use has shown in the handshake and the lists.
    pub(super) in_lists: RwSignal<Vec<Finding>>,
    /// The same, in the rest of the traffic.
    pub(super) in_use: RwSignal<Vec<Noticed>>,
    /// An index into `VIEWS`.
    pub(super) view: RwSignal<usize>,
    /// The id of the one rule whose findings are shown.
    pub(super) rule: RwSignal<Option<String>>,
    /// The frames of each audit.
    pub(super) probed: StoredValue<Vec<Range<FrameId>>>,
    canceller: StoredValue<Option<oneshot::Sender<()>>>,
}

impl Default for AuditState {
    fn default() -> Self {
        let connection: Connection = expect_context();
        Self {
            connection,
            options: Options::of(connection),
            evidence: RwSignal::default(),
            running: RwSignal::default(),
            comparison: RwSignal::default(),
            report: RwSignal::default(),
            source: RwSignal::default(),
            step: RwSignal::default(),
            in_lists: RwSignal::default(),
            in_use: RwSignal::default(),
            view: RwSignal::default(),
            rule: RwSignal::default(),
            probed: StoredValue::default(),
            canceller: StoredValue::new(None),
        }
    }
}

impl AuditState {
    pub fn of(connection: &Connection) -> Self {
        connection.state()
    }

    /// What was found before a restart says nothing of the program that runs now.
    pub(super) fn follow_server(self) {
        let connection = self.connection;
        let forget = move |(): &(), _: Option<&()>, _| {
            self.in_lists.set(Vec::new());
            self.in_use.set(Vec::new());
        };
        Effect::watch(move || connection.handshake.track(), forget, false);
        Effect::watch(move || connection.client.track(), move |(), _, _| self.cancel(), false);
        // An audit that is running has its own evidence of any change.
        let outdate = move |(): &(), _: Option<&()>, _| {
            if !self.running.get_untracked() {
                self.evidence.set(None);
                self.comparison.set(None);
            }
        };
        Effect::watch(move || connection.changed.track(), outdate, false);
        Effect::watch(move || self.in_use.track(), move |(), _, _| self.judge_again(), false);
    }

    /// Asks first, if any tool would be called.
    pub fn start(self) {
        let Some(plan) = or_toast(untrack(|| self.options.plan())) else { return };
        if self.running.get_untracked() {
            return;
        }
        self.running.set(true);
        self.step.set(Step::default());
        let quiet = without_sign_in(&self.connection);
        spawn_local(async move {
            let _quiet = quiet;
            if let Some(client) = self.catch_up(&plan).await
                && let Some(consent) = self.consent(&plan).await
            {
                self.run(&client, plan, &consent).boxed_local().await;
            }
            self.running.try_set(false);
        });
    }

    /// The server may have been redeployed, and the audit must begin with what it is now.
    async fn catch_up(self, plan: &Plan) -> Option<Client> {
        let before = self.connection.handshake.get_untracked();
        let refusal = |error| format!("The audit did not begin. {error}");
        let client = or_toast(self.connection.greeted().await.map_err(refusal));
        if let Some(client) = &client
            && (plan.level == Level::CallReadOnly || !plan.calls.is_empty())
        {
            client.list(ItemKind::Tool).await;
        }
        if client.is_none() || self.connection.handshake.try_get_untracked()? != before {
            self.evidence.try_set(None);
        }
        client
    }

    pub(super) fn cancel(self) {
        self.canceller.set_value(None);
    }

    /// `None` if the user declines.
    async fn consent(self, plan: &Plan) -> Option<Consent> {
        let tools = self.connection.list(ItemKind::Tool).read_untracked().items.clone();
        let is_locked = self.connection.locked.get_untracked();
        let consent = Consent::new(plan, &Vec::from_iter(tools.iter()), is_locked);
        if consent.allowed.is_empty() {
            return Some(consent);
        }
        let mut text =
            "A read-only mark is the server's own claim. The audit will call:\n".to_owned();
        if plan.level != Level::CallReadOnly {
            text = "The audit will call:\n".to_owned();
        }
        text.extend(consent.allowed.iter().map(|name| format!("\n• {}", format::name(name))));
        if !consent.withheld.is_empty() {
            text += "\n\nIt will not call:\n";
            let line =
                |(name, why): &(String, String)| format!("\n• {}: {why}", format::name(name));
            text.extend(consent.withheld.iter().map(line));
        }
        let title = format!("Call {}?", format::plural(consent.allowed.len(), "tool"));
        confirm(&title, &text, "Call and audit").await.then_some(consent)
    }

    async fn run(self, client: &Client, plan: Plan, consent: &Consent) {
        let (canceller, cancelled) = oneshot::channel();
        self.canceller.set_value(Some(canceller));
        self.evidence.set(None);
        self.source.set(None);
        self.report.set(None);
        self.comparison.set(None);

        let earlier = self.probed.get_value();
        let first = client.log().borrow().next_id();
        let unjudged = Cell::new(None);
        let on_step = |step: &Step| _ = self.step.try_set(step.clone());
        let watch = Watch {
            on_evidence: &|evidence| unjudged.set(Some(evidence.clone())),
            agreed: Some(consent),
            earlier: &earlier,
            cancelled: cancelled.map(drop).boxed_local().shared(),
            ..Watch::new(&on_step)
        };
        let mut gathering = pin!(async {
            let mut evidence = probes::gather(client, plan, &watch).await;
            if probes::awaits_other_era(&evidence)
                && let Some(io) = self.connection.another_io()
            {
                unjudged.set(Some(evidence.clone()));
                probes::gather_other_era(client, io, &mut evidence, &watch).await;
            }
            evidence
        });
        let mut evidence = loop {
            if let Either::Left((whole, _)) =
                select(&mut gathering, runtime().sleep(LIVE_PAUSE)).await
            {
                break whole;
            }
            let Some(so_far) = unjudged.take() else { continue };
            // Withdrawing a job restarts the worker, so it is seen through.
            let judging = pin!(self.judge(Arc::new(so_far)));
            if let Either::Left((whole, judging)) = select(&mut gathering, judging).await {
                judging.await;
                break whole;
            }
        };
        let frames = first..client.log().borrow().next_id();
        self.probed.try_update_value(|probed| probed.push(frames));
        self.in_use.try_update(|seen| seen.retain(|it| !it.was_repeated_in(&evidence)));
        evidence.noticed = self.seen_in_use();
        let evidence = Arc::new(evidence);
        on_step(&Step { label: "Judging".into(), done: 1, total: 1 });
        if self.judge(evidence.clone()).await {
            self.source.try_set(Some((evidence.clone(), runtime().now())));
        } else {
            self.report.try_set(None);
        }
        if self.connection.client.try_get_untracked().flatten().is_some_and(|now| now.is(client)) {
            self.evidence.set(Some(evidence));
        }
    }

    fn seen_in_use(self) -> Vec<Finding> {
        let seen = self.in_use.try_get_untracked().unwrap_or_default();
        seen.into_iter().map(|it| it.finding).collect()
    }

    /// False if the worker failed, which the user is told.
    async fn judge(self, evidence: Arc<Evidence>) -> bool {
        let Some(Output::Report(report)) = or_toast(ask(Job::Judge(evidence)).await) else {
            return false;
        };
        self.report.try_set(Some(Arc::new(report)));
        true
    }

    /// Applies the options that only judge, and what use has shown since. Nothing is sent.
    pub(super) fn judge_again(self) {
        let (Some((evidence, time)), Ok(now)) =
            (self.source.get_untracked(), untrack(|| self.options.plan()))
        else {
            return;
        };
        let Plan { expect, ignore, slow, max_tokens, hosts, .. } = now;
        let plan = Plan { expect, ignore, slow, max_tokens, hosts, ..evidence.plan.clone() };
        let is_current = self.evidence.read_untracked().is_some();
        let noticed = if is_current { self.seen_in_use() } else { evidence.noticed.clone() };
        if plan != evidence.plan || noticed != evidence.noticed {
            let mut evidence = Evidence { noticed, ..(*evidence).clone() };
            evidence.set_plan(plan);
            let evidence = Arc::new(evidence);
            self.source.set(Some((evidence.clone(), time)));
            spawn_local(async move { _ = self.judge(evidence).await });
        }
    }

    /// The findings of ordinary use that are not ignored, with every frame that shows one.
    pub(super) fn each_noticed(self, mut visit: impl FnMut(&Finding)) {
        let ignore = self.options.ignored();
        let in_use = self.in_use.read();
        for finding in self.in_lists.read().iter().chain(in_use.iter().map(|it| &it.finding)) {
            if !Ignore::any_hides(&ignore, finding) {
                visit(finding);
            }
        }
    }

    /// The same, each once, and the gravest first.
    pub(super) fn noticed(self) -> Vec<Finding> {
        let (mut seen, mut findings) = (BTreeSet::new(), Vec::new());
        self.each_noticed(|finding| {
            if seen.insert(format!("{} {}", finding.subject, finding.message)) {
                findings.push(finding.clone());
            }
        });
        gravest_first(findings)
    }
}

pub fn gravest_first(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}
