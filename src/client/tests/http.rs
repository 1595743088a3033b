//! Statuses, sessions, redirects and headers of Streamable HTTP.

use serde_json::{Value, json};

use super::stage::{JSON, Stage, http};
use crate::client::Error;
use crate::log::frame::Kind;
use crate::protocol::item::ItemKind;
use crate::protocol::revision::Era;
use crate::wire::flaw::Flaw;
use crate::wire::limits;

#[test]
fn a_notification_is_accepted_with_202_and_marked_with_junk() {
    for (status, body, flaws) in [(202, "", &[][..]), (200, "thanks", &[Flaw::UnexpectedBody])] {
        let stage = Stage::connected(http(), Era::Legacy);
        let told = stage.begin(async |client| client.notify("notifications/x", Value::Null).await);
        stage.respond(&stage.hear("notifications/x"), status, &[], body);
        assert_eq!(told.value(), Value::Null);
        assert_eq!(stage.flaws(), flaws);
    }
}

#[test]
fn an_error_status_fails_at_once_and_later_calls_work() {
    let stage = Stage::connected(http(), Era::Legacy);
    for (status, body) in [(400, r#"{"detail":"bad"}"#), (500, "<h1>Oops</h1>"), (200, "<html>")] {
        let (calling, call) = stage.call("a");
        stage.respond(&call, status, &[], body);
        let expected = format!("The server answered HTTP {status}: {body}");
        assert_eq!(calling.error().to_string(), expected);
    }
    let (calling, call) = stage.call("a");
    stage.respond(&call, 500, &[JSON], &call.error(-32603, Value::Null));
    let outcome = calling.output();
    assert!(matches!(outcome.result, Err(Error::Rpc(_))) && outcome.status == Some(500));

    let (calling, call) = stage.call("a");
    stage.reply(&call, &call.result(json!({ "ok": 1 })));
    assert_eq!(calling.value()["ok"], 1);
}

#[test]
fn a_lost_session_is_replaced_and_a_tool_call_is_not_repeated() {
    let stage = Stage::connected(http(), Era::Legacy);
    let (calling, call) = stage.call("pay");
    stage.respond(&call, 404, &[], "");
    stage.open_session("s2");
    stage.hear_nothing();
    assert_eq!(calling.error(), Error::SessionExpired);
    assert!(stage.has_noted("a new one is started"));
    assert_eq!(stage.call("pay").1.header("Mcp-Session-Id"), Some("s2"));
}

#[test]
fn reads_that_lose_one_session_renew_it_once_and_are_repeated() {
    let stage = Stage::connected(http(), Era::Legacy);
    let pings = [(); 2].map(|()| stage.script.begin(stage.client.request("ping", Value::Null)));
    for ping in [stage.hear("ping"), stage.hear("ping")] {
        stage.respond(&ping, 404, &[], "");
    }
    stage.open_session("s2");
    stage.answer("ping", json!({}));
    stage.answer("ping", json!({}));
    assert_eq!(pings.map(|ping| ping.value()), [json!({}), json!({})]);
}

#[test]
fn leaving_deletes_the_session() {
    let stage = Stage::connected(http(), Era::Legacy);
    let closing = stage.begin(async |client| client.close().await);
    let session_delete = stage.hear("DELETE");
    assert_eq!(session_delete.header("Mcp-Session-Id"), Some("s1"));
    stage.respond(&session_delete, 405, &[], "");
    assert!(closing.is_done());
}

#[test]
fn a_redirect_is_followed_and_shown_and_credentials_stay_with_their_origin() {
    for (location, url, keeps) in [
        ("/x/mcp/", "https://one.test/x/mcp/", true),
        ("https://two.test/mcp", "https://two.test/mcp", false),
        ("http://one.test/x/mcp", "http://one.test/x/mcp", false),
    ] {
        let stage = Stage::connected(http(), Era::Legacy);
        let (calling, call) = stage.call("a");
        stage.head(&call, 307, &[("Location", location)]);
        stage.closed(call.stream);
        let again = stage.hear("tools/call");
        assert_eq!(again.url(), url);
        for name in ["Authorization", "X-Api-Key", "Mcp-Session-Id"] {
            assert_eq!(again.header(name).is_some(), keeps, "{name} to {url}");
        }
        stage.reply(&again, &again.result(json!({})));
        assert_eq!(calling.value(), json!({}));
        assert!(stage.texts(Kind::Http).iter().any(|body| body.contains("tools/call")));
    }
}

#[test]
fn redirects_have_a_limit() {
    let stage = Stage::connected(http(), Era::Modern);
    let calling = stage.script.begin(stage.client.request("tools/list", Value::Null));
    for _ in 0..=limits::REDIRECTS {
        let request = stage.hear("tools/list");
        stage.head(&request, 308, &[("Location", "/x/mcp")]);
        stage.closed(request.stream);
    }
    assert!(matches!(calling.error(), Error::Limit(_)));
}

#[test]
fn modern_requests_mirror_their_method_name_and_marked_arguments() {
    let stage = Stage::connected(http(), Era::Modern);
    stage.begin(async |client| client.list(ItemKind::Tool).await);
    let region = json!({ "type": "string", "x-mcp-header": "Region" });
    let tool = json!({ "name": "查询", "inputSchema": { "properties": { "region": region } } });
    stage.answer("tools/list", json!({ "tools": [tool] }));

    let params = json!({ "name": "查询", "arguments": { "region": "eu\r\nX: 1" } });
    let preview = stage.client.preview("tools/call", params.clone());
    stage.script.begin(stage.client.request("tools/call", params));
    let call = stage.hear("tools/call");
    assert_eq!(call.header("MCP-Protocol-Version"), Some("2026-07-28"));
    assert_eq!(call.header("Mcp-Method"), Some("tools/call"));
    assert_eq!(call.header("Mcp-Name"), Some("=?base64?5p+l6K+i?="));
    assert_eq!(call.header("Mcp-Param-Region"), Some("=?base64?ZXUNClg6IDE=?="));
    assert_eq!((preview.body, preview.http), (call.message.to_string(), call.http));
}
