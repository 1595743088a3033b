//! The tests that the hosts' requirements are made of.

use serde_json::Value;

use super::Seen;
use crate::audit::evidence::{Area, Gap, Purpose};
use crate::audit::rules::Case;
use crate::audit::rules::case::success;
use crate::audit::rules::reading::content::all_texts;
use crate::audit::rules::tally::{Locate, Place};
use crate::oauth::Survey;
use crate::protocol::item::{Item, ItemKind};

/// Without a fault, the requirement is met only if all of the area was seen.
fn within(case: &Case, area: Area, examined: usize, places: Vec<Place>) -> Seen {
    let gaps = case.evidence.gaps.iter().filter(|gap| gap.area == area);
    match gaps.max_by_key(|gap| gap.in_scope) {
        _ if !places.is_empty() => Seen::Places(places),
        Some(gap) if gap.in_scope || examined == 0 => Seen::Gap(gap.clone()),
        None if examined == 0 => Seen::Nothing,
        _ => Seen::Places(places),
    }
}

pub fn each_tool(case: &Case, pointer: &str, holds: impl Fn(&Item) -> bool) -> Seen {
    let broken = case.tools().iter().filter(|tool| !holds(&tool.item));
    let places = broken.map(|tool| tool.at(pointer)).collect();
    within(case, Area::List(ItemKind::Tool), case.tools().len(), places)
}

pub fn each_parameter_name(case: &Case, holds: impl Fn(&str) -> bool) -> Seen {
    each_tool(case, "/inputSchema/properties", |tool| {
        let properties = tool.get("inputSchema")["properties"].as_object();
        properties.into_iter().flatten().all(|(name, _)| holds(name))
    })
}

pub fn most_tools(case: &Case, most: usize) -> Seen {
    let places = case.tools().get(most).map(|extra| Place::from(Some(extra.frame)));
    within(case, Area::List(ItemKind::Tool), case.tools().len(), Vec::from_iter(places))
}

pub fn starts_with_letter(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
}

pub fn each_result(case: &Case, holds: impl Fn(&Value) -> bool) -> Seen {
    let results: Vec<_> =
        case.sent("tools/call").filter_map(|it| Some((it, success(it)?))).collect();
    let places = results.iter().filter(|(_, result)| !holds(result)).map(|(it, _)| it.at(""));
    within(case, Area::Calls, results.len(), places.collect())
}

pub fn characters(result: &Value) -> usize {
    all_texts(result).map(|(_, text)| text.chars().count()).sum()
}

pub fn public_https(case: &Case) -> Seen {
    match case.evidence.is_https {
        Some(true) => Seen::Places(Vec::new()),
        Some(false) => Seen::Places(vec![Place::from(None)]),
        None => {
            Seen::Gap(Gap::left_out(Area::Http, "This server is local; audit the deployed one."))
        }
    }
}

/// A server that asks for a token must lead to an authorization server that has PKCE.
pub fn oauth(case: &Case, takes_fixed_key: bool) -> Seen {
    let place = match &case.evidence.authorization {
        Some(Survey::Published(found)) if found.has_pkce && found.other_issuer.is_none() => {
            if found.two_spellings.is_some() {
                let reason = "It is unknown whether this host takes an issuer that differs by a final slash.";
                return Seen::Gap(Gap::missed(Area::Authorization, reason));
            }
            None
        }
        Some(Survey::Published(found)) => Some(Place::from(found.frame)),
        Some(Survey::Faulty(_, frame)) => Some(Place::from(*frame)),
        Some(Survey::NothingPublished) if !takes_fixed_key => Some(Place::from(None)),
        _ => return within(case, Area::Authorization, 0, Vec::new()),
    };
    Seen::Places(Vec::from_iter(place))
}

pub fn apps_declare_policy(case: &Case) -> Seen {
    let declares =
        |meta: &Value| meta["ui"]["csp"].is_object() || meta["openai/widgetCSP"].is_object();
    let apps: Vec<_> = case.evidence.probes_for(Purpose::ReadApp).collect();
    let broken = apps.iter().filter(|read| {
        success(read).is_some_and(|result| !declares(&result["contents"][0]["_meta"]))
            && !case.listed(read).is_some_and(|listed| declares(listed.item.get("_meta")))
    });
    within(case, Area::Apps, apps.len(), broken.map(|read| read.at("/contents/0")).collect())
}
