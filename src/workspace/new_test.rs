//! The beginnings of a test: a call that was made, a frame, or a call that an earlier release saved.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::composed::Composed;
use crate::audit::testing::draft::{Answer, Draft};
use crate::audit::testing::{QUESTIONS, Request};
use crate::client::RequestOutcome;
use crate::config::call::Call;
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::wire::envelope::Envelope;
use crate::wire::json::Json;

/// What the client adds to a call's params as it goes on.
const OF_LATER_ROUNDS: [&str; 3] = ["inputResponses", "requestState", "task"];

/// An element of the stored format `calls`.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedCall {
    name: String,
    message: Composed,
}

impl SavedCall {
    /// A test with no expectations. Whatever the user chose to store stays.
    pub fn to_test(&self) -> Result<String, String> {
        let mut draft = Draft { name: self.name.clone(), ..Draft::of(request_of(&self.message)) };
        draft.kept.extend(draft.write()?.parts.into_iter().map(|part| part.value));
        Ok(draft.write()?.source)
    }
}

/// A message that is not well-formed becomes the bytes that it stands for.
pub fn request_of(message: &Composed) -> Request {
    match (message, message.call()) {
        (_, Ok(call)) => Request::of(call),
        (Composed::Bytes(text), _) => Request::Bytes(text.clone()),
        (Composed::Call { method, params, meta }, Err(_)) => {
            let members = [("params", params), ("_meta", meta)]
                .into_iter()
                .filter(|it| !it.1.trim().is_empty());
            let members =
                String::from_iter(members.map(|(name, text)| format!(r#","{name}":{text}"#)));
            Request::Bytes(format!(
                r#"{{"jsonrpc":"2.0","id":1,"method":{}{members}}}"#,
                Value::from(&**method)
            ))
        }
    }
}

pub fn of_outcome(log: &Log, call: Call, outcome: &RequestOutcome) -> Draft {
    let answers = outcome.request.map(|request| answers_given(log, request, outcome.response));
    Draft {
        first: Answer::of(outcome),
        answers: answers.unwrap_or_default(),
        ..Draft::of(Request::of(call))
    }
}

/// `answer` is the final one, for a call of several rounds.
pub fn of_frame(log: &Log, request: FrameId, answer: Option<FrameId>) -> Option<Draft> {
    let frame = log.get(request)?;
    let message = Composed::of_frame(&frame);
    let Ok(mut call) = message.call() else { return Some(Draft::of(request_of(&message))) };
    if let Value::Object(params) = &mut call.params {
        params.retain(|name, _| !OF_LATER_ROUNDS.contains(&name.as_str()));
    }
    let answer = answer.or(frame.partner);
    let response = answer.and_then(|id| log.get(id));
    let first = response.and_then(|response| {
        let payload = payload(&response)?;
        let is_final = response.method != "tasks/get"
            && payload.member("task").is_none()
            && payload.member("resultType").is_none_or(|it| it.value() == "complete");
        match response.kind {
            Kind::Error => Some(Answer::Error(payload)),
            _ => is_final.then_some(Answer::Result(payload)),
        }
    });
    let answers = answers_given(log, request, answer);
    Some(Draft { first, answers, ..Draft::of(Request::of(call)) })
}

fn payload(frame: &Frame) -> Option<Json> {
    Json::parse(Envelope::scan(str::from_utf8(frame.body).ok()?)?.payload?).ok()
}

/// What the user told the server while the call was under way.
fn answers_given(log: &Log, request: FrameId, response: Option<FrameId>) -> Vec<(String, Json)> {
    let [elicitation, sampling, roots] = QUESTIONS.map(|(_, method)| method);
    let mut answers = Vec::new();
    for (_, frame) in log.frames_from(request).take_while(|(id, _)| Some(*id) <= response) {
        match (frame.direction, frame.kind) {
            (Direction::Out, Kind::Result)
                if [elicitation, sampling, roots].contains(&frame.method) =>
            {
                answers.extend(payload(&frame).map(|result| (frame.method.to_owned(), result)));
            }
            (Direction::Out, Kind::Request) => {
                let given = payload(&frame).and_then(|params| params.member("inputResponses"));
                for result in
                    given.iter().flat_map(|it| it.value().as_object()).flat_map(|it| it.values())
                {
                    let method = match (result.get("action"), result.get("roots")) {
                        (Some(_), _) => elicitation,
                        (_, Some(_)) => roots,
                        _ => sampling,
                    };
                    answers.push((method.to_owned(), result.clone().into()));
                }
            }
            _ => {}
        }
    }
    answers
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::file::read_test;
    use crate::audit::testing::variables::Variables;

    /// Its name, and what running it would send.
    fn migrated(saved: &SavedCall) -> (String, Request) {
        let test = read_test(&saved.to_test().unwrap()).unwrap();
        assert!(test.expect.is_empty() && test.variables.is_empty());
        let Request::Call { method, params } = &test.request else {
            return (test.name, test.request);
        };
        let params = Variables::default().params(method, params.value(), &Value::Null);
        (test.name.clone(), Request::of(Call::new(method, params)))
    }

    #[test]
    fn the_released_saved_calls_become_tests() {
        let stored = include_str!("../../tests/fixtures/storage/calls-format-1.json");
        let stored: Value = serde_json::from_str(stored).unwrap();
        let saved: Vec<SavedCall> = serde_json::from_value(stored["data"].clone()).unwrap();
        let params = json!({ "name": "echo", "arguments": {}, "_meta": { "note": "from-meta" } });
        assert_eq!(
            Vec::from_iter(saved.iter().map(migrated)),
            [
                ("broken".to_owned(), Request::Bytes(r#"{"jsonrpc":\xff"#.to_owned())),
                ("回声".to_owned(), Request::of(Call::new("tools/call", params))),
            ]
        );
    }

    #[test]
    fn nothing_that_was_saved_is_lost() {
        let saved = |method: &str, params: &str| {
            let message = Composed::Call {
                method: method.into(),
                params: params.into(),
                meta: String::new(),
            };
            migrated(&SavedCall { name: "a".into(), message }).1
        };
        for (method, params) in [
            (
                "tools/call",
                r#"{"name":"a","arguments":{"password":"swordfish","t":"${x}","n":9007199254740993}}"#,
            ),
            ("tools/call", r#"{"name":"a","arguments":[1],"task":{}}"#),
            ("my/own", "[1.50]"),
        ] {
            assert_eq!(
                saved(method, params),
                Request::of(Call::new(method, params.parse().unwrap()))
            );
        }
        let bytes = r#"{"jsonrpc":"2.0","id":1,"method":"a","params":{"password":"swordfish",}"#;
        assert_eq!(saved("a", r#"{"password":"swordfish","#), Request::Bytes(bytes.to_owned()));
    }
}
