//! The content in the results of calls, reads and prompts.

use serde_json::Value;

use super::text::mentions;
use crate::audit::evidence::{Probe, ProbeAnswer};
use crate::wire::envelope::is_error_result;

/// The elements of an array, or none.
pub fn elements(value: &Value) -> impl Iterator<Item = (usize, &Value)> {
    value.as_array().into_iter().flatten().enumerate()
}

/// Each content block and each resource's contents in a result, with its pointer.
pub fn blocks(result: &Value) -> Vec<(String, &Value)> {
    let mut blocks = Vec::new();
    for member in ["content", "contents", "messages"] {
        for (index, element) in elements(&result[member]) {
            let (pointer, block) = match member {
                "messages" => (format!("/messages/{index}/content"), &element["content"]),
                _ => (format!("/{member}/{index}"), element),
            };
            blocks.push(match block["type"].as_str() {
                Some("resource") => (format!("{pointer}/resource"), &block["resource"]),
                _ => (pointer, block),
            });
        }
    }
    blocks
}

/// Every text in a result, those of embedded resources included.
pub fn all_texts(result: &Value) -> impl Iterator<Item = (String, &str)> {
    let blocks = blocks(result).into_iter();
    blocks.filter_map(|(pointer, block)| Some((pointer + "/text", block["text"].as_str()?)))
}

/// The texts that a server wrote itself, as against resources that it embedded.
pub fn own_texts(result: &Value) -> impl Iterator<Item = (String, &str)> {
    all_texts(result).filter(|(pointer, _)| !pointer.ends_with("/resource/text"))
}

/// What the server said in refusing a request, in whichever way it refused.
pub fn refusal(probe: &Probe) -> Option<String> {
    match &probe.answer {
        ProbeAnswer::Error(error) => Some(error.message().to_owned()),
        ProbeAnswer::Unusable(what) => Some(what.clone()),
        ProbeAnswer::Result(result) if is_error_result(result.text()) => {
            Some(own_texts(result.value()).map(|(_, text)| text).collect::<Vec<_>>().join(" "))
        }
        _ => None,
    }
}

/// Whether a refusal says that there is no such tool or prompt, as against no such order.
pub fn denies_existence(text: &str, noun: &str, chinese: &str, name: &str) -> bool {
    let text = text.to_lowercase().replace(['\'', '"', '`', ':', '：'], " ");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let name = name.to_lowercase().replace(':', " ");
    let about_it = format!(
        "{noun} {name} not found|{noun} {name} does not exist|{noun} {name} is not registered|\
         {noun} {name} disabled|{chinese} {name} 不存在"
    );
    let about_any = format!(
        "unknown {noun}|{noun} not found|no such {noun}|no handler|未知{chinese}|未知的{chinese}|\
         {chinese}不存在|找不到{chinese}|未找到{chinese}"
    );
    // A tool that looks up other tools may say the same of the name that we invented.
    let about_ours = text.contains("loupe") && !name.contains("loupe");
    (!name.contains('|') && mentions(&text, &about_it))
        || mentions(&text, &about_any) && !about_ours
}

/// Whether a refusal is about who is asking, which says nothing of the thing asked for.
pub fn denies_access(text: &str) -> bool {
    let phrases = "unauthorized|unauthenticated|forbidden|api key|api_key|credentials|not authenticated|authentication required|not logged in|rate limit|\
        too many requests|未授权|无权|请先登录";
    mentions(text, phrases)
}

pub fn essence(mime_type: &str) -> String {
    mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Whether a text is a JSON object or array.
pub fn is_json_document(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
