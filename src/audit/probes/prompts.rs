//! Renders each prompt with markers, with other values where those do not show, and with too few.

use serde_json::{Value, json};

use super::prober::{Prober, Stop};
use super::resources::completions;
use crate::audit::evidence::{Area, Origin, ProbeAnswer, Purpose};
use crate::protocol::item::{Item, ItemKind};
use crate::wire::json::Json;

const GET: &str = "prompts/get";
const MARKER: &str = "loupe_marker_";
/// Each argument may cost three more requests.
const MOST_VARIED: usize = 20;

pub async fn render(prober: &mut Prober<'_>) -> Result<(), Stop> {
    for prompt in prober.pick_items(ItemKind::Prompt, Area::Renders) {
        if prober.gives_up(GET, Area::Renders) {
            break;
        }
        prober.step(format!("Getting {}", prompt.key));
        render_one(prober, &prompt).await?;
    }
    prober.finish(Area::Renders);
    Ok(())
}

async fn render_one(prober: &mut Prober<'_>, prompt: &Item) -> Result<(), Stop> {
    let declared = prompt.get("arguments").as_array().map_or(&[][..], Vec::as_slice);
    let mut names: Vec<_> = declared.iter().filter_map(|it| it["name"].as_str()).collect();
    // So that a snapshot does not depend on the order of the arguments.
    names.sort_unstable();
    let mut arguments = json!({});
    for (index, name) in names.iter().enumerate() {
        let given = prober.evidence.plan.values.get(*name).cloned();
        arguments[name] = given.unwrap_or_else(|| format!("{MARKER}{:03}", index + 1)).into();
    }
    let first = prober.evidence.probes.len();
    let mut answer = get(prober, Purpose::Render, prompt, &arguments).await?;
    if matches!(answer, ProbeAnswer::Error(_))
        && names.iter().any(|name| is_marker(&arguments[name]))
    {
        // It may want a number, or one of the values that it offers itself.
        let mut likelier = json!({});
        for name in &names {
            likelier[name] = if is_marker(&arguments[name]) {
                let offered = offers(prober, prompt, name, &likelier).await?;
                offered.first().map_or("1", String::as_str).into()
            } else {
                arguments[name].clone()
            };
        }
        let second = prober.evidence.probes.len();
        answer = get(prober, Purpose::RenderRefused, prompt, &likelier).await?;
        if matches!(answer, ProbeAnswer::Result(_)) {
            prober.evidence.probes[first].purpose = Purpose::RenderRefused;
            prober.evidence.probes[second].purpose = Purpose::Render;
            arguments = likelier;
        }
    }
    match answer {
        _ if prober.evidence.plan.is_snapshot => return Ok(()),
        ProbeAnswer::Result(result) => vary(prober, prompt, &arguments, &result).await?,
        ProbeAnswer::Error(_) | ProbeAnswer::Unusable(_) => {}
        ProbeAnswer::Silence(_) | ProbeAnswer::Unobserved(_) | ProbeAnswer::Question => {
            return Ok(());
        }
    }
    let required = declared.iter().find(|argument| argument["required"] == true);
    if let (Some(name), Some(rest)) =
        (required.and_then(|it| it["name"].as_str()), arguments.as_object_mut())
    {
        rest.shift_remove(name);
        get(prober, Purpose::RenderIncomplete, prompt, &arguments).await?;
    }
    Ok(())
}

/// Tries other values for each argument that the messages do not plainly show.
async fn vary(
    prober: &mut Prober<'_>,
    prompt: &Item,
    arguments: &Value,
    result: &Json,
) -> Result<(), Stop> {
    let messages = result.member("messages");
    let shows = |value: &Value| {
        let text = messages.as_ref().map_or("", Json::text);
        is_marker(value) && value.as_str().is_some_and(|marker| text.contains(marker))
    };
    let unseen = arguments.as_object().into_iter().flatten().filter(|(_, value)| !shows(value));
    for (name, value) in unseen.take(MOST_VARIED) {
        let mut others = offers(prober, prompt, name, arguments).await?;
        others.extend(["2", "true", "false"].map(str::to_owned));
        for other in others.into_iter().filter(|other| value != other).take(3) {
            if prober.is_silent_on(GET) {
                return Ok(());
            }
            let mut varied = arguments.clone();
            varied[name] = other.into();
            let answer = get(prober, Purpose::RenderVaried, prompt, &varied).await?;
            if matches!(answer, ProbeAnswer::Result(result) if result.member("messages") != messages)
            {
                break;
            }
        }
    }
    Ok(())
}

fn is_marker(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(MARKER))
}

async fn offers(
    prober: &mut Prober<'_>,
    prompt: &Item,
    name: &str,
    chosen: &Value,
) -> Result<Vec<String>, Stop> {
    completions(prober, &json!({ "type": "ref/prompt", "name": prompt.key }), name, chosen).await
}

async fn get(
    prober: &mut Prober<'_>,
    purpose: Purpose,
    prompt: &Item,
    arguments: &Value,
) -> Result<ProbeAnswer, Stop> {
    let params = json!({ "name": prompt.key, "arguments": arguments });
    let given = &prober.evidence.plan.values;
    let origins = arguments.as_object().into_iter().flatten().map(|(name, value)| {
        if given.get(name).is_some_and(|it| value == it) { Origin::User } else { Origin::Invented }
    });
    let origin = origins.max().unwrap_or(Origin::Server);
    let probe = prober.ask(purpose, GET, params).await?;
    probe.origin = origin;
    Ok(probe.answer.clone())
}
