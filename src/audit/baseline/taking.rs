//! Makes a snapshot from evidence.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::answers;
use super::normalize::{Clock, sort_list, sort_schema};
use super::scope::Scope;
use super::snapshot::{FORMAT, Snapshot, key_of};
use crate::audit::evidence::{Evidence, Origin, Probe, ProbeAnswer, Purpose};
use crate::audit::rules::{coverage, failure_text};
use crate::protocol::item::{Item, ItemKind};
use crate::secrets::{MaskLevel, Secrets};

/// A text with more times than this keeps only a digest of them.
const MOST_TIMES: usize = 50;

impl Snapshot {
    /// One to keep as a baseline, or sentences on why the evidence makes none.
    pub fn whole(evidence: &Evidence, secrets: &Secrets) -> Result<Self, Vec<String>> {
        let mut reasons = coverage::unfit_for_snapshot(evidence);
        let snapshot = Self::of(evidence, secrets);
        reasons.extend(snapshot.iter().flat_map(|it| it.leaks(secrets)));
        match snapshot {
            Some(snapshot) if reasons.is_empty() => Ok(snapshot),
            _ => Err(reasons.iter().map(|reason| secrets.mask_excerpt(reason)).collect()),
        }
    }

    /// A name, URI or schema is never rewritten, so one that holds a credential cannot be kept.
    fn leaks(&self, secrets: &Secrets) -> Vec<String> {
        let leak = |subject: &str, text: &str| {
            let name = &secrets.credentials_in(text).next()?.name;
            Some(format!(
                "The {subject} holds the credential that was given as {name}, and a snapshot rewrites no name, URI or schema."
            ))
        };
        let items = ItemKind::ALL
            .into_iter()
            .flat_map(|kind| self.items(kind).iter().map(move |it| (kind, it)));
        let leaks: Vec<_> = items
            .filter_map(|(kind, item)| {
                leak(&format!("{} {}", kind.noun(), key_of(kind, item)), &item.to_string())
            })
            .collect();
        if leaks.is_empty() {
            Vec::from_iter(leak("server's answer", &self.to_text()))
        } else {
            leaks
        }
    }

    /// Of whatever was seen, to compare with a baseline. `None` when the handshake failed.
    pub fn of(evidence: &Evidence, secrets: &Secrets) -> Option<Self> {
        let server = evidence.server.as_ref()?;
        let taker = Taker {
            clock: Clock::during(&evidence.span),
            secrets,
            recent: RefCell::default(),
            times: RefCell::default(),
        };
        let [tools, resources, resource_templates, prompts, skills] =
            ItemKind::ALL.map(|kind| taker.list(evidence, kind));
        let (identity, capabilities) = (server.identity(), server.capabilities());
        let [identity, capabilities] =
            [identity, capabilities].map(|it| taker.definition(it.clone()));
        let instructions = server.instructions().map(|text| taker.prose(text));
        taker.file_times("server".to_owned());
        let incomplete = ItemKind::ALL.into_iter().filter(|kind| !evidence.is_whole(*kind));
        let answers = |is_kept: fn(&&Probe) -> bool| {
            let answered =
                evidence.probes.iter().filter(is_kept).filter_map(|probe| {
                    Some((probe.subject.key().to_owned(), taker.answer(probe)?))
                });
            answered.collect()
        };
        Some(Self {
            format: FORMAT,
            scope: Some(taker.scope(evidence)),
            protocol_version: server.revision.name().to_owned(),
            server: identity,
            capabilities,
            instructions,
            incomplete: incomplete.map(|kind| kind.list_member().to_owned()).collect(),
            tools,
            resources,
            resource_templates,
            prompts,
            skills: server.declares(ItemKind::Skill).then_some(skills),
            reads: answers(|it| {
                it.purpose == Purpose::Read
                    || it.purpose == Purpose::ReadExpanded && it.origin == Origin::User
            }),
            renders: answers(|it| it.purpose == Purpose::Render),
            calls: taker.calls(evidence),
            times: taker.times.take(),
        })
    }
}

struct Taker<'a> {
    clock: Clock,
    secrets: &'a Secrets,
    /// The times that have yet to be filed under their subject.
    recent: RefCell<Vec<Option<String>>>,
    times: RefCell<BTreeMap<String, Vec<Option<String>>>>,
}

