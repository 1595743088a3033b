//! One server's sign-in: what is held, and what to do when the server refuses a request.

use std::cell::{Cell, RefCell};

use futures_util::lock::Mutex;
use url::Url;

use super::approval::{self, Ask, Turn, UserAgent};
use super::challenge::Challenge;
use super::discovery::{Discovery, discover};
use super::flow::{Failure, Flow, Stage, Step, StepOutcome, Web, quote};
use super::identity::{self, Registration};
use super::link::Link;
use super::scopes::{self, Scopes};
use super::settings::Settings;
use super::token::{Grant, TokenError};
use crate::log::frame::FrameId;
use crate::wire::seam::HttpHead;

/// How often one request may be retried: enough for a refresh, a sign-in and a step-up.
const ATTEMPTS: u32 = 3;
const KEPT_STEPS: usize = 200;

/// A 401 or 403 from the server.
pub struct Refusal {
    pub head: HttpHead,
    /// The `Authorization` header of the refused request.
    pub sent: Option<String>,
    /// How often this request was refused before.
    pub attempt: u32,
    pub frame: Option<FrameId>,
}

/// It belongs to one server URL for life, and its tokens are for that server alone.
pub struct Account {
    server: Link,
    pub settings: RefCell<Settings>,
    pub(super) grant: RefCell<Option<Grant>>,
    registration: RefCell<Option<Registration>>,
    /// Whether the access token came from a refresh.
    is_refreshed: Cell<bool>,
    steps: RefCell<Vec<Step>>,
    failure: RefCell<Option<Failure>>,
    /// Requests that are refused together share one flow, and its result.
    turn: Mutex<()>,
    finished_flows: Cell<u32>,
    on_change: Box<dyn Fn()>,
}

impl Account {
    pub fn new(server: Url, settings: Settings, on_change: Box<dyn Fn()>) -> Self {
        Self {
            server: Link::chosen(server),
            settings: settings.into(),
            grant: None.into(),
            registration: None.into(),
            is_refreshed: false.into(),
            steps: Vec::new().into(),
            failure: None.into(),
            turn: Mutex::new(()),
            finished_flows: 0.into(),
            on_change,
        }
    }

    pub fn server(&self) -> &Url {
        &self.server.url
    }

    pub fn authorization(&self) -> Option<String> {
        self.grant.borrow().as_ref().map(|grant| format!("Bearer {}", grant.access_token))
    }

    pub fn grant(&self) -> Option<Grant> {
        self.grant.borrow().clone()
    }

    pub fn steps(&self) -> Vec<Step> {
        self.steps.borrow().clone()
    }

    /// Why the latest flow ended without a token.
    pub fn failure(&self) -> Option<Failure> {
        self.failure.borrow().clone()
    }

    /// Starts a new connection's record, in a log that may not know the tokens yet.
    pub fn begin(&self, web: &dyn Web) {
        self.steps.take();
        self.failure.take();
        self.grant().inspect(|grant| grant.conceal(web));
        (self.on_change)();
    }

    /// Tries to get a token that the server will take, and says whether to send the request again.
    pub async fn recover(&self, web: &dyn Web, agent: &dyn UserAgent, refusal: &Refusal) -> bool {
        let challenge = Challenge::of(&refusal.head);
        if !Challenge::is_in(&refusal.head) || challenge.excludes_bearer() {
            return false;
        }
        let flows_before = self.finished_flows.get();
        let _turn = self.turn.lock().await;
        let shared_turn = agent.take_turn().await;
        let held = self.authorization();
        self.grant().inspect(|grant| grant.conceal(web));
        if held.is_some() && held != refusal.sent && refusal.attempt < ATTEMPTS {
            return true;
        }
        if self.finished_flows.get() != flows_before {
            return false;
        }
        let flow = Flow { web, record: &|step| self.record(step) };
        self.failure.take();
        flow.done(Stage::Challenge, challenge.describe(refusal.head.status), refusal.frame);
        let result = self.renew(flow, agent, refusal, &challenge, shared_turn).await;
        self.finish(flow, result)
    }

