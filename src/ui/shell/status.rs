//! The header's word on the active connection: its state, its sign-in and its lock.

use leptos::prelude::*;

use crate::ui::access::SignInStatus;
use crate::ui::format;
use crate::ui::state::{Connection, Status, use_connection};
use crate::ui::widgets::{Glyph, Icon, Tone};
use crate::wire::host::Route;

#[component]
pub fn SessionStatus() -> impl IntoView {
    view! {
        <StatusLine />
        <SignInStatus />
        <LockSwitch />
    }
}

pub fn route_name(route: Route) -> &'static str {
    match route {
        Route::Direct | Route::Native => "direct",
        Route::Bridge => "via bridge",
        Route::InProcess => "in this page",
    }
}

/// The light for a connection's status, and the word for it.
pub fn status_light(connection: Connection) -> (Tone, &'static str) {
    match *connection.status.read() {
        Status::Idle => (Tone::Neutral, "Not started"),
        Status::NeedsBridge => (Tone::Warning, "Needs the bridge"),
        Status::Connecting => (Tone::Accent, "Connecting…"),
        Status::Connected => (Tone::Ok, "Connected"),
        Status::Failed(_) => (Tone::Error, "Failed"),
        Status::Closed(_) => (Tone::Neutral, "Disconnected"),
        Status::Saved => (Tone::Accent, "Saved log"),
    }
}

#[component]
fn StatusLine() -> impl IntoView {
    let connection = use_connection();
    let light = move || status_light(connection);
    let identity = move || {
        let version = connection.server.with(|it| it.as_ref()?.version().map(format::name));
        version.map_or_else(|| connection.label(), |it| format!("{} {it}", connection.label()))
    };
    let details = move || {
        let route = connection.route.get().map(route_name);
        match (connection.server.get().filter(|_| connection.is_connected()), route) {
            (Some(server), Some(route)) => {
                format!("· {} · {}, {route}", server.revision, server.transport.label())
            }
            (None, Some(route)) => format!("· {route}"),
            (_, None) => String::new(),
        }
    };
    view! {
        <div class="status row" role="status" title=move || format!("{} {}", identity(), details())>
            <span class=move || light().0.on("dot") />
            <span class:sr-only=move || connection.is_connected()>{move || light().1}</span>
            " "
            <strong class="truncate">{identity}</strong>
            " "
            <span class="muted details">{details}</span>
        </div>
    }
}

#[component]
fn LockSwitch() -> impl IntoView {
    let connection = use_connection();
    let locked = connection.locked;
    let glyph = move || if locked.get() { Glyph::LOCKED } else { Glyph::UNLOCKED };
    view! {
        <button
            class="quiet lock"
            role="switch"
            aria-label="Read-only lock"
            aria-checked=move || locked.get().to_string()
            title="While this is on, only tools marked read-only can be called"
            hidden=move || matches!(*connection.status.read(), Status::Saved)
            on:click=move |_| connection.set_locked(!locked.get_untracked())
        >
            {move || view! { <Icon glyph=glyph() /> }}
            <span class="lock-label">"Read-only"</span>
            <span class="track" />
        </button>
    }
}
