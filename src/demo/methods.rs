//! The methods that the demo server answers.

use serde_json::{Value, json};

use super::depot::{parsed, string};
use super::pipe::{Process, RpcResult};
use super::{documents, tools};
use crate::protocol::LOG_LEVELS;
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::code;

pub fn start(process: &Process) {
    process.stderr("depot: open for business");
    if process.depot.borrow().flawed {
        process.stdout("connecting to db");
    }
}

pub async fn answer(process: &Process, method: &str, params: &Value) -> RpcResult {
    if method == "tools/call" {
        return tools::call(process, params).await;
    }
    let mut depot = process.depot.borrow_mut();
    if let Some(kind) = ItemKind::ALL
        .into_iter()
        .find(|kind| *kind != ItemKind::Skill && kind.list_method() == method)
    {
        return match params.get("cursor") {
            Some(_) => invalid("No such cursor"),
            None => Ok(json!({ kind.list_member(): depot.catalog[kind.list_member()] })),
        };
    }
    let uri = string(&params["uri"]);
    match method {
        "initialize" => {
            depot.client = params["capabilities"].clone();
            return Ok(depot.catalog["greeting"].clone());
        }
        "resources/read" => return documents::read(&depot, uri),
        "prompts/get" => return documents::prompt(&depot, params),
        "completion/complete" => return Ok(documents::complete(&depot, &params["argument"])),
        "resources/subscribe" => depot.subscribed.push(uri.to_owned()),
        "resources/unsubscribe" => depot.subscribed.retain(|other| other != uri),
        "logging/setLevel" => match LOG_LEVELS.iter().position(|it| params["level"] == *it) {
            Some(level) => depot.log_level = level,
            None => return invalid("No such level"),
        },
        "ping" => {}
        _ => return Err((code::METHOD_NOT_FOUND, "Method not found".to_owned())),
    }
    Ok(parsed("{}"))
}

pub fn invalid(message: &str) -> RpcResult {
    Err((code::INVALID_PARAMS, message.to_owned()))
}

pub fn log(process: &Process, level: &str, text: &str) {
    if LOG_LEVELS[process.depot.borrow().log_level..].contains(&level) {
        process.notify("message", &json!({ "level": level, "logger": "depot", "data": text }));
    }
}

pub fn announce_update(process: &Process, uri: &str) {
    if process.depot.borrow().subscribed.iter().any(|subscribed| subscribed == uri) {
        process.notify("resources/updated", &json!({ "uri": uri }));
    }
}
