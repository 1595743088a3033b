//! Everything that is needed to open one server.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::config::command_line;
use crate::config::entry::{Entry, Placeholder};
use crate::config::target::{Address, Target};

/// Part of the stored formats `servers` and `place`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// Empty until the user or a file gives one.
    pub name: String,
    pub source: Source,
    pub route: RouteChoice,
    /// Seconds to wait for an answer, where the user chose.
    pub timeout: Option<u32>,
    /// The placeholders in the target, which the user fills before connecting.
    pub asks: Vec<Placeholder>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Server(Target),
    Demo {
        flawed: bool,
    },
    /// A saved log, with no server behind it.
    Log,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RouteChoice {
    /// Through the bridge when there is one.
    #[default]
    Auto,
    Direct,
    Bridge,
}

const DEMO_TEXTS: [&str; 2] = ["loupe:demo", "loupe:flawed-demo"];

impl Source {
    /// The demo server that the field's text names, if it names one.
    pub fn demo_named(text: &str) -> Option<Self> {
        let index = DEMO_TEXTS.iter().position(|demo| *demo == text.trim())?;
        Some(Self::Demo { flawed: index == 1 })
    }
}

impl From<Source> for Setup {
    fn from(source: Source) -> Self {
        Self { name: String::new(), source, route: RouteChoice::Auto, timeout: None, asks: vec![] }
    }
}

impl From<Entry> for Setup {
    fn from(entry: Entry) -> Self {
        Self { name: entry.name, asks: entry.placeholders, ..Source::Server(entry.target).into() }
    }
}

impl Setup {
    pub fn target(&self) -> Option<&Target> {
        match &self.source {
            Source::Server(target) => Some(target),
            _ => None,
        }
    }

    pub fn is_command(&self) -> bool {
        self.target().is_some_and(|target| matches!(target.address, Address::Command(_)))
    }

    /// What the header's field shows.
    pub fn text(&self) -> String {
        match &self.source {
            Source::Server(target) => command_line::to_text(&target.address),
            Source::Demo { flawed } => DEMO_TEXTS[usize::from(*flawed)].to_owned(),
            Source::Log => String::new(),
        }
    }

    /// A name for a server that has not said its own.
    pub fn label(&self) -> String {
        if !self.name.is_empty() {
            return self.name.clone();
        }
        match self.without_secrets().target().map(|target| &target.address) {
            Some(Address::Url(endpoint)) => Url::parse(&endpoint.url).map_or_else(
                |_| "server".to_owned(),
                |url| url[url::Position::BeforeHost..url::Position::AfterPort].to_owned(),
            ),
            Some(Address::Command(launch)) => {
                // `npx -y @scope/server` is known by what follows the runner.
                let words = launch.argv.iter().filter(|word| !word.starts_with('-')).take(2);
                let names = words.filter_map(|word| word.rsplit(['/', '\\']).next());
                names.filter(|name| !name.contains("${")).last().unwrap_or("server").to_owned()
            }
            None => self.text(),
        }
    }

    /// Names the server in storage. It is a digest, because a path or an argument may be secret,
    /// and it leaves out a URL's query, so that a new token there is not a new server.
    pub fn key(&self) -> String {
        let identity = match self.target().map(|target| &target.address) {
            Some(Address::Url(endpoint)) => Url::parse(&endpoint.url).map_or_else(
                |_| endpoint.url.clone(),
                |url| url.origin().ascii_serialization() + url.path().trim_end_matches('/'),
            ),
            Some(Address::Command(launch)) => {
                launch.argv.join("\0") + "\0" + launch.cwd.as_deref().unwrap_or_default()
            }
            None => self.text(),
        };
        Sha256::digest(identity)[..12].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Whether connecting with `other` restarts this server instead of opening a second.
    pub fn is_same_server(&self, other: &Self) -> bool {
        let names_agree = self.name == other.name || self.name.is_empty() || other.name.is_empty();
        names_agree && self.source != Source::Log && self.text() == other.text()
    }
}
