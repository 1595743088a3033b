//! The one field, the state of the connection, and the row of open servers.

use leptos::context::Provider;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;

use super::actions::{self, focus};
use super::status::{SessionStatus, status_light};
use crate::config::target::Address;
use crate::ui::content::visible;
use crate::ui::state::{App, Connection, Details, Modal, RouteChoice, Setup, use_app};
use crate::ui::widgets::{Glyph, Icon, IconButton};

pub const FIELD: &str = "#server-field";

#[component]
pub fn Header() -> impl IntoView {
    let app = use_app();
    let session = move || {
        app.active.get().map(|active| view! { <Provider value=active><SessionStatus /></Provider> })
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
