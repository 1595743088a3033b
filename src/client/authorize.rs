//! Joins an OAuth account to a client.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use url::Url;

use super::{Authorizer, Client, Error};
use crate::config::target::{Address, Target};
use crate::log::frame::FrameId;
use crate::log::store::SharedLog;
use crate::oauth::{Account, Concessions, Refusal, UserAgent, Web, WebResponse, jwt};
use crate::session::Prover;
use crate::wire::seam::{HttpHead, HttpRequest, RouteCause, RouteError};

/// So many proofs are masked wherever a server repeats them, and later ones only in their header.
/// There is one for each request, and the list of secrets never shrinks.
const KNOWN_PROOFS: u32 = 10_000;

/// The URL to sign in for. There is none where the user gave an `Authorization` header.
pub fn server_url(target: &Target) -> Option<Url> {
    match &target.address {
        Address::Url(endpoint) if endpoint.headers.get("authorization").is_none() => {
            Url::parse(&endpoint.url).ok()
        }
        _ => None,
    }
}

/// Call it before connecting. It does nothing if the account is another server's.
pub fn install(client: &Client, account: Rc<Account>, agent: Rc<dyn UserAgent>) {
    if server_url(client.target()).as_ref() == Some(account.server()) {
        account.begin(client);
        let proofs = Proofs { account: account.clone(), log: client.log(), known: 0.into() };
        client.set_authorizer(Rc::new(OAuth { account, agent, proofs: Rc::new(proofs) }));
    }
}

struct OAuth {
    account: Rc<Account>,
    agent: Rc<dyn UserAgent>,
    proofs: Rc<Proofs>,
}

impl Authorizer for OAuth {
    fn authorization(&self) -> Option<String> {
        self.account.authorization()
    }

    fn prover(&self) -> Option<Rc<dyn Prover>> {
        Some(self.proofs.clone())
    }

    fn concessions(&self) -> Concessions {
        self.account.concessions()
    }

    fn recover(&self, client: Client, refusal: Refusal) -> LocalBoxFuture<'static, bool> {
        let (account, agent) = (self.account.clone(), self.agent.clone());
        Box::pin(async move { account.recover(&client, &*agent, &refusal).await })
    }
}

struct Proofs {
    account: Rc<Account>,
    log: SharedLog,
    known: Cell<u32>,
}

impl Prover for Proofs {
    fn proof(&self, request: &HttpRequest, now: Duration) -> Option<String> {
        let proof = self.account.proof(request, now)?;
        if self.known.get() < KNOWN_PROOFS {
            self.known.update(|known| known + 1);
            self.log.borrow_mut().secrets.add_credential("DPoP proof", jwt::signature(&proof));
        }
        Some(proof)
    }

    fn learn_nonce(&self, head: &HttpHead) -> bool {
        self.account.learn_nonce(head)
    }
}

impl Web for Client {
    fn send(&self, request: HttpRequest, body: Vec<u8>) -> LocalBoxFuture<'_, WebResponse> {
        Box::pin(async move {
            let fetched = self.fetch(request, body).await;
            let response = fetched.response.map_err(|error| match error {
                Error::Route(error) => error,
                other => RouteError::new(RouteCause::Other, other.to_string()),
            });
            WebResponse { frame: fetched.frame, response }
        })
    }

    fn now(&self) -> Duration {
        self.runtime().now()
    }

    fn note(&self, text: &str) -> FrameId {
        self.log().borrow_mut().note(self.runtime().now(), text)
    }

    fn conceal(&self, secret: &str) {
        self.log().borrow_mut().secrets.add_credential("OAuth token", secret);
    }
}
