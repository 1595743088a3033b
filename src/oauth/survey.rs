//! What a new client would learn from a refusal, with no credentials and no sign-in.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use url::Url;

use super::discovery::discover;
use super::flow::{Failure, Flow, Stage, Step, StepOutcome, Web, WebResponse, quote};
use super::issuer;
use super::link::Link;
use super::settings::{Choice, Settings};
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
    /// Why a new client stops at the metadata, which has an issuer that only this user trusts.
    pub other_issuer: Option<(String, Option<FrameId>)>,
    /// The issuer as listed and as its metadata has it, where they differ by a final slash.
    pub two_spellings: Option<(String, String)>,
    /// The audit's own sign-in named the token endpoint as its assertion's `aud`.
    pub was_signed_for_endpoint: bool,
    /// The authorization server's metadata.
    pub frame: Option<FrameId>,
}

/// What the user allowed in the audit's own sign-in. It excuses nothing.
#[derive(Default)]
pub struct Concessions {
    pub issuer: String,
    pub has_signed_for_endpoint: bool,
}

pub async fn survey(
    web: &dyn Web,
    server: Url,
    refusal: &HttpHead,
    allowed: Concessions,
) -> Survey {
    let web = Watched { web, has_failed: Cell::new(false) };
    let has_resource_metadata = Cell::new(false);
    let record = |step: Step| {
        if (step.outcome, step.stage) == (StepOutcome::Done, Stage::Resource) {
            has_resource_metadata.set(true);
        }
    };
    let flow = Flow { web: &web, record: &record };
    let server = Link::chosen(server);
    let mut found = discover(flow, &server, refusal, &Settings::default()).await;
    let mut other_issuer = None;
    // One fault must not hide those behind it.
    if let Err(Failure { message, frame, choice: Some(Choice::TrustIssuer(id)), .. }) = &found
        && issuer::is_same(id, &allowed.issuer)
    {
        let settings = Settings { issuer: allowed.issuer, ..Settings::default() };
        if let Ok(behind) = discover(flow, &server, refusal, &settings).await {
            other_issuer = Some((message.clone(), *frame));
            found = Ok(behind);
        }
    }
    match found {
        Ok(found) if found.issuer.is_assumed => Survey::NothingPublished,
        Ok(found) => Survey::Published(Published {
            has_resource_metadata: has_resource_metadata.get(),
            has_authorization_endpoint: found.issuer.authorization.is_some(),
            has_pkce: found.issuer.has_pkce,
            registers_clients: found.issuer.registration.is_some()
                || found.issuer.reads_client_documents,
            two_spellings: found
                .issuer
                .listed_as
                .map(|listed| (quote(&listed), quote(&found.issuer.id))),
            other_issuer,
            was_signed_for_endpoint: allowed.has_signed_for_endpoint,
            frame: found.issuer.frame,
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
