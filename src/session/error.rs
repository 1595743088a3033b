//! Why a request has no result. Our mistake, the server's and a failed route stay apart.

use std::fmt;
use std::time::Duration;

use crate::log::frame::FrameId;
use crate::protocol::revision::Revision;
use crate::protocol::rpc_error::RpcError;
use crate::wire::flaw::Flaw;
use crate::wire::seam::{Exit, HttpHead, RouteError};

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// What was asked for cannot be sent.
    Usage(String),
    /// The policy kept it from leaving.
    Blocked(String),
    Route(RouteError),
    /// With the end of the process's stderr.
    Exited {
        exit: Exit,
        stderr: String,
    },
    /// With the start of the body. A 401 or a 403 is always this, whatever its body.
    Http {
        head: HttpHead,
        body: String,
    },
    Rpc(RpcError),
    /// The server broke the protocol.
    Protocol(String),
    /// The server wrote a message that no client can read. It begins in this frame.
    Unreadable {
        flaw: Flaw,
        frame: FrameId,
    },
    /// With the versions that the server offers.
    NoCommonVersion(Vec<String>),
    /// One of `wire::limits` was passed.
    Limit(String),
    SessionExpired,
    TimedOut(Duration),
    Cancelled,
    Closed,
}

impl Error {
    /// Nothing came from the server itself: the route failed, or a gateway says that it is down.
    pub fn is_unreachable(&self) -> bool {
        match self {
            Self::Route(_) => true,
            Self::Http { head, .. } => matches!(head.status, 502..=504),
            _ => false,
        }
    }

    /// The same request may well succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Route(_) | Self::TimedOut(_) => true,
            Self::Http { head, .. } => matches!(head.status, 408 | 429 | 500..),
            _ => false,
        }
    }

    pub fn wants_authorization(&self) -> bool {
        matches!(self, Self::Http { head, .. } if matches!(head.status, 401 | 403))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usage(text) | Self::Blocked(text) | Self::Protocol(text) | Self::Limit(text) => {
                f.write_str(text)
            }
            Self::Route(error) => error.fmt(f),
            Self::Exited { exit, stderr } if stderr.is_empty() => write!(f, "The server {exit}."),
            Self::Exited { exit, stderr } => {
                write!(f, "The server {exit}. Its stderr ends with:\n{stderr}")
            }
            Self::Http { head, .. } if head.status == 0 => {
                f.write_str("The server answered with a redirect, which was not followed.")
            }
            Self::Http { head, body } if body.is_empty() => {
                write!(f, "The server answered HTTP {} with no body.", head.status)
            }
            Self::Http { head, body } => {
                write!(f, "The server answered HTTP {}: {body}", head.status)
            }
            Self::Rpc(error) => write!(f, "The server answered with error {error}"),
            Self::Unreadable { flaw, .. } => {
                write!(f, "The server sent {}.", flaw.as_sent())?;
                flaw.fix().map_or(Ok(()), |fix| write!(f, " {fix}"))
            }
            Self::NoCommonVersion(offered) => write!(
                f,
                "No protocol version suits both sides. The server offers [{}]; Loupe knows {}.",
                offered.join(", "),
                Revision::ALL.map(Revision::name).join(", ")
            ),
            Self::SessionExpired => f.write_str(
                "The server no longer knows the session. The request was not sent again.",
            ),
            Self::TimedOut(after) => {
                let seconds = after.as_millis() as f64 / 1000.0;
                write!(f, "Loupe stopped waiting: no answer came in {seconds} s.")
            }
            Self::Cancelled => f.write_str("The request was cancelled."),
            Self::Closed => f.write_str("The connection is closed."),
        }
    }
}

impl std::error::Error for Error {}
