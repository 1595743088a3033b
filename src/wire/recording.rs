//! What is known of a recording without reading its frames.

use serde::{Deserialize, Serialize};

/// A recording in the state folder. Times are microseconds since the Unix epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The file's name, without its folder.
    pub name: String,
    /// As it calls itself. Unknown until it has.
    pub host: Option<String>,
    /// As it calls itself, and until then its program or origin.
    pub server: String,
    pub started: u64,
    pub last_write: u64,
    pub bytes: u64,
    /// Whether nothing more will be written. Unknown on Windows, and where files cannot be locked.
    pub has_ended: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RecordingRequest {
    List,
    /// The answer waits a while for the file to grow.
    Read {
        name: String,
        offset: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RecordingAnswer {
    List(Vec<Entry>),
    /// The bytes go beside it. `has_ended` is as in [`Entry`], and true only with the last of them.
    Bytes {
        has_ended: Option<bool>,
    },
    Refused(String),
}
