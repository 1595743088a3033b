//! Timeouts, cancellation, paging, questions, tasks and the policy.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::stage::{Stage, command, http, notification};
use crate::client::listing::Incomplete;
use crate::client::{Answerer, Error, Policy, ServerRequest, Update};
use crate::protocol::item::ItemKind;
use crate::protocol::revision::Era;
use crate::protocol::rpc_error::RpcError;
use crate::wire::flaw::Flaw;
use crate::wire::limits;

/// Holds each question until the test answers it.
#[derive(Default)]
struct Person(RefCell<Vec<oneshot::Sender<Value>>>);

impl Answerer for Person {
    fn capabilities(&self) -> Value {
        json!({ "elicitation": {} })
    }

    fn answer(&self, _: ServerRequest) -> LocalBoxFuture<'static, Result<Value, RpcError>> {
        let (asked, answered) = oneshot::channel();
        self.0.borrow_mut().push(asked);
        answered.map(|answer| Ok(answer.unwrap())).boxed_local()
    }
}

impl Person {
    fn at(stage: &Stage) -> Rc<Self> {
        let person = Rc::new(Self::default());
        stage.client.set_answerer(person.clone());
        person
    }

    /// False if the question was withdrawn.
    fn accepts(&self) -> bool {
        self.0.borrow_mut().remove(0).send(json!({ "action": "accept" })).is_ok()
    }
}

#[test]
fn silence_is_our_time_out_and_the_server_is_told() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (calling, call) = stage.call("a");
    stage.wait(60.0);
    assert_eq!(calling.error(), Error::TimedOut(Duration::from_secs(60)));
    let told = stage.hear("notifications/cancelled");
    assert_eq!(told.message["params"]["requestId"], call.message["id"]);
    assert_eq!(stage.flaws(), [Flaw::Unanswered]);
}

#[test]
fn progress_extends_the_wait_up_to_the_longest() {
    let stage = Stage::connected(command(), Era::Legacy);
    let updates = Rc::new(RefCell::new(Vec::new()));
    let seen = updates.clone();
    let request = stage.client.request("tools/call", json!({ "name": "slow" }));
    let calling = stage.script.begin(request.on_update(move |it| seen.borrow_mut().push(it)));
    let call = stage.hear("tools/call");
    for step in 1..720 {
        stage.wait(5.0);
        let token = &call.message["params"]["_meta"]["progressToken"];
        let params = json!({ "progressToken": token, "progress": step });
        stage.reply(&call, &notification("notifications/progress", params));
    }
    assert!(!calling.is_done());
    let last = Update::Progress { progress: 719.0, total: None, message: None };
    assert_eq!(updates.borrow().last(), Some(&last));
    stage.wait(5.0);
    assert_eq!(calling.error(), Error::TimedOut(Duration::from_secs(3600)));
}

#[test]
fn cancelling_follows_the_era_and_the_binding() {
    for (address, era, closes, tells) in [
        (command(), Era::Legacy, false, true),
        (command(), Era::Modern, false, true),
        (http(), Era::Legacy, true, true),
        (http(), Era::Modern, true, false),
    ] {
        let stage = Stage::connected(address, era);
        let request = stage.client.request("tools/call", json!({ "name": "a" }));
        let (canceller, calling) = (request.canceller(), stage.script.begin(request));
        let call = stage.hear("tools/call");
        canceller.cancel();
        if closes {
            stage.closed(call.stream);
        }
        if tells {
            stage.hear("notifications/cancelled");
        }
        stage.hear_nothing();
        stage.reply(&call, &call.result(json!({})));
        assert_eq!((calling.error(), stage.flaws()), (Error::Cancelled, vec![]));
    }
}

#[test]
fn an_empty_cursor_is_followed_and_a_repeated_one_gives_no_item_twice() {
    let stage = Stage::connected(command(), Era::Legacy);
    let listing = stage.begin(async |client| client.list(ItemKind::Tool).await);
    for (given, name, next) in [(None, "a", ""), (Some(""), "b", "c"), (Some("c"), "b", "c")] {
        let page = stage.hear("tools/list");
        assert_eq!(page.message["params"]["cursor"].as_str(), given);
        stage
            .reply(&page, &page.result(json!({ "tools": [{ "name": name }], "nextCursor": next })));
    }
    let listing = listing.output();
    assert_eq!(listing.items.iter().map(|tool| &tool.key).collect::<Vec<_>>(), ["a", "b"]);
    assert!(matches!(listing.incomplete, Some(Incomplete::RepeatedCursor(_))));
}

#[test]
fn endless_pages_stop_at_the_limit_and_what_was_read_stays() {
    let stage = Stage::connected(command(), Era::Legacy);
    let listing = stage.begin(async |client| client.list(ItemKind::Prompt).await);
    for page in (0..limits::PAGES).map(|page| page.to_string()) {
        stage.answer("prompts/list", json!({ "prompts": [{ "name": page }], "nextCursor": page }));
    }
    let listing = listing.output();
    assert_eq!(listing.items.len(), limits::PAGES);
    assert_eq!(listing.incomplete, Some(Incomplete::TooManyPages));
}

