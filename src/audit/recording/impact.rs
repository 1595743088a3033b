//! Says which recorded calls the changes between two snapshots would break. Nothing is called.

mod blame;

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::Seen;
use super::calls::{Call, Ending};
use super::fit::{self, Fit};
use super::judge::{arguments_of, arguments_schema, describe};
use crate::audit::baseline::change::{Change, Class, Comparison};
use crate::audit::baseline::snapshot::{Snapshot, key_of};
use crate::audit::baseline::usage::{BrokenCall, Impact, Usage};
use crate::audit::phrases::counted;
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::schema::template::Template;
use crate::schema::validate::Problem;
use crate::secrets::MASK;
use crate::wire::json::Json;

const EXAMPLES: usize = 5;

/// What the new snapshot means for one call.
enum Fate {
    Fine,
    AlreadyInvalid,
    Unknown,
    Gone,
    Refused(Vec<Problem>),
}

/// A snapshot's items by name.
struct Offer<'a> {
    snapshot: &'a Snapshot,
    by_key: HashMap<(ItemKind, &'a str), &'a Value>,
}

impl<'a> Offer<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        let items =
            |kind| snapshot.items(kind).iter().map(move |it| ((kind, key_of(kind, it)), it));
        Self { snapshot, by_key: ItemKind::ALL.into_iter().flat_map(items).rev().collect() }
    }

    /// The item that serves a call. A resource may come from a template.
    fn serving(&self, call: &Call) -> Option<(ItemKind, &'a Value)> {
        let listed = self.by_key.get(&(call.kind, call.key.as_str())).map(|it| (call.kind, *it));
        let matches = |template: &&Value| {
            call.kind == ItemKind::Resource
                && Template::parse(key_of(ItemKind::Template, template))
                    .is_ok_and(|it| it.matches(&call.key))
        };
        let templates = self.snapshot.items(ItemKind::Template);
        listed.or_else(|| Some((ItemKind::Template, templates.iter().find(matches)?)))
    }

    fn is_whole(&self, kind: ItemKind) -> bool {
        self.snapshot.is_complete(kind)
            && (kind != ItemKind::Resource || self.snapshot.is_complete(ItemKind::Template))
    }
}

/// Adds the counts to a comparison of these snapshots, and to each of its changes.
pub fn add(comparison: &mut Comparison, old: &Snapshot, new: &Snapshot, log: &Log) {
    let (seen, offers) = (Seen::whole(log), [old, new].map(Offer::new));
    let calls = seen.calls.all.len();
    let mut usage = Usage { calls, notes: notes(&seen, log, [old, new]), ..Usage::default() };
    let mut by_subject: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, change) in comparison.changes.iter_mut().enumerate() {
        by_subject.entry(change.subject.clone()).or_default().push(index);
        change.calls = Some(Impact { is_judged: is_judged(change), ..Impact::default() });
    }
    for call in &seen.calls.all {
        let Some((kind, was)) = offers[0].serving(call) else {
            // A server may serve resources that it does not list.
            let is_unseen = call.kind == ItemKind::Resource && !call.ending.is_failure();
            match call.key.contains(MASK) || is_unseen || !offers[0].is_whole(call.kind) {
                true => usage.unknown += 1,
                false => usage.already_invalid += 1,
            }
            continue;
        };
        let subject = format!("{} {}", kind.noun(), key_of(kind, was));
        let own = by_subject.get(&subject).map_or(&[][..], Vec::as_slice);
        let arguments = arguments(log, call);
        let fate = fate(call, was, &offers[1], arguments.as_ref());
        let arguments = arguments.unwrap_or_default();
        let culprits = match &fate {
            Fate::Gone => own.to_vec(),
            Fate::Refused(problems) => {
                blame::culprits(&comparison.changes, own, problems, &arguments)
            }
            _ => Vec::new(),
        };
        for index in own {
            let change = &mut comparison.changes[*index];
            let is_sent = blame::is_sent(change, &arguments);
            let may_break = change.class <= Class::Review;
            let Some(impact) = &mut change.calls else { continue };
            impact.used += 1;
            if culprits.contains(index) {
                impact.broken += 1;
                impact.frames.extend((impact.frames.len() < EXAMPLES).then_some(call.request));
            } else if matches!(fate, Fate::Unknown) && impact.is_judged && may_break {
                impact.unknown += 1;
            } else if matches!(fate, Fate::Fine) && is_sent {
                impact.still_sent += 1;
            }
        }
        let reason = match fate {
            Fate::Fine => continue,
            Fate::AlreadyInvalid => {
                usage.already_invalid += 1;
                continue;
            }
            Fate::Unknown => {
                usage.unknown += 1;
                continue;
            }
            Fate::Gone => "It is gone.".to_owned(),
            Fate::Refused(problems) => describe(&problems[0], &arguments),
        };
        usage.broken += 1;
        let is_new = |it: &BrokenCall| (&it.subject, &it.reason) != (&subject, &reason);
        if usage.examples.len() < 4 * EXAMPLES && usage.examples.iter().all(is_new) {
            usage.examples.push(BrokenCall { frame: call.request, subject, reason });
        }
    }
    comparison.usage = Some(usage);
}

