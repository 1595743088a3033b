//! How a command ends. Scripts rely on these exit codes.

use std::fmt::Display;
use std::path::Path;

use super::output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    /// Wrong usage, or an unexpected error.
    Error = 1,
    Unauthorized = 3,
    Unreachable = 4,
    ToolError = 5,
    Findings = 6,
}

impl Exit {
    /// Of several servers' endings, one that kept a server from being audited comes first.
    pub fn worst(exits: impl IntoIterator<Item = Self>) -> Self {
        let rank = |exit: &Self| match exit {
            Self::Fine => 0,
            Self::ToolError | Self::Findings => 1,
            Self::Error => 2,
            Self::Unauthorized => 3,
            Self::Unreachable => 4,
        };
        exits.into_iter().max_by_key(rank).unwrap_or(Self::Fine)
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub exit: Exit,
    /// It may have several lines, and may quote the server.
    pub message: String,
}

impl Failure {
    pub fn about(path: &Path, cause: impl Display) -> Self {
        format!("{}: {cause}", path.display()).into()
    }

    /// Writes it to stderr.
    pub fn tell(&self) -> Exit {
        output::tell(&format!("error: {}", self.message));
        self.exit
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { exit: Exit::Error, message }
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}
