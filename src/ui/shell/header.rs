//! The one field, the state of the connection, and the row of open servers.

use leptos::context::Provider;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;

use super::actions::{self, focus};
use crate::config::target::Address;
use crate::ui::access::SignInStatus;
use crate::ui::content::visible;
use crate::ui::format;
use crate::ui::state::{
    App, Connection, Details, Modal, RouteChoice, Setup, Status, use_app, use_connection,
};
use crate::ui::widgets::{Glyph, Icon, IconButton, Tone};
use crate::wire::host::Route;

pub const FIELD: &str = "#server-field";

#[component]
pub fn Header() -> impl IntoView {
    let app = use_app();
    let session = move || {
        app.active.get().map(|active| {
            view! {
                <Provider value=active>
                    <StatusLine />
                    <SignInStatus />
                    <LockSwitch />
                </Provider>
            }
        })
    };
    view! {
        <header class="header">
            <h1>
                <button class="brand" title="All servers" on:click=move |_| app.activate(None)>
                    <Icon glyph=Glyph::LOUPE />
                    "Loupe"
                </button>
            </h1>
            <ServerField />
            <div class="session row">{session}</div>
            <IconButton
                glyph=actions::PALETTE_GLYPH
                label="Command palette"
                on:click=move |_| app.modal.set(Some(Modal::Palette))
            />
        </header>
    }
}

#[component]
fn ServerField() -> impl IntoView {
    let app = use_app();
    let editor = app.editor;
    let setup = Memo::new(move |_| editor.setup());
    let is_edited = Memo::new(move |_| {
        let Some(active) = app.active.get() else { return true };
        let open = active.setup.read();
        editor.text.read().trim() != open.text() || *editor.details.read() != Details::of(&open)
    });
    let live = move || app.active.get().filter(|it| it.status.read().is_live() && !is_edited.get());
    let was_refused = RwSignal::new(false);
    let connect = move || {
        was_refused.set(setup.read_untracked().is_err());
        match (setup.get_untracked(), app.active.get_untracked()) {
            (Err(_), _) => focus(FIELD),
            (Ok(_), Some(active)) if !is_edited.get_untracked() => active.restart(),
            (Ok(setup), _) => _ = app.open(setup),
        }
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        match untrack(live) {
            Some(live) => live.disconnect(),
            None => connect(),
        }
    };
    let key_pressed = move |event: KeyboardEvent| match event.key().as_str() {
        // Enter in the field never means Disconnect.
        "Enter" if !event.is_composing() => {
            event.prevent_default();
            connect();
        }
        "Escape" if app.active.get_untracked().is_some() => {
            app.activate(app.active.get_untracked())
        }
        _ => {}
    };
    let preview = move || {
        let is_blank = editor.text.read().trim().is_empty();
        let is_wanted = was_refused.get() || (is_edited.get() && !is_blank);
        is_wanted.then(|| match setup.get() {
            Ok(setup) => Some(preview(app, &setup)),
            Err(problem) => Some(view! { <p class="toned error">{problem}</p> }.into_any()),
        })?
    };
    view! {
        <form class="server-form" class:stays=move || app.active.read().is_none() on:submit=submit>
            <div class="server-field">
                <input
                    id=&FIELD[1..]
                    class="mono"
                    aria-label="Server URL or command"
                    aria-describedby="server-preview"
                    placeholder="Server URL or command…"
                    autocomplete="off"
                    autocapitalize="off"
                    spellcheck="false"
                    prop:value=editor.text
                    on:input=move |event| {
                        was_refused.set(false);
                        editor.edit(event_target_value(&event));
                    }
                    on:paste=move |event| super::import::take_pasted(app, &event)
                    on:keydown=key_pressed
                />
                <div id="server-preview" class="server-preview stack">{preview}</div>
            </div>
            <button type="submit" class="connect" class:primary=move || live().is_none()>
                {move || if live().is_some() { "Disconnect" } else { "Connect" }}
            </button>
            <span class="settings-button" class:marked=move || *editor.details.read() != Details::default()>
                <IconButton
                    glyph=Glyph::SETTINGS
                    label="Settings"
                    on:click=move |_| app.modal.set(Some(Modal::Settings))
                />
            </span>
        </form>
    }
}