    #[cfg(any(target_arch = "wasm32", test))]
    pub async fn refresh_now(&self, web: &dyn Web) -> bool {
        let _turn = self.turn.lock().await;
        let Some(grant) = self.grant() else { return false };
        let flow = Flow { web, record: &|step| self.record(step) };
        let result = self.refresh(flow, grant).await;
        self.finish(flow, result.map_err(Failure::from))
    }

    #[cfg(any(target_arch = "wasm32", test))]
    pub async fn sign_out(&self, web: &dyn Web) {
        let Some(grant) = self.grant.take() else { return };
        let flow = Flow { web, record: &|step| self.record(step) };
        flow.done(Stage::SignOut, "Forgot the tokens.".to_owned(), None);
        let signer = self.settings.borrow().signer.clone();
        grant.revoke(flow, signer.as_ref()).await;
    }

    fn record(&self, step: Step) {
        let mut steps = self.steps.borrow_mut();
        if steps.len() == KEPT_STEPS {
            steps.remove(0);
        }
        steps.push(step);
        drop(steps);
        (self.on_change)();
    }

    fn finish(&self, flow: Flow, result: Result<Grant, Failure>) -> bool {
        self.finished_flows.set(self.finished_flows.get() + 1);
        self.failure.replace(result.as_ref().err().cloned());
        match result {
            Ok(grant) => {
                self.grant.replace(Some(grant));
                (self.on_change)();
                true
            }
            Err(Failure { stage, message, frame, .. }) => {
                flow.step(stage, StepOutcome::Failed, message, frame);
                false
            }
        }
    }

    async fn renew(
        &self,
        flow: Flow<'_>,
        agent: &dyn UserAgent,
        refusal: &Refusal,
        challenge: &Challenge,
        shared_turn: Option<Turn>,
    ) -> Result<Grant, Failure> {
        let give_up = |message: String| Err(Failure::new(Stage::Challenge, message));
        if refusal.attempt >= ATTEMPTS {
            return give_up(format!("The server still refuses after {ATTEMPTS} new tokens."));
        }
        let (held, is_retry) = (self.grant(), refusal.attempt > 0);
        let is_step_up = challenge.wants_more_scope();
        match &held {
            Some(held) if is_step_up && is_retry && held.requested.covers(&challenge.scopes) => {
                return give_up(format!(
                    "The server wants more scope, though all that it names was asked for. The \
                     token has {:?}.",
                    quote(&held.granted.to_string())
                ));
            }
            Some(held) if !is_step_up && !is_retry && !held.refresh_token.is_empty() => {
                match self.refresh(flow, held.clone()).await {
                    Err(TokenError::Rejected(failure)) => flow.missed(&failure),
                    result => return Ok(result?),
                }
            }
            _ => {}
        }
        drop(shared_turn);

        let settings = self.settings.borrow().clone();
        let discovery = discover(flow, &self.server, &refusal.head, &settings).await?;
        // A server can name any issuer, and that one would get the secret.
        if !settings.client_secret.is_empty() && settings.issuer.is_empty() {
            let message = format!(
                "The client secret was not sent, since no issuer was given for it. The server names {:?}. \
                 If the client is registered there, give that as the issuer: in Settings, or with --oauth-issuer.",
                quote(&discovery.issuer.id)
            );
            return Err(Failure::new(Stage::Client, message));
        }
        let held = held.filter(|held| held.issuer == discovery.issuer.id);
        if let Some(held) = held.as_ref().filter(|_| is_retry && !is_step_up)
            && !self.is_refreshed.get()
        {
            return give_up(refused_at_once(held, &discovery));
        }
        let scopes = scopes::choose(&settings, challenge, &discovery, held.as_ref());
        let grant = if settings.client_credentials {
            self.sign_in_as_client(flow, &settings, &discovery, scopes).await?
        } else {
            let ask = Ask {
                site: approval::endpoint(&discovery.issuer)?.url.origin().ascii_serialization(),
                scopes,
                step_up: held
                    .filter(|_| is_step_up)
                    .map(|held| challenge.scopes.filter(&|scope| !held.granted.contains(scope))),
                is_guess: discovery.issuer.is_assumed,
            };
            self.sign_in(flow, agent, &settings, &discovery, ask).await?
        };
        self.is_refreshed.set(false);
        if !settings.client_id.is_empty() {
            self.settings.borrow_mut().issuer = discovery.issuer.id;
        }
        Ok(grant)
    }

