//! Reads the files of each skill, and looks for the server's card.

use std::time::Duration;

use serde_json::json;

use super::answer::clause;
use super::prober::{Prober, Stop};
use crate::audit::evidence::{Area, Purpose};
use crate::audit::finding::Subject;
use crate::client::Error;
use crate::content::skill::Skill;
use crate::protocol::item::ItemKind;
use crate::protocol::server::Transport;
use crate::wire::seam::RouteCause;

const READ: &str = "resources/read";
const GET: &str = "skills/get";
/// Some servers never answer a path that they do not know.
const CARD_TIME: Duration = Duration::from_secs(3);

pub async fn read_skills(prober: &mut Prober<'_>) -> Result<(), Stop> {
    let most = prober.evidence.plan.max_reads;
    'skills: for item in prober.pick_items(ItemKind::Skill, Area::Skills) {
        prober.step(format!("Reading {}", item.key));
        let subject = Subject::Item(ItemKind::Skill, item.key.clone());
        let files = Skill(item.json.value()).files();
        if files.len() > most {
            let (key, count) = (&item.key, files.len());
            let reason =
                format!("Only {most} of the {count} files of {key} were read; see `--max-reads`.");
            prober.leave_out(Area::Skills, reason);
        }
        let reads = files.into_iter().take(most).map(|uri| (Purpose::ReadSkill, READ, uri));
        let get =
            (!prober.evidence.plan.is_snapshot).then_some((Purpose::GetSkill, GET, &*item.key));
        for (purpose, method, uri) in reads.chain(get) {
            if prober.gives_up(method, Area::Skills) {
                break 'skills;
            }
            prober.ask(purpose, method, json!({ "uri": uri })).await?.subject = subject.clone();
        }
    }
    prober.finish(Area::Skills);
    Ok(())
}

/// A card is optional, so an audit is whole without an answer.
pub async fn find_card(prober: &mut Prober<'_>) -> Result<(), Stop> {
    // A simple HTTP+SSE server takes any GET for a new client, and leaves the old one.
    let is_sse = prober.client.server().is_some_and(|server| server.transport == Transport::Sse);
    if !prober.is_other_era && !is_sse {
        let why = match prober
            .within(prober.evidence.plan.timeout.min(CARD_TIME), prober.client.card(true))
            .await?
        {
            Some(Ok(card)) => {
                prober.evidence.card = card;
                None
            }
            // A card must be sent with CORS headers, and a 404 seldom is.
            Some(Err(Error::Route(error))) if error.cause == RouteCause::Opaque => None,
            Some(Err(error)) => Some(clause(&error)),
            None => Some("no response came in time".to_owned()),
        };
        if let Some(why) = why {
            prober.leave_out(
                Area::Card,
                format!("It is unknown whether the server has a card: {why}."),
            );
        }
    }
    prober.finish(Area::Card);
    Ok(())
}
