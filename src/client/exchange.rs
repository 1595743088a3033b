//! One message and its answer, sent again only after a refusal that shows it did nothing.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::message::Draft;
use super::pump::OnUpdate;
use super::{Client, Error, RequestOutcome};
use crate::log::frame::{FrameId, Kind};
use crate::oauth::{Challenge, Concessions, Refusal};
use crate::protocol::headers::SESSION_ID;
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::code;
use crate::session::{OperationId, Prover, Session, Timeouts, UnauthorizedStream};
use crate::wire::seam::{Headers, HttpHead, HttpRequest};

/// How often one request may be refused and sent again with new credentials.
const AUTHORIZATIONS: u32 = 4;
/// The same, after a 429 that names a short wait.
const RATE_LIMITS: u32 = 2;
/// How many messages that lost their session are remembered.
const LOST_SESSIONS: usize = 1 << 16;

pub trait Authorizer {
    /// The value of the `Authorization` header.
    fn authorization(&self) -> Option<String>;
    /// For tokens that are bound with DPoP.
    fn prover(&self) -> Option<Rc<dyn Prover>> {
        None
    }
    fn concessions(&self) -> Concessions {
        Concessions::default()
    }
    /// True if the request should be sent again.
    fn recover(&self, client: Client, refusal: Refusal) -> LocalBoxFuture<'static, bool>;
}

pub struct Fetched {
    pub frame: Option<FrameId>,
    pub response: Result<(HttpHead, Vec<u8>), Error>,
}

impl Client {
    pub fn sign_in_concessions(&self) -> Concessions {
        self.0.state.borrow().authorizer.as_ref().map(|it| it.concessions()).unwrap_or_default()
    }

    /// Any HTTP request, logged and checked against the policy. No credentials are added, and an
    /// event stream is read to its first event.
    pub async fn fetch(&self, request: HttpRequest, body: Vec<u8>) -> Fetched {
        let timeouts = self.usual_timeouts();
        let begin =
            |session: &mut Session, operation| session.fetch(operation, request, body, timeouts);
        let (outcome, response) = self.wait(None, begin).await;
        let response = outcome.result.and_then(|_| response.ok_or(Error::Closed));
        Fetched { frame: outcome.request, response }
    }

    pub async fn notify(&self, method: &str, params: Value) -> RequestOutcome {
        self.send(&Draft::notification(method, params), self.usual_timeouts(), None).await
    }

    /// Also gets over an expired session and a tool list that was out of date.
    pub(super) async fn exchange(
        &self,
        draft: &Draft,
        timeouts: Timeouts,
        on_update: Option<OnUpdate>,
    ) -> RequestOutcome {
        drop(self.0.renewing.lock().await);
        let handshakes = self.0.state.borrow().handshakes;
        let mut outcome = self.send(draft, timeouts, on_update.clone()).await;
        if self.has_lost_session(&outcome) {
            outcome.result = Err(Error::SessionExpired);
        }
        let is_call = draft.method == "tools/call";
        let is_worth_repeating = match &outcome.result {
            Err(Error::SessionExpired) => {
                Box::pin(self.renew_session(handshakes)).await && !is_call
            }
            Err(Error::Rpc(error)) if is_call && error.code() == Some(code::HEADER_MISMATCH) => {
                let before = self.parameter_headers(draft);
                Box::pin(self.list(ItemKind::Tool)).await;
                before != self.parameter_headers(draft)
            }
            _ => false,
        };
        if is_worth_repeating { self.send(draft, timeouts, on_update).await } else { outcome }
    }

    pub(super) async fn send(
        &self,
        draft: &Draft,
        timeouts: Timeouts,
        on_update: Option<OnUpdate>,
    ) -> RequestOutcome {
        let extra = match self.parameter_headers(draft) {
            Ok(extra) => extra,
            Err(error) => return Err(error).into(),
        };
        let begin = |session: &mut Session, operation| {
            let text = self.write_next(draft, session.revision());
            session.send(operation, text.into(), &extra, timeouts);
        };
        let outcome = self.authorized(on_update, &begin).await;
        if self.has_lost_session(&outcome) {
            let lost = &mut self.0.state.borrow_mut().lost_sessions;
            if lost.len() == LOST_SESSIONS {
                lost.drain(..LOST_SESSIONS / 2);
            }
            lost.extend(outcome.request);
        }
        outcome
    }

    /// Only an audit waits: it sends faster than a person would, and a person wants to see the 429.
    fn wait_for_rate_limit(&self, outcome: &RequestOutcome) -> Option<std::time::Duration> {
        if !self.is_auditing() {
            return None;
        }
        self.head_for(outcome.request?)?.retry_after()
    }

