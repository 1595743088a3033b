use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::exchange::Reader;
use super::*;
use crate::client::scripted::Script;
use crate::log::store::SharedLog;
use crate::protocol::item::{Item, ItemKind};
use crate::wire::host::{Io, Route};
use crate::wire::seam::{Command, Event, Headers, HttpHead};

const KEY: &str = "sk-k7Qm2xVb9Lr4Tz8Wn3Hd6Ys1";

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!(": waiting\r\n\r\ndata: {event}\r\n\r\n")).collect()
}

fn read(api: Api, events: &[Value]) -> Result<Reply, ModelError> {
    let mut reader = Reader::new(api);
    reader.feed(stream(events).as_bytes())?;
    reader.finish()
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn calls(pieces: &[Value]) -> Vec<(String, String)> {
    let mut events = Vec::from_iter(pieces.iter().map(|it| delta(json!({ "tool_calls": [it] }))));
    events.push(json!({ "choices": [{ "finish_reason": "stop" }] }));
    read(Api::OpenAi, &events)
        .unwrap()
        .calls
        .into_iter()
        .map(|it| (it.name, it.arguments))
        .collect()
}

fn sample(api: Api) -> Vec<Value> {
    let piece = |index: u8, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let start = |index: u8, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    match api {
        Api::OpenAi => vec![
            delta(json!({ "reasoning_content": "Hm" })),
            delta(json!({ "content": "订单", "reasoning_content": "." })),
            delta(
                json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "get", "arguments": "{\"id\":" } }] }),
            ),
            delta(
                json!({ "tool_calls": [{ "index": 0, "function": { "arguments": "12345678901234567890123}" } }] }),
            ),
            delta(json!({ "tool_calls": [{ "extra_content": { "google": "sealed" } }] })),
            json!({ "choices": [{ "finish_reason": "tool_calls" }], "usage": { "prompt_tokens": 30, "completion_tokens": 4 } }),
        ],
        Api::Anthropic => vec![
            json!({ "type": "message_start", "message": { "usage": { "input_tokens": 10, "cache_read_input_tokens": 20 } } }),
            start(0, json!({ "type": "thinking", "thinking": "" })),
            piece(0, json!({ "thinking": "Hm." })),
            piece(0, json!({ "signature": "sealed" })),
            piece(1, json!({ "text": "订单" })),
            start(2, json!({ "type": "tool_use", "id": "a", "name": "get" })),
            piece(2, json!({ "partial_json": "{\"id\":" })),
            piece(2, json!({ "partial_json": "12345678901234567890123}" })),
            json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 4 } }),
        ],
    }
}

fn model(api: Api, script: &Script, log: SharedLog) -> Model {
    let endpoint = Endpoint::new(api, "https://models.test/v1", "m", KEY).unwrap();
    let own = script.clone();
    Model::new(
        endpoint,
        Rc::new(script.clone()),
        Rc::new(move || -> Box<dyn Io> { Box::new(own.clone()) }),
        log,
    )
}

fn offer(tools: Value) -> Offer {
    let tools =
        tools.as_array().unwrap().iter().map(|it| Item::new(ItemKind::Tool, it.clone().into()));
    Offer::new(None, &Vec::from_iter(tools))
}

