//! OpenAI's chat completions, with the liberties that other providers take with them.

use serde_json::{Value, json};

use super::message::append;
use super::offer::acceptable;
use super::{Endpoint, Message, ModelError, Part, Prompt, Reply, Role, Stop, ToolCall};

pub fn body(endpoint: &Endpoint, prompt: &Prompt) -> Value {
    let system =
        prompt.offer.instructions.iter().map(|it| json!({ "role": "system", "content": it }));
    let messages: Value = system.chain(prompt.messages.iter().flat_map(messages)).collect();
    let mut body = json!({
        "model": endpoint.model,
        "messages": messages,
        "stream": true,
        "stream_options": { "include_usage": true },
    });
    if !prompt.offer.tools.is_empty() {
        let tools = prompt.offer.tools.iter().map(|tool| tool.declared("parameters"));
        body["tools"] = tools.map(|it| json!({ "type": "function", "function": it })).collect();
        if let Some(choice) = &prompt.tool_choice {
            body["tool_choice"] = json!(choice);
        }
    }
    if let Some(limit) = prompt.max_tokens {
        // OpenAI's newer models refuse the old name, and other providers ignore the new one.
        let is_openai =
            [".openai.com", ".azure.com"].iter().any(|it| endpoint.host().ends_with(it));
        body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
    }
    if let Some(temperature) = &prompt.temperature {
        body["temperature"] = temperature.clone();
    }
    if !prompt.stop_sequences.is_empty() {
        body["stop"] = prompt.stop_sequences.clone().into();
    }
    body
}

/// Each result is a message of its own.
fn messages(Message { role, parts }: &Message) -> Vec<Value> {
    let (mut all, mut own) = (Vec::new(), json!({ "role": role.name() }));
    let (mut blocks, mut calls) = (Vec::new(), Vec::new());
    for part in parts {
        match part {
            Part::Text(text) if text.is_empty() => {}
            Part::Text(text) => blocks.push(json!({ "type": "text", "text": text })),
            Part::Image { media_type, base64 } => {
                let url = format!("data:{media_type};base64,{base64}");
                blocks.push(json!({ "type": "image_url", "image_url": { "url": url } }));
            }
            Part::Call(call) => calls.push(call_of(call)),
            Part::Result { id, parts, is_error } => {
                // This API has no flag for it.
                let content =
                    format!("{}{}", if *is_error { "Error: " } else { "" }, Part::text_of(parts));
                all.push(json!({ "role": "tool", "tool_call_id": id, "content": content }));
            }
            Part::Thought(members) => {
                for (name, value) in members.as_object().into_iter().flatten() {
                    own[name] = value.clone();
                }
            }
        }
    }
    if blocks.is_empty() && calls.is_empty() {
        return all;
    }
    // Not every provider takes a list.
    let needs_list = *role == Role::User && blocks.iter().any(|it| it["type"] != "text");
    own["content"] = if needs_list { blocks.into() } else { Part::text_of(parts).into() };
    if !calls.is_empty() {
        own["tool_calls"] = calls.into();
    }
    all.push(own);
    all
}

fn call_of(call: &ToolCall) -> Value {
    let function =
        json!({ "name": acceptable(&call.name), "arguments": call.input_or_none().text() });
    let mut written = json!({ "id": call.id, "type": "function", "function": function });
    if let Some(signature) = &call.signature {
        written["extra_content"] = signature.clone();
    }
    written
}

pub fn take(chunk: &Value, reply: &mut Reply) -> Result<(), ModelError> {
    if let Some(model) = text(&chunk["model"]) {
        reply.model = Some(model.to_owned());
    }
    reply.input_tokens = chunk["usage"]["prompt_tokens"].as_u64().or(reply.input_tokens);
    reply.output_tokens = chunk["usage"]["completion_tokens"].as_u64().or(reply.output_tokens);
    let (choice, delta) = (&chunk["choices"][0], &chunk["choices"][0]["delta"]);
    reply.text.extend(text(&delta["content"]));
    if let Some(refusal) = text(&delta["refusal"]) {
        reply.text.push_str(refusal);
    }
    take_reasoning(delta, reply);
    for piece in delta["tool_calls"].as_array().into_iter().flatten() {
        take_call(piece, reply)?;
    }
    if let Some(reason) = text(&choice["finish_reason"]) {
        reply.stop = Some(match reason {
            "stop" | "tool_calls" => Stop::Finished,
            "length" => Stop::TokenLimit,
            other => Stop::Other(other.to_owned()),
        });
    }
    Ok(())
}

/// DeepSeek and OpenRouter each want theirs back beside the calls that it led to, even if empty.
fn take_reasoning(delta: &Value, reply: &mut Reply) {
    let (plain, details) =
        (delta["reasoning_content"].as_str(), delta["reasoning_details"].as_array());
    if plain.is_none() && details.is_none_or(Vec::is_empty) {
        return;
    }
    reply.thoughts.resize(1, json!({}));
    let members = &mut reply.thoughts[0];
    if let Some(piece) = plain {
        append(members, "reasoning_content", piece);
    }
    for detail in details.into_iter().flatten() {
        match &mut members["reasoning_details"] {
            Value::Array(all) => all.push(detail.clone()),
            none => *none = json!([detail]),
        }
    }
}

fn take_call(piece: &Value, reply: &mut Reply) -> Result<(), ModelError> {
    let (index, id, function) = (piece["index"].as_u64(), text(&piece["id"]), &piece["function"]);
    let name = text(&function["name"]);
    // Gemini gives parallel calls no index, or all the same one, and each comes whole.
    let is_continued = |call: &ToolCall| match (id, name) {
        (Some(id), _) if !call.id.is_empty() => id == call.id,
        (_, Some(_)) => call.arguments.trim().is_empty() || call.input().is_err(),
        _ => true,
    };
    let latest = reply.calls.iter().rposition(|call| index.is_none() || call.index == index);
    let at = match latest.filter(|at| is_continued(&reply.calls[*at])) {
        Some(at) => at,
        None => reply
            .begin_call(ToolCall { index, ..ToolCall::default() })
            .map(|()| reply.calls.len() - 1)?,
    };
    let call = &mut reply.calls[at];
    id.iter().for_each(|id| call.id = id.to_string());
    name.iter().for_each(|name| call.name = name.to_string());
    match &function["arguments"] {
        Value::Null => {}
        Value::String(text) => call.arguments.push_str(text),
        whole => call.arguments = whole.to_string(),
    }
    if piece["extra_content"].is_object() {
        call.signature = Some(piece["extra_content"].clone());
    }
    Ok(())
}

/// Some providers write an empty text where others leave the member out.
fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
