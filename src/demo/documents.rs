//! The demo server's resources and prompts, and completion for their arguments.

use serde_json::{Value, json};

use super::depot::{Depot, Part, elements, string};
use super::methods::invalid;
use super::pipe::RpcResult;
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::code;

pub const STOCK: &str = "depot://stock";
pub const ORDERS: &str = "depot://orders/";

/// A PNG, in base64.
pub const FLOOR_PLAN: &str = "\
    iVBORw0KGgoAAAANSUhEUgAAASAAAACgCAMAAACbmkHeAAAAElBMVEX29/lYYHAlYOCGsP/pt1Zjz4x3O0glAAABH0lE\
    QVR42u3YSQqAMBBFwTjd/8q6loBiIp2h3jq4qMUXOiVJCm5RNkCA6gHZmczuAAIECBAgQIAAAQIECBAgQICGAlqzpWbe\
    3TsKAwQIECBAgAABAgQIECBAgAABmh2otwABAjQWUNT4btkAAQIECBAgQIAAAQIECBAgQIAAOZgBAgTITdpfDBAgQIB+\
    CRAgQIAAAQIECBAgQIACgKYPECBAXYz021Gd9i8GCBAgQIAAAQIECBAgQIAAAQLkJu2iCAiQjDQgQIAAAQIECBAgQICu\
    9o8BAgQIEKARgXoLECBAYwHVHtXa7wABAgQIECBAgAABAgQIECBAgAA5mAEC1FCAAAECBAgQIECAAAECBCgcqPsKHJ6/\
    CQhQGZAkBXUC9J6nNY2KQ64AAAAASUVORK5CYII=";

pub fn read(depot: &Depot, uri: &str) -> RpcResult {
    let as_json = |value: &Value| ("application/json", "text", format!("{value:#}"));
    let order = uri.strip_prefix(ORDERS).and_then(|id| depot.order(id));
    let (media_type, member, content) = match (uri, order, depot.text(uri)) {
        (_, Some(order), _) => as_json(order),
        (_, _, Some(text)) if depot.flawed => ("text/plain", "text", text.to_owned()),
        (_, _, Some(text)) => ("text/markdown", "text", text.to_owned()),
        (STOCK, ..) => as_json(&depot.parts.iter().map(Part::to_json).collect()),
        ("depot://floor-plan", ..) => ("image/png", "blob", FLOOR_PLAN.to_owned()),
        _ if depot.item(ItemKind::Resource, uri).is_some() => {
            return Err((code::INTERNAL_ERROR, "ENOENT: no such file 'suppliers.csv'".to_owned()));
        }
        _ => return Err((code::RESOURCE_NOT_FOUND, format!("Nothing is at {uri}"))),
    };
    Ok(json!({ "contents": [{ "uri": uri, "mimeType": media_type, member: content }] }))
}

pub fn prompt(depot: &Depot, params: &Value) -> RpcResult {
    let name = string(&params["name"]);
    let Some(prompt) = depot.item(ItemKind::Prompt, name) else {
        return invalid(&format!("Unknown prompt: {name}"));
    };
    let mut text = depot.text(&format!("prompt {name}")).unwrap_or_default().to_owned();
    for argument in elements(&prompt["arguments"]) {
        let name = string(&argument["name"]);
        let value = match params["arguments"][name].as_str().filter(|it| !it.is_empty()) {
            Some(value) => value,
            None if argument["required"] == true => return invalid(&format!("{name} is required")),
            None => depot.text(&format!("default {name}")).unwrap_or_default(),
        };
        text = text.replace(&format!("<{name}>"), value);
    }
    let role = if depot.flawed && name == "weekly_report" { "system" } else { "user" };
    Ok(json!({ "messages": [{ "role": role, "content": { "type": "text", "text": text } }] }))
}

pub fn complete(depot: &Depot, argument: &Value) -> Value {
    let mut values: Vec<&str> = match string(&argument["name"]) {
        "id" => depot.order_ids().take(100).collect(),
        "part" => depot.parts.iter().map(|part| part.name).collect(),
        "tone" => vec!["brief", "formal", "friendly"],
        _ => Vec::new(),
    };
    let typed = string(&argument["value"]).to_ascii_lowercase();
    values.retain(|value| value.to_ascii_lowercase().starts_with(&typed));
    json!({ "completion": { "values": values } })
}
