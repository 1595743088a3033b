//! Stands in for the person whom a server would ask.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, ready};
use serde_json::{Value, json};

use crate::client::{Answerer, ServerRequest};
use crate::protocol::rpc_error::RpcError;

/// Declares these capabilities, has no roots, and turns every other question down.
pub struct Unattended(pub Value);

impl Unattended {
    /// As the official inspector, since some servers list other tools to a client with roots.
    pub fn with_roots() -> Self {
        Self(json!({ "roots": {} }))
    }
}

impl Answerer for Unattended {
    fn capabilities(&self) -> Value {
        self.0.clone()
    }

    fn answer(&self, question: ServerRequest) -> LocalBoxFuture<'static, Result<Value, RpcError>> {
        let answer = match question.method.as_str() {
            "roots/list" => Ok(json!({ "roots": [] })),
            "elicitation/create" => Ok(json!({ "action": "cancel" })),
            _ => Err(RpcError::new(-1, "Nobody is here to answer")),
        };
        ready(answer).boxed_local()
    }
}
