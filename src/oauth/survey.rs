//! What a new client would learn from a refusal, with no credentials and no sign-in.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use url::Url;

use super::discovery::discover;
use super::flow::{Flow, Stage, Step, StepOutcome, Web, WebResponse};
use super::link::Link;
use super::settings::Settings;
use crate::log::frame::FrameId;
use crate::wire::seam::{HttpHead, HttpRequest};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Survey {
    /// Neither resource metadata nor an authorization server's.
    NothingPublished,
    Published(Published),
    /// A document is missing or wrong, as the sentence says.
    Faulty(String, Option<FrameId>),
    /// A document may exist, but asking for it gave no answer.
    Unanswered(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Published {
    pub has_resource_metadata: bool,
    /// It lets people sign in, and not only machines.
    pub has_authorization_endpoint: bool,
    pub has_pkce: bool,
    /// By dynamic registration or by a client ID metadata document.
    pub registers_clients: bool,
    /// The authorization server's metadata.
    pub frame: Option<FrameId>,
}

pub async fn survey(web: &dyn Web, server: Url, refusal: &HttpHead) -> Survey {
    let web = Watched { web, has_failed: Cell::new(false) };
    let (has_resource_metadata, frame) = (Cell::new(false), Cell::new(None));
    let record = |step: Step| match (step.outcome, step.stage) {
        (StepOutcome::Done, Stage::Resource) => has_resource_metadata.set(true),
        (StepOutcome::Done, _) => frame.set(step.frame),
        _ => {}
    };
    let flow = Flow { web: &web, record: &record };
    match discover(flow, &Link::chosen(server), refusal, &Settings::default()).await {
        Ok(found) if found.issuer.is_assumed => Survey::NothingPublished,
        Ok(found) => Survey::Published(Published {
            has_resource_metadata: has_resource_metadata.get(),
            has_authorization_endpoint: found.issuer.authorization.is_some(),
            has_pkce: found.issuer.has_pkce,
            registers_clients: found.issuer.registration.is_some()
                || found.issuer.reads_client_documents,
            frame: frame.get(),
        }),
        Err(failure) if web.has_failed.get() => Survey::Unanswered(failure.message),
        Err(failure) => Survey::Faulty(failure.message, failure.frame),
    }
}

/// Notes whether any request went without an answer that says something of the document.
struct Watched<'a> {
    web: &'a dyn Web,
    has_failed: Cell<bool>,
}

impl Web for Watched<'_> {
    fn send(&self, request: HttpRequest, body: Vec<u8>) -> LocalBoxFuture<'_, WebResponse> {
        Box::pin(async move {
            let answer = self.web.send(request, body).await;
            let status = answer.response.as_ref().map(|(head, _)| head.status);
            if matches!(status, Err(_) | Ok(429 | 500..)) {
                self.has_failed.set(true);
            }
            answer
        })
    }

    fn now(&self) -> Duration {
        self.web.now()
    }

    fn note(&self, text: &str) -> FrameId {
        self.web.note(text)
    }

    fn conceal(&self, secret: &str) {
        self.web.conceal(secret);
    }
}
