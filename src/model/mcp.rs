//! Between MCP's messages and a model's: results, rendered prompts and sampling.

use serde_json::{Value, json};

use super::{Message, Offer, Part, Prompt, Reply, Role, Stop, ToolCall};
use crate::content::text::clipped;
use crate::protocol::item::{Item, ItemKind};

/// Of one result or message: some 50,000 tokens.
const TEXT_BYTES: usize = 200_000;
/// In base64, as Anthropic counts it.
const IMAGE_BYTES: usize = 5 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// A tool's result as the model gets it. Like most hosts, Loupe passes `structuredContent` on only
/// where there is no `content`.
pub fn result(id: &str, result: &Value) -> Part {
    let mut parts = content(&result["content"], &Offer::default());
    parts.retain(|part| match part {
        Part::Text(text) => !text.trim().is_empty(),
        other => matches!(other, Part::Image { .. }),
    });
    if parts.is_empty() {
        let structured = result.get("structuredContent").filter(|it| !it.is_null());
        let text = structured.map_or("[The result has no content]".to_owned(), Value::to_string);
        parts = within_limit(vec![Part::Text(text)]);
    }
    Part::Result { id: id.to_owned(), parts, is_error: result["isError"] == true }
}

/// For a call that has no result.
pub fn failure(id: &str, sentence: &str) -> Part {
    let parts = within_limit(vec![Part::Text(sentence.to_owned())]);
    Part::Result { id: id.to_owned(), parts, is_error: true }
}

/// Those of a rendered prompt or of a sampling request.
pub fn messages(list: &Value, offer: &Offer) -> Vec<Message> {
    let message = |it: &Value| Message {
        role: if it["role"] == "assistant" { Role::Assistant } else { Role::User },
        parts: content(&it["content"], offer),
    };
    list.as_array().into_iter().flatten().map(message).collect()
}

fn content(blocks: &Value, offer: &Offer) -> Vec<Part> {
    within_limit(match blocks {
        Value::Null => Vec::new(),
        Value::Array(blocks) => blocks.iter().map(|block| part(block, offer)).collect(),
        block => vec![part(block, offer)],
    })
}

fn part(block: &Value, offer: &Offer) -> Part {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let inner = block.get("resource").unwrap_or(block);
    let media_type = text(&inner["mimeType"]);
    match (block["type"].as_str(), inner["data"].as_str().or(inner["blob"].as_str())) {
        (Some("text" | "resource"), None) if inner["text"].is_string() => {
            Part::Text(text(&inner["text"]))
        }
        (_, Some(data)) if IMAGE_TYPES.contains(&&*media_type) && data.len() <= IMAGE_BYTES => {
            Part::Image { media_type, base64: data.to_owned() }
        }
        (_, Some(_)) => Part::Text(format!("[Content of type {media_type}, which was left out]")),
        (Some("tool_use"), _) => {
            let known = offer.tools.iter().find(|tool| block["name"] == *tool.name);
            Part::Call(ToolCall {
                id: text(&block["id"]),
                name: known.map_or(text(&block["name"]), |tool| tool.alias.clone()),
                arguments: block["input"].to_string(),
                ..ToolCall::default()
            })
        }
        (Some("tool_result"), _) => result(&text(&block["toolUseId"]), block),
        // A link to a resource, or what is malformed.
        _ => Part::Text(block.to_string()),
    }
}

fn within_limit(parts: Vec<Part>) -> Vec<Part> {
    let (mut room, mut left_out, mut kept) = (TEXT_BYTES, 0, Vec::new());
    for part in parts {
        match part {
            Part::Text(text) if text.len() > room => {
                kept.extend((room > 0).then(|| Part::Text(clipped(&text, room))));
                (left_out, room) = (left_out + text.len() - room, 0);
            }
            Part::Text(text) => {
                room -= text.len();
                kept.push(Part::Text(text));
            }
            other => kept.push(other),
        }
    }
    kept.extend(
        (left_out > 0).then(|| Part::Text(format!("[{left_out} more bytes were left out]"))),
    );
    kept
}

/// What a `sampling/createMessage` asks.
pub fn sampling_prompt(params: &Value) -> Prompt {
    let tools = params["tools"].as_array().into_iter().flatten();
    let tools = Vec::from_iter(tools.map(|it| Item::new(ItemKind::Tool, it.clone().into())));
    let offer = Offer::new(params["systemPrompt"].as_str(), &tools);
    Prompt {
        messages: messages(&params["messages"], &offer),
        tool_choice: params["toolChoice"]["mode"].as_str().map(str::to_owned),
        max_tokens: params["maxTokens"].as_u64(),
        temperature: params.get("temperature").filter(|it| it.is_number()).cloned(),
        stop_sequences: params["stopSequences"].as_array().cloned().unwrap_or_default(),
        offer,
    }
}

/// The answer to it. `model` stands where the endpoint names none. The error is a clause.
pub fn sampling_result(offer: &Offer, reply: &Reply, model: &str) -> Result<Value, String> {
    let text = json!({ "type": "text", "text": reply.text });
    let mut blocks = Vec::from_iter((!reply.text.is_empty()).then(|| text.clone()));
    for call in &reply.calls {
        let invented = || format!("it calls {:?}, which the request does not offer", call.name);
        let (tool, input) = (offer.called(&call.name).ok_or_else(invented)?, call.input()?);
        blocks.push(
            json!({ "type": "tool_use", "id": call.id, "name": tool.name, "input": input.value() }),
        );
    }
    let reason = match &reply.stop {
        Some(Stop::TokenLimit) => "maxTokens",
        Some(Stop::Other(reason)) => reason,
        _ if !reply.calls.is_empty() => "toolUse",
        Some(Stop::Sequence) => "stopSequence",
        _ => "endTurn",
    };
    Ok(json!({
        "role": "assistant",
        "content": if reply.calls.is_empty() { text } else { blocks.into() },
        "model": reply.model.as_deref().unwrap_or(model),
        "stopReason": reason,
    }))
}