impl Taker<'_> {
    fn prose(&self, text: &str) -> String {
        self.normalized(text, MaskLevel::Given)
    }

    fn normalized(&self, text: &str, level: MaskLevel) -> String {
        self.clock.normalize(&self.secrets.mask(text, level), &mut self.recent.borrow_mut())
    }

    fn file_times(&self, subject: String) {
        let mut times = self.recent.take();
        if times.iter().all(Option::is_none) {
            return;
        }
        if times.len() > MOST_TIMES {
            let digest = answers::sha256(times.into_iter().flatten().collect::<Vec<_>>().join(" "));
            times = vec![Some(digest)];
        }
        self.times.borrow_mut().insert(subject, times);
    }

    /// Only its own description and title are prose. All else is the interface, and stays.
    fn definition(&self, mut value: Value) -> Value {
        value.sort_all_objects();
        for member in ["description", "title"] {
            if let Some(Value::String(text)) = value.get_mut(member) {
                *text = self.secrets.mask(text, MaskLevel::Distinctive);
            }
        }
        for_each_description(&mut value, &|text| self.clock.normalize_today(text));
        value
    }

    fn list(&self, evidence: &Evidence, kind: ItemKind) -> Vec<Value> {
        let listed = evidence.items(kind).iter();
        let mut items: Vec<_> = listed.map(|it| self.definition(sorted(&it.item))).collect();
        items.sort_by_cached_key(|item| (key_of(kind, item).to_owned(), item.to_string()));
        items
    }

    fn answer(&self, probe: &Probe) -> Option<Value> {
        let prose = |text: &str| self.prose(text);
        // A digest gives no word away, and could not be compared around a mask.
        let digested = |text: &str| self.normalized(text, MaskLevel::Distinctive);
        let mut kept = match (&probe.answer, probe.purpose) {
            (ProbeAnswer::Result(result), Purpose::Read | Purpose::ReadExpanded) => {
                answers::read(result.value(), &digested)
            }
            (ProbeAnswer::Result(result), Purpose::Render) => {
                answers::render(result.value(), &prose)
            }
            (ProbeAnswer::Result(result), _) => answers::call(result),
            (ProbeAnswer::Error(error), _) => json!({ "error": error.code() }),
            (ProbeAnswer::Unusable(_), _) => json!({ "error": "unusable" }),
            _ => return None,
        };
        if matches!(probe.purpose, Purpose::Read | Purpose::ReadExpanded | Purpose::Render) {
            self.file_times(format!("{} {}", probe.method, probe.subject.key()));
        }
        if let Some(text) = failure_text(probe) {
            kept["message"] = prose(&self.secrets.mask_excerpt(&text[1..text.len() - 1])).into();
        }
        if probe.purpose == Purpose::CallGiven {
            let mut arguments = probe.params.value()["arguments"].clone();
            self.secrets.mask_arguments("", &mut arguments);
            kept["arguments"] = arguments;
        }
        kept.sort_all_objects();
        self.recent.take();
        Some(kept)
    }

    /// A tool's first answer holds the others, so that each tool has one entry.
    fn calls(&self, evidence: &Evidence) -> BTreeMap<String, Value> {
        let mut by_tool: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for probe in
            evidence.probes_for(Purpose::Call).chain(evidence.probes_for(Purpose::CallGiven))
        {
            let name = probe.subject.key().to_owned();
            by_tool.entry(name).or_default().extend(self.answer(probe));
        }
        let entry = |(name, mut kept): (String, Vec<Value>)| {
            kept.sort_by_cached_key(|it| it.get("arguments").map(Value::to_string));
            let mut kept = kept.into_iter();
            let mut first = kept.next()?;
            if kept.len() > 0 {
                first["others"] = kept.collect();
            }
            Some((name, first))
        };
        by_tool.into_iter().filter_map(entry).collect()
    }

    fn typed(&self, name: &str, text: &str) -> String {
        let mut value = text.into();
        self.secrets.mask_arguments(name, &mut value);
        value.as_str().unwrap_or_default().to_owned()
    }

    fn scope(&self, evidence: &Evidence) -> Scope {
        let plan = &evidence.plan;
        let values = plan.values.iter().map(|(name, text)| (name.clone(), self.typed(name, text)));
        let mut calls: Vec<_> = plan.calls.iter().map(|it| it.name.clone()).collect();
        calls.sort();
        calls.dedup();
        Scope { level: plan.level, values: values.collect(), calls, max_reads: plan.max_reads }
    }
}

fn sorted(item: &Item) -> Value {
    let mut definition = item.json.to_value();
    for (member, value) in definition.as_object_mut().into_iter().flatten() {
        match (member.as_str(), value) {
            ("inputSchema" | "outputSchema", schema) => sort_schema(schema),
            ("arguments", Value::Array(arguments)) => {
                sort_list(arguments);
                arguments.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
            }
            ("icons" | "resources", Value::Array(list))
                if member == "icons" || item.kind == ItemKind::Skill =>
            {
                sort_list(list)
            }
            ("annotations", Value::Object(annotations)) => {
                annotations.shift_remove("lastModified");
                if let Some(Value::Array(audience)) = annotations.get_mut("audience") {
                    sort_list(audience);
                }
            }
            _ => {}
        }
    }
    definition
}

fn for_each_description(value: &mut Value, replace: &dyn Fn(&str) -> String) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(|it| for_each_description(it, replace)),
        Value::Object(members) => {
            for (name, member) in members {
                match member {
                    Value::String(text) if name == "description" => *text = replace(text),
                    _ => for_each_description(member, replace),
                }
            }
        }
        _ => {}
    }
}