/// What Connect would do, before it does it.
pub fn preview(app: App, setup: &Setup) -> AnyView {
    let names = |label: &str, pairs: &[(String, String)]| {
        let names: Vec<_> = pairs.iter().map(|(name, _)| name.as_str()).collect();
        (!names.is_empty()).then(|| format!("{label} {}.", names.join(", ")))
    };
    let has_bridge = app.bridge.read().is_some();
    let (verb, words, notes) = match setup.target().map(|target| &target.address) {
        None => ("Starts", vec![], vec![Some("The demo server, inside this page.".to_owned())]),
        Some(Address::Command(launch)) => {
            let folder = launch.cwd.as_ref().map(|folder| format!("In {folder}."));
            let bridge = (!has_bridge).then(|| "A command needs stdio-bridge.".to_owned());
            ("Starts", launch.argv.clone(), vec![folder, names("Sets", &launch.env), bridge])
        }
        Some(Address::Url(endpoint)) => {
            let route = match (setup.route, has_bridge) {
                (RouteChoice::Bridge, _) | (RouteChoice::Auto, true) => "Through the bridge.",
                _ if crate::web::probe::may_need_permission(&endpoint.url) => {
                    "Straight from this page. The browser may ask whether it can reach your device \
                     or local network: allow it."
                }
                _ => "Straight from this page.",
            };
            let headers = names("Sends", &endpoint.headers.0);
            ("Opens", vec![endpoint.url.clone()], vec![Some(route.to_owned()), headers])
        }
    };
    let editor = app.editor;
    let set_aside = editor.set_aside.get().filter(|(_, it)| it.has_values()).map(|(scope, _)| {
        view! {
            <p class="hint">
                {format!("The settings for {scope} are not used here. ")}
                <button type="button" class="link" on:click=move |_| editor.take_back()>
                    "Use them"
                </button>
            </p>
        }
    });
    view! {
        <div class="row wrap">
            <span class="muted">{verb}</span>
            <ol class="argv" aria-label="Words">
                {words.iter().map(|word| view! { <li>{visible(word)}</li> }).collect_view()}
            </ol>
            <span class="hint">{notes.into_iter().flatten().collect::<Vec<_>>().join(" ")}</span>
        </div>
        {set_aside}
    }
    .into_any()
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
                format!("· {} · {}, {route}", server.revision, server.binding.label())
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

/// Shown once there is a server to switch to.
#[component]
pub fn ServerStrip() -> impl IntoView {
    let app = use_app();
    let is_needed = move || app.connections.read().len() > usize::from(app.active.read().is_some());
    let chip = move |open: Connection| {
        let is_active = move || app.active.get() == Some(open);
        view! {
            <div class="server-chip" class:current=is_active>
                <button
                    class="quiet"
                    aria-current=move || is_active().to_string()
                    title=move || status_light(open).1
                    on:click=move |_| app.activate(Some(open))
                >
                    <span class=move || status_light(open).0.on("dot") />
                    <span class="truncate">{move || open.label()}</span>
                </button>
                <button
                    class="quiet icon-only"
                    aria-label=move || format!("Close {}", open.label())
                    on:click=move |_| app.close(open)
                >
                    <Icon glyph=Glyph::CLOSE />
                </button>
            </div>
        }
    };
    view! {
        <Show when=is_needed>
            <nav class="server-strip" aria-label="Open servers">
                <For each=move || app.connections.get() key=|open| open.setup children=chip />
                <IconButton
                    glyph=Glyph::PLUS
                    label="Open another server"
                    on:click=move |_| actions::new_server(app)
                />
            </nav>
        </Show>
    }
}
