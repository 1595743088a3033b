//! The five published revisions, and the one table of what differs between them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::rpc_error::code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Era {
    /// A handshake, sessions and requests from the server.
    Legacy,
    /// Every request stands alone.
    Modern,
}

pub struct Traits {
    pub name: &'static str,
    pub era: Era,
    pub batches: bool,
    /// HTTP requests carry `MCP-Protocol-Version`.
    pub version_header: bool,
    /// Tools may have `outputSchema` and `structuredContent`.
    pub structured_output: bool,
    pub resource_not_found: i64,
}

impl Revision {
    /// Oldest first.
    pub const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];

    pub fn latest(era: Era) -> Self {
        match era {
            Era::Legacy => Self::V2025_11_25,
            Era::Modern => Self::V2026_07_28,
        }
    }

    #[rustfmt::skip]
    pub fn traits(self) -> &'static Traits {
        match self {
            Self::V2024_11_05 => &Traits { name: "2024-11-05", era: Era::Legacy, batches: false, version_header: false, structured_output: false, resource_not_found: code::RESOURCE_NOT_FOUND },
            Self::V2025_03_26 => &Traits { name: "2025-03-26", era: Era::Legacy, batches: true,  version_header: false, structured_output: false, resource_not_found: code::RESOURCE_NOT_FOUND },
            Self::V2025_06_18 => &Traits { name: "2025-06-18", era: Era::Legacy, batches: false, version_header: true,  structured_output: true,  resource_not_found: code::RESOURCE_NOT_FOUND },
            Self::V2025_11_25 => &Traits { name: "2025-11-25", era: Era::Legacy, batches: false, version_header: true,  structured_output: true,  resource_not_found: code::RESOURCE_NOT_FOUND },
            Self::V2026_07_28 => &Traits { name: "2026-07-28", era: Era::Modern, batches: false, version_header: true,  structured_output: true,  resource_not_found: code::INVALID_PARAMS },
        }
    }

    pub fn name(self) -> &'static str {
        self.traits().name
    }

    pub fn era(self) -> Era {
        self.traits().era
    }

    pub fn is_modern(self) -> bool {
        self.era() == Era::Modern
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a published protocol version; those are {all}", all = Revision::ALL.map(Revision::name).join(", "))]
pub struct UnknownRevision(String);

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|revision| revision.name() == name);
        found.ok_or_else(|| UnknownRevision(name.to_owned()))
    }
}

impl TryFrom<String> for Revision {
    type Error = UnknownRevision;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl From<Revision> for &str {
    fn from(revision: Revision) -> Self {
        revision.name()
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
