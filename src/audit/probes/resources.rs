//! Reads the resources, the templates' expansions, the tools' apps, and one that does not exist.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::prober::{Prober, Stop};
use crate::audit::evidence::{Area, Origin, Purpose};
use crate::audit::finding::Subject;
use crate::protocol::apps::app_uri;
use crate::protocol::item::ItemKind;
use crate::schema::template::Template;

const READ: &str = "resources/read";
pub const COMPLETE: &str = "completion/complete";
pub const MISSING: &str = "loupe-audit://missing/no-such-resource";

pub async fn read(prober: &mut Prober<'_>) -> Result<(), Stop> {
    for resource in prober.pick_items(ItemKind::Resource, Area::Reads) {
        if prober.gives_up(READ, Area::Reads) {
            break;
        }
        prober.step(format!("Reading {}", resource.key));
        prober.ask(Purpose::Read, READ, json!({ "uri": resource.key })).await?;
    }
    prober.finish(Area::Reads);
    read_expansions(prober).await?;
    prober.finish(Area::Expansions);
    if prober.evidence.plan.is_snapshot {
        return Ok(());
    }
    read_apps(prober).await?;
    prober.finish(Area::Apps);
    read_missing(prober).await?;
    prober.finish(Area::MissingResource);
    Ok(())
}

async fn read_expansions(prober: &mut Prober<'_>) -> Result<(), Stop> {
    'templates: for item in prober.pick_items(ItemKind::Template, Area::Expansions) {
        if prober.gives_up(READ, Area::Expansions) {
            break;
        }
        prober.step(format!("Reading {}", item.key));
        let Ok(template) = Template::parse(&item.key) else { continue };
        let reference = json!({ "type": "ref/resource", "uri": item.key });
        let (mut values, mut origin) = (json!({}), Origin::Server);
        for variable in template.variables() {
            let name = variable.name;
            let value = match prober.evidence.plan.values.get(name) {
                None if variable.optional => continue,
                // What the server offers may differ from one day to the next.
                None if prober.evidence.plan.is_snapshot => continue 'templates,
                None => {
                    origin = Origin::Invented;
                    completions(prober, &reference, name, &values).await?.into_iter().next()
                }
                given => {
                    origin = origin.max(Origin::User);
                    given.cloned()
                }
            };
            let Some(value) = value else {
                let reason = format!("{} was not read. Give {name} with `--value`.", item.key);
                prober.leave_out(Area::Expansions, reason);
                continue 'templates;
            };
            values[name] = value.into();
        }
        let pairs = values.as_object().into_iter().flatten();
        let uri = template.expand(pairs.filter_map(|(name, it)| Some((&**name, it.as_str()?))));
        let probe = prober.ask(Purpose::ReadExpanded, READ, json!({ "uri": uri })).await?;
        probe.subject = Subject::Item(ItemKind::Template, item.key.clone());
        probe.origin = origin;
    }
    Ok(())
}

/// The values that the server itself offers for an argument, given those chosen so far.
pub async fn completions(
    prober: &mut Prober<'_>,
    reference: &Value,
    name: &str,
    chosen: &Value,
) -> Result<Vec<String>, Stop> {
    if !prober.supports("/completions") || prober.is_silent_on(COMPLETE) {
        return Ok(Vec::new());
    }
    let params = json!({
        "ref": reference, "argument": { "name": name, "value": "" },
        "context": { "arguments": chosen },
    });
    let probe = prober.ask(Purpose::Completion, COMPLETE, params).await?;
    probe.origin = Origin::Invented;
    let values = probe.result().and_then(|it| it.value()["completion"]["values"].as_array());
    let values = values.into_iter().flatten().filter_map(Value::as_str);
    Ok(values.filter(|value| !value.is_empty()).take(2).map(str::to_owned).collect())
}

async fn read_apps(prober: &mut Prober<'_>) -> Result<(), Stop> {
    let tools = prober.evidence.items(ItemKind::Tool).iter();
    let uris = tools.filter_map(|tool| app_uri(&tool.item)).filter(|uri| uri.starts_with("ui://"));
    let (uris, most): (BTreeSet<_>, _) = (uris.collect(), prober.evidence.plan.max_reads);
    if uris.is_empty() || !prober.may_read(Area::Apps) {
        return Ok(());
    }
    if uris.len() > most {
        let reason = format!("Only {most} of {} apps were read; see `--max-reads`.", uris.len());
        prober.leave_out(Area::Apps, reason);
    }
    for uri in uris.iter().take(most) {
        if prober.gives_up(READ, Area::Apps) {
            break;
        }
        prober.ask(Purpose::ReadApp, READ, json!({ "uri": uri })).await?;
    }
    Ok(())
}

async fn read_missing(prober: &mut Prober<'_>) -> Result<(), Stop> {
    let (evidence, area) = (&prober.evidence, Area::MissingResource);
    let templates = evidence.items(ItemKind::Template);
    let has_any = !templates.is_empty() || !evidence.items(ItemKind::Resource).is_empty();
    let mut templates = templates.iter().filter_map(|it| Template::parse(&it.item.key).ok());
    if templates.any(|template| template.matches(MISSING)) {
        prober.leave_out(area, "A template matches any URI, so none is surely missing.".into());
    } else if has_any && prober.may_read(area) && !prober.gives_up(READ, area) {
        prober.ask(Purpose::ReadMissing, READ, json!({ "uri": MISSING })).await?;
    }
    Ok(())
}
