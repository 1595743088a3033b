//! The hosts whose published requirements an audit checks, and how a server did by them.

use serde::{Deserialize, Serialize};

use super::verdict::Verdict;

pub const NO_HOST_WAS_RUN: &str = "No real host was run. A verdict rests on the protocol, and on \
    those of the vendor's published requirements that an audit can check; a directory asks for more.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Claude,
    Chatgpt,
    Vscode,
    Gemini,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Chatgpt, Self::Vscode, Self::Gemini];

    pub fn id(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Chatgpt => "chatgpt",
            Self::Vscode => "vscode",
            Self::Gemini => "gemini",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude",
            Self::Chatgpt => "ChatGPT",
            Self::Vscode => "VS Code",
            Self::Gemini => "Gemini",
        }
    }
}

impl std::str::FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|host| host.id().eq_ignore_ascii_case(text.trim()));
        let known = Self::ALL.map(Self::id).join(", ");
        found.ok_or_else(|| format!("there is no host {text:?}; there are {known}"))
    }
}

/// How a server did by one requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Met,
    /// With what breaks it, which may quote the server.
    Broken(String),
    /// The audit did not see all that it needs.
    Unknown(String),
    /// It lies outside the scope.
    NotChecked(String),
    NotApplicable,
}

impl Standing {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::Broken(_) => "broken",
            Self::Unknown(_) => "unknown",
            Self::NotChecked(_) => "not checked",
            Self::NotApplicable => "not applicable",
        }
    }

    pub fn detail(&self) -> &str {
        match self {
            Self::Broken(text) | Self::Unknown(text) | Self::NotChecked(text) => text,
            Self::Met | Self::NotApplicable => "",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub requirement: String,
    /// Only a submission to the host's directory must meet it.
    pub for_directory: bool,
    pub source: String,
    /// Of the copy of the source that was read.
    pub date: String,
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostReport {
    pub host: Host,
    /// The user made its requirements errors.
    pub is_required: bool,
    pub checked: Vec<Checked>,
}

impl HostReport {
    /// For use in the host.
    pub fn verdict(&self) -> Verdict {
        verdict(self.checked.iter().filter(|it| !it.for_directory))
    }

    /// `None` for a host without a directory.
    pub fn directory_verdict(&self) -> Option<Verdict> {
        self.checked.iter().any(|it| it.for_directory).then(|| verdict(self.checked.iter()))
    }

    /// `pass (3 met, 1 not checked); directory: fail (1 met, 2 broken)`
    pub fn summary(&self) -> String {
        let own = format!("{} ({})", self.verdict().name(), self.counts(false));
        match self.directory_verdict() {
            Some(it) => format!("{own}; directory: {} ({})", it.name(), self.counts(true)),
            None => own,
        }
    }

    /// Of the host's own requirements, or of those that its directory adds.
    pub fn counts(&self, for_directory: bool) -> String {
        let labels = ["met", "broken", "unknown", "not checked", "not applicable"];
        let checked = self.checked.iter().filter(|it| it.for_directory == for_directory);
        let counts = labels.into_iter().filter_map(|label| {
            let count = checked.clone().filter(|it| it.standing.label() == label).count();
            (count > 0).then(|| format!("{count} {label}"))
        });
        counts.collect::<Vec<_>>().join(", ")
    }
}

fn verdict<'a>(mut checked: impl Iterator<Item = &'a Checked> + Clone) -> Verdict {
    let fails = checked.clone().any(|it| matches!(it.standing, Standing::Broken(_)));
    Verdict::of(fails, checked.any(|it| matches!(it.standing, Standing::Unknown(_))))
}
