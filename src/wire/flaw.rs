//! What can be wrong with a frame.

use serde::{Deserialize, Serialize};

/// Saved logs store these by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    ContentLength,
    SeveralLines,
    NoNewline,
    NoBlankLine,
    NoDataField,
    UndeclaredEvents,
    Utf16,
    ByteOrderMark,
    NonFiniteNumber,
    InvalidJson,
    Wrapped,
}

impl Flaw {
    #[rustfmt::skip]
    const ALL: [Self; 30] = [
        Self::NotJsonRpc, Self::GluedText, Self::NotUtf8, Self::TooLarge,
        Self::TooDeep, Self::Truncated, Self::MissingVersion, Self::ResultAndError,
        Self::NoResultOrError, Self::MalformedError, Self::InvalidId, Self::InvalidParams,
        Self::NotificationWithId, Self::BatchNotAllowed, Self::Unmatched, Self::AnsweredTwice,
        Self::Unanswered, Self::UnexpectedBody, Self::WrongContentType, Self::ContentLength,
        Self::SeveralLines, Self::NoNewline, Self::NoBlankLine, Self::NoDataField,
        Self::UndeclaredEvents, Self::Utf16, Self::ByteOrderMark, Self::NonFiniteNumber,
        Self::InvalidJson, Self::Wrapped,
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
            Self::ContentLength => "a Content-Length header on stdout",
            Self::SeveralLines => "a message over several lines",
            Self::NoNewline => "a message with no newline after it",
            Self::NoBlankLine => "an event with no blank line after it",
            Self::NoDataField => "JSON without \"data:\" in an event stream",
            Self::UndeclaredEvents => "an event stream under another content type",
            Self::Utf16 => "UTF-16 in place of UTF-8",
            Self::ByteOrderMark => "a byte-order mark in front of a message",
            Self::NonFiniteNumber => "NaN or Infinity, which JSON does not have",
            Self::InvalidJson => "not valid JSON",
            Self::Wrapped => "a message inside quotes, or behind a second \"data:\"",
        }
    }

    /// Completes "The server sent", for a flaw that has a fix.
    pub fn as_sent(self) -> &'static str {
        match self {
            Self::NotUtf8 => "a message that is not valid UTF-8",
            Self::InvalidJson => "a message that is not valid JSON",
            _ => self.describe(),
        }
    }

    /// What to change, for a mistake in a message's framing, its encoding or its JSON.
    pub fn fix(self) -> Option<&'static str> {
        Some(match self {
            Self::ContentLength => {
                "MCP over stdio has no headers, unlike the Language Server Protocol. Write each \
                 message as one line of JSON, and read stdin in the same way."
            }
            Self::SeveralLines => {
                "Write each message on one line: leave out the indent of json.dumps or the \
                 third argument of JSON.stringify, and escape newlines in strings."
            }
            Self::NoNewline => "End each message with a newline, and then flush stdout.",
            Self::NoBlankLine => "End each event with a blank line: data: {…}\\n\\n.",
            Self::NoDataField => {
                "Put \"data: \" in front of each line of the JSON, and a blank line after it. A \
                 POST may also be answered with plain JSON, as application/json."
            }
            Self::UndeclaredEvents => {
                "Send Content-Type: text/event-stream, or the JSON alone as application/json."
            }
            Self::NotUtf8 | Self::Utf16 => {
                "Encode messages as UTF-8, whatever the system's own encoding is. For stdout in \
                 Python, set PYTHONUTF8=1 or call sys.stdout.reconfigure(encoding=\"utf-8\"); \
                 in Java, pass -Dstdout.encoding=UTF-8; in .NET, set Console.OutputEncoding \
                 to new UTF8Encoding(false)."
            }
            Self::ByteOrderMark => {
                "Write UTF-8 without the mark: utf-8 and not utf-8-sig in Python, \
                 new UTF8Encoding(false) in .NET."
            }
            Self::NonFiniteNumber => {
                "Send null or a string for such a number. In Python, \
                 json.dumps(…, allow_nan=False) raises an error where there is one."
            }
            Self::InvalidJson => {
                "Write each message with a JSON library, such as json.dumps or \
                 JSON.stringify. Printing an object, or joining strings, does not give JSON."
            }
            Self::Wrapped => {
                "Serialize each message once, and write that text as it is. In Python, print() \
                 puts b'…' around bytes; an event library adds \"data: \" by itself."
            }
            _ => return None,
        })
    }

    /// Nothing that follows on the same stream can be read either.
    pub fn spoils_stream(self) -> bool {
        matches!(self, Self::ContentLength | Self::Utf16)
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

    pub fn remove(&mut self, flaw: Flaw) {
        self.0 &= !(1 << flaw as u32);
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

    /// The mistakes in how a message was written, each with its fix. A log's encoding is none.
    pub fn fixes(self) -> impl Iterator<Item = (Flaw, &'static str)> {
        let is_log = self.has(Flaw::NotJsonRpc) || self.has(Flaw::GluedText);
        self.iter().filter(move |_| !is_log).filter_map(|flaw| Some((flaw, flaw.fix()?)))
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
