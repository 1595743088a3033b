//! One row in the table of what an audit tried.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::finding::Subject;
use crate::config::call::Call;
use crate::log::frame::FrameId;
use crate::protocol::revision::Revision;
use crate::secrets::Sharer;
use crate::wire::json::Json;

/// In the order in which they deserve a look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TriedOutcome {
    Failed,
    /// Nothing shows whether it works.
    Unknown,
    /// The server asked the user a question, and the audit went no further.
    Asked,
    Succeeded,
    /// The server turned down a value that the audit made up, or a request that it spoiled.
    Refused,
}

impl TriedOutcome {
    pub const ALL: [Self; 5] =
        [Self::Failed, Self::Unknown, Self::Asked, Self::Succeeded, Self::Refused];

    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Unknown => "unknown",
            Self::Asked => "asked",
            Self::Refused => "refused",
            Self::Succeeded => "succeeded",
        }
    }

    pub fn needs_attention(self) -> bool {
        matches!(self, Self::Failed | Self::Unknown)
    }
}

/// It may quote the server, so whoever shows it escapes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    pub subject: Subject,
    pub revision: Revision,
    /// It was tried in the era that a client does not choose by itself.
    pub in_other_era: bool,
    pub method: String,
    pub params: Json,
    pub outcome: TriedOutcome,
    /// The request was wrong on purpose.
    pub is_spoiled: bool,
    /// Why it did not succeed, or how the request was spoiled.
    pub detail: String,
    pub elapsed: Duration,
    /// Estimated, for the text of its result.
    pub tokens: usize,
    pub frame: Option<FrameId>,
    /// The command that repeats it. Empty until a report is written.
    pub command: String,
}

impl Tried {
    /// As JSON, or the URI that a template gave. Empty for a listed resource.
    pub fn arguments(&self) -> String {
        let params = self.params.value();
        match params["uri"].as_str() {
            Some(uri) if uri == self.subject.key() => String::new(),
            Some(uri) => uri.to_owned(),
            None => params["arguments"].to_string(),
        }
    }

    /// The arguments, cut after `most` characters.
    pub fn short_arguments(&self, most: usize) -> String {
        let mut arguments = self.arguments();
        if let Some((end, _)) = arguments.char_indices().nth(most) {
            arguments.replace_range(end.., "…");
        }
        arguments
    }

    /// The line for a shell that sends it again. `sharer` wrote the words that name the server.
    pub fn write_command(&self, sharer: &mut Sharer, server: &[String]) -> String {
        let mut words = Vec::new();
        if self.in_other_era {
            let era = if self.revision.is_modern() { "modern" } else { "legacy" };
            words.extend(["--protocol-era".to_owned(), era.to_owned()]);
        }
        words.extend_from_slice(server);
        sharer.call_line(Call::new(&self.method, self.params.to_value()), &words)
    }
}

/// `2 failed, 7 succeeded`
pub fn summary(tried: &[Tried]) -> String {
    let parts = TriedOutcome::ALL.into_iter().filter_map(|outcome| {
        let count = tried.iter().filter(|row| row.outcome == outcome).count();
        (count > 0).then(|| format!("{count} {}", outcome.name()))
    });
    parts.collect::<Vec<_>>().join(", ")
}
