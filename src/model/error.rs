//! Why a model gave no whole reply.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::content::text::clipped;
use crate::wire::seam::{HttpHead, RouteCause, RouteError};

const QUOTED_BYTES: usize = 600;

/// What it quotes is not masked yet.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelError {
    Route(RouteError),
    Refused {
        status: u16,
        said: String,
        has_key: bool,
    },
    RateLimited {
        said: String,
        wait: Option<Duration>,
    },
    Redirected,
    Status {
        status: u16,
        said: String,
    },
    /// With the media type.
    NotAStream(String),
    /// An error in the stream.
    Failed(String),
    /// With a clause.
    Unreadable(String),
    Cut,
    Silent(Duration),
    Endless(Duration),
}

impl ModelError {
    /// For a response that is no event stream.
    pub(super) fn of_response(head: &HttpHead, body: &[u8], has_key: bool) -> Self {
        let (status, body) = (head.status, String::from_utf8_lossy(body));
        let message = serde_json::from_str(&body).ok().and_then(|it| message_in(&it));
        if head.is_success() {
            return message.map_or(Self::NotAStream(head.headers.media_type()), Self::Failed);
        }
        let said = message.unwrap_or_else(|| clipped(body.trim(), QUOTED_BYTES));
        match status {
            // A browser hides a redirect's status.
            0 | 300..=399 => Self::Redirected,
            401 | 403 => Self::Refused { status, said, has_key },
            429 => {
                let seconds = head.headers.get("retry-after").and_then(|it| it.trim().parse().ok());
                Self::RateLimited { said, wait: seconds.map(Duration::from_secs) }
            }
            _ => Self::Status { status, said },
        }
    }

    /// Another request would fail too, or make it worse.
    pub fn is_lasting(&self) -> bool {
        match self {
            Self::Status { status, .. } => *status < 500,
            Self::Failed(_) | Self::Unreadable(_) | Self::Cut => false,
            _ => true,
        }
    }
}

/// The text of the error that a body or an event holds. Gemini puts its body in a list.
pub(super) fn message_in(body: &Value) -> Option<String> {
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| !error.is_null())?;
    let text = error["message"].as_str().or(error.as_str());
    Some(clipped(&text.map_or_else(|| error.to_string(), str::to_owned), QUOTED_BYTES))
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |said: &str| match said {
            "" => String::new(),
            _ => format!(" It said: {said}"),
        };
        match self {
            Self::Route(error) if error.cause == RouteCause::Opaque => f.write_str(
                "The browser could not reach the model's endpoint, and does not say why. Check that \
                 it is running and allows this page's origin (CORS), or go through stdio-bridge.",
            ),
            Self::Route(error) => write!(f, "The model's endpoint was not reached. {error}"),
            Self::Refused { status, said, has_key: true } => {
                write!(f, "The model's endpoint refused the API key (HTTP {status}).{}", quoted(said))
            }
            Self::Refused { status, said, has_key: false } => write!(
                f,
                "The model's endpoint refused a request with no API key (HTTP {status}).{}",
                quoted(said)
            ),
            Self::RateLimited { said, wait } => {
                let wait = wait.map(|it| format!(" It asks for a wait of {} s.", it.as_secs()));
                let (wait, said) = (wait.unwrap_or_default(), quoted(said));
                write!(f, "The model's rate limit or quota is reached (HTTP 429).{wait}{said}")
            }
            Self::Redirected => f.write_str(
                "The model's endpoint answered with a redirect, which Loupe does not follow. Name \
                 the URL that it leads to.",
            ),
            Self::Status { status: status @ (404 | 405), said } => write!(
                f,
                "The model's endpoint answered HTTP {status}. Check the model's name, the API, and \
                 the URL, which often ends in /v1.{}",
                quoted(said)
            ),
            Self::Status { status, said } => {
                write!(f, "The model's endpoint answered HTTP {status}.{}", quoted(said))
            }
            Self::NotAStream(media_type) => write!(
                f,
                "The model's endpoint answered with {media_type:?}, not with an event stream. Check \
                 its URL."
            ),
            Self::Failed(said) => write!(f, "The model's endpoint reported an error.{}", quoted(said)),
            Self::Unreadable(cause) => write!(f, "The model's reply cannot be read: {cause}."),
            Self::Cut => f.write_str("The stream was cut before the model's reply was complete."),
            Self::Silent(time) => {
                write!(f, "The model's endpoint sent nothing for {} s.", time.as_secs_f64())
            }
            Self::Endless(time) => {
                write!(f, "The model's reply had not ended after {} minutes.", time.as_secs() / 60)
            }
        }
    }
}
