//! Asks for the notifications that a server sends only on request, in either era.

use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::{Either, select};
use serde_json::{Map, Value, json};

use super::message::Draft;
use super::{Client, Error};
use crate::protocol::server::Server;
use crate::wire::json::Json;

/// A stream that ends sooner is not opened again, or it would be for ever.
const HEALTHY: Duration = Duration::from_secs(10);

impl Client {
    pub async fn subscribe(&self, uri: &str, is_on: bool) -> Result<(), Error> {
        let remember = |is_on| {
            let subscribed = &mut self.0.state.borrow_mut().subscribed;
            _ = if is_on { subscribed.insert(uri.to_owned()) } else { subscribed.remove(uri) };
        };
        if !self.connected()?.revision.is_modern() {
            let method = if is_on { "resources/subscribe" } else { "resources/unsubscribe" };
            return self
                .request(method, json!({ "uri": uri }))
                .await
                .result
                .map(|_| remember(is_on));
        }
        remember(is_on);
        let granted = self.relisten().await.inspect_err(|_| remember(false))?;
        let uris = granted.as_ref().map(|it| &it.value()["notifications"]["resourceSubscriptions"]);
        if is_on && !uris.and_then(Value::as_array).is_some_and(|it| it.contains(&uri.into())) {
            remember(false);
            return Err(Error::Protocol("The server did not grant the subscription.".to_owned()));
        }
        Ok(())
    }

    /// Asks a 2026-07-28 server for the list changes that it declares. An earlier one sends them
    /// unasked.
    pub async fn listen(&self) -> Result<(), Error> {
        if self.connected()?.revision.is_modern() {
            self.relisten().await?;
        }
        Ok(())
    }

    /// Since 2026-07-28 the level goes with each later request.
    pub async fn set_log_level(&self, level: &str) -> Result<(), Error> {
        if !self.connected()?.revision.is_modern() {
            self.request("logging/setLevel", json!({ "level": level })).await.result?;
        }
        self.0.state.borrow_mut().log_level = Some(level.to_owned());
        Ok(())
    }

    /// Tells the server again which log level and which resources the user has asked for.
    pub async fn restore_subscriptions(&self) {
        let drafts: Vec<_> = {
            let state = self.0.state.borrow();
            let level =
                state.log_level.iter().map(|it| ("logging/setLevel", json!({ "level": it })));
            let uris =
                state.subscribed.iter().map(|it| ("resources/subscribe", json!({ "uri": it })));
            level.chain(uris).map(|(method, params)| Draft::request(method, params)).collect()
        };
        for draft in drafts {
            self.send(&draft, self.usual_timeouts(), None).await;
        }
    }

    fn connected(&self) -> Result<Server, Error> {
        self.closed().map_or_else(|| self.server().ok_or(Error::Closed), Err)
    }

    /// Replaces the stream with one for what is wanted now, and gives the acknowledgement.
    async fn relisten(&self) -> Result<Option<Json>, Error> {
        let _turn = self.0.relistening.lock().await;
        let filter = self.filter(&self.connected()?);
        let (mut canceller, mut granted) = (None, None);
        if !filter.is_empty() {
            let params = json!({ "notifications": filter });
            let call =
                self.request("subscriptions/listen", params).without_follow_up().without_timeout();
            let stream = canceller.insert(call.canceller());
            granted = Some(self.until_acknowledged(call).await.inspect_err(|_| stream.cancel())?);
        }
        // The old stream goes last, so that no change falls between the two.
        let old = std::mem::replace(&mut self.0.state.borrow_mut().listening, canceller);
        if let Some(old) = old {
            old.cancel();
        }
        Ok(granted)
    }

    async fn until_acknowledged(&self, call: super::PendingCall) -> Result<Json, Error> {
        let (acknowledge, acknowledged) = oneshot::channel();
        let (end, ended) = oneshot::channel();
        self.0.state.borrow_mut().acknowledged = Some(acknowledge);
        let client = self.clone();
        self.0.runtime.spawn(Box::pin(async move {
            let outcome = call.await;
            let broke = matches!(outcome.result, Err(Error::Route(_) | Error::Protocol(_)));
            _ = end.send(outcome.result);
            if broke && outcome.elapsed >= HEALTHY {
                _ = client.listen().await;
            }
        }));
        let timeout = self.0.options.timeout;
        match select(acknowledged, select(ended, self.0.runtime.sleep(timeout))).await {
            Either::Left((params, _)) => params.map_err(|_| Error::Closed),
            Either::Right((Either::Left((Ok(Err(error)), _)), _)) => Err(error),
            Either::Right((Either::Left(_), _)) => {
                Err(Error::Protocol("The server ended the subscription at once.".to_owned()))
            }
            Either::Right((Either::Right(_), _)) => Err(Error::TimedOut(timeout)),
        }
    }

    fn filter(&self, server: &Server) -> Map<String, Value> {
        let mut filter = server.list_changes_filter();
        let subscribed = &self.0.state.borrow().subscribed;
        if !subscribed.is_empty() {
            filter.insert("resourceSubscriptions".to_owned(), json!(subscribed));
        }
        filter
    }
}
