//! Gathers the evidence: asks a server everything that the plan allows, and judges nothing.

mod answer;
mod calls;
mod http;
mod lists;
mod prober;
mod prompts;
mod resources;
mod sample;
mod traffic;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared, pending};
use serde_json::json;

use self::prober::{Prober, Stop};
#[cfg(target_arch = "wasm32")]
pub use self::traffic::FlawedFrames;
use super::consent::Consent;
use super::evidence::{Area, Evidence, Gap, Purpose};
use super::plan::{Level, Plan};
use crate::client::{Client, Policy};
use crate::protocol::item::ItemKind;

const UNKNOWN_METHOD: &str = "loupe/no-such-method";
/// Beside the lists.
const AREAS: [Area; 9] = [
    Area::Whole,
    Area::UnknownMethod,
    Area::Http,
    Area::Calls,
    Area::Apps,
    Area::Reads,
    Area::Expansions,
    Area::MissingResource,
    Area::Renders,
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
    pub cancelled: Shared<LocalBoxFuture<'static, ()>>,
}

impl<'a> Watch<'a> {
    pub fn new(on_step: &'a dyn Fn(&Step)) -> Self {
        let cancelled = pending().boxed_local().shared();
        Self { on_step, on_evidence: &|_| (), agreed: None, cancelled }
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
/// allows, whoever asks.
pub async fn gather(client: &Client, plan: Plan, watch: &Watch<'_>) -> Evidence {
    let mut prober = Prober::new(client, plan, watch);
    let areas = ItemKind::ALL.map(Area::List).into_iter().chain(AREAS);
    prober.evidence.gaps = areas.map(|area| Gap { area, reason: Gap::PENDING.into() }).collect();
    let ending = run(&mut prober, watch.agreed).await;
    traffic::read(&mut prober).await;
    client.set_audit_policy(Policy::Open);

    let mut evidence = prober.evidence;
    if let Err(Stop(reason)) = ending {
        let unreached = evidence.gaps.iter_mut().filter(|gap| gap.reason == Gap::PENDING);
        unreached.for_each(|gap| reason.clone_into(&mut gap.reason));
        evidence.stopped = Some(reason);
    }
    evidence
}

async fn run(prober: &mut Prober<'_>, agreed: Option<&Consent>) -> Result<(), Stop> {
    prober.record_greeting()?;
    announce(prober).await;
    prober.expect_steps(ItemKind::ALL.len() + 2);
    for kind in ItemKind::ALL {
        lists::read(prober, kind).await?;
    }
    let evidence = &prober.evidence;
    let tools: Vec<_> = evidence.items(ItemKind::Tool).iter().map(|tool| &tool.item).collect();
    let mut consent = Consent::new(&evidence.plan, &tools, false);
    if let Some(agreed) = agreed {
        consent.keep_to(agreed);
    }
    let is_reading = evidence.plan.level != Level::ListsOnly;
    let tried = |kind: &ItemKind| evidence.items(*kind).len().min(evidence.plan.max_reads);
    let reads: usize = ItemKind::ALL[1..].iter().filter(|_| is_reading).map(tried).sum();
    prober.expect_steps(consent.allowed.len() + reads);
    announce(prober).await;

    calls::call(prober, &consent).await?;
    announce(prober).await;
    resources::read(prober).await?;
    announce(prober).await;
    prompts::render(prober).await?;
    announce(prober).await;

    // These come last, because some servers do not survive them.
    http::probe(prober).await?;
    prober.step("Sending an unknown method".into());
    prober.ask(Purpose::UnknownMethod, UNKNOWN_METHOD, json!({})).await?;
    prober.finish(Area::UnknownMethod);
    prober.finish(Area::Whole);
    Ok(())
}

async fn announce(prober: &mut Prober<'_>) {
    traffic::read(prober).await;
    (prober.watch.on_evidence)(&prober.evidence);
}
