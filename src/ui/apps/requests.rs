//! What an app may ask of its host, and through it of the server.

use std::rc::Rc;

use leptos::prelude::*;
use serde_json::{Value, json};
use url::Url;

use super::context;
use super::host::Host;
use super::notice::Notice;
use crate::client::{Error, Update};
use crate::config::call::Call;
use crate::content::block::Block;
use crate::protocol::apps::is_open_to_apps;
use crate::protocol::item::ItemKind;
use crate::protocol::meta::PROGRESS_TOKEN;
use crate::protocol::rpc_error::{RpcError, code};
use crate::wire::json::Json;

/// The code that the extension's specification gives to a host's own refusals.
const REFUSED: i64 = -32000;

impl Host {
    pub async fn answer(self: &Rc<Self>, method: &str, params: Value) -> Result<Json, RpcError> {
        let is_listing = ItemKind::ALL
            .iter()
            .any(|kind| *kind != ItemKind::Skill && kind.list_method() == method);
        match method {
            "ui/initialize" => return Ok(context::greeting(self).into()),
            "ping" => {}
            "tools/call" => {
                self.check_call(&params).await.map_err(|why| self.refuse(why))?;
                return self.forward(method, params).await;
            }
            _ if is_listing || method == "resources/read" => {
                return self.forward(method, params).await;
            }
            "ui/message" => self.show(Notice::Said("Message for the chat:", words_of(&params))),
            "ui/update-model-context" => {
                self.show(Notice::Said("Context for the model:", words_of(&params)));
            }
            "ui/open-link" => {
                let url = params["url"].as_str().and_then(|url| Url::parse(url).ok());
                let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
                let why = "Only http and https links may be opened.";
                self.show(Notice::Link(url.ok_or_else(|| self.refuse(why.into()))?.into()));
            }
            "ui/download-file" => {
                let files = params["contents"].as_array().into_iter().flatten();
                files.for_each(|file| self.show(Notice::File(Block::read(&file.to_string()))));
            }
            "ui/request-display-mode" => {
                let is_fullscreen = self.panel.is_fullscreen;
                if let Some(mode @ ("inline" | "fullscreen")) = params["mode"].as_str() {
                    is_fullscreen.try_set(mode == "fullscreen");
                }
                return Ok(json!({ "mode": context::display_mode(self) }).into());
            }
            _ => {
                let why = "Loupe does not offer this method to apps.";
                return Err(RpcError::new(code::METHOD_NOT_FOUND, why));
            }
        }
        Ok(json!({}).into())
    }

    /// The read-only lock is not checked here: the session enforces it, as for any other call.
    async fn check_call(&self, params: &Value) -> Result<(), String> {
        let name = params["name"].as_str().unwrap_or_default();
        let tools = self.connection.list(ItemKind::Tool).read_untracked().items.clone();
        let Some(tool) = tools.iter().find(|tool| tool.key == name) else {
            return Err(format!("The server does not list the tool {name}."));
        };
        if !is_open_to_apps(tool) {
            return Err(format!("The visibility of {name} does not include \"app\"."));
        }
        let was_refused = self.refused.borrow().contains(&tool.key);
        if tool.hints.destructive == Some(true)
            && (was_refused
                || !self.connection.admit(&Call::new("tools/call", params.clone())).await)
        {
            self.refused.borrow_mut().extend((!was_refused).then(|| name.to_owned()));
            return Err(format!("The user did not allow {name}."));
        }
        Ok(())
    }

    async fn forward(self: &Rc<Self>, method: &str, mut params: Value) -> Result<Json, RpcError> {
        // The app's tokens could collide with the session's own.
        let meta = params.get_mut("_meta").and_then(Value::as_object_mut);
        let token = meta.and_then(|meta| meta.remove(PROGRESS_TOKEN));
        let host = self.clone();
        let relay_progress = move |update| {
            if let (Some(token), Update::Progress { progress, total, message }) = (&token, update) {
                let mut params = json!({ PROGRESS_TOKEN: token, "progress": progress });
                if let Some(total) = total {
                    params["total"] = json!(total);
                }
                if let Some(message) = message {
                    params["message"] = json!(message);
                }
                host.notify("notifications/progress", &params.to_string());
            }
        };
        let outcome = self.client.request(method, params).on_update(relay_progress).await;
        outcome.result.map_err(|error| match error {
            Error::Rpc(error) => error,
            other => self.refuse(other.to_string()),
        })
    }

    fn refuse(&self, why: String) -> RpcError {
        let error = RpcError::new(REFUSED, &why);
        self.show(Notice::Problem(why));
        error
    }
}

/// The text blocks of a message, or else all of it.
fn words_of(params: &Value) -> String {
    let blocks = params["content"].as_array().into_iter().flatten();
    let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
    if texts.is_empty() { params.to_string() } else { texts.join(" ") }
}
