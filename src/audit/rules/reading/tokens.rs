//! Estimates of how much of a model's context a text takes.

use std::cmp::Reverse;

use serde_json::Value;

use super::content::all_texts;
use crate::audit::evidence::Listed;
use crate::audit::finding::ToolCost;

/// Tokenizers differ. Most take about four ASCII characters to a token, and one Chinese.
pub fn estimate(text: &str) -> usize {
    let quarters = text.chars().map(|letter| [1, 2, 4, 4][letter.len_utf8() - 1]);
    quarters.sum::<usize>().div_ceil(4)
}

/// A host passes on the text or the structured content, and not both.
pub fn of_result(result: &Value) -> usize {
    let text: usize = all_texts(result).map(|(_, text)| estimate(text)).sum();
    text.max(result.get("structuredContent").map_or(0, |content| estimate(&content.to_string())))
}

/// Hosts pass a tool's name, description and input schema to the model.
pub fn tool_costs(tools: &[Listed]) -> Vec<ToolCost> {
    let cost = |tool: &Listed| {
        let parts = ["name", "description", "inputSchema"].map(|name| match tool.item.get(name) {
            Value::Null => 0,
            part => estimate(&part.to_string()),
        });
        ToolCost { name: tool.item.key.clone(), tokens: parts.iter().sum() }
    };
    let mut costs: Vec<_> = tools.iter().map(cost).collect();
    costs.sort_by_key(|cost| Reverse(cost.tokens));
    costs
}
