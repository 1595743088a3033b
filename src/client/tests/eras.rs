//! Finding the era, the revision and the transport.

use serde_json::{Value, json};

use super::stage::{JSON, Stage, command, discovered, http, initialized};
use crate::client::Error;
use crate::config::target::ProtocolChoice::{self, Auto};
use crate::protocol::meta;
use crate::protocol::revision::{Era, Revision};
use crate::wire::seam::{Ending, RouteCause, RouteError};

#[test]
fn a_modern_process_needs_no_handshake() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    stage.started();
    stage.answer("server/discover", discovered());
    assert_eq!(connecting.output().unwrap().revision, Revision::V2026_07_28);
    let (_, call) = stage.call("a");
    assert_eq!(call.message["params"]["_meta"][meta::PROTOCOL_VERSION], "2026-07-28");
}

#[test]
fn each_older_revision_is_reached_after_the_probe_is_refused() {
    for revision in Revision::ALL.into_iter().filter(|revision| !revision.is_modern()) {
        let (stage, connecting) = Stage::connecting(command(), Auto);
        stage.started();
        let probe = stage.hear("server/discover");
        stage.reply(&probe, &probe.error(-32601, Value::Null));
        stage.shake_hands(revision.name());
        assert_eq!(connecting.output().unwrap().revision, revision);
        assert_eq!(stage.flaws(), []);
    }
}

#[test]
fn an_empty_answer_to_the_probe_is_no_sign_of_a_modern_server() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    stage.started();
    stage.answer("server/discover", json!({}));
    stage.shake_hands("2025-06-18");
    assert_eq!(connecting.output().unwrap().revision, Revision::V2025_06_18);
}

#[test]
fn a_process_that_dies_of_the_probe_is_started_again() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    stage.started();
    stage.exit(stage.hear("server/discover").stream, 1);
    stage.started();
    stage.shake_hands("2024-11-05");
    assert_eq!(connecting.output().unwrap().revision, Revision::V2024_11_05);
}

#[test]
fn a_process_that_ignores_the_probe_is_greeted_within_seconds() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    stage.started();
    stage.hear("server/discover");
    stage.wait(3.0);
    stage.answer("initialize", initialized("2024-11-05"));
    stage.wait(0.3);
    stage.hear("notifications/initialized");
    assert_eq!(connecting.output().unwrap().revision, Revision::V2024_11_05);
    stage.wait(120.0);
    assert_eq!(stage.flaws(), []);
}

#[test]
fn a_process_that_goes_deaf_on_the_probe_is_replaced() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    let process = stage.started();
    stage.hear("server/discover");
    stage.complain(process, "ValidationError: input_value='server/discover'\n");
    stage.wait(4.0);
    stage.hear("initialize");
    stage.closed(process);
    stage.exit(process, 0);
    stage.started();
    stage.shake_hands("2024-11-05");
    assert!(connecting.output().is_ok());
}

#[test]
fn a_modern_process_that_is_slow_to_start_is_still_modern() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    stage.started();
    let probe = stage.hear("server/discover");
    stage.wait(20.0);
    let greeting = stage.hear("initialize");
    stage.reply(&probe, &probe.result(discovered()));
    stage.reply(&greeting, &greeting.error(-32022, json!({ "supported": ["2026-07-28"] })));
    assert_eq!(connecting.output().unwrap().revision, Revision::V2026_07_28);
}

#[test]
fn an_exit_during_start_up_gives_its_code_and_stderr_with_no_wait() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    for greeting in ["server/discover", "initialize"] {
        let process = stage.started();
        stage.hear(greeting);
        stage.complain(process, "DB_URL is not set");
        stage.exit(process, 3);
    }
    let text = connecting.output().unwrap_err().to_string();
    assert_eq!(text, "The server exited with code 3. Its stderr ends with:\nDB_URL is not set");
}

#[test]
fn a_missing_command_is_not_tried_again() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    let missing = RouteError::new(RouteCause::CommandNotFound, "No such program.");
    stage.end(stage.started(), Ending::Failed(missing.clone()));
    stage.hear("server/discover");
    stage.hear_nothing();
    assert_eq!(connecting.output(), Err(Error::Route(missing)));
}

#[test]
fn closing_during_start_up_stops_the_process_and_starts_no_other() {
    let (stage, connecting) = Stage::connecting(command(), Auto);
    let process = stage.started();
    stage.hear("server/discover");
    let closing = stage.begin(async |client| client.close().await);
    stage.closed(process);
    stage.exit(process, 0);
    stage.wait(120.0);
    stage.hear_nothing();
    assert!(closing.is_done());
    assert_eq!(connecting.output(), Err(Error::Closed));
}

#[test]
fn a_forced_revision_is_asked_for_and_no_other_is_taken() {
    let forced = ProtocolChoice::Revision(Revision::V2025_03_26);
    let (stage, connecting) = Stage::connecting(command(), forced);
    let process = stage.started();
    let greeting = stage.hear("initialize");
    assert_eq!(greeting.message["params"]["protocolVersion"], "2025-03-26");
    stage.reply(&greeting, &greeting.result(initialized("2025-06-18")));
    stage.exit(process, 0);
    assert_eq!(connecting.output(), Err(Error::NoCommonVersion(vec!["2025-06-18".into()])));
}

#[test]
fn a_modern_refusal_with_no_shared_version_ends_the_search() {
    let (stage, connecting) = Stage::connecting(http(), Auto);
    let probe = stage.hear("server/discover");
    stage.respond(&probe, 400, &[JSON], &probe.error(-32022, json!({ "supported": ["2030"] })));
    stage.hear_nothing();
    assert_eq!(connecting.output(), Err(Error::NoCommonVersion(vec!["2030".into()])));
}

#[test]
fn over_http_a_refused_probe_leads_to_a_handshake() {
    let (stage, connecting) = Stage::connecting(http(), Auto);
    stage.respond(&stage.hear("server/discover"), 400, &[], "No valid session");
    let stream = stage.open_session("s1");
    assert_eq!(stream.header("Mcp-Session-Id"), Some("s1"));
    assert_eq!(stream.header("MCP-Protocol-Version"), Some("2025-11-25"));
    assert_eq!(connecting.output().unwrap().revision, Revision::V2025_11_25);
}

#[test]
fn a_server_that_keeps_naming_the_other_era_is_not_asked_for_ever() {
    let (stage, connecting) = Stage::connecting(http(), Auto);
    let probe = stage.hear("server/discover");
    stage.wait(10.0);
    stage.closed(probe.stream);
    let greeting = stage.hear("initialize");
    let refusal = greeting.error(-32022, json!({ "supported": ["2026-07-28"] }));
    stage.reply(&greeting, &refusal);
    stage.wait(60.0);
    assert!(matches!(connecting.output(), Err(Error::TimedOut(_))));
}

#[test]
fn a_401_ends_the_search() {
    let (stage, connecting) = Stage::connecting(http(), Auto);
    stage.respond(&stage.hear("server/discover"), 401, &[], "");
    stage.hear_nothing();
    assert!(connecting.output().unwrap_err().wants_authorization());
}

#[test]
fn the_last_handle_takes_every_task_with_it() {
    let Stage { script, client } = Stage::connected(command(), Era::Legacy);
    assert_eq!(script.tasks_left(), 1);
    drop(client);
    assert_eq!(script.tasks_left(), 0);
}
