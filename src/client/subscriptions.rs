//! Asks for the notifications that a server sends only on request, in either era.

use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::{Either, select};
use serde_json::{Map, Value, json};

use super::message::Draft;
use super::{Client, ClientEvent, Error, RequestOutcome, StreamState};
use crate::protocol::server::Server;
use crate::session::back_off;
use crate::wire::json::Json;

/// A stream that stays open this long works.
const HEALTHY: Duration = Duration::from_secs(10);

impl Client {
    pub async fn subscribe(&self, uri: &str, is_on: bool) -> Result<(), Error> {
        let is_modern = self.connected()?.revision.is_modern();
        let set = |granted: Option<bool>| {
            let subscribed = &mut self.0.state.borrow_mut().subscribed;
            match granted {
                Some(granted) => subscribed.insert(uri.to_owned(), granted),
                None => subscribed.remove(uri),
            }
        };
        let before = set(is_on.then_some(false));
        let mut outcome = if is_modern {
            self.relisten().await
        } else {
            let method = if is_on { "resources/subscribe" } else { "resources/unsubscribe" };
            let answer = self.request(method, json!({ "uri": uri })).await.result;
            answer.map(|_| _ = set(is_on.then_some(true)))
        };
        if is_on && outcome.is_ok() && !self.is_subscribed(uri) {
            outcome = Err(Error::Protocol("The server did not grant the subscription.".to_owned()));
        }
        if outcome.is_err() {
            set(before);
        }
        self.tell(&ClientEvent::Status);
        outcome
    }

    /// Whether the server's latest word on it was yes.
    pub fn is_subscribed(&self, uri: &str) -> bool {
        self.0.state.borrow().subscribed.get(uri) == Some(&true)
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
        self.tell(&ClientEvent::Status);
        Ok(())
    }

    /// The one in force, unless that is the server's default.
    pub fn log_level(&self) -> Option<String> {
        self.0.state.borrow().log_level.clone()
    }

    /// Tells a server of the handshake era again which log level and resources the user wants.
    pub async fn restore_subscriptions(&self) {
        let is_granted = async |method, params| {
            let draft = Draft::request(method, params);
            self.send(&draft, self.usual_timeouts(), None).await.result.is_ok()
        };
        if let Some(level) = self.log_level()
            && !is_granted("logging/setLevel", json!({ "level": level })).await
        {
            self.0.state.borrow_mut().log_level = None;
        }
        let uris = Vec::from_iter(self.0.state.borrow().subscribed.keys().cloned());
        for uri in uris {
            let granted = is_granted("resources/subscribe", json!({ "uri": uri })).await;
            self.0.state.borrow_mut().subscribed.entry(uri).and_modify(|it| *it = granted);
        }
        self.tell(&ClientEvent::Status);
    }

    /// Asks again for whatever has lapsed. It fails only if that is worth another try.
    pub(super) async fn resubscribe(&self) -> Result<(), Error> {
        if !self.connected()?.revision.is_modern() {
            if self.0.state.borrow().subscribed.values().any(|is_granted| !is_granted) {
                self.restore_subscriptions().await;
            }
        } else if let StreamState::Broken(_) = self.stream() {
            match self.relisten().await {
                Err(error) if error.is_transient() => return Err(error),
                Err(_) => self.set_stream(StreamState::Absent, self.first_frame()),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn connected(&self) -> Result<Server, Error> {
        self.closed().map_or_else(|| self.server().ok_or(Error::Closed), Err)
    }

    /// Replaces the stream with one for what is wanted now.
    async fn relisten(&self) -> Result<(), Error> {
        let _turn = self.0.relistening.lock().await;
        let filter = self.filter(&self.connected()?);
        let (mut canceller, mut granted) = (None, Json::null());
        if !filter.is_empty() {
            let params = json!({ "notifications": filter });
            let call =
                self.request("subscriptions/listen", params).without_follow_up().without_timeout();
            let stream = canceller.insert(call.canceller());
            granted = self.until_acknowledged(call).await.inspect_err(|_| stream.cancel())?;
        }
        let uris = granted.value()["notifications"]["resourceSubscriptions"].as_array();
        for (uri, is_granted) in &mut self.0.state.borrow_mut().subscribed {
            *is_granted = uris.is_some_and(|uris| uris.iter().any(|it| it == uri));
        }
        let stream = if canceller.is_some() { StreamState::Open } else { StreamState::Absent };
        // The old stream goes last, so that no change falls between the two.
        let old = std::mem::replace(&mut self.0.state.borrow_mut().listening, canceller);
        if let Some(old) = old {
            old.cancel();
        }
        self.set_stream(stream, self.first_frame());
        Ok(())
    }

    async fn until_acknowledged(&self, call: super::PendingCall) -> Result<Json, Error> {
        let (acknowledge, acknowledged) = oneshot::channel();
        let (end, ended) = oneshot::channel();
        self.0.state.borrow_mut().acknowledged = Some(acknowledge);
        let client = self.clone();
        self.0.runtime.spawn(Box::pin(async move {
            let outcome = call.await;
            // Once it is acknowledged, nobody waits for its end.
            if end.send(outcome.result.clone()).is_err() {
                client.on_listen_end(outcome).await;
            }
        }));
        let timeout = self.0.options.timeout;
        match select(acknowledged, select(ended, self.0.runtime.sleep(timeout))).await {
            Either::Left((params, mut rest)) => {
                // A server may acknowledge and end it in one breath.
                match futures_util::FutureExt::now_or_never(&mut rest) {
                    Some(_) => Err(ended_at_once()),
                    None => params.map_err(|_| Error::Closed),
                }
            }
            Either::Right((Either::Left((Ok(Err(error)), _)), _)) => Err(error),
            Either::Right((Either::Left(_), _)) => Err(ended_at_once()),
            Either::Right((Either::Right(_), _)) => Err(Error::TimedOut(timeout)),
        }
    }

    async fn on_listen_end(&self, outcome: RequestOutcome) {
        let (Some(request), None) = (outcome.request, self.closed()) else { return };
        let error = match outcome.result {
            Err(Error::Cancelled) => return,
            Err(error) => error,
            Ok(_) => Error::Protocol("The server ended the subscription.".to_owned()),
        };
        let short_streams = {
            let count = &mut self.0.state.borrow_mut().short_streams;
            *count = if outcome.elapsed < HEALTHY { *count + 1 } else { 0 };
            *count
        };
        // Or a server that ends each at once would be asked without a pause.
        if let Some(failures) = short_streams.checked_sub(2) {
            self.set_stream(StreamState::Absent, request);
            self.0.runtime.sleep(back_off(failures)).await;
        }
        if short_streams < 2 || self.stream() == StreamState::Absent {
            self.set_stream(StreamState::Broken(error), request);
        }
    }

    fn filter(&self, server: &Server) -> Map<String, Value> {
        let mut filter = server.list_changes_filter();
        let subscribed = &self.0.state.borrow().subscribed;
        if !subscribed.is_empty() {
            filter.insert(
                "resourceSubscriptions".to_owned(),
                json!(Vec::from_iter(subscribed.keys())),
            );
        }
        filter
    }
}

fn ended_at_once() -> Error {
    Error::Protocol("The server ended the subscription at once.".to_owned())
}
