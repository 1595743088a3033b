//! Reads every page of a list, twice, whether the server declares it or not.

use serde_json::json;

use super::answer::{self, clause};
use super::prober::{Prober, Stop};
use crate::audit::evidence::{Answer, Area, List, Listed, Purpose, without_items};
use crate::client::{Error, Incomplete, Listing, Page};
use crate::log::frame::{FrameId, Kind};
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::code;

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
    let is_declared = prober.evidence.server.as_ref().is_some_and(|server| server.declares(kind));
    match &first.incomplete {
        Some(why) if list.items.is_empty() && is_absent(why, is_declared) => {}
        Some(why) => {
            list.complete = false;
            let why = match why {
                Incomplete::Failed(Error::Rpc(error)) => {
                    format!("it failed with error {}", error.code().unwrap_or_default())
                }
                Incomplete::Failed(Error::Http { head, .. }) => format!("HTTP {}", head.status),
                Incomplete::Failed(error) => clause(error),
                other => clause(&Error::Limit(other.to_string())),
            };
            prober.leave_out(Area::List(kind), format!("{method} was not read whole: {why}."));
        }
        None => {}
    }
    if let Some(Incomplete::RepeatedCursor(frame)) = first.incomplete {
        list.repeated_cursor = Some(frame);
    }
    prober.evidence.lists.push(list);
    prober.finish(Area::List(kind));
    if let Some(why) = first.incomplete {
        return survive(prober, kind, why).await;
    }

    let second = pages(prober, kind).await?;
    if let Some(why) = second.incomplete {
        return survive(prober, kind, why).await;
    }
    let change_announced = was_change_announced(prober, kind, start);
    if let Some(list) = prober.evidence.lists.last_mut() {
        list.reread = Some(second.items.into_iter().map(|item| item.key).collect());
        list.change_announced = change_announced;
    }
    Ok(())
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
        let mut probe = answer::probe(Purpose::Page, kind.list_method(), params, outcome);
        if let Answer::Result(result) = &mut probe.answer {
            *result = without_items(kind, result);
        }
        prober.evidence.probes.push(probe);
    }
    Ok(listing)
}

fn was_change_announced(prober: &Prober, kind: ItemKind, since: FrameId) -> bool {
    prober.client.log().borrow().frames_from(since).any(|(_, frame)| {
        frame.kind == Kind::Notification && ItemKind::changed_by(frame.method).any(|it| it == kind)
    })
}
