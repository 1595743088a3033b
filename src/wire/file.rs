//! What a page and the bridge say about the tests file. None of it can name a path.

use serde::{Deserialize, Serialize};

use super::limits::TESTS_FILE_BYTES;

pub const NOT_OFFERED: &str =
    "the bridge gives this page no tests file; start stdio-bridge with --tests FILE";

/// Why a file was left as it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum WriteError {
    #[error("the file has changed since it was read, so nothing was written")]
    Changed,
    #[error("{0}")]
    Failed(String),
}

/// Each `id` comes back in the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum FileRequest {
    Read {
        id: u32,
    },
    /// Writes only if the file still holds `old`, or with `None`, does not exist.
    Write {
        id: u32,
        old: Option<String>,
        new: String,
    },
    /// Asks to hear of changes, as the other two also do.
    Watch,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileNews {
    Read { id: u32, text: Result<Option<String>, String> },
    Written { id: u32, outcome: Result<(), WriteError> },
    Changed,
}

pub fn check_size(bytes: usize) -> Result<(), String> {
    if bytes > TESTS_FILE_BYTES {
        return Err(format!("it is too large; the limit is {} MiB", TESTS_FILE_BYTES >> 20));
    }
    Ok(())
}
