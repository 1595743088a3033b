//! Judges one job: the server by the rules that need no probe, and the host by its own.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::conduct::{Lapse, Mistake};
use super::fit::{self, Fit};
use super::job::{Job, Use};
use crate::audit::evidence::{Evidence, List, Listed, Probe, ProbeAnswer, Purpose, without_items};
use crate::audit::finding::{CheckOutcome, Finding, Severity, Subject};
use crate::audit::passive::{self, Dialogue, UNJUDGED};
use crate::audit::plan::Plan;
use crate::audit::rules::{self, Case, Tally, client};
use crate::protocol::item::{Item, ItemKind};
use crate::schema::validate::Problem;
use crate::secrets::MASK;
use crate::wire::json::Json;

const PROBLEMS_OF_A_CALL: usize = 3;
/// What these find in a text is there whatever else was masked in it.
const PROOF_AGAINST_MASKS: [&str; 4] =
    ["error-unflagged", "hidden-text", "prompt-placeholder", "unsafe-integer"];

#[derive(Default)]
pub struct Judged {
    pub findings: Vec<Finding>,
    /// The server's rules that had something to judge.
    pub examined: Vec<&'static str>,
    /// Rules, each with a sentence on what it could not decide.
    pub undecided: Vec<(&'static str, String)>,
    /// What is broken by the server's own words, with those words.
    pub broken: Vec<(Subject, String)>,
    /// The rules that a mask kept from judging something.
    pub masked: Vec<&'static str>,
}

/// The host's and the server's, advice included, and sentences on what else keeps the server from
/// passing. [`super::is_hosts`] tells the findings apart.
pub fn findings(job: &Job) -> (Vec<Finding>, Vec<String>) {
    let Judged { findings, broken, undecided, .. } = judge(job);
    let broken = broken.iter().map(|(subject, words)| super::gaps::broken(subject, words));
    (findings, broken.chain(undecided.into_iter().map(|(_, why)| why)).collect())
}

pub fn judge(job: &Job) -> Judged {
    let mut judged = Judged::default();
    judged.findings.extend(job.lapses.iter().map(of_lapse));
    let mut evidence = Evidence {
        plan: Plan { max_tokens: job.max_tokens, controls: job.controls, ..Plan::default() },
        server: job.server.clone(),
        over_stdio: job.over_stdio,
        flawed: job.flawed.clone(),
        ..Evidence::default()
    };
    for mut probe in job.dialogues.iter().filter_map(passive::probe) {
        if let (Some(kind), Some(frame), ProbeAnswer::Result(page)) =
            (passive::listed_by(&probe.method), probe.frame, &mut probe.answer)
        {
            passive::add_page(&mut evidence, kind, frame, page);
            *page = without_items(kind, page);
        }
        evidence.probes.push(probe);
    }
    for used in &job.uses {
        let Some(probe) = probe_of(used) else { continue };
        let definition = used.definition.and_then(|index| job.definitions.get(index));
        let item = definition.map(|(kind, json)| Item::new(*kind, json.clone()));
        let wrong = item.as_ref().map(|it| wrong_arguments(used, &probe, it)).unwrap_or_default();
        if !used.has_failed || wrong.is_empty() && !used.is_faulty {
            item.filter(|_| !used.is_stale).into_iter().for_each(|it| define(&mut evidence, it));
            evidence.probes.push(probe);
        }
        judged.findings.extend(wrong);
    }
    judge_server(job, &evidence, &mut judged);
    judged
}

fn judge_server(job: &Job, evidence: &Evidence, judged: &mut Judged) {
    let case = Case::new(evidence);
    let has_greeting = evidence.probes_for(Purpose::Greeting).next().is_some();
    let mut responses = HashMap::new();
    for (group, rule) in rules::all().filter(|(_, rule)| rule.passive) {
        // Without a handshake, the server was never asked who it is.
        if rule.id == "server-info" && !has_greeting {
            continue;
        }
        let (check, undecided) = Tally::reach(group, rule, &case);
        if matches!(check.outcome, CheckOutcome::Passed | CheckOutcome::Failed) {
            judged.examined.push(rule.id);
        }
        judged.undecided.extend(undecided.into_iter().map(|why| (rule.id, why)));
        for mut finding in check.findings {
            let Some(frame) = finding.frame.filter(|frame| *frame != UNJUDGED) else { continue };
            let used = job.uses.iter().find(|it| it.dialogue.frame == frame);
            if rule.id == "ghost-tool" && used.is_some_and(|it| it.has_worked) {
                continue;
            }
            let root = if used.is_some_and(|it| it.is_in_task) { "/result" } else { "" };
            finding.pointer.iter_mut().for_each(|it| it.insert_str(0, root));
            let response = responses.entry(frame).or_insert_with(|| {
                let own = job.dialogues.iter().find(|it| it.frame == frame);
                let text = own.or(used.map(|it| &it.dialogue)).map(|it| &it.response);
                text.and_then(|it| Json::parse(it).ok()).unwrap_or_else(Json::null)
            });
            let value = finding.pointer.as_ref().and_then(|it| response.value().pointer(it));
            if !may_be_masking(&case, &finding, value) {
                judged.findings.push(finding);
            } else if value.is_some_and(Value::is_null) {
                let why = format!(
                    "A result of {} has null where its outputSchema wants a number. Masking may \
                     have put it there.",
                    finding.subject
                );
                judged.undecided.push((rule.id, why));
            } else {
                judged.masked.push(rule.id);
            }
        }
    }
    for probe in evidence.probes.iter().filter(|probe| case.listed(probe).is_some()) {
        judged.broken.extend(rules::failure(&case, probe).map(|it| (probe.subject.clone(), it)));
    }
}

/// `value` is what the finding points at.
fn may_be_masking(case: &Case, finding: &Finding, value: Option<&Value>) -> bool {
    if PROOF_AGAINST_MASKS.contains(&&*finding.rule) {
        return false;
    }
    let probe = case.evidence.probes.iter().find(|probe| probe.frame == finding.frame);
    let inside = finding.pointer.as_ref().and_then(|it| it.split_once("/structuredContent"));
    if finding.rule == "output-schema"
        && let Some((probe, (_, pointer))) = probe.zip(inside)
        && let Some((tool, result)) = case.listed(probe).zip(probe.result())
    {
        let (schema, content) =
            (tool.item.get("outputSchema"), &result.value()["structuredContent"]);
        let keyword = finding.message.rsplit('"').nth(1).unwrap_or_default();
        return fit::may_be_masking(schema, content, pointer, keyword);
    }
    finding.subject.key().contains(MASK)
        || finding.pointer.as_ref().is_some_and(|it| it.contains(MASK))
        || value.and_then(Value::as_str).is_some_and(|text| text.contains(MASK))
}

fn probe_of(used: &Use) -> Option<Probe> {
    if !used.is_in_task {
        return passive::probe(&used.dialogue);
    }
    // A finished task holds a result or an error, as a response does.
    let task = Json::parse(&used.dialogue.response).ok()?.member("result")?;
    let Dialogue { frame, method, request, .. } = &used.dialogue;
    let (method, request, response) = (method.clone(), request.clone(), task.text().to_owned());
    passive::probe(&Dialogue { frame: *frame, method, request, response })
}

/// Adds an entry for rules to look things up in.
fn define(evidence: &mut Evidence, item: Item) {
    let kind = item.kind;
    if evidence.items(kind).iter().any(|it| it.item.key == item.key) {
        return;
    }
    let listed = Listed { item, frame: UNJUDGED, index: 0 };
    match evidence.lists.iter_mut().find(|list| list.kind == kind) {
        Some(list) => list.items.push(listed),
        None => evidence.lists.push(List::new(kind, vec![listed], true)),
    }
}

/// What a tool's or a prompt's definition asks of the arguments.
pub fn arguments_schema(kind: ItemKind, definition: &Value) -> Value {
    match kind {
        ItemKind::Tool if definition["inputSchema"].is_object() => {
            definition["inputSchema"].clone()
        }
        ItemKind::Prompt => {
            let arguments = definition["arguments"].as_array().into_iter().flatten();
            let required = arguments.filter(|it| it["required"] == true).map(|it| &it["name"]);
            json!({ "required": Vec::from_iter(required) })
        }
        _ => json!({}),
    }
}

/// A request without arguments has none.
pub fn arguments_of(params: &Value) -> Value {
    params.get("arguments").filter(|it| !it.is_null()).cloned().unwrap_or_else(|| json!({}))
}

fn wrong_arguments(used: &Use, probe: &Probe, item: &Item) -> Vec<Finding> {
    // The schema may have changed to one that they fit.
    if item.kind == ItemKind::Resource || used.is_stale && !used.has_failed {
        return Vec::new();
    }
    let arguments = arguments_of(probe.params.value());
    let schema = arguments_schema(item.kind, item.json.value());
    let Fit::Refused(problems) = fit::of(&schema, &arguments) else { return Vec::new() };
    let finding = |problem: &Problem| {
        let ending = if used.has_failed { "The call failed." } else { "The server took it." };
        let message = format!("{} {ending}", describe(problem, &arguments));
        let (mistake, subject, frame) = (Mistake::Arguments, probe.subject.clone(), used.request);
        let usual = of_lapse(&Lapse { mistake, subject, message, frame });
        Finding {
            pointer: Some(format!("/params/arguments{}", problem.pointer)),
            severity: if used.has_failed { usual.severity } else { Severity::Warning },
            ..usual
        }
    };
    problems.iter().take(PROBLEMS_OF_A_CALL).map(finding).collect()
}

/// The validator's own message would quote the value.
pub fn describe(problem: &Problem, arguments: &Value) -> String {
    let Some(name) = problem.pointer.strip_prefix('/') else {
        return format!("The arguments fail \"{}\" in the schema.", problem.keyword);
    };
    let text = arguments.pointer(&problem.pointer).and_then(Value::as_str);
    let inside = text.and_then(|text| Json::parse(text).ok()).map(|it| it.to_value());
    let what = match (problem.keyword.as_str(), inside) {
        ("required", _) => return format!("The required argument {name} is missing."),
        ("type", Some(Value::Number(_))) => "a number",
        ("type", Some(Value::Bool(_))) => "a boolean",
        ("type", Some(Value::Array(_) | Value::Object(_))) => "JSON",
        (keyword, _) => return format!("The argument {name} fails \"{keyword}\" in the schema."),
    };
    format!("The argument {name} is {what} sent as a string, which the schema does not allow.")
}

fn of_lapse(lapse: &Lapse) -> Finding {
    let rule = client::rule_of(lapse.mistake);
    // A host may page through the other lists as its user scrolls.
    let is_advice = lapse.mistake == Mistake::Pagination && lapse.subject.key() != "tools/list";
    Finding {
        rule: rule.id.to_owned(),
        severity: if is_advice { Severity::Info } else { rule.severity },
        subject: lapse.subject.clone(),
        message: lapse.message.clone(),
        fix: rule.fix.to_owned(),
        frame: Some(lapse.frame),
        pointer: None,
    }
}
