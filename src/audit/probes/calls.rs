//! Calls the tools that the user has agreed to, and no others.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::prober::{Prober, Stop};
use super::sample;
use crate::audit::consent::{Consent, doubt};
use crate::audit::evidence::{Answer, Area, Purpose};
use crate::audit::plan::{Level, Plan};
use crate::protocol::item::{Item, ItemKind};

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
            let reason = format!("{} was not called: it runs only as a task.", tool.key);
            prober.leave_out(Area::Calls, reason);
            continue;
        }
        for (purpose, arguments) in attempts(tool, &prober.evidence.plan) {
            prober.allow_call(Some(&tool.key));
            let params = json!({ "name": tool.key, "arguments": arguments });
            let probe = prober.ask(purpose, "tools/call", params).await?;
            if matches!(probe.answer, Answer::Silence(_) | Answer::Unobserved(_)) {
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
    let has_whole_list = prober.evidence.list(ItemKind::Tool).is_some_and(|list| list.complete);
    let reason = match plan.level {
        _ if called == total && has_whole_list => None,
        _ if called == total => Some("Tools that could not be listed were not called.".to_owned()),
        Level::ListsOnly | Level::Default if plan.calls.is_empty() => {
            Some("No tool was called; --call-read-only and --call do that.".to_owned())
        }
        _ => Some(format!("Only {called} of {total} tools were called; --call adds others.")),
    };
    let withheld = consent.withheld.iter();
    let withheld = withheld.map(|(name, why)| format!("{name} was not called: {why}."));
    for reason in reason.into_iter().chain(withheld.take(MOST_NAMED)) {
        prober.leave_out(Area::Calls, reason);
    }
}

/// How many withheld tools a report names.
const MOST_NAMED: usize = 20;

fn attempts(tool: &Item, plan: &Plan) -> Vec<(Purpose, Value)> {
    let named = plan.calls.iter().filter(|call| call.name == tool.key);
    let given = named.filter_map(|call| call.arguments.as_ref());
    let given: Vec<_> = given.map(|json| (Purpose::CallGiven, json.to_value())).collect();
    if !given.is_empty() {
        return given;
    }
    let schema = tool.get("inputSchema");
    let minimal = sample::arguments(schema, sample::Fill::Required);
    // A tool that may change something runs once.
    if !tool.is_read_only() || doubt(tool).is_some() {
        return vec![(Purpose::Call, minimal)];
    }
    let whole = sample::arguments(schema, sample::Fill::All);
    let invalid = sample::spoiled(&minimal).or_else(|| sample::spoiled(&whole));
    let minimal = Some(minimal).filter(|minimal| *minimal != whole);
    let all = [
        (Purpose::Call, Some(whole)),
        (Purpose::CallMinimal, minimal),
        (Purpose::CallInvalid, invalid),
    ];
    all.into_iter().filter_map(|(purpose, arguments)| Some((purpose, arguments?))).collect()
}
