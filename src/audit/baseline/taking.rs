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
use crate::log::redact::{MASK, Secrets, is_commonplace, is_secret_name};
use crate::protocol::item::{Item, ItemKind};

/// A text with more times than this keeps only a digest of them.
const MOST_TIMES: usize = 50;

impl Snapshot {
    /// One to keep as a baseline, or sentences on why the evidence makes none.
    pub fn whole(evidence: &Evidence, secrets: &Secrets) -> Result<Self, Vec<String>> {
        let reasons = coverage::unfit_for_snapshot(evidence);
        let snapshot = Self::of(evidence, secrets).filter(|_| reasons.is_empty());
        snapshot.ok_or_else(|| reasons.iter().map(|reason| secrets.words(reason)).collect())
    }

    /// Of whatever was seen, to compare with a baseline. `None` when the handshake failed.
    pub fn of(evidence: &Evidence, secrets: &Secrets) -> Option<Self> {
        let server = evidence.server.as_ref()?;
        let taker = Taker {
            clock: Clock::during(&evidence.span),
            in_prose: secrets.certain(|_| true),
            in_names: secrets.certain(|secret| !is_commonplace(secret.as_bytes())),
            recent: RefCell::default(),
            times: RefCell::default(),
        };
        let [tools, resources, resource_templates, prompts] =
            ItemKind::ALL.map(|kind| taker.list(evidence, kind));
        let (identity, capabilities) = (server.identity(), server.capabilities());
        let [identity, capabilities] = [identity, capabilities].map(|it| taker.stored(it.clone()));
        let instructions = server.instructions().map(|text| taker.prose(text));
        taker.file_times("server".to_owned());
        let incomplete = ItemKind::ALL.into_iter().filter(|kind| !evidence.is_whole(*kind));
        let answers = |is_kept: fn(&&Probe) -> bool| {
            let answered = evidence.probes.iter().filter(is_kept).filter_map(|probe| {
                Some((taker.in_names.words(probe.subject.key()), taker.answer(probe)?))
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

struct Taker {
    clock: Clock,
    /// A mask in a name or an enum reads as a breaking change, so a password that is a plain word
    /// is masked only in prose, and a mere setting nowhere.
    in_prose: Secrets,
    in_names: Secrets,
    /// The times that have yet to be filed under their subject.
    recent: RefCell<Vec<Option<String>>>,
    times: RefCell<BTreeMap<String, Vec<Option<String>>>>,
}

impl Taker {
    fn prose(&self, text: &str) -> String {
        self.clock.normalize(&self.in_prose.words(text), &mut self.recent.borrow_mut())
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

    fn stored(&self, mut value: Value) -> Value {
        value.sort_all_objects();
        for_each_string("", &mut value, &|member, text| match member {
            "description" => self.prose(text),
            _ => self.in_names.words(text),
        });
        value
    }

    fn list(&self, evidence: &Evidence, kind: ItemKind) -> Vec<Value> {
        let mut items = Vec::new();
        for listed in evidence.items(kind) {
            let item = items.push_mut(self.stored(definition(&listed.item)));
            self.file_times(format!("{} {}", kind.noun(), key_of(kind, item)));
        }
        items.sort_by_cached_key(|item| (key_of(kind, item).to_owned(), item.to_string()));
        items
    }

    fn answer(&self, probe: &Probe) -> Option<Value> {
        let prose = |text: &str| self.prose(text);
        let mut kept = match (&probe.answer, probe.purpose) {
            (ProbeAnswer::Result(result), Purpose::Read | Purpose::ReadExpanded) => {
                answers::read(result.value(), &prose)
            }
            (ProbeAnswer::Result(result), Purpose::Render) => {
                answers::render(result.value(), &prose)
            }
            (ProbeAnswer::Result(result), _) => answers::call(result.value(), &prose),
            (ProbeAnswer::Error(error), _) => json!({ "error": error.code() }),
            (ProbeAnswer::Unusable(_), _) => json!({ "error": "unusable" }),
            _ => return None,
        };
        if matches!(probe.purpose, Purpose::Read | Purpose::ReadExpanded | Purpose::Render) {
            let key = self.in_names.words(probe.subject.key());
            self.file_times(format!("{} {key}", probe.method));
        }
        if let Some(text) = failure_text(probe) {
            kept["message"] = prose(&text[1..text.len() - 1]).into();
        }
        if probe.purpose == Purpose::CallGiven {
            let mut arguments = probe.params.value()["arguments"].clone();
            for_each_string("", &mut arguments, &|name, text| self.typed(name, text));
            kept["arguments"] = arguments;
        }
        let kept = self.stored(kept);
        self.recent.take();
        Some(kept)
    }

    /// A tool's first answer holds the others, so that each tool has one entry.
    fn calls(&self, evidence: &Evidence) -> BTreeMap<String, Value> {
        let mut by_tool: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for probe in
            evidence.probes_for(Purpose::Call).chain(evidence.probes_for(Purpose::CallGiven))
        {
            let name = self.in_names.words(probe.subject.key());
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
        if is_secret_name(name) && !is_commonplace(text.as_bytes()) {
            MASK.to_owned()
        } else {
            self.in_prose.words(text)
        }
    }

    fn scope(&self, evidence: &Evidence) -> Scope {
        let plan = &evidence.plan;
        let values = plan.values.iter().map(|(name, text)| (name.clone(), self.typed(name, text)));
        let mut calls: Vec<_> = plan.calls.iter().map(|it| self.in_names.words(&it.name)).collect();
        calls.sort();
        calls.dedup();
        Scope { level: plan.level, values: values.collect(), calls, max_reads: plan.max_reads }
    }
}

fn definition(item: &Item) -> Value {
    let mut definition = item.json.to_value();
    for (member, value) in definition.as_object_mut().into_iter().flatten() {
        match (member.as_str(), value) {
            ("inputSchema" | "outputSchema", schema) => sort_schema(schema),
            ("arguments", Value::Array(arguments)) => {
                sort_list(arguments);
                arguments.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
            }
            ("icons", Value::Array(icons)) => sort_list(icons),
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

/// `replace` is given the name of the member that holds the string, and the string.
fn for_each_string(member: &str, value: &mut Value, replace: &dyn Fn(&str, &str) -> String) {
    match value {
        Value::String(text) => *text = replace(member, text),
        Value::Array(list) => list.iter_mut().for_each(|it| for_each_string("", it, replace)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(name, it)| for_each_string(name, it, replace));
        }
        _ => {}
    }
}