    async fn refresh(&self, flow: Flow<'_>, grant: Grant) -> Result<Grant, TokenError> {
        let (signer, token) = (self.settings.borrow().signer.clone(), grant.refresh_token.clone());
        let form = [("grant_type", "refresh_token"), ("refresh_token", &token)];
        let result = grant.obtain(flow, Stage::Refresh, signer.as_ref(), &form).await;
        if self.grant.borrow().is_none() {
            if let Ok(unwanted) = result {
                unwanted.revoke(flow, signer.as_ref()).await;
            }
            return Err(TokenError::Other(Failure::new(
                Stage::Refresh,
                "You signed out meanwhile.",
            )));
        }
        self.is_refreshed.set(result.is_ok());
        if let (Err(TokenError::Rejected(_)), Some(held)) = (&result, &mut *self.grant.borrow_mut())
        {
            held.refresh_token.clear();
            // The issuer may have forgotten the client too.
            self.registration.take();
        }
        result
    }

    async fn sign_in_as_client(
        &self,
        flow: Flow<'_>,
        settings: &Settings,
        discovery: &Discovery,
        scopes: Scopes,
    ) -> Result<Grant, Failure> {
        let missing = || Failure::new(Stage::Client, "Client credentials need a client ID.");
        let client = identity::given(flow, &discovery.issuer, settings).ok_or_else(missing)?;
        let form = [("grant_type", "client_credentials"), ("scope", &scopes.to_string())];
        let grant = Grant::sought(discovery, client, scopes);
        Ok(grant.obtain(flow, Stage::Token, settings.signer.as_ref(), &form).await?)
    }

    async fn sign_in(
        &self,
        flow: Flow<'_>,
        agent: &dyn UserAgent,
        settings: &Settings,
        discovery: &Discovery,
        ask: Ask,
    ) -> Result<Grant, Failure> {
        let scopes = ask.scopes.clone();
        let mut window = agent.open(ask).await.map_err(|why| Failure::new(Stage::Approval, why))?;
        let redirect_uri = window.redirect_uri();
        // Out of the account until it has worked, so that one the issuer lost is not used twice.
        let mut registration = self.registration.take();
        let client =
            identity::choose(flow, settings, discovery, &redirect_uri, &scopes, &mut registration)
                .await?;
        let approval =
            approval::approve(flow, &mut *window, discovery, &client.id, &scopes).await?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &approval.code),
            ("code_verifier", &approval.verifier),
            ("redirect_uri", &redirect_uri),
        ];
        let grant = Grant::sought(discovery, client, scopes);
        let grant = grant.obtain(flow, Stage::Token, settings.signer.as_ref(), &form).await?;
        self.registration.replace(registration);
        Ok(grant)
    }
}

fn refused_at_once(grant: &Grant, discovery: &Discovery) -> String {
    let stated = grant.claims().and_then(|claims| claims.get("aud").map(ToString::to_string));
    format!(
        "The server refuses the token that was just issued. Check that it trusts the issuer {} \
         and expects the audience {}.{}",
        quote(&grant.issuer),
        quote(discovery.resource.as_deref().unwrap_or("that the issuer sets by default")),
        stated.map(|aud| format!(" The token's own aud is {}.", quote(&aud))).unwrap_or_default()
    )
}
