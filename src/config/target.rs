//! Which server to connect to, and how.

use serde::{Deserialize, Serialize};

use crate::log::redact::Secrets;
use crate::protocol::revision::{Era, Revision};
use crate::wire::seam::{Headers, Launch};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub address: Address,
    #[serde(default)]
    pub protocol: ProtocolChoice,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Address {
    Command(Launch),
    Url(Endpoint),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    pub transport: TransportChoice,
    /// Sent only to the URL's own origin.
    pub headers: Headers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TransportChoice {
    #[default]
    Auto,
    Http,
    Sse,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProtocolChoice {
    #[default]
    Auto,
    Era(Era),
    Revision(Revision),
}

impl ProtocolChoice {
    /// The revision to ask for in an era, if this choice allows that era.
    pub fn revision_in(self, era: Era) -> Option<Revision> {
        match self {
            Self::Auto => Some(Revision::latest(era)),
            Self::Era(chosen) => (chosen == era).then(|| Revision::latest(era)),
            Self::Revision(chosen) => (chosen.era() == era).then_some(chosen),
        }
    }
}

impl Target {
    /// Makes the credentials in its address, headers and environment known.
    pub fn conceal_in(&self, secrets: &mut Secrets) {
        match &self.address {
            Address::Command(launch) => secrets.add_launch(launch),
            Address::Url(endpoint) => secrets.add_endpoint(&endpoint.url, &endpoint.headers),
        }
    }
}

impl From<Address> for Target {
    fn from(address: Address) -> Self {
        Self { address, protocol: ProtocolChoice::Auto }
    }
}
