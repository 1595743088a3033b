//! Reads every page of each list, declared or not, and of a declared list a second time.

use std::collections::BTreeSet;

use serde_json::json;

use super::answer::clause;
use super::prober::{Prober, Stop};
use crate::audit::evidence::{Area, List, Listed, Probe, ProbeAnswer, Purpose, without_items};
use crate::audit::phrases::nearest_name;
use crate::client::{Error, Incomplete, Listing, Page};
use crate::log::frame::{FrameId, Kind};
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::code;
use crate::schema::template::Template;

pub async fn read(prober: &mut Prober<'_>, kind: ItemKind) -> Result<(), Stop> {
    prober.step(format!("Listing {}s", kind.noun()));
    let (method, start) = (kind.list_method(), prober.next_frame());
    let first = pages(prober, kind).await?;
    let mut list = List::new(kind, Vec::with_capacity(first.items.len()), true);
    let mut items = first.items.into_iter();
    for page in &first.pages {
        let frame = page.outcome.response.unwrap_or(start);
        let listed = items.by_ref().take(page.count).enumerate();
        list.items.extend(listed.map(|(index, item)| Listed { item, frame, index }));
    }
    let is_declared = prober.declares(kind);
    match &first.incomplete {
        Some(why) if list.items.is_empty() && is_absent(why, is_declared) => {}
        Some(why) => {
            list.complete = false;
            prober.miss(Area::List(kind), format!("{method} was not read whole: {}.", cause(why)));
        }
        None => {}
    }
    if let Some(Incomplete::RepeatedCursor(frame)) = first.incomplete {
        list.repeated_cursor = Some(frame);
    }
    prober.evidence.lists.push(list);
    prober.finish(Area::List(kind));
    match first.incomplete {
        Some(why) => survive(prober, kind, why).await,
        None => Ok(()),
    }
}

/// A misspelt name would quietly leave an invented value in the place of the user's.
pub fn find_unused_values(prober: &mut Prober) {
    let (evidence, plan) = (&prober.evidence, &prober.evidence.plan);
    let wanted = plan.values.keys().filter(|name| !plan.spare_values.contains(*name));
    let wanted: Vec<_> = wanted.cloned().collect();
    if wanted.is_empty() || !ItemKind::ALL.into_iter().all(|kind| evidence.is_whole(kind)) {
        return;
    }
    let mut known = BTreeSet::new();
    for Listed { item, .. } in evidence.lists.iter().flat_map(|list| &list.items) {
        known.extend(item.parameter_names().into_iter().map(str::to_owned));
        if let (ItemKind::Template, Ok(template)) = (item.kind, Template::parse(&item.key)) {
            known.extend(template.variables().into_iter().map(|it| it.name.to_owned()));
        }
    }
    for name in wanted.into_iter().filter(|name| !known.contains(name)) {
        let hint = nearest_name(&name, &known);
        prober.miss(
            Area::Values,
            format!("No tool, prompt or template takes the value {name}{hint}."),
        );
    }
}

/// After the calls and reads, since those are what tends to change a list.
pub async fn read_again(prober: &mut Prober<'_>) -> Result<(), Stop> {
    prober.step("Listing again".into());
    for (index, kind) in ItemKind::ALL.into_iter().enumerate() {
        let method = kind.list_method();
        let mut earlier =
            prober.evidence.probes_for(Purpose::Page).filter(|it| it.method == method);
        let is_served = earlier.next().is_some_and(|page| page.result().is_some());
        drop(earlier);
        if !is_served || !prober.declares(kind) || !prober.evidence.is_whole(kind) {
            continue;
        }
        let second = pages(prober, kind).await?;
        if let Some(why) = second.incomplete {
            let reason = format!("{method} could not be read a second time: {}.", cause(&why));
            prober.miss(Area::Rereads, reason);
            survive(prober, kind, why).await?;
            continue;
        }
        let change_announced = was_change_announced(prober, kind, prober.traffic.start);
        let list = &mut prober.evidence.lists[index];
        list.reread = Some(second.items.into_iter().map(|item| item.key).collect());
        list.change_announced = change_announced;
    }
    prober.finish(Area::Rereads);
    Ok(())
}

/// Only a list that gives out cursors has any to check.
pub async fn send_invalid_cursor(prober: &mut Prober<'_>) -> Result<(), Stop> {
    for method in ItemKind::ALL.map(ItemKind::list_method) {
        let is_paged =
            |page: &Probe| page.method == method && page.params.member("cursor").is_some();
        if prober.evidence.probes_for(Purpose::Page).any(is_paged) {
            let params = json!({ "cursor": "loupe-no-such-cursor" });
            prober.ask(Purpose::InvalidCursor, method, params).await?;
        }
    }
    Ok(())
}

fn cause(why: &Incomplete) -> String {
    match why {
        Incomplete::Failed(Error::Rpc(error)) => {
            format!("it failed with error {}", error.code().unwrap_or_default())
        }
        Incomplete::Failed(error) => clause(error),
        other => clause(&Error::Limit(other.to_string())),
    }
}

/// However a server turns down a list that it does not declare, it has no such list.
fn is_absent(why: &Incomplete, is_declared: bool) -> bool {
    match why {
        Incomplete::Failed(Error::Rpc(error)) if error.code() == Some(code::METHOD_NOT_FOUND) => {
            true
        }
        Incomplete::Failed(Error::Rpc(_) | Error::Http { .. }) | Incomplete::NotAList => {
            !is_declared
        }
        _ => false,
    }
}

async fn survive(prober: &mut Prober<'_>, kind: ItemKind, why: Incomplete) -> Result<(), Stop> {
    match why {
        Incomplete::Failed(error) => prober.survive(kind.list_method(), &error).await,
        _ => Ok(()),
    }
}

/// Reads a list once, and adds its pages to the evidence.
async fn pages(prober: &mut Prober<'_>, kind: ItemKind) -> Result<Listing, Stop> {
    let start = prober.next_frame();
    let listing = prober.within(prober.longest_wait(), prober.client.list(kind)).await?;
    let listing = listing.unwrap_or_else(|| {
        let outcome = prober.overdue(start);
        let incomplete = outcome.result.clone().err().map(Incomplete::Failed);
        Listing { items: vec![], pages: vec![Page { cursor: None, outcome, count: 0 }], incomplete }
    });
    for page in &listing.pages {
        let params = page.cursor.as_ref().map_or(json!({}), |cursor| json!({ "cursor": cursor }));
        let outcome = page.outcome.clone();
        let probe = prober.record(Purpose::Page, kind.list_method(), params, outcome);
        if let ProbeAnswer::Result(result) = &mut probe.answer {
            *result = without_items(kind, result);
        }
    }
    Ok(listing)
}

fn was_change_announced(prober: &Prober, kind: ItemKind, since: FrameId) -> bool {
    prober.client.log().borrow().frames_from(since).any(|(_, frame)| {
        frame.kind == Kind::Notification && ItemKind::changed_by(frame.method).any(|it| it == kind)
    })
}
