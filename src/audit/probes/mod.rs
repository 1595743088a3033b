//! Gathers the evidence: asks a server everything that the plan allows, and judges nothing.

mod answer;
mod authorization;
mod calls;
mod capabilities;
mod defects;
mod eras;
mod extensions;
mod http;
mod lists;
mod prober;
mod prompts;
mod resources;
mod sample;
mod traffic;
mod unasked;

use std::ops::Range;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared, pending};
use serde_json::json;

pub use self::eras::{awaits_other_era, gather_other_era};
use self::prober::{Prober, Stop};
use super::consent::Consent;
use super::evidence::{Area, Evidence, Gap, List, Purpose};
use super::plan::{Level, Plan};
use crate::client::{Client, Policy};
use crate::log::frame::FrameId;
use crate::protocol::item::ItemKind;

const UNKNOWN_METHOD: &str = "loupe/no-such-method";
/// Beside the lists.
const KEPT_AREAS: [Area; 5] =
    [Area::Skills, Area::Calls, Area::Reads, Area::Expansions, Area::Renders];
/// What only an audit gathers.
const JUDGED_AREAS: [Area; 10] = [
    Area::Whole,
    Area::Rereads,
    Area::Conformance,
    Area::UnknownMethod,
    Area::Http,
    Area::Authorization,
    Area::OtherEra,
    Area::Apps,
    Area::MissingResource,
    Area::Card,
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// It may quote the server.
    pub label: String,
    pub done: usize,
    /// It grows once the lists are known.
    pub total: usize,
}

/// Whoever follows an audit, and may stop it.
pub struct Watch<'a> {
    pub on_step: &'a dyn Fn(&Step),
    /// Hears of each part that is in. The rest has a `Gap::PENDING`.
    pub on_evidence: &'a dyn Fn(&Evidence),
    /// What the user was shown beforehand. No other tool is called, should the list have changed.
    pub agreed: Option<&'a Consent>,
    /// The frames of earlier audits, which hold requests that were wrong on purpose.
    pub earlier: &'a [Range<FrameId>],
    pub cancelled: Shared<LocalBoxFuture<'static, ()>>,
}

impl<'a> Watch<'a> {
    pub fn new(on_step: &'a dyn Fn(&Step)) -> Self {
        let cancelled = pending().boxed_local().shared();
        Self { on_step, on_evidence: &|_| (), agreed: None, earlier: &[], cancelled }
    }
}

/// Whether a server that failed to connect said enough to be judged.
#[cfg(not(target_arch = "wasm32"))]
pub fn was_reached(client: &Client, error: &crate::client::Error) -> bool {
    use crate::client::Error::{NoCommonVersion, Protocol, Rpc, TimedOut};
    use crate::log::frame::Kind;

    let log = client.log();
    let log = log.borrow();
    matches!(error, Rpc(_) | Protocol(_) | NoCommonVersion(_) | TimedOut(_))
        && log
            .frames_from(client.first_frame())
            .any(|(_, frame)| matches!(frame.kind, Kind::Result | Kind::Error))
}

/// Follows `Client::connect`, failed or not. Until it ends, the client calls only what the plan
/// allows, whoever asks. If [`awaits_other_era`], [`gather_other_era`] comes next.
pub async fn gather(client: &Client, plan: Plan, watch: &Watch<'_>) -> Evidence {
    gather_with(Prober::new(client, plan, watch)).await
}

async fn gather_with(mut prober: Prober<'_>) -> Evidence {
    let judged = if prober.evidence.plan.is_snapshot { &[][..] } else { &JUDGED_AREAS };
    let areas =
        ItemKind::ALL.map(Area::List).into_iter().chain(KEPT_AREAS).chain(judged.iter().copied());
    prober.evidence.gaps = areas.map(|area| Gap::missed(area, Gap::PENDING)).collect();
    let ending = run(&mut prober).await;
    traffic::read(&mut prober).await;
    prober.client.set_audit_policy(Policy::Open);

    let mut evidence = prober.evidence;
    evidence.span.end = prober.client.runtime().now();
    if let Err(stop) = ending {
        stop.record_in(&mut evidence);
    }
    evidence
}

async fn run(prober: &mut Prober<'_>) -> Result<(), Stop> {
    prober.record_greeting()?;
    announce(prober).await;
    // Other lists are asked for even if they are not declared.
    let has_skills = prober.declares(ItemKind::Skill);
    prober.expect_steps(ItemKind::ALL.len() - usize::from(!has_skills));
    for kind in ItemKind::ALL {
        if kind != ItemKind::Skill || has_skills {
            lists::read(prober, kind).await?;
        } else {
            prober.evidence.lists.push(List::new(kind, Vec::new(), true));
            prober.finish(Area::List(kind));
        }
    }
    lists::find_unused_values(prober);
    let evidence = &prober.evidence;
    let tools: Vec<_> = evidence.items(ItemKind::Tool).iter().map(|tool| &tool.item).collect();
    let mut consent = Consent::new(&evidence.plan, &tools, false);
    if let Some(agreed) = prober.watch.agreed {
        consent.keep_to(agreed);
    }
    if prober.is_other_era {
        consent.keep_to_repeatable(&tools);
    }
    let is_reading = evidence.plan.level != Level::ListsOnly;
    let tried = |kind: &ItemKind| evidence.items(*kind).len().min(evidence.plan.max_reads);
    let reads: usize = if is_reading { ItemKind::ALL[1..].iter().map(tried).sum() } else { 0 };
    let is_snapshot = evidence.plan.is_snapshot;
    prober.expect_steps(consent.allowed.len() + reads + if is_snapshot { 0 } else { 4 });
    announce(prober).await;

    calls::call(prober, &consent).await?;
    announce(prober).await;
    resources::read(prober).await?;
    announce(prober).await;
    prompts::render(prober).await?;
    extensions::read_skills(prober).await?;
    if is_snapshot {
        return Ok(());
    }
    announce(prober).await;
    lists::read_again(prober).await?;
    capabilities::probe(prober).await?;
    authorization::probe(prober).await?;
    extensions::find_card(prober).await?;

    // These come last, because some servers do not survive them.
    http::probe(prober).await?;
    prober.step("Sending requests that must be refused".into());
    lists::send_invalid_cursor(prober).await?;
    defects::probe(prober).await?;
    prober.finish(Area::Conformance);
    prober.ask(Purpose::UnknownMethod, UNKNOWN_METHOD, json!({})).await?;
    prober.finish(Area::UnknownMethod);
    prober.finish(Area::Whole);
    eras::decide(prober);
    Ok(())
}

async fn announce(prober: &mut Prober<'_>) {
    traffic::read(prober).await;
    (prober.watch.on_evidence)(&prober.evidence);
}
