//! Resource subscriptions. They outlive a restart, and a resource in view is read again when it
//! changes.

use std::collections::BTreeMap;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::json;

use super::runs::{Runs, Subject};
use crate::client::{Client, StreamState};
use crate::content::text::{clipped, spelled_out};
use crate::ui::format;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::{Tone, toast};
use crate::web::host::runtime;

/// A server that announces a change after every read must not keep the page busy.
const READ_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default)]
pub struct Subscriptions(RwSignal<BTreeMap<String, Watch>>);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Watch {
    updates: usize,
    /// It has changed since it was last read.
    pub is_stale: bool,
}

pub fn install(connection: &Connection) {
    let connection = *connection;
    let watches = connection.state::<Subscriptions>().0;
    connection.on_notification(move |notification| {
        if notification.method != "notifications/resources/updated" {
            return;
        }
        let changed = notification.params.value()["uri"].as_str().unwrap_or_default();
        for (_, watch) in watches.write().iter_mut().filter(|(uri, _)| covers(uri, changed)) {
            *watch = Watch { updates: watch.updates + 1, is_stale: true };
        }
    });
    // A client asks again by itself after a lost session. A new one must be told.
    let told = StoredValue::new_local(None::<Client>);
    let follow = move |(): &(), _: Option<&()>, _| {
        let Some(client) = connection.live_client() else { return };
        watches.write().values_mut().for_each(|watch| watch.is_stale = true);
        if told.read_value().as_ref().is_none_or(|told| !told.is(&client)) {
            watches.get_untracked().into_keys().for_each(|uri| subscribe(connection, uri, true));
        }
        told.set_value(Some(client));
    };
    Effect::watch(move || connection.handshake.track(), follow, false);
}

/// Why no update would come now, if none would.
pub fn lapse(connection: Connection, uri: &str) -> Option<&'static str> {
    connection.client_news.track();
    let Some(client) = connection.is_connected().then(|| connection.live_client()).flatten() else {
        return Some("Not subscribed now. Loupe asks again when the server is back");
    };
    match client.stream() {
        StreamState::Broken(_) => Some("Not subscribed now. Loupe is opening the stream again"),
        _ if !client.is_subscribed(uri) => Some("The server has not granted it"),
        StreamState::Absent => Some("Granted, but the server has no stream to send updates on"),
        StreamState::Open => None,
    }
}

/// An update may name a part of what was subscribed to.
fn covers(subscribed: &str, changed: &str) -> bool {
    changed.strip_prefix(subscribed).is_some_and(|rest| {
        rest.is_empty() || subscribed.ends_with('/') || rest.starts_with(['/', '#', '?'])
    })
}

impl Subscriptions {
    pub fn of(connection: Connection, uri: &str) -> Option<Watch> {
        connection.state::<Self>().0.read().get(uri).copied()
    }
}

fn subscribe(connection: Connection, uri: String, is_on: bool) {
    let Some(client) = connection.client.get_untracked() else { return };
    let watches = connection.state::<Subscriptions>().0;
    // The first update may come before the answer.
    if is_on {
        watches.write().entry(uri.clone()).or_default();
    }
    spawn_local(async move {
        let outcome = client.subscribe(&uri, is_on).await;
        if let Err(error) = &outcome {
            let verb = if is_on { "subscribe to" } else { "unsubscribe from" };
            let text = format!("Could not {verb} {}. {error}", clipped(&uri, 200));
            toast(Tone::Error, spelled_out(&clipped(&text, 600)));
        }
        if !client.is_subscribed(&uri) && client.closed().is_none() {
            watches.try_update(|watches| watches.remove(&uri));
        }
    });
}

/// `subject` is what a new reading is shown under.
#[component]
pub fn Subscription(subject: Subject, uri: Signal<Option<String>>) -> impl IntoView {
    let connection = use_connection();
    let watch = Memo::new(move |_| Subscriptions::of(connection, &uri.get()?));
    let is_reading = RwSignal::new(false);
    Effect::new(move || {
        let is_due = watch.get().is_some_and(|watch| watch.is_stale) && !is_reading.get();
        let Some(uri) = uri.get_untracked().filter(|_| is_due && connection.is_connected()) else {
            return;
        };
        let watches = connection.state::<Subscriptions>().0;
        watches.write().entry(uri.clone()).and_modify(|watch| watch.is_stale = false);
        is_reading.set(true);
        let subject = subject.clone();
        spawn_local(async move {
            Runs::send(connection, subject, json!({ "uri": uri })).await;
            runtime().sleep(READ_PAUSE).await;
            is_reading.try_set(false);
        });
    });
    let toggle = move |_| {
        if let Some(uri) = uri.get_untracked() {
            subscribe(connection, uri, watch.get_untracked().is_none());
        }
    };
    let is_offered = move || {
        connection.server.read().as_ref().is_some_and(|it| it.supports("/resources/subscribe"))
    };
    let is_blocked = move || uri.read().is_none() || !connection.is_connected();
    let state = move || match watch.get() {
        Some(watch) => match lapse(connection, &uri.get().unwrap_or_default()) {
            Some(why) => why.to_owned(),
            None => format!("Subscribed: {} so far", format::plural(watch.updates, "update")),
        },
        None => "Reads it again whenever the server says that it changed".to_owned(),
    };
    view! {
        <div class="row" hidden=move || !is_offered()>
            <button type="button" disabled=is_blocked on:click=toggle>
                {move || if watch.get().is_some() { "Unsubscribe" } else { "Subscribe" }}
            </button>
            <span class="hint">{state}</span>
        </div>
    }
}
