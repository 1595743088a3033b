//! Calls the tools that the user has agreed to, and no others.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::prober::{Prober, Stop};
use super::sample::{self, Fill};
use crate::audit::consent::{Consent, is_repeatable};
use crate::audit::evidence::{Area, Origin, ProbeAnswer, Purpose};
use crate::audit::plan::{Level, Plan};
use crate::protocol::item::{Item, ItemKind};

/// How many withheld tools a report names.
const MOST_NAMED: usize = 20;

pub async fn call(prober: &mut Prober<'_>, consent: &Consent) -> Result<(), Stop> {
    let listed = prober.evidence.items(ItemKind::Tool).iter().rev();
    let tools: HashMap<_, _> = listed.map(|tool| (&*tool.item.key, &tool.item)).collect();
    let allowed = consent.allowed.iter().filter_map(|name| tools.get(&**name).copied().cloned());
    let (allowed, total): (Vec<_>, _) = (allowed.collect(), tools.len());
    explain_the_rest(prober, consent, total);

    for tool in &allowed {
        if prober.gives_up("tools/call", Area::Calls) {
            break;
        }
        prober.step(format!("Calling {}", tool.key));
        if tool.get("execution")["taskSupport"] == "required" {
            pass_over(prober, &tool.key, "it runs only as a task");
            continue;
        }
        for (purpose, arguments, origin) in attempts(tool, &prober.evidence.plan) {
            prober.allow_call(Some(&tool.key));
            let params = json!({ "name": tool.key, "arguments": arguments });
            let probe = prober.ask(purpose, "tools/call", params).await?;
            probe.origin = origin;
            let is_stuck = matches!(
                probe.answer,
                ProbeAnswer::Silence(_) | ProbeAnswer::Unobserved(_) | ProbeAnswer::Question
            );
            if is_stuck && purpose != Purpose::CallGiven {
                break;
            }
        }
    }
    prober.allow_call(None);
    prober.finish(Area::Calls);
    Ok(())
}

fn explain_the_rest(prober: &mut Prober, consent: &Consent, total: usize) {
    let (plan, called) = (&prober.evidence.plan, consent.allowed.len());
    let reason = match plan.level {
        _ if called == total => None,
        Level::ListsOnly | Level::Default if plan.calls.is_empty() => {
            Some("No tool was called. For that, use `--call-read-only` or `--call`.".to_owned())
        }
        _ => Some(format!("Only {called} of {total} tools were called. For others, use `--call`.")),
    };
    let wants_calls = plan.level == Level::CallReadOnly || !plan.calls.is_empty();
    let mut lists = prober.evidence.gaps.iter();
    let unread = lists.find(|gap| gap.area == Area::List(ItemKind::Tool)).cloned();
    if wants_calls && let Some(gap) = unread {
        prober.miss(Area::Calls, gap.reason);
    }
    if let Some(reason) = reason {
        prober.leave_out(Area::Calls, reason);
    }
    for (index, (name, why)) in consent.withheld.iter().enumerate() {
        if index < MOST_NAMED || prober.evidence.plan.names(name) {
            pass_over(prober, name, why);
        }
    }
}

/// A tool that the user named is inside the scope, whatever keeps it from being called.
fn pass_over(prober: &mut Prober, name: &str, why: &str) {
    let reason = format!("{name} was not called: {why}.");
    if prober.evidence.plan.names(name) {
        prober.miss(Area::Calls, reason);
    } else {
        prober.leave_out(Area::Calls, reason);
    }
}

fn attempts(tool: &Item, plan: &Plan) -> Vec<(Purpose, Value, Origin)> {
    let mut attempts = Vec::new();
    let mut wants_sample = !plan.names(&tool.key);
    for call in plan.calls.iter().filter(|call| call.name == tool.key) {
        match &call.arguments {
            Some(json) => attempts.push((Purpose::CallGiven, json.to_value(), Origin::User)),
            None => wants_sample = true,
        }
    }
    if !wants_sample {
        return attempts;
    }
    let schema = tool.get("inputSchema");
    let (minimal, minimal_origin) = sample::arguments(schema, Fill::Required, &plan.values);
    // A tool that may change something runs once.
    if !is_repeatable(tool) {
        attempts.push((Purpose::Call, minimal, minimal_origin));
        return attempts;
    }
    let (whole, origin) = sample::arguments(schema, Fill::All, &plan.values);
    let spoiled = [
        (Purpose::CallInvalid, sample::spoiled(&minimal).or_else(|| sample::spoiled(&whole))),
        (Purpose::CallIncomplete, sample::without_required(schema, &minimal)),
    ];
    attempts.push((Purpose::Call, whole.clone(), origin));
    if minimal != whole {
        attempts.push((Purpose::CallMinimal, minimal, minimal_origin));
    }
    if plan.is_snapshot {
        return attempts;
    }
    for (purpose, arguments) in spoiled {
        attempts.extend(arguments.map(|arguments| (purpose, arguments, Origin::Invented)));
    }
    attempts
}
