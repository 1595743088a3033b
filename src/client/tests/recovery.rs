//! Servers and streams that go away, and tasks that outlast it.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value, json};

use super::stage::{EVENTS, Heard, JSON, Stage, command, discovered, http, notification};
use crate::client::scripted::Running;
use crate::client::{Canceller, ClientEvent, Error, RequestOutcome, StreamState, Update};
use crate::config::target::ProtocolChoice;
use crate::protocol::revision::Era;
use crate::wire::seam::{Ending, RouteCause, RouteError};

fn refuse(stage: &Stage, heard: &Heard) {
    let error = RouteError::new(RouteCause::ConnectionRefused, "refused");
    stage.end(heard.stream, Ending::Failed(error));
}

fn count_renewals(stage: &Stage) -> Rc<RefCell<usize>> {
    let count = Rc::new(RefCell::new(0));
    let counted = count.clone();
    stage.client.observe(move |it| {
        *counted.borrow_mut() += usize::from(matches!(it, ClientEvent::Renewed))
    });
    count
}

#[test]
fn a_lost_server_is_asked_with_growing_pauses_and_its_call_is_never_repeated() {
    let stage = Stage::connected(http(), Era::Legacy);
    stage.begin(async |client| client.stay_connected().await).output();
    let (renewals, (calling, call)) = (count_renewals(&stage), stage.call("pay"));
    refuse(&stage, &call);
    assert!(calling.error().is_unreachable());
    for pause in [0.5, 1.0, 2.0, 4.0, 4.0] {
        stage.respond(&stage.hear("ping"), 502, &[], "");
        assert!(stage.client.lost().is_some());
        stage.wait(pause - 0.1);
        stage.hear_nothing();
        stage.wait(0.1);
    }
    let ping = stage.hear("ping");
    stage.respond(
        &ping,
        400,
        &[JSON],
        r#"{"jsonrpc":"2.0","error":{"code":-32000,"message":"No valid session ID"}}"#,
    );
    stage.respond(&stage.open_session("s2"), 405, &[], "");
    stage.answer("ping", json!({}));
    stage.wait(600.0);
    stage.hear_nothing();
    assert_eq!((stage.client.lost(), *renewals.borrow()), (None, 1));
}

#[test]
fn a_get_stream_that_has_worked_is_never_given_up() {
    let (stage, _) = Stage::connecting(http(), ProtocolChoice::Era(Era::Legacy));
    let mut get = stage.open_session("s1");
    stage.head(&get, 200, &[EVENTS]);
    for attempt in 0..50 {
        match attempt % 2 {
            0 => refuse(&stage, &get),
            _ => stage.respond(&get, 503, &[], ""),
        }
        assert!(matches!(stage.client.stream(), StreamState::Broken(_)));
        stage.wait(30.0);
        get = stage.hear("GET");
    }
    stage.head(&get, 200, &[EVENTS]);
    assert_eq!(stage.client.stream(), StreamState::Open);
}

fn acknowledge(stage: &Stage) -> Heard {
    let listen = stage.hear("subscriptions/listen");
    stage.head(&listen, 200, &[EVENTS]);
    let event =
        notification("notifications/subscriptions/acknowledged", listen.message["params"].clone());
    stage.write(listen.stream, format!("data: {event}\n\n"));
    listen
}

#[test]
fn a_modern_subscription_is_asked_for_again_however_its_stream_ends() {
    let stage = Stage::connected(http(), Era::Modern);
    stage.begin(async |client| client.stay_connected().await);
    let first = acknowledge(&stage);
    stage.begin(async |client| client.subscribe("x://a", true).await);
    let mut listen = acknowledge(&stage);
    stage.closed(first.stream);
    for is_cut in [true, false] {
        stage.wait(20.0);
        if is_cut {
            refuse(&stage, &listen)
        } else {
            stage.end(listen.stream, Ending::Complete)
        }
        assert!(matches!(stage.client.stream(), StreamState::Broken(_)));
        stage.answer("server/discover", discovered());
        listen = acknowledge(&stage);
        assert!(stage.client.is_subscribed("x://a") && stage.client.stream() == StreamState::Open);
    }
}

#[test]
fn the_stream_moves_to_a_new_release_while_the_old_one_still_runs() {
    let stage = Stage::connected(http(), Era::Modern);
    stage.begin(async |client| client.stay_connected().await);
    let old = acknowledge(&stage);
    stage.begin(async |client| client.greet_again().await);
    stage.answer("server/discover", discovered());
    stage.hear_nothing();

    let mut greeting = discovered();
    greeting["instructions"] = "New in this release".into();
    stage.begin(async |client| client.greet_again().await);
    stage.answer("server/discover", greeting);
    acknowledge(&stage);
    stage.closed(old.stream);
}

