//! The MCP Apps extension, as tools declare it.

use super::item::Item;

pub const MEDIA_TYPE: &str = "text/html;profile=mcp-app";

/// The resource that shows a tool's results, in either spelling.
pub fn app_uri(tool: &Item) -> Option<String> {
    // Most tools have none, and need not be parsed.
    if !tool.json.text().contains("resourceUri") {
        return None;
    }
    let meta = tool.get("_meta");
    meta["ui"]["resourceUri"].as_str().or(meta["ui/resourceUri"].as_str()).map(str::to_owned)
}

pub fn is_open_to_apps(tool: &Item) -> bool {
    is_visible_to(tool, "app")
}

pub fn is_open_to_models(tool: &Item) -> bool {
    !tool.json.text().contains("visibility") || is_visible_to(tool, "model")
}

fn is_visible_to(tool: &Item, caller: &str) -> bool {
    let visibility = &tool.get("_meta")["ui"]["visibility"];
    visibility.is_null() || visibility.as_array().is_some_and(|all| all.contains(&caller.into()))
}

pub fn is_app_type(media_type: &str) -> bool {
    let compact = media_type.to_ascii_lowercase().replace([' ', '"'], "");
    compact.starts_with("text/html;") && compact.split(';').any(|part| part == "profile=mcp-app")
}
