//! Which server to connect to, and how.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::command_line::parse_url;
use super::placeholder::{Given, substitute};
use crate::protocol::revision::{Era, Revision};
use crate::wire::seam::{Headers, Launch};

/// A template and its values. They stay apart until it connects, so that a secret is known for one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub address: Address,
    #[serde(default)]
    pub protocol: ProtocolChoice,
    /// By placeholder. Any other `${NAME}` is plain text, perhaps for a shell.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, Given>,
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
    /// With its values put in.
    pub fn filled(&self) -> Self {
        let mut address = self.address.clone();
        for text in address.texts() {
            *text =
                substitute(text, &mut |found| match self.values.get(found.name)?.value.as_str() {
                    "" => Some(found.default.unwrap_or_default().to_owned()),
                    value => Some(value.to_owned()),
                });
        }
        if let Address::Url(endpoint) = &mut address {
            endpoint.url = parse_url(endpoint.url.trim()).unwrap_or_else(|_| endpoint.url.clone());
            endpoint.headers.0.iter_mut().for_each(|(_, value)| *value = value.trim().to_owned());
        }
        Self { protocol: self.protocol, ..address.into() }
    }
}

impl Address {
    /// Its headers, or its environment.
    pub fn pairs(&mut self) -> &mut Vec<(String, String)> {
        match self {
            Self::Url(endpoint) => &mut endpoint.headers.0,
            Self::Command(launch) => &mut launch.env,
        }
    }

    /// The variables that a command sets and names only as `${NAME}` among its arguments. A program
    /// such as mcp-remote expands those itself, which keeps them out of process lists.
    pub fn own_variables(&self) -> BTreeSet<String> {
        let Self::Command(launch) = self else { return BTreeSet::new() };
        let (mut own, mut others) = (BTreeSet::new(), BTreeSet::new());
        let arguments = launch.argv.iter().enumerate().map(|(at, word)| (word, at > 0));
        let rest = launch.cwd.iter().chain(launch.env.iter().map(|(_, value)| value));
        for (text, is_argument) in arguments.chain(rest.map(|text| (text, false))) {
            substitute(text, &mut |found| {
                let names = if is_argument && found.is_bare { &mut own } else { &mut others };
                names.insert(found.name.to_owned());
                None
            });
        }
        let set = launch.env.iter().map(|(name, _)| name);
        set.filter(|name| own.contains(*name) && !others.contains(*name)).cloned().collect()
    }

    /// Each text that may hold placeholders.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let (open, pairs): (Vec<_>, _) = match self {
            Self::Url(endpoint) => (vec![&mut endpoint.url], &mut endpoint.headers.0),
            Self::Command(launch) => {
                (launch.argv.iter_mut().chain(&mut launch.cwd).collect(), &mut launch.env)
            }
        };
        open.into_iter().chain(pairs.iter_mut().map(|(_, value)| value))
    }
}

impl From<Address> for Target {
    fn from(address: Address) -> Self {
        Self { address, protocol: ProtocolChoice::Auto, values: BTreeMap::new() }
    }
}