#[test]
fn an_answer_is_polled_for_through_errors_and_empty_streams_until_the_time_out() {
    for is_answered in [true, false] {
        let stage = Stage::connected(http(), Era::Legacy);
        let (calling, call) = stage.call("a");
        stage.respond(&call, 200, &[EVENTS], "id: e7\ndata:\n\n");
        for status in [503, 200, 200, 200, 200, 502] {
            stage.wait(4.0);
            stage.respond(&stage.hear("GET"), status, &[EVENTS], "");
        }
        stage.wait(4.0);
        if is_answered {
            stage.respond(
                &stage.hear("GET"),
                200,
                &[EVENTS],
                &format!("data: {}\n\n", call.result(json!({}))),
            );
            assert_eq!(calling.value(), json!({}));
        } else {
            stage.wait(40.0);
            assert!(matches!(calling.error(), Error::TimedOut(_)));
        }
    }
}

#[test]
fn a_server_that_answers_only_with_its_state_is_asked_again_after_a_pause() {
    let stage = Stage::connected(command(), Era::Modern);
    let (calling, mut call) = stage.call("a");
    for _ in 0..30 {
        stage.reply(
            &call,
            &call.result(json!({ "resultType": "input_required", "requestState": "s" })),
        );
        stage.hear_nothing();
        stage.wait(1.0);
        call = stage.hear("tools/call");
    }
    stage.reply(&call, &call.result(json!({ "n": 1 })));
    assert_eq!(calling.value()["n"], 1);
}

struct Task {
    calling: Running<RequestOutcome>,
    call: Heard,
    canceller: Canceller,
    updates: Rc<RefCell<Vec<Update>>>,
}

fn task(stage: &Stage, era: Era) -> Task {
    let working = json!({ "resultType": "task", "taskId": "t", "status": "working" });
    let (params, made) = match era {
        Era::Modern => (json!({ "name": "a" }), working),
        Era::Legacy => (json!({ "name": "a", "task": {} }), json!({ "task": working })),
    };
    let updates = Rc::new(RefCell::new(Vec::new()));
    let heard = updates.clone();
    let request =
        stage.client.request("tools/call", params).on_update(move |it| heard.borrow_mut().push(it));
    let (canceller, calling) = (request.canceller(), stage.script.begin(request));
    let call = stage.hear("tools/call");
    stage.reply(&call, &call.result(made));
    Task { calling, call, canceller, updates }
}

#[test]
fn a_task_outlasts_a_gateway_error() {
    let stage = Stage::connected(http(), Era::Modern);
    let Task { calling, .. } = task(&stage, Era::Modern);
    stage.wait(1.0);
    stage.respond(&stage.hear("tasks/get"), 502, &[], "");
    stage.wait(0.5);
    stage.answer("tasks/get", json!({ "status": "completed", "result": { "n": 2 } }));
    assert_eq!(calling.value()["n"], 2);
    stage.hear_nothing();
}

#[test]
fn only_the_server_says_that_a_task_is_cancelled() {
    let stage = Stage::connected(command(), Era::Modern);
    let Task { calling, canceller, updates, .. } = task(&stage, Era::Modern);
    canceller.cancel();
    let cancel = stage.hear("tasks/cancel");
    assert!(
        cancel.message["params"]["_meta"].to_string().contains("io.modelcontextprotocol/tasks")
    );
    stage.reply(&cancel, &cancel.error(-32602, Value::Null));
    stage.answer("tasks/get", json!({ "status": "working" }));
    assert!(updates.borrow().iter().any(|it| matches!(it, Update::CancelAnswered(Some(_)))));
    canceller.cancel();
    stage.answer("tasks/cancel", json!({}));
    stage.answer("tasks/get", json!({ "status": "completed", "result": { "n": 2 } }));
    assert_eq!(calling.value()["n"], 2);

    let Task { calling, canceller, .. } = task(&stage, Era::Modern);
    canceller.cancel();
    stage.answer("tasks/cancel", json!({}));
    stage.answer("tasks/get", json!({ "status": "cancelled" }));
    assert_eq!(calling.error(), Error::Cancelled);
}

#[test]
fn a_2025_11_25_task_reports_its_progress_and_each_status_to_the_last() {
    let stage = Stage::connected(command(), Era::Legacy);
    let Task { calling, call, updates, .. } = task(&stage, Era::Legacy);
    let token = &call.message["params"]["_meta"]["progressToken"];
    stage.reply(
        &call,
        &notification(
            "notifications/progress",
            json!({ "progressToken": token, "progress": 0.75 }),
        ),
    );
    stage.wait(1.0);
    stage.answer("tasks/get", json!({ "status": "input_required" }));
    let result = stage.hear("tasks/result");
    stage.wait(1.0);
    stage.answer("tasks/get", json!({ "status": "working" }));
    stage.reply(&result, &result.result(json!({ "n": 1 })));
    stage.answer("tasks/get", json!({ "status": "completed", "statusMessage": "Done" }));
    assert_eq!(calling.value()["n"], 1);
    stage.hear_nothing();
    let told = |update: &Update| match update {
        Update::Progress { progress, .. } => Some(progress.to_string()),
        Update::Task { status, message, .. } => Some(message.clone().unwrap_or(status.clone())),
        _ => None,
    };
    assert_eq!(
        Vec::from_iter(updates.borrow().iter().filter_map(told)),
        ["working", "0.75", "input_required", "working", "Done"]
    );
}