#[test]
fn a_call_waits_while_the_user_answers_the_servers_request() {
    let stage = Stage::connected(command(), Era::Legacy);
    let person = Person::at(&stage);
    let (calling, call) = stage.call("a");
    stage.reply(&call, r#"{"jsonrpc":"2.0","id":"q","method":"elicitation/create"}"#);
    stage.wait(600.0);
    assert!(person.accepts() && !calling.is_done());
    let answer = stage.hear("response").message;
    assert_eq!((&answer["id"], &answer["result"]["action"]), (&json!("q"), &json!("accept")));
}

#[test]
fn a_withdrawn_question_gets_no_answer() {
    let stage = Stage::connected(command(), Era::Legacy);
    let person = Person::at(&stage);
    let (_, call) = stage.call("a");
    stage.reply(&call, r#"{"jsonrpc":"2.0","id":4,"method":"elicitation/create"}"#);
    stage.reply(&call, &notification("notifications/cancelled", json!({ "requestId": 4 })));
    assert!(!person.accepts());
    stage.hear_nothing();
}

#[test]
fn a_modern_call_is_repeated_with_its_answers_and_state_for_so_many_rounds() {
    let stage = Stage::connected(command(), Era::Modern);
    let person = Person::at(&stage);
    let (calling, mut call) = stage.call("a");
    let asking = json!({
        "resultType": "input_required",
        "inputRequests": { "who": { "method": "elicitation/create" } },
        "requestState": "opaque",
    });
    for _ in 0..limits::INPUT_ROUNDS {
        stage.reply(&call, &call.result(asking.clone()));
        assert!(person.accepts());
        let again = stage.hear("tools/call");
        assert_ne!(again.message["id"], call.message["id"]);
        assert_eq!(again.message["params"]["inputResponses"]["who"]["action"], "accept");
        assert_eq!(again.message["params"]["requestState"], "opaque");
        call = again;
    }
    stage.reply(&call, &call.result(asking));
    assert!(matches!(calling.error(), Error::Limit(_)));
}

#[test]
fn a_task_is_polled_to_its_result_in_either_era() {
    let working = json!({ "taskId": "t", "status": "working" });
    let stage = Stage::connected(command(), Era::Legacy);
    let request = stage.client.request("tools/call", json!({ "name": "a", "task": {} }));
    let calling = stage.script.begin(request);
    stage.answer("tools/call", json!({ "task": working }));
    stage.wait(1.0);
    stage.answer("tasks/get", json!({ "taskId": "t", "status": "completed" }));
    stage.answer("tasks/result", json!({ "n": 1 }));
    assert_eq!(calling.value()["n"], 1);

    let stage = Stage::connected(command(), Era::Modern);
    let (calling, call) = stage.call("a");
    let task = json!({ "resultType": "task", "taskId": "t", "status": "working" });
    stage.reply(&call, &call.result(task));
    stage.wait(1.0);
    stage.answer("tasks/get", json!({ "status": "completed", "result": { "n": 2 } }));
    assert_eq!(calling.value()["n"], 2);
}

#[test]
fn a_question_runs_as_a_task_when_the_server_asks_for_that() {
    let stage = Stage::connected(command(), Era::Legacy);
    let (person, (_calling, call)) = (Person::at(&stage), stage.call("a"));
    let send = |method: &str, params: &Value| {
        let request = json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params });
        stage.reply(&call, &request.to_string());
    };
    let ask = |method: &str, params: &Value| {
        send(method, params);
        stage.hear("response").message
    };
    let begin = || {
        let made = ask("elicitation/create", &json!({ "task": {} }));
        json!({ "taskId": made["result"]["task"]["taskId"] })
    };

    let task = begin();
    assert_eq!(ask("tasks/get", &task)["result"]["status"], "working");
    send("tasks/result", &task);
    stage.hear_nothing();
    assert!(person.accepts());
    stage.wait(0.0);
    assert_eq!(stage.hear("response").message["result"]["action"], "accept");
    assert_eq!(ask("tasks/get", &task)["result"]["status"], "completed");
    assert_eq!(ask("tasks/cancel", &task)["error"]["code"], -32602);

    let task = begin();
    assert_eq!(ask("tasks/cancel", &task)["result"]["status"], "cancelled");
    assert!(!person.accepts());
    assert_eq!(ask("tasks/get", &task)["result"]["status"], "cancelled");
    assert_eq!(ask("tasks/get", &json!({ "taskId": "other" }))["error"]["code"], -32602);
}

#[test]
fn the_policy_holds_for_requests_notifications_and_raw_bytes() {
    let stage = Stage::connected(command(), Era::Legacy);
    stage.client.set_policy(Policy::Only(["get".to_owned()].into()));
    let params = json!({ "name": "drop" });
    let raw = notification("tools/call", params.clone());
    // The server would read the middle line by itself.
    let nested = format!("{{\"method\":\"ping\",\"params\":\n{raw}\n}}");
    for attempt in [
        stage.script.begin(stage.client.request("tools/call", params.clone())),
        stage.begin(async |client| client.notify("tools/call", params).await),
        stage.script.begin(stage.client.send_raw(raw.into())),
        stage.script.begin(stage.client.send_raw(nested.into())),
    ] {
        assert!(matches!(attempt.error(), Error::Blocked(_)));
    }
    stage.hear_nothing();
    stage.call("get");
}
