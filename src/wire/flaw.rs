//! What can be wrong with a frame.

use serde::{Deserialize, Serialize};

/// Saved logs store these by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    NotJsonRpc,
    GluedText,
    NotUtf8,
    TooLarge,
    TooDeep,
    Truncated,
    MissingVersion,
    ResultAndError,
    NoResultOrError,
    MalformedError,
    InvalidId,
    InvalidParams,
    NotificationWithId,
    BatchNotAllowed,
    Unmatched,
    AnsweredTwice,
    Unanswered,
    UnexpectedBody,
    WrongContentType,
}

impl Flaw {
    #[rustfmt::skip]
    const ALL: [Self; 19] = [
        Self::NotJsonRpc, Self::GluedText, Self::NotUtf8, Self::TooLarge,
        Self::TooDeep, Self::Truncated, Self::MissingVersion, Self::ResultAndError,
        Self::NoResultOrError, Self::MalformedError, Self::InvalidId, Self::InvalidParams,
        Self::NotificationWithId, Self::BatchNotAllowed, Self::Unmatched, Self::AnsweredTwice,
        Self::Unanswered, Self::UnexpectedBody, Self::WrongContentType,
    ];

    pub fn describe(self) -> &'static str {
        match self {
            Self::NotJsonRpc => "not JSON-RPC",
            Self::GluedText => "text glued in front of a message",
            Self::NotUtf8 => "not valid UTF-8",
            Self::TooLarge => "over the size limit of 64 MiB",
            Self::TooDeep => "nested more than 120 levels deep",
            Self::Truncated => "cut off in mid-message",
            Self::MissingVersion => "no \"jsonrpc\":\"2.0\"",
            Self::ResultAndError => "both a result and an error",
            Self::NoResultOrError => "neither a result nor an error",
            Self::MalformedError => "an error without an integer code and a message",
            Self::InvalidId => "an id that is neither a string nor an integer",
            Self::InvalidParams => "params that are not an object",
            Self::NotificationWithId => "a notification with an id",
            Self::BatchNotAllowed => "part of a batch, which only 2025-03-26 allows",
            Self::Unmatched => "answers no open request",
            Self::AnsweredTwice => "a second answer to one request",
            Self::Unanswered => "never answered",
            Self::UnexpectedBody => "a body where 202 Accepted with none was due",
            Self::WrongContentType => "neither JSON nor an event stream by its content type",
        }
    }
}

/// A set of flaws.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Flaw>", into = "Vec<Flaw>")]
pub struct Flaws(u32);

impl Flaws {
    pub fn add(&mut self, flaw: Flaw) {
        self.0 |= 1 << flaw as u32;
    }

    pub fn add_if(&mut self, holds: bool, flaw: Flaw) {
        self.0 |= u32::from(holds) << flaw as u32;
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, flaw: Flaw) -> bool {
        self.0 & 1 << flaw as u32 != 0
    }

    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Flaw> {
        Flaw::ALL.into_iter().filter(move |flaw| self.has(*flaw))
    }

    /// Every flaw in words, or nothing.
    pub fn describe(self) -> String {
        self.iter().map(Flaw::describe).collect::<Vec<_>>().join("; ")
    }
}

impl From<Flaw> for Flaws {
    fn from(flaw: Flaw) -> Self {
        Self(1 << flaw as u32)
    }
}

impl From<Vec<Flaw>> for Flaws {
    fn from(flaws: Vec<Flaw>) -> Self {
        flaws.into_iter().map(Self::from).fold(Self::default(), Self::union)
    }
}

impl From<Flaws> for Vec<Flaw> {
    fn from(flaws: Flaws) -> Self {
        flaws.iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::limits;

    #[test]
    fn the_list_is_in_the_order_of_the_variants() {
        for (index, flaw) in Flaw::ALL.into_iter().enumerate() {
            assert_eq!(flaw as usize, index);
        }
    }

    #[test]
    fn descriptions_state_the_real_limits() {
        assert!(
            Flaw::TooLarge.describe().contains(&format!("{} MiB", limits::MESSAGE_BYTES >> 20))
        );
        assert!(Flaw::TooDeep.describe().contains(&limits::NESTING.to_string()));
    }
}