#[test]
fn where_chunks_end_changes_nothing_and_no_beginning_of_a_stream_is_a_reply() {
    let mut random = fastrand::Rng::with_seed(16);
    for api in [Api::OpenAi, Api::Anthropic] {
        let (text, whole) = (stream(&sample(api)), read(api, &sample(api)).unwrap());
        assert_eq!(
            (&*whole.text, whole.input_tokens, whole.output_tokens),
            ("订单", Some(30), Some(4))
        );
        assert_eq!(whole.calls[0].input().unwrap().text(), r#"{"id":12345678901234567890123}"#);
        for _ in 0..200 {
            let mut reader = Reader::new(api);
            text.as_bytes().chunks(random.usize(1..40)).for_each(|it| reader.feed(it).unwrap());
            assert_eq!(reader.finish().unwrap(), whole);
        }
        for end in 0..text.len() - 1 {
            let mut reader = Reader::new(api);
            reader.feed(&text.as_bytes()[..end]).unwrap();
            reader
                .feed(if text[..text.floor_char_boundary(end)].ends_with("\n\r\n") {
                    b"data: [DONE]\n\n"
                } else {
                    b""
                })
                .unwrap();
            assert_eq!(reader.finish(), Err(ModelError::Cut), "{end}");
        }
    }
}

#[test]
fn no_event_causes_a_panic() {
    fn mutate(value: &mut Value, random: &mut fastrand::Rng) {
        let others =
            [json!(null), json!(-1), json!(""), json!("x"), json!([]), json!({}), json!([[1]])];
        match value {
            _ if random.u8(..12) == 0 => *value = random.choice(others).unwrap(),
            Value::Object(members) => members.values_mut().for_each(|it| mutate(it, random)),
            Value::Array(list) => list.iter_mut().for_each(|it| mutate(it, random)),
            _ => {}
        }
    }
    let (mut random, mut replies) = (fastrand::Rng::with_seed(16), 0);
    for api in [Api::OpenAi, Api::Anthropic].repeat(1_000) {
        let mut events = sample(api);
        events.iter_mut().for_each(|event| mutate(event, &mut random));
        if let Ok(reply) = read(api, &events) {
            let prompt = Prompt { messages: vec![reply.to_message(true)], ..Prompt::default() };
            serde_json::from_str::<Value>(
                &model(api, &Script::default(), SharedLog::default()).body(&prompt),
            )
            .unwrap();
            replies += 1;
        }
    }
    assert!(replies > 1_000);
}

#[test]
fn parallel_calls_stay_apart_however_a_provider_numbers_them() {
    let whole = |index: Value, id: Value, text: &str| json!({ "index": index, "id": id, "function": { "name": "get", "arguments": text } });
    let more = |index: u8, text: &str| json!({ "index": index, "id": "", "function": { "name": null, "arguments": text } });
    let (none, a, b) = (Value::Null, r#"{"a":1}"#, r#"{"b":2}"#);
    for pieces in [
        vec![
            whole(0.into(), "x".into(), ""),
            whole(1.into(), "y".into(), "{\"b\""),
            more(0, a),
            more(1, ":2}"),
        ],
        vec![whole(0.into(), "x".into(), a), whole(0.into(), "y".into(), b)],
        vec![whole(none.clone(), none.clone(), a), whole(none.clone(), none.clone(), b)],
        vec![
            whole(0.into(), "x".into(), "{\"a\""),
            whole(0.into(), "x".into(), ":1}"),
            whole(1.into(), "x".into(), b),
        ],
    ] {
        assert_eq!(calls(&pieces), [a, b].map(|it| ("get".to_owned(), it.to_owned())));
    }
    let mut reply = Reply {
        calls: ["", "call_2", "call_2"]
            .map(|id| ToolCall { id: id.into(), ..ToolCall::default() })
            .into(),
        ..Reply::default()
    };
    reply.give_ids(&[]);
    assert_eq!(
        Vec::from_iter(reply.calls.iter().map(|it| &*it.id)),
        ["call_1", "call_2", "call_3"]
    );
}

#[test]
fn reasoning_goes_back_only_to_the_model_that_wrote_it() {
    for api in [Api::OpenAi, Api::Anthropic] {
        let (model, reply) = (
            model(api, &Script::default(), SharedLog::default()),
            read(api, &sample(api)).unwrap(),
        );
        for is_own in [true, false] {
            let body = model
                .body(&Prompt { messages: vec![reply.to_message(is_own)], ..Prompt::default() });
            assert_eq!([body.contains("Hm."), body.contains("sealed")], [is_own; 2], "{body}");
            assert!(body.contains("12345678901234567890123"));
        }
    }
}

#[test]
fn every_tool_gets_a_name_of_its_own_that_both_apis_take() {
    let mut random = fastrand::Rng::with_seed(16);
    let pattern = regex::Regex::new("^[a-zA-Z0-9_-]{1,64}$").unwrap();
    for _ in 0..300 {
        let mut name = |_| {
            let parts = ["a", "_", ".", "/", "订", "_2", &"x".repeat(62)];
            (0..random.usize(1..4)).map(|_| random.choice(parts).unwrap()).collect::<String>()
        };
        let names = Vec::from_iter((0..12).map(&mut name));
        let offer = offer(names.iter().map(|name| json!({ "name": name })).collect());
        for name in &names {
            let tool = offer.tools.iter().find(|tool| tool.name == *name).unwrap();
            assert!(
                pattern.is_match(&tool.alias) && (tool.alias == *name) == pattern.is_match(name)
            );
            assert_eq!(offer.called(&tool.alias).unwrap().name, *name);
        }
    }
    let for_apps = json!({ "name": "a", "_meta": { "ui": { "visibility": ["app"] } } });
    assert_eq!(offer(json!([for_apps, { "name": "b" }, { "name": "b" }])).tools.len(), 1);
}

#[test]
fn a_base_url_leads_to_its_api_and_a_key_is_never_sent_in_the_clear() {
    let address = |api, url| Endpoint::new(api, url, "m", KEY).map(|it| it.address().to_owned());
    for url in
        ["https://a.test/v1", " https://a.test/v1/ ", "https://a.test/v1/chat/completions?key=1"]
    {
        assert_eq!(address(Api::OpenAi, url).unwrap(), "https://a.test/v1/chat/completions");
    }
    for url in ["https://a.test", "https://a.test/v1/", "https://a.test/v1/messages"] {
        assert_eq!(address(Api::Anthropic, url).unwrap(), "https://a.test/v1/messages");
    }
    for url in ["http://a.test/v1", "https://me:pw@a.test", "localhost:11434", ""] {
        assert!(address(Api::OpenAi, url).is_err(), "{url}");
    }
    assert!(address(Api::OpenAi, "http://ollama:11434/v1").is_ok());
    let request =
        Endpoint::new(Api::Anthropic, "http://localhost", "m", KEY).unwrap().request(Route::Native);
    assert!(
        request.no_redirect
            && request.headers.get("anthropic-dangerous-direct-browser-access").is_none()
    );
}

#[test]
fn the_servers_credentials_stay_behind_and_silence_ends_the_wait() {
    let (script, log) = (Script::default(), SharedLog::default());
    log.borrow_mut().secrets.add_credential("DB_PASSWORD", "Zq81kdP0v7Xw");
    let model = model(Api::OpenAi, &script, log);
    let prompt =
        Prompt { messages: vec![Message::user("It is Zq81kdP0v7Xw.")], ..Prompt::default() };
    let (silence, reply) =
        (model.silence, script.begin(async move { model.reply(&prompt, |_| ()).await }));
    let Some(Command::Http { stream, body, .. }) = script.next_command() else { panic!() };
    assert!(String::from_utf8(body).unwrap().contains("It is [redacted]."));
    let headers = Headers(vec![("content-type".into(), "text/event-stream".into())]);
    script.advance(silence - Duration::from_secs(1));
    script.emit(Event::Head {
        stream,
        head: HttpHead { status: 200, headers, ..HttpHead::default() },
    });
    script.advance(silence - Duration::from_secs(1));
    assert!(!reply.is_done());
    script.advance(Duration::from_secs(1));
    assert_eq!(reply.output(), Err(ModelError::Silent(silence)));
}

#[test]
fn a_result_says_what_was_left_out() {
    let text = |result: Value| match mcp::result("a", &result) {
        Part::Result { parts, .. } => Part::text_of(&parts),
        other => panic!("{other:?}"),
    };
    assert_eq!(text(json!({ "content": [], "structuredContent": { "a": 1 } })), r#"{"a":1}"#);
    assert!(
        text(json!({ "content": [{ "type": "audio", "data": "AA==", "mimeType": "audio/wav" }] }))
            .contains("left out")
    );
    let long = text(
        json!({ "content": [{ "type": "text", "text": "x".repeat(200_010) }, { "type": "text", "text": "abc" }] }),
    );
    assert!(long.len() < 200_100 && long.ends_with("[13 more bytes were left out]"));
    assert!(matches!(mcp::failure("a", "No."), Part::Result { is_error: true, .. }));
}

#[test]
fn sampling_with_tools_goes_there_and_back_under_the_servers_names() {
    let params = json!({
        "systemPrompt": "Be brief.", "maxTokens": 50, "toolChoice": { "mode": "required" },
        "tools": [{ "name": "stock.get", "inputSchema": { "type": "object" } }],
        "messages": [
            { "role": "assistant", "content": [{ "type": "tool_use", "id": "1", "name": "stock.get", "input": {} }] },
            { "role": "user", "content": { "type": "tool_result", "toolUseId": "1", "content": [{ "type": "text", "text": "7" }] } },
        ],
    });
    let prompt = mcp::sampling_prompt(&params);
    let body = model(Api::Anthropic, &Script::default(), SharedLog::default()).body(&prompt);
    let body: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(
        [&body["system"], &body["max_tokens"], &body["tool_choice"]["type"]],
        [&json!("Be brief."), &json!(50), &json!("any")]
    );
    assert_eq!(body["messages"][0]["content"][0]["name"], "stock_get");
    assert_eq!(body["messages"][1]["content"][0]["content"][0]["text"], "7");
    let reply = |name: &str| Reply {
        calls: vec![ToolCall { name: name.into(), ..ToolCall::default() }],
        ..Reply::default()
    };
    let result = mcp::sampling_result(&prompt.offer, &reply("stock_get"), "m").unwrap();
    assert_eq!([&result["content"][0]["name"], &result["stopReason"]], ["stock.get", "toolUse"]);
    assert!(mcp::sampling_result(&prompt.offer, &reply("other"), "m").is_err());
}
