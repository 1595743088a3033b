//! Joins an OAuth account to a client.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use url::Url;

use super::{Authorizer, Client, Error};
use crate::config::target::{Address, Target};
use crate::log::frame::FrameId;
use crate::oauth::{Account, Refusal, UserAgent, Web, WebResponse};
use crate::wire::seam::{HttpRequest, RouteCause, RouteError};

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
        client.set_authorizer(Rc::new(OAuth { account, agent }));
    }
}

struct OAuth {
    account: Rc<Account>,
    agent: Rc<dyn UserAgent>,
}

impl Authorizer for OAuth {
    fn authorization(&self) -> Option<String> {
        self.account.authorization()
    }

    fn recover(&self, client: Client, refusal: Refusal) -> LocalBoxFuture<'static, bool> {
        let (account, agent) = (self.account.clone(), self.agent.clone());
        Box::pin(async move { account.recover(&client, &*agent, &refusal).await })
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
