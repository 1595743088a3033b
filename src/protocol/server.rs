//! What a server says of itself, in either era.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{item::ItemKind, meta, revision::Revision};
use crate::wire::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transport {
    Stdio,
    StreamableHttp,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

impl Transport {
    pub fn label(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::StreamableHttp => "HTTP",
            Self::Sse => "SSE",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Server {
    /// The revision in use. When the server named none that exists, the one that we asked for.
    pub revision: Revision,
    pub transport: Transport,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Json,
}

impl Server {
    /// The `Implementation` object; null when it is absent.
    pub fn identity(&self) -> &Value {
        let greeting = self.greeting.value();
        if self.revision.is_modern() {
            &greeting["_meta"][meta::SERVER_INFO]
        } else {
            &greeting["serverInfo"]
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.identity()["name"].as_str()
    }

    pub fn version(&self) -> Option<&str> {
        self.identity()["version"].as_str()
    }

    pub fn instructions(&self) -> Option<&str> {
        self.greeting.value()["instructions"].as_str()
    }

    pub fn capabilities(&self) -> &Value {
        &self.greeting.value()["capabilities"]
    }

    /// Whether the capability at a JSON pointer, such as `/resources/subscribe`, is on.
    pub fn supports(&self, pointer: &str) -> bool {
        !matches!(
            self.capabilities().pointer(pointer),
            None | Some(Value::Null | Value::Bool(false))
        )
    }

    pub fn declares(&self, kind: ItemKind) -> bool {
        match kind {
            ItemKind::Skill => {
                self.supports(&format!("/extensions/{}", kind.capability().replace('/', "~1")))
            }
            _ => self.supports(&format!("/{}", kind.capability())),
        }
    }

    /// The method of the first list that it declares.
    pub fn first_list_method(&self) -> Option<&'static str> {
        ItemKind::ALL.into_iter().find(|kind| self.declares(*kind)).map(ItemKind::list_method)
    }

    /// The filter of `subscriptions/listen` for each list change that it declares.
    pub fn list_changes_filter(&self) -> Map<String, Value> {
        let mut filter = Map::new();
        for list in ["tools", "prompts", "resources"] {
            if self.supports(&format!("/{list}/listChanged")) {
                filter.insert(format!("{list}ListChanged"), true.into());
            }
        }
        filter
    }
}