/// Whether a request alone can show that a change breaks it.
fn is_judged(change: &Change) -> bool {
    let is_item = ["tool ", "prompt ", "resource ", "template "];
    is_item.iter().any(|noun| change.subject.starts_with(noun))
        && (["It is gone.", "It is new."].contains(&&*change.message)
            || change.class != Class::Wording && blame::path_of(change).is_some())
}

fn arguments(log: &Log, call: &Call) -> Option<Value> {
    let request = Json::parse(&log.get(call.request)?.text()).ok()?;
    Some(arguments_of(&request.member("params")?.to_value()))
}

fn fate(call: &Call, was: &Value, new: &Offer, arguments: Option<&Value>) -> Fate {
    let Some(arguments) = arguments else { return Fate::Unknown };
    let old_schema = arguments_schema(call.kind, was);
    let before = fit::of(&old_schema, arguments);
    let was_missing = call.kind == ItemKind::Resource && call.ending == Ending::RpcError;
    if was_missing || matches!(before, Fit::Refused(_)) {
        return Fate::AlreadyInvalid;
    }
    // Where the old schema cannot say, the server's answer can.
    let was_valid = matches!(before, Fit::Accepted) || call.ending == Ending::Succeeded;
    let new_schema = match new.serving(call) {
        Some((_, is)) => arguments_schema(call.kind, is),
        None if new.is_whole(call.kind) && was_valid => return Fate::Gone,
        None => return Fate::Unknown,
    };
    if new_schema == old_schema {
        return Fate::Fine;
    }
    match fit::of(&new_schema, arguments) {
        Fit::Accepted => Fate::Fine,
        Fit::Refused(problems) if was_valid => Fate::Refused(problems),
        _ => Fate::Unknown,
    }
}

/// Why the counts may mislead.
fn notes(seen: &Seen, log: &Log, snapshots: [&Snapshot; 2]) -> Vec<String> {
    let names = seen.sessions.all.iter().filter_map(|it| it.server.as_ref()?.name());
    let names = BTreeSet::from_iter(names.filter(|name| !name.contains(MASK)));
    let others = names.iter().filter(|name| snapshots.iter().all(|it| it.server["name"] != **name));
    let mut notes: Vec<_> =
        others.map(|name| format!("The recording is of another server, {name}.")).collect();
    if names.is_empty() {
        notes.push("The recording does not name its server, so it may be of another.".to_owned());
    }
    if seen.last_gap.is_some() {
        let missing = counted(log.dropped() as usize, "frame");
        notes.push(match log.dropped() {
            0 => "The recording ends early, so calls may be missing.".to_owned(),
            _ => format!("The recording lacks {missing}, so calls may be missing."),
        });
    }
    if seen.batches > 0 {
        notes.push("Calls that were sent in a batch are not counted.".to_owned());
    }
    notes
}
