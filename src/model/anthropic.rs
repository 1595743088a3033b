//! Anthropic's messages.

use serde_json::{Value, json};

use super::message::append;
use super::offer::acceptable;
use super::{Endpoint, ModelError, Part, Prompt, Reply, Stop, ToolCall};

/// The API needs a limit, and every model takes this one.
const MAX_TOKENS: u64 = 4_096;

pub fn body(endpoint: &Endpoint, prompt: &Prompt) -> Value {
    let mut turns: Vec<(_, Vec<Value>)> = Vec::new();
    for message in &prompt.messages {
        let blocks = blocks(&message.parts);
        match turns.last_mut() {
            Some((role, earlier)) if *role == message.role => earlier.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((message.role, blocks)),
        }
    }
    let messages = turns.iter().map(|(role, it)| json!({ "role": role.name(), "content": it }));
    let mut body = json!({
        "model": endpoint.model,
        "max_tokens": prompt.max_tokens.unwrap_or(MAX_TOKENS),
        "messages": messages.collect::<Value>(),
        "stream": true,
    });
    if let Some(instructions) = &prompt.offer.instructions {
        body["system"] = json!(instructions);
    }
    if !prompt.offer.tools.is_empty() {
        body["tools"] =
            prompt.offer.tools.iter().map(|tool| tool.declared("input_schema")).collect();
        if let Some(choice) = &prompt.tool_choice {
            body["tool_choice"] =
                json!({ "type": if choice == "required" { "any" } else { choice } });
        }
    }
    if let Some(temperature) = &prompt.temperature {
        body["temperature"] = temperature.clone();
    }
    if !prompt.stop_sequences.is_empty() {
        body["stop_sequences"] = prompt.stop_sequences.clone().into();
    }
    body
}

fn blocks(parts: &[Part]) -> Vec<Value> {
    let block = |part: &Part| match part {
        // The API refuses it.
        Part::Text(text) if text.trim().is_empty() => None,
        Part::Text(text) => Some(json!({ "type": "text", "text": text })),
        Part::Image { media_type, base64 } => {
            let source = json!({ "type": "base64", "media_type": media_type, "data": base64 });
            Some(json!({ "type": "image", "source": source }))
        }
        Part::Call(call) => {
            let (name, input) = (acceptable(&call.name), call.input_or_none().to_value());
            Some(json!({ "type": "tool_use", "id": call.id, "name": name, "input": input }))
        }
        Part::Result { id, parts, is_error } => Some(json!({
            "type": "tool_result", "tool_use_id": id, "content": blocks(parts), "is_error": is_error,
        })),
        Part::Thought(block) => Some(block.clone()),
    };
    parts.iter().filter_map(block).collect()
}

pub fn take(event: &Value, reply: &mut Reply) -> Result<(), ModelError> {
    let (index, delta) = (event["index"].as_u64(), &event["delta"]);
    match event["type"].as_str() {
        Some("message_start") => {
            reply.model = event["message"]["model"].as_str().map(str::to_owned);
            take_usage(&event["message"]["usage"], reply);
        }
        Some("content_block_start") => begin_block(index, &event["content_block"], reply)?,
        Some("content_block_delta") => {
            reply.text.extend(delta["text"].as_str());
            if let Some(piece) = delta["partial_json"].as_str()
                && let Some(call) = reply.calls.iter_mut().rfind(|call| call.index == index)
            {
                call.arguments.push_str(piece);
            }
            for member in ["thinking", "signature"] {
                if let (Some(piece), Some(block)) =
                    (delta[member].as_str(), reply.thoughts.last_mut())
                {
                    append(block, member, piece);
                }
            }
        }
        Some("message_delta") => {
            take_usage(&event["usage"], reply);
            reply.stop = match delta["stop_reason"].as_str() {
                None => reply.stop.take(),
                Some("end_turn" | "tool_use") => Some(Stop::Finished),
                Some("stop_sequence") => Some(Stop::Sequence),
                Some("max_tokens" | "model_context_window_exceeded") => Some(Stop::TokenLimit),
                Some(other) => Some(Stop::Other(other.to_owned())),
            };
        }
        // The API may gain events, and says to let them by.
        _ => {}
    }
    Ok(())
}

fn begin_block(index: Option<u64>, block: &Value, reply: &mut Reply) -> Result<(), ModelError> {
    let text = |member: &str| block[member].as_str().unwrap_or_default().to_owned();
    match block["type"].as_str() {
        Some("text") if !reply.text.is_empty() => reply.text += &format!("\n{}", text("text")),
        Some("text") => reply.text = text("text"),
        Some("thinking" | "redacted_thinking") => reply.thoughts.push(block.clone()),
        Some("tool_use") => {
            let is_whole = block["input"].as_object().is_some_and(|input| !input.is_empty());
            let arguments = if is_whole { block["input"].to_string() } else { String::new() };
            let (id, name) = (text("id"), text("name"));
            reply.begin_call(ToolCall { id, name, arguments, index, signature: None })?;
        }
        _ => {}
    }
    Ok(())
}

/// What came from its cache is counted apart, and is input too.
fn take_usage(usage: &Value, reply: &mut Reply) {
    if let Some(fresh) = usage["input_tokens"].as_u64() {
        let cached = ["cache_read_input_tokens", "cache_creation_input_tokens"];
        let cached = cached.iter().filter_map(|member| usage[member].as_u64());
        reply.input_tokens = Some(cached.fold(fresh, u64::saturating_add));
    }
    reply.output_tokens = usage["output_tokens"].as_u64().or(reply.output_tokens);
}