    /// The head of the response to the request in this frame. Where that only asked for a DPoP
    /// nonce, it is the head for the same request as it was sent again.
    pub fn head_for(&self, request: FrameId) -> Option<HttpHead> {
        let log = self.0.log.borrow();
        let (first, body) = (log.exchange(request)?, log.get(request).map(|frame| frame.body));
        let mut repeats = log.frames_from(request).skip(1).filter_map(|(id, frame)| {
            let again = log.exchange(id).filter(|_| Some(frame.body) == body)?;
            let (one, other) = (&first.request, &again.request);
            (frame.kind == Kind::Http && one.method == other.method && one.url == other.url)
                .then_some(again)
        });
        let mut head = first.head.as_ref()?;
        while Challenge::wants_nonce(head)
            && let Some(again) = repeats.next()
        {
            head = again.head.as_ref()?;
        }
        Some(head.clone())
    }

    /// Many servers say so with 400, where the specification has 404.
    pub fn has_lost_session(&self, outcome: &RequestOutcome) -> bool {
        let text = match &outcome.result {
            Err(Error::SessionExpired) => return true,
            Err(Error::Rpc(error)) => error.message(),
            Err(Error::Http { body, .. }) => body,
            _ => return false,
        };
        let log = self.0.log.borrow();
        let exchange = outcome.request.and_then(|request| log.exchange(request));
        outcome.status == Some(400)
            && exchange.is_some_and(|it| it.request.headers.get(SESSION_ID).is_some())
            && text.to_lowercase().contains("session")
    }

    /// Raw bytes are never repeated in a new session: they may be anything.
    pub(super) async fn deliver(
        &self,
        bytes: &[u8],
        timeouts: Timeouts,
        news: OnUpdate,
    ) -> RequestOutcome {
        let handshakes = self.0.state.borrow().handshakes;
        let extra = Draft::of_call(bytes).and_then(|call| self.parameter_headers(&call).ok());
        let extra: Headers = extra.unwrap_or_default();
        let outcome = self
            .authorized(Some(news), &|session, it| session.send(it, bytes.into(), &extra, timeouts))
            .await;
        if self.has_lost_session(&outcome) {
            self.renew_session(handshakes).await;
        }
        outcome
    }

    /// Continues a stream with better credentials, if the authorizer gets any.
    pub(super) async fn reauthorize(self, refused: UnauthorizedStream) {
        let authorizer = self.0.state.borrow().authorizer.clone();
        let (head, sent, frame) = (refused.head.clone(), refused.sent.clone(), Some(refused.frame));
        let refusal = Refusal { head, body: String::new(), sent, attempt: 0, frame };
        match authorizer {
            Some(authorizer) if authorizer.recover(self.clone(), refusal).await => {
                self.0
                    .session
                    .borrow_mut()
                    .set_authorization(authorizer.authorization(), authorizer.prover());
                self.act(|session| session.retry_stream(refused));
            }
            _ => self.act(|session| session.give_up(&refused)),
        }
    }

    /// Begins something with the authorizer's credentials, and again if it gets better ones.
    pub(super) async fn authorized(
        &self,
        on_update: Option<OnUpdate>,
        begin: &dyn Fn(&mut Session, OperationId),
    ) -> RequestOutcome {
        let authorizer = self.0.state.borrow().authorizer.clone();
        let (mut attempt, mut waits) = (0, 0);
        loop {
            let sent = authorizer.as_ref().and_then(|authorizer| authorizer.authorization());
            let prover = authorizer.as_ref().and_then(|authorizer| authorizer.prover());
            self.0.session.borrow_mut().set_authorization(sent.clone(), prover);
            let (outcome, _) = self.wait(on_update.clone(), begin).await;
            self.weigh(&outcome);
            if waits < RATE_LIMITS
                && let Some(wait) = self.wait_for_rate_limit(&outcome)
            {
                waits += 1;
                self.0.runtime.sleep(wait).await;
                continue;
            }
            let (Some(authorizer), Err(error @ Error::Http { head, body })) =
                (&authorizer, &outcome.result)
            else {
                return outcome;
            };
            if !error.wants_authorization() || attempt == AUTHORIZATIONS {
                return outcome;
            }
            let (head, body) = (head.clone(), body.clone());
            let refusal = Refusal { head, body, sent, attempt, frame: outcome.request };
            if !authorizer.recover(self.clone(), refusal).await {
                return outcome;
            }
            attempt += 1;
        }
    }
}
