//! Judges the traffic of ordinary use, as it stands in the log. Nothing is sent.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, List, Listed, Origin, Probe, ProbeAnswer, Purpose, without_items};
use super::finding::{Finding, Severity, Subject};
use super::judge::judge_passively;
use crate::log::frame::FrameId;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::rpc_error::RpcError;
use crate::wire::json::Json;

/// The frame of a list entry that is given only for rules to look things up in.
pub const UNJUDGED: FrameId = FrameId(u32::MAX);

/// A request and its response, unparsed, so that the page only copies them.
#[derive(Serialize, Deserialize)]
pub struct Dialogue {
    /// The response.
    pub frame: FrameId,
    pub method: String,
    pub request: String,
    pub response: String,
}

/// The errors and warnings in some dialogues and in `evidence.flawed`.
pub fn findings(mut evidence: Evidence, dialogues: &[Dialogue]) -> Vec<Finding> {
    let mut next_cursors = ItemKind::ALL.map(|_| Some(serde_json::Value::Null));
    for mut probe in dialogues.iter().filter_map(probe) {
        let kind = ItemKind::ALL.into_iter().find(|kind| kind.list_method() == probe.method);
        if let (Some(kind), Some(frame), ProbeAnswer::Result(page)) =
            (kind, probe.frame, &mut probe.answer)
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

fn probe(dialogue: &Dialogue) -> Option<Probe> {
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

fn add_page(evidence: &mut Evidence, kind: ItemKind, frame: FrameId, page: &Json) {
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
