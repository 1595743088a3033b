//! One server's sign-in: what is held, and what to do when the server refuses a request.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::lock::Mutex;
use url::Url;

use super::approval::{self, Ask, Turn, UserAgent};
use super::assertion;
use super::challenge::Challenge;
use super::discovery::{Discovery, discover};
use super::dpop::{self, Proofs};
use super::flow::{Failure, Flow, Stage, Step, StepOutcome, Web, quote};
use super::identity::{self, Registration};
use super::link::Link;
use super::scopes;
use super::settings::Settings;
use super::survey::Concessions;
use super::token::{Grant, Keys, TokenError};
use crate::log::frame::FrameId;
use crate::wire::seam::{HttpHead, HttpRequest};

/// How often one request may be retried: enough for a refresh, a sign-in and a step-up.
const ATTEMPTS: u32 = 3;
const KEPT_STEPS: usize = 200;

/// A 401 or 403 from the server.
pub struct Refusal {
    pub head: HttpHead,
    /// Empty for a stream.
    pub body: String,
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
    issuer_proofs: Proofs,
    server_proofs: Proofs,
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
            issuer_proofs: Proofs::default(),
            server_proofs: Proofs::default(),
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
        let scheme = |grant: &Grant| if grant.is_bound { "DPoP" } else { "Bearer" };
        self.grant.borrow().as_ref().map(|it| format!("{} {}", scheme(it), it.access_token))
    }

    /// A new DPoP proof, for a request to the server that has a bound token.
    pub fn proof(&self, request: &HttpRequest, now: Duration) -> Option<String> {
        let token = request.headers.get("authorization")?.strip_prefix("DPoP ")?;
        let key = self.settings.borrow().proof_key.clone()?;
        self.server_proofs.make(&key, request, Some(token), now)
    }

    /// Takes the nonce from the response to a proof, and says whether only that was lacking.
    pub fn learn_nonce(&self, head: &HttpHead) -> bool {
        self.server_proofs.learn(head) && Challenge::wants_nonce(head)
    }

    pub fn concessions(&self) -> Concessions {
        Concessions {
            issuer: self.settings.borrow().issuer.clone(),
            has_signed_for_endpoint: self.grant().is_some_and(|it| it.was_signed_for_endpoint),
        }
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
        if !Challenge::is_in(&refusal.head) || challenge.excludes_oauth() {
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
        let record = |step: Step| {
            if step.outcome == StepOutcome::Warned {
                agent.warn(&step.text);
            }
            self.record(step);
        };
        let flow = Flow { web, record: &record };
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
        let settings = self.settings.borrow().clone();
        grant.revoke(flow, self.keys(&settings)).await;
    }

    fn keys<'a>(&'a self, settings: &'a Settings) -> Keys<'a> {
        Keys { settings, proofs: &self.issuer_proofs }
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

    fn finish(&self, flow: Flow, mut result: Result<Grant, Failure>) -> bool {
        if let Err(Failure { message, choice: Some(choice), .. }) = &mut result {
            *message += &format!(" {}", choice.advice());
        }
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
            Some(held) if held.is_bound && Challenge::wants_nonce(&refusal.head) => {
                return give_up("The server keeps asking for a DPoP nonce, and does not accept the one that it gave.".into());
            }
            Some(held) if held.is_bound && challenge.blames_proof() => {
                return give_up(format!(
                    "The server refuses the DPoP proof, which a new token would not change. Check \
                     the clocks, and that it knows itself as {}.",
                    self.server.url.origin().ascii_serialization()
                ));
            }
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
        if challenge.requires_dpop() && settings.proof_key.is_none() {
            return Err(dpop::has_no_key());
        }
        let discovery = discover(flow, &self.server, &refusal.head, &settings).await?;
        identity::check_recipient(&settings, &discovery.issuer)?;
        let held = held.filter(|held| held.issuer == discovery.issuer.id);
        // A later challenge, such as a step-up's, may name only Bearer.
        let is_bound = held.as_ref().is_some_and(|held| held.is_bound)
            || dpop::is_needed(&discovery, &settings)?;
        if let Some(held) = held.as_ref().filter(|_| is_retry && !is_step_up)
            && held.is_bound == is_bound
            && !self.is_refreshed.get()
        {
            return give_up(refused_at_once(held, &discovery));
        }
        let scopes = scopes::choose(&settings, challenge, &discovery, held.as_ref());
        let grant = if !settings.uses_code() {
            let client = identity::without_code(flow, &discovery.issuer, &settings)?;
            let sought = Grant { is_bound, ..Grant::sought(&discovery, client, scopes) };
            self.sign_in_without_code(flow, agent, &settings, sought).await?
        } else {
            let is_guess = discovery.issuer.is_assumed;
            let ask = Ask {
                site: approval::site(flow, &discovery.issuer, &settings)?,
                scopes,
                step_up: held
                    .filter(|_| is_step_up)
                    .map(|held| challenge.scopes.filter(&|scope| !held.granted.contains(scope))),
                is_guess,
                refusal: refusal.body.clone(),
            };
            let signed_in = self.sign_in(flow, agent, &settings, &discovery, ask, is_bound).await;
            signed_in.map_err(|failure| Failure { is_guess, ..failure })?
        };
        self.is_refreshed.set(false);
        if !settings.client_id.is_empty() {
            self.settings.borrow_mut().issuer = discovery.issuer.id;
        }
        Ok(grant)
    }

    async fn refresh(&self, flow: Flow<'_>, grant: Grant) -> Result<Grant, TokenError> {
        let (settings, token) = (self.settings.borrow().clone(), grant.refresh_token.clone());
        let form = [("grant_type", "refresh_token"), ("refresh_token", &token)];
        let result = grant.obtain(flow, Stage::Refresh, self.keys(&settings), &form).await;
        if self.grant.borrow().is_none() {
            if let Ok(unwanted) = result {
                unwanted.revoke(flow, self.keys(&settings)).await;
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

    async fn sign_in_without_code(
        &self,
        flow: Flow<'_>,
        agent: &dyn UserAgent,
        settings: &Settings,
        sought: Grant,
    ) -> Result<Grant, Failure> {
        let keys = self.keys(settings);
        if let Some(provider) = &settings.identity_provider {
            let id_jag = assertion::id_jag(flow, agent, keys, provider, &sought).await?;
            assertion::redeem(flow, keys, sought, &id_jag).await
        } else if let Some(read) = &settings.workload_token {
            assertion::redeem(flow, keys, sought, &read()).await
        } else {
            let scopes = sought.requested.to_string();
            let form = [("grant_type", "client_credentials"), ("scope", &scopes)];
            Ok(sought.obtain(flow, Stage::Token, keys, &form).await?)
        }
    }

    async fn sign_in(
        &self,
        flow: Flow<'_>,
        agent: &dyn UserAgent,
        settings: &Settings,
        discovery: &Discovery,
        ask: Ask,
        is_bound: bool,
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
            approval::approve(flow, &mut *window, settings, discovery, &client.id, &scopes).await?;
        let sought = Grant { is_bound, ..Grant::sought(discovery, client, scopes) };
        let grant =
            sought.obtain(flow, Stage::Token, self.keys(settings), &approval.form()).await?;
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
