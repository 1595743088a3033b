//! Cuts what was seen into jobs of bounded size, and keeps what they found.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::calls::Call;
use super::conduct::Lapse;
use super::seen::{Seen, Topic};
use crate::audit::evidence::FlawedFrame;
use crate::audit::finding::{Finding, Severity, Subject};
use crate::audit::passive::Dialogue;
use crate::audit::plan::{Controls, Plan};
use crate::log::frame::{FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::protocol::server::{Server, Transport};
use crate::wire::json::Json;

/// A job takes no further topic beyond these.
const FULL_BYTES: usize = 1 << 20;
const FULL_TOPICS: usize = 200;
/// A larger topic is not judged.
const MOST_BYTES: usize = 16 << 20;
/// Messages may differ in a number alone.
const MOST_ALIKE: usize = 10;

/// A call and its final answer.
#[derive(Serialize, Deserialize)]
pub(super) struct Use {
    pub dialogue: Dialogue,
    pub request: FrameId,
    /// An index into [`Job::definitions`].
    pub definition: Option<usize>,
    pub is_stale: bool,
    pub is_faulty: bool,
    pub is_in_task: bool,
    pub has_failed: bool,
    /// Some call of the same tool gave a result.
    pub has_worked: bool,
}

/// Only text is copied into it, so that the page parses nothing.
#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub(super) max_tokens: usize,
    pub(super) controls: Controls,
    pub(super) server: Option<Server>,
    pub(super) over_stdio: bool,
    /// A handshake, the pages of lists, or other requests that are no calls.
    pub(super) dialogues: Vec<Dialogue>,
    pub(super) uses: Vec<Use>,
    pub(super) definitions: Vec<(ItemKind, Json)>,
    pub(super) flawed: Vec<FlawedFrame>,
    pub(super) lapses: Vec<Lapse>,
}

/// How much of one [`Seen`] has gone into jobs.
#[derive(Clone, Default)]
pub struct Judging {
    topics: usize,
    flawed: usize,
    lapses: usize,
    /// How many answers were too large to judge, or had left the log.
    pub skipped: usize,
}

impl Judging {
    /// `None` when all that was seen so far has been given out. Of the plan, only `max_tokens` and
    /// `controls` count.
    pub fn next_job(&mut self, seen: &Seen, log: &Log, plan: &Plan) -> Option<Job> {
        let flawed = seen.scanner.flawed.get(self.flawed..)?.to_vec();
        let lapses = seen.conduct.lapses.get(self.lapses..)?.to_vec();
        let topics = seen.topics.get(self.topics..)?;
        if topics.is_empty() && flawed.is_empty() && lapses.is_empty() {
            return None;
        }
        (self.flawed, self.lapses) = (seen.scanner.flawed.len(), seen.conduct.lapses.len());
        let server = topics.first().and_then(|(server, _)| server.as_ref());
        let transport = seen.sessions.all.last().map(|session| session.transport);
        let mut job = Job {
            max_tokens: plan.max_tokens,
            controls: plan.controls,
            server: server.map(|it| Server::clone(it)),
            over_stdio: transport.is_none_or(|it| it == Transport::Stdio),
            flawed,
            lapses,
            ..Job::default()
        };
        let (mut bytes, mut defined) = (0, HashMap::new());
        for (at, (own, topic)) in topics.iter().take(FULL_TOPICS).enumerate() {
            let is_alone = matches!(topic, Topic::Greeting(_) | Topic::Pages(_));
            if at > 0 && (is_alone || bytes > FULL_BYTES || own.as_ref() != server) {
                break;
            }
            let added = match topic {
                Topic::Greeting(frame) | Topic::Other(frame) => job.add(log, &[*frame]),
                Topic::Pages(frames) => job.add(log, frames),
                Topic::Call { index, is_stale } => {
                    let call = &seen.calls.all[*index];
                    // Rules know one definition for each name.
                    let own = (&call.definition, *is_stale);
                    if *defined.entry((call.kind, &call.key)).or_insert(own) != own {
                        break;
                    }
                    job.add_call(log, call, *is_stale, seen.working.contains(&call.key))
                }
            };
            self.topics += 1;
            self.skipped += usize::from(added.is_none());
            bytes += added.unwrap_or(0);
            if is_alone {
                break;
            }
        }
        Some(job)
    }
}

/// The bytes of some frames, if all are still there and they are not too many.
fn size(log: &Log, frames: impl IntoIterator<Item = Option<FrameId>>) -> Option<usize> {
    let length = |id: Option<FrameId>| {
        log.get(id?).filter(|frame| frame.kind != Kind::Gap).map(|frame| frame.body.len())
    };
    frames.into_iter().map(length).sum::<Option<usize>>().filter(|it| *it <= MOST_BYTES)
}

impl Job {
    fn add(&mut self, log: &Log, responses: &[FrameId]) -> Option<usize> {
        let with_request = |id: &FrameId| [Some(*id), log.get(*id).and_then(|it| it.partner)];
        let bytes = size(log, responses.iter().flat_map(with_request))?;
        self.dialogues.extend(responses.iter().filter_map(|id| Dialogue::of(log, *id)));
        Some(bytes)
    }

    fn add_call(
        &mut self,
        log: &Log,
        call: &Call,
        is_stale: bool,
        has_worked: bool,
    ) -> Option<usize> {
        let mut bytes = size(log, [Some(call.request), call.answer])?;
        let (request, frame) = (log.get(call.request)?, call.answer?);
        let definition = call.definition.as_ref().filter(|it| it.text().len() <= MOST_BYTES);
        let definition = definition.map(|json| {
            let known = self.definitions.iter().position(|it| it.0 == call.kind && it.1 == *json);
            known.unwrap_or_else(|| {
                bytes += json.text().len();
                self.definitions.push((call.kind, json.clone()));
                self.definitions.len() - 1
            })
        });
        self.uses.push(Use {
            dialogue: Dialogue {
                frame,
                method: request.method.to_owned(),
                request: request.text().into_owned(),
                response: log.get(frame)?.text().into_owned(),
            },
            request: call.request,
            definition,
            is_stale,
            is_faulty: call.is_faulty,
            is_in_task: call.is_in_task,
            has_failed: call.ending.is_failure(),
            has_worked,
        });
        Some(bytes)
    }
}

/// The findings of all jobs, each where it first showed.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub all: Vec<Finding>,
    messages: HashMap<(String, Severity, Subject), HashSet<String>>,
}

impl Findings {
    /// Returns whether any of them is new.
    pub fn add(&mut self, found: Vec<Finding>) -> bool {
        let count = self.all.len();
        for finding in found {
            let key = (finding.rule.clone(), finding.severity, finding.subject.clone());
            let alike = self.messages.entry(key).or_default();
            if alike.len() < MOST_ALIKE && alike.insert(finding.message.clone()) {
                self.all.push(finding);
            }
        }
        self.all.len() > count
    }
}
