//! The evidence, with the look-ups that rules share.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::tally::{Place, Tally};
use crate::audit::evidence::{Evidence, HttpProbe, HttpPurpose, Listed, Probe, Purpose};
use crate::audit::finding::Subject;
use crate::protocol::item::ItemKind;
use crate::protocol::revision::{Era, Revision};
use crate::protocol::server::Transport;
use crate::wire::envelope::is_error_result;

pub struct Case<'a> {
    pub evidence: &'a Evidence,
    pub revision: Revision,
    by_key: HashMap<(ItemKind, &'a str), &'a Listed>,
    /// The tools that gave a result for some arguments.
    working: HashSet<&'a Subject>,
}

impl<'a> Case<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        let items = evidence.lists.iter().flat_map(|list| &list.items);
        let revision = evidence.server.as_ref().map(|server| server.revision);
        let meant = evidence.probes.iter().filter(|probe| !is_meant_to_fail(probe));
        let good = meant.filter(|probe| probe.method == "tools/call" && success(probe).is_some());
        Self {
            evidence,
            working: good.map(|probe| &probe.subject).collect(),
            revision: revision.unwrap_or(Revision::latest(Era::Legacy)),
            by_key: items.rev().map(|one| ((one.item.kind, &*one.item.key), one)).collect(),
        }
    }

    pub fn has_worked(&self, tool: &Subject) -> bool {
        self.working.contains(tool)
    }

    pub fn transport(&self) -> Option<Transport> {
        self.evidence.server.as_ref().map(|server| server.transport)
    }

    pub fn tools(&self) -> &'a [Listed] {
        self.evidence.items(ItemKind::Tool)
    }

    pub fn items(&self) -> impl Iterator<Item = &'a Listed> + use<'a> {
        self.evidence.lists.iter().flat_map(|list| &list.items)
    }

    /// The first of that name.
    pub fn find(&self, kind: ItemKind, key: &str) -> Option<&'a Listed> {
        self.by_key.get(&(kind, key)).copied()
    }

    /// The list entry that a probe is about.
    pub fn listed(&self, probe: &Probe) -> Option<&'a Listed> {
        let Subject::Item(kind, key) = &probe.subject else { return None };
        self.find(*kind, key)
    }

    /// A place in the result of the handshake.
    pub fn in_greeting(&self, pointer: &str) -> Place {
        let frame = self.evidence.probes_for(Purpose::Greeting).last().and_then(|one| one.frame);
        Place { subject: Subject::Server, frame, pointer: Some(format!("/result{pointer}")) }
    }

    pub fn sent(&self, method: &'static str) -> impl Iterator<Item = &'a Probe> + use<'a> {
        self.evidence.probes.iter().filter(move |probe| probe.method == method)
    }

    pub fn http(&self, purpose: HttpPurpose) -> impl Iterator<Item = &'a HttpProbe> + use<'a> {
        self.evidence.http.iter().filter(move |probe| probe.purpose == purpose)
    }

    /// The requests for a list's pages, in order.
    pub fn pages(&self, kind: ItemKind) -> impl Iterator<Item = &'a Probe> + use<'a> {
        self.sent(kind.list_method()).filter(|probe| probe.purpose != Purpose::InvalidCursor)
    }

    /// The good results of requests that were meant to succeed. A subject that gave none is
    /// recorded as not checked.
    pub fn successes(
        &self,
        method: &'static str,
        tally: &mut Tally,
    ) -> Vec<(&'a Probe, &'a Value)> {
        let meant = self.sent(method).filter(|probe| !is_meant_to_fail(probe));
        let (good, bad): (Vec<_>, Vec<_>) = meant.partition(|probe| success(probe).is_some());
        let mut told: HashSet<_> = good.iter().map(|probe| &probe.subject).collect();
        for probe in bad.into_iter().filter(|probe| told.insert(&probe.subject)) {
            tally.skip_probe(probe);
        }
        tally.each(good.into_iter().filter_map(|probe| Some((probe, success(probe)?))))
    }

    /// Every result that carries content: of calls, reads and prompts.
    pub fn payloads(&self) -> impl Iterator<Item = (&'a Probe, &'a Value)> + use<'a> {
        let probes = ["tools/call", "resources/read", "prompts/get"].map(|name| self.sent(name));
        probes.into_iter().flatten().filter_map(|probe| Some((probe, success(probe)?)))
    }
}

fn is_meant_to_fail(probe: &Probe) -> bool {
    probe.purpose.invites_refusal() && probe.purpose != Purpose::RenderVaried
}

/// The result, unless it is a failure, a question or the handle of a task.
pub fn success(probe: &Probe) -> Option<&Value> {
    let result = probe.result()?;
    (!is_error_result(result.text()) && is_final(result.value())).then(|| result.value())
}

pub fn is_final(result: &Value) -> bool {
    !matches!(result["resultType"].as_str(), Some("input_required" | "task"))
        && !result["task"]["taskId"].is_string()
}
