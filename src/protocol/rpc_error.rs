//! The error object of a JSON-RPC response.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::wire::json::Json;

pub mod code {
    pub const USER_REJECTED: i64 = -1;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
}

/// As it was sent, so it may lack a code or a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RpcError(pub Json);

impl RpcError {
    pub fn new(code: i64, message: &str) -> Self {
        Self(serde_json::json!({ "code": code, "message": message }).into())
    }

    pub fn code(&self) -> Option<i64> {
        self.0.value()["code"].as_i64()
    }

    pub fn message(&self) -> &str {
        self.0.value()["message"].as_str().unwrap_or(self.0.text())
    }

    pub fn data(&self) -> &serde_json::Value {
        &self.0.value()["data"]
    }

    /// Only a 2026-07-28 server sends these.
    pub fn is_modern(&self) -> bool {
        matches!(
            self.code(),
            Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION)
        )
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.code() {
            Some(code) => write!(f, "{code}: {}", self.message()),
            None => f.write_str(self.message()),
        }
    }
}
