//! Judges the traffic of ordinary use, as it stands in the log. Nothing is sent.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::evidence::{
    Evidence, FlawedFrame, List, Listed, Origin, Probe, ProbeAnswer, Purpose, without_items,
};
use super::finding::{Finding, Severity, Subject};
use super::judge::judge_passively;
use super::scanner::{Exempt, Scanner};
use crate::log::frame::{Direction, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::rpc_error::RpcError;
use crate::wire::json::Json;

/// The frame of a list entry that is given only for rules to look things up in.
pub(super) const UNJUDGED: FrameId = FrameId(u32::MAX);

/// What one step copies for the worker.
const BYTES: usize = 16 << 20;
const DIALOGUES: usize = 100;
/// The oldest findings beyond these are forgotten.
const MOST_NOTICED: usize = 500;

/// How far one session's log has been read.
#[derive(Clone)]
pub struct Reader {
    scanner: Scanner,
    /// The responses of the latest read of each list.
    pages: [Vec<FrameId>; ItemKind::ALL.len()],
    are_lists_new: bool,
}

impl Reader {
    pub fn new(first: FrameId) -> Self {
        Self { scanner: Scanner::new(first), pages: Default::default(), are_lists_new: true }
    }

    pub fn has_unread(&self, log: &Log) -> bool {
        self.scanner.next < log.next_id()
    }

    /// Reads on. Gives the responses to calls, reads and gets, and the newly found malformed frames.
    pub fn read(&mut self, log: &Log, exempt: &Exempt) -> (Vec<FrameId>, Vec<FlawedFrame>) {
        let (mut uses, mut bytes, known) = (Vec::new(), 0, self.scanner.flawed.len());
        self.scanner.scan(log, log.next_id(), exempt, |id, frame| {
            if frame.direction == Direction::In
                && matches!(frame.kind, Kind::Result | Kind::Error)
                && let Some(request) = frame.partner.and_then(|request| log.get(request))
            {
                if let Some(kind) = listed_by(frame.method) {
                    let pages = &mut self.pages[kind as usize];
                    if !request.text().contains("\"cursor\"") {
                        pages.clear();
                    }
                    pages.push(id);
                    self.are_lists_new = true;
                } else if matches!(frame.method, "tools/call" | "resources/read" | "prompts/get") {
                    uses.push(id);
                    bytes += frame.body.len();
                }
            }
            uses.len() < DIALOGUES && bytes <= BYTES
        });
        (uses, self.scanner.flawed[known..].to_vec())
    }

    /// The pages of every list, if any has changed and the log has been read to its end.
    pub fn take_new_lists(&mut self, log: &Log) -> Option<Vec<FrameId>> {
        (!self.has_unread(log) && std::mem::take(&mut self.are_lists_new))
            .then(|| self.pages.concat())
    }
}

/// A finding of ordinary use. It stands until the request that showed it is answered again.
#[derive(Clone, Debug, PartialEq)]
pub struct Noticed {
    pub finding: Finding,
    /// A digest, since arguments may be large.
    request: Option<u64>,
}

impl Noticed {
    /// `found` is what these responses showed. Returns whether anything has changed.
    pub fn update(
        kept: &mut Vec<Self>,
        log: &Log,
        responses: &[FrameId],
        found: Vec<Finding>,
    ) -> bool {
        let count = kept.len();
        let repeated = Vec::from_iter(responses.iter().filter_map(|id| request_behind(log, *id)));
        kept.retain(|it| it.request.is_none_or(|request| !repeated.contains(&request)));
        let has_changed = kept.len() != count || !found.is_empty();
        for finding in found {
            let request = finding.frame.and_then(|id| request_behind(log, id));
            kept.push(Self { finding, request });
        }
        kept.drain(..kept.len().saturating_sub(MOST_NOTICED));
        has_changed
    }

    pub fn was_repeated_in(&self, audit: &Evidence) -> bool {
        let mut answered =
            audit.probes.iter().filter(|it| it.result().is_some() || it.error().is_some());
        answered.any(|probe| Some(digest(&probe.method, probe.params.to_value())) == self.request)
    }
}

fn request_behind(log: &Log, response: FrameId) -> Option<u64> {
    let response = log.get(response)?;
    let request = log.get(response.partner.or(response.exchange)?)?;
    let params = Json::parse(&request.text()).ok()?.member("params");
    Some(digest(request.method, params.map(|it| it.to_value()).unwrap_or_default()))
}

fn digest(method: &str, params: serde_json::Value) -> u64 {
    let mut params = params.as_object().cloned().unwrap_or_default();
    params.shift_remove("_meta");
    let mut hasher = DefaultHasher::new();
    (method, params).hash(&mut hasher);
    hasher.finish()
}

/// Those of a list's items that some responses are about.
pub fn definitions(log: &Log, responses: &[FrameId], kind: ItemKind, items: &[Item]) -> List {
    let requests = responses.iter().filter_map(|id| log.get(log.get(*id)?.partner?));
    let keys: Vec<_> = requests.map(|request| request.subject).collect();
    let items = items.iter().filter(|item| keys.contains(&&*item.key)).cloned();
    List::new(kind, items.map(|item| Listed { item, frame: UNJUDGED, index: 0 }).collect(), true)
}

pub(super) fn listed_by(method: &str) -> Option<ItemKind> {
    ItemKind::ALL.into_iter().find(|kind| kind.list_method() == method)
}

/// A request and its response, unparsed, so that the page only copies them.
#[derive(Serialize, Deserialize)]
pub struct Dialogue {
    /// The response.
    pub frame: FrameId,
    pub method: String,
    pub request: String,
    pub response: String,
}

impl Dialogue {
    pub fn of(log: &Log, frame: FrameId) -> Option<Self> {
        let response = log.get(frame).filter(|response| response.body.len() <= BYTES)?;
        let request = log.get(response.partner?)?.text().into_owned();
        Some(Self {
            frame,
            method: response.method.into(),
            request,
            response: response.text().into(),
        })
    }
}

/// The errors and warnings in some dialogues and in `evidence.flawed`.
pub fn findings(mut evidence: Evidence, dialogues: &[Dialogue]) -> Vec<Finding> {
    let mut next_cursors = ItemKind::ALL.map(|_| Some(serde_json::Value::Null));
    for mut probe in dialogues.iter().filter_map(probe) {
        if let (Some(kind), Some(frame), ProbeAnswer::Result(page)) =
            (listed_by(&probe.method), probe.frame, &mut probe.answer)
        {
            // A page that was asked for again, or by hand, would look like duplicates.
            let next = &mut next_cursors[kind as usize];
            if next.as_ref() != Some(&probe.params.value()["cursor"]) {
                continue;
            }
            let cursor = page.member("nextCursor").map(|cursor| cursor.to_value());
            *next = cursor.filter(|cursor| cursor.is_string() && Some(cursor) != next.as_ref());
            add_page(&mut evidence, kind, frame, page);
            *page = without_items(kind, page);
        }
        evidence.probes.push(probe);
    }
    let is_shown = |finding: &Finding| {
        finding.severity > Severity::Info && finding.frame.is_some_and(|frame| frame != UNJUDGED)
    };
    judge_passively(&evidence).into_iter().filter(is_shown).collect()
}

pub(super) fn probe(dialogue: &Dialogue) -> Option<Probe> {
    let params = Json::parse(&dialogue.request).ok()?.member("params").unwrap_or_else(Json::null);
    let response = Json::parse(&dialogue.response).ok()?;
    let error = || response.member("error").map(|error| ProbeAnswer::Error(RpcError(error)));
    let subject = Subject::of_request(&dialogue.method, params.value());
    Some(Probe {
        purpose: if subject == Subject::Server { Purpose::Greeting } else { Purpose::Ordinary },
        origin: Origin::Invented,
        subject,
        method: dialogue.method.clone(),
        params,
        answer: response.member("result").map(ProbeAnswer::Result).or_else(error)?,
        frame: Some(dialogue.frame),
        elapsed: Duration::ZERO,
        was_questioned: false,
        status: None,
    })
}

pub(super) fn add_page(evidence: &mut Evidence, kind: ItemKind, frame: FrameId, page: &Json) {
    let entries = page.member(kind.list_member()).and_then(|entries| entries.elements());
    let listed = |(index, json)| Listed { item: Item::new(kind, json), frame, index };
    let listed = entries.into_iter().flatten().enumerate().map(listed);
    match evidence.lists.iter_mut().find(|list| list.kind == kind) {
        Some(list) => list.items.extend(listed),
        None => evidence.lists.push(List::new(kind, listed.collect(), true)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::log::store::SharedLog;
    use crate::recorder::{Recorder, StdioRecording};

    /// Each line is a frame: a request with its method and params, or else what the server wrote.
    fn recorded(lines: &[&str]) -> Log {
        let log = SharedLog::default();
        let mut process = StdioRecording::new(&Recorder::new(log.clone()));
        for line in lines {
            let (direction, text) = match line.split_once(' ') {
                Some((method, params)) => (
                    Direction::Out,
                    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#),
                ),
                None => (Direction::In, (*line).to_owned()),
            };
            process.feed(direction, format!("{text}\n").as_bytes(), &mut |_| {});
        }
        log.take()
    }

    const RESULT: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
    const CALL: &str = r#"tools/call {"name":"a"}"#;

    #[test]
    fn a_list_that_is_read_again_replaces_its_pages() {
        let next = r#"tools/list {"cursor":"2"}"#;
        let log = recorded(&["tools/list {}", RESULT, "tools/list {}", RESULT, next, RESULT]);
        let mut reader = Reader::new(FrameId(0));
        assert_eq!(reader.take_new_lists(&log), None);
        assert_eq!(reader.read(&log, &Exempt::default()).0, []);
        assert_eq!(reader.take_new_lists(&log), Some(vec![FrameId(3), FrameId(5)]));
        assert_eq!(reader.take_new_lists(&log), None);
    }

    #[test]
    fn many_calls_are_read_in_steps_and_a_flaw_is_given_once() {
        let log = recorded(&[vec!["banner"], [CALL, RESULT].repeat(DIALOGUES + 1)].concat());
        let mut reader = Reader::new(FrameId(0));
        for expected in [(DIALOGUES, 1, true), (1, 0, false)] {
            let (uses, flawed) = reader.read(&log, &Exempt::default());
            assert_eq!((uses.len(), flawed.len(), reader.has_unread(&log)), expected);
        }
    }

    #[test]
    fn an_audit_and_an_older_servers_refusal_of_discovery_are_left_out() {
        let refusal = r#"{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":""}}"#;
        let log = recorded(&[refusal, "initialize {}", RESULT, CALL, RESULT, "junk", refusal]);
        let (audit, handshake) = (FrameId(3)..FrameId(6), Some(FrameId(2)));
        let audits = std::slice::from_ref(&audit);
        let exempt = Exempt { audits, probes: &[], is_legacy: true, handshake, unjudged: None };
        for (exempt, uses, flawed) in [(exempt, 0, &[6][..]), (Exempt::default(), 1, &[0, 5, 6])] {
            let found = Reader::new(FrameId(0)).read(&log, &exempt);
            assert_eq!(found.0.len(), uses);
            assert_eq!(Vec::from_iter(found.1.iter().map(|it| it.frame.0)), flawed);
        }
    }

    #[test]
    fn a_response_brings_its_request_and_the_one_definition_that_it_needs() {
        let log = recorded(&[CALL, RESULT]);
        let dialogue = Dialogue::of(&log, FrameId(1)).unwrap();
        assert!(dialogue.request.contains(r#"{"name":"a"}"#) && dialogue.response == RESULT);
        let items =
            ["a", "b"].map(|name| Item::new(ItemKind::Tool, json!({ "name": name }).into()));
        let list = definitions(&log, &[FrameId(1)], ItemKind::Tool, &items);
        assert_eq!(Vec::from_iter(list.items.iter().map(|it| &*it.item.key)), ["a"]);
    }

    fn dialogue(frame: u32, method: &str, params: Value, result: Value) -> Dialogue {
        let (request, response) = (json!({ "params": params }), json!({ "result": result }));
        let (request, response) = (request.to_string(), response.to_string());
        Dialogue { frame: FrameId(frame), method: method.into(), request, response }
    }

    fn places(findings: Vec<Finding>) -> Vec<String> {
        let place =
            |it: Finding| format!("{} {} {}", it.rule, it.frame.unwrap().0, it.pointer.unwrap());
        findings.into_iter().map(place).collect()
    }

    #[test]
    fn pages_join_by_their_cursors_and_a_repeated_page_is_no_duplicate() {
        let page = |frame, cursor: Value, name: &str, next: &str| {
            let mut result = json!({ "prompts": [{ "name": name }] });
            if !next.is_empty() {
                result["nextCursor"] = next.into();
            }
            dialogue(frame, "prompts/list", json!({ "cursor": cursor }), result)
        };
        let pages = [
            page(1, Value::Null, "a", "2"),
            page(2, "2".into(), "b", "3"),
            page(3, "2".into(), "b", "3"),
            page(4, "3".into(), "a", ""),
        ];
        let found = places(findings(Evidence::default(), &pages));
        assert_eq!(found, ["duplicate-name 4 /result/prompts/0/name"]);
    }

    #[test]
    fn a_result_is_judged_against_a_definition_that_is_not_judged_itself() {
        let tool = json!({ "name": "a b", "outputSchema": { "required": ["n"] } });
        let item = Item::new(ItemKind::Tool, tool.into());
        let list =
            List::new(ItemKind::Tool, vec![Listed { item, frame: UNJUDGED, index: 0 }], true);
        let result =
            json!({ "content": [{ "type": "text", "text": "{}" }], "structuredContent": {} });
        let call = dialogue(7, "tools/call", json!({ "name": "a b" }), result);
        let found =
            places(findings(Evidence { lists: vec![list], ..Evidence::default() }, &[call]));
        assert_eq!(found, ["output-schema 7 /result/structuredContent/n"]);
    }
}
