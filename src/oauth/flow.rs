//! The record of a sign-in, and the requests that fill it.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::link::Link;
use super::settings::Choice;
use crate::log::frame::FrameId;
use crate::wire::json::Json;
use crate::wire::seam::{Certificate, HttpHead, HttpRequest, RouteCause, RouteError};

/// Metadata and token responses are a few kilobytes. Anything past this is not parsed.
const DOCUMENT_BYTES: usize = 1 << 20;
const QUOTE_CHARS: usize = 300;

/// The network, the clock and the log, as far as OAuth needs them.
pub trait Web {
    /// Sends exactly this request, with none of the connection's own headers.
    fn send(&self, request: HttpRequest, body: Vec<u8>) -> LocalBoxFuture<'_, WebResponse>;
    /// Since the Unix epoch.
    fn now(&self) -> Duration;
    fn note(&self, text: &str) -> FrameId;
    /// Keeps a value out of every export, wherever it may turn up.
    fn conceal(&self, secret: &str);
}

pub struct WebResponse {
    pub frame: Option<FrameId>,
    pub response: Result<(HttpHead, Vec<u8>), RouteError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Challenge,
    Resource,
    Issuer,
    Client,
    Approval,
    IdentityProvider,
    Token,
    Refresh,
    SignOut,
}

impl Stage {
    pub fn is_discovery(self) -> bool {
        matches!(self, Self::Resource | Self::Issuer)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Challenge => "Challenge",
            Self::Resource => "Resource metadata",
            Self::Issuer => "Authorization server",
            Self::Client => "Client",
            Self::Approval => "Authorization",
            Self::IdentityProvider => "Identity provider",
            Self::Token => "Token",
            Self::Refresh => "Refresh",
            Self::SignOut => "Sign-out",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepOutcome {
    Done,
    /// The flow goes on where the specification would have it stop.
    Warned,
    /// An attempt that led nowhere, where another may follow.
    Missed,
    /// The flow ended here.
    Failed,
}

/// Its text never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub stage: Stage,
    pub outcome: StepOutcome,
    pub text: String,
    pub frame: Option<FrameId>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub stage: Stage,
    pub message: String,
    pub frame: Option<FrameId>,
    /// A browser withheld the answer, which the bridge would not.
    pub needs_bridge: bool,
    /// Nothing showed that the server uses OAuth at all.
    pub is_guess: bool,
    pub choice: Option<Choice>,
    /// The one that was not accepted.
    pub certificate: Option<Box<Certificate>>,
}

impl Failure {
    pub fn new(stage: Stage, message: impl Into<String>) -> Self {
        Self {
            stage,
            message: message.into(),
            frame: None,
            needs_bridge: false,
            is_guess: false,
            choice: None,
            certificate: None,
        }
    }

    pub fn offering(self, choice: Option<Choice>) -> Self {
        Self { choice, ..self }
    }
}

/// An HTTP answer whose body was read as JSON, or is `Null`.
pub struct Document {
    pub head: HttpHead,
    pub json: Value,
    pub frame: Option<FrameId>,
}

impl Document {
    pub fn text(&self, member: &str) -> Option<&str> {
        self.json[member].as_str().filter(|text| !text.is_empty())
    }

    pub fn list(&self, member: &str) -> Vec<String> {
        let elements = self.json[member].as_array().into_iter().flatten();
        elements.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    pub fn failure(&self, stage: Stage, message: String) -> Failure {
        Failure { frame: self.frame, ..Failure::new(stage, message) }
    }

    /// The status, with the OAuth error if the body holds one.
    pub fn complaint(&self) -> String {
        let status = match self.head.status {
            0 | 300..400 => return "a redirect, which credentials do not follow".to_owned(),
            status => status,
        };
        match self.text("error") {
            Some(error) => format!("{status} {}", explained(error, self.text("error_description"))),
            None => status.to_string(),
        }
    }
}

pub fn explained(error: &str, description: Option<&str>) -> String {
    match description {
        Some(description) => format!("{} ({})", quote(error), quote(description)),
        None => quote(error),
    }
}

/// A server's words, short enough for a sentence of ours.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(QUOTE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[derive(Clone, Copy)]
pub struct Flow<'a> {
    pub web: &'a dyn Web,
    pub record: &'a dyn Fn(Step),
}

impl Flow<'_> {
    /// A step without an exchange of its own gets a note, so that the frames show every step.
    pub fn step(&self, stage: Stage, outcome: StepOutcome, text: String, frame: Option<FrameId>) {
        let is_noted =
            frame.is_none() || matches!(outcome, StepOutcome::Failed | StepOutcome::Warned);
        let note = is_noted.then(|| self.web.note(&format!("OAuth, {}: {text}", stage.title())));
        (self.record)(Step { stage, outcome, text, frame: frame.or(note) });
    }

    pub fn done(&self, stage: Stage, text: String, frame: Option<FrameId>) {
        self.step(stage, StepOutcome::Done, text, frame);
    }

    pub fn warn(&self, stage: Stage, text: String, frame: Option<FrameId>) {
        self.step(stage, StepOutcome::Warned, text, frame);
    }

    pub fn missed(&self, failure: &Failure) {
        self.step(failure.stage, StepOutcome::Missed, failure.message.clone(), failure.frame);
    }

    pub async fn get(&self, stage: Stage, link: &Link) -> Result<Document, Failure> {
        self.send(stage, link.request("GET"), Vec::new()).await
    }

    pub async fn send(
        &self,
        stage: Stage,
        request: HttpRequest,
        body: Vec<u8>,
    ) -> Result<Document, Failure> {
        let url = quote(&request.url);
        let WebResponse { frame, response } = self.web.send(request, body).await;
        let (head, body) = response.map_err(|error| {
            let needs_bridge = error.cause == RouteCause::Opaque;
            let message = if needs_bridge {
                format!(
                    "The browser gave no answer from {url}. Either it sends no CORS headers for \
                     this page, which needs the bridge, or it cannot be reached."
                )
            } else {
                format!("{url} gave no answer. {error}")
            };
            Failure {
                is_guess: false,
                stage,
                message,
                frame,
                needs_bridge,
                choice: None,
                certificate: error.certificate,
            }
        })?;
        let text = (body.len() <= DOCUMENT_BYTES).then(|| String::from_utf8_lossy(&body));
        let json = text.and_then(|text| Json::parse(&text).ok());
        Ok(Document { head, json: json.map(|json| json.to_value()).unwrap_or_default(), frame })
    }
}

/// 256 random bits, as text that needs no escaping.
pub fn nonce(stage: Stage) -> Result<String, Failure> {
    use base64::Engine;
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|_| Failure::new(stage, "This system gives no random numbers."))?;
    Ok(base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
