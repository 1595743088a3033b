//! The one field, the state of the connection, and the row of open servers.
//!
//! The header's markup is in index.html. Its elements are bound and never replaced, so the field
//! keeps its caret, focus, undo history and any composition from before the wasm came.

use leptos::context::Provider;
use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlInputElement;

use super::actions::{self, focus};
use super::markup::{element, listen, mount_in, toggle_class};
use super::status::{SessionStatus, status_light};
use super::{early_input, import};
use crate::config::target::Address;
use crate::ui::content::visible;
use crate::ui::state::{App, Connection, Details, Modal, RouteChoice, Setup};
use crate::ui::widgets::{Glyph, Icon, IconButton};

pub const FIELD: &str = "#server-field";
const FORM: &str = "#server-form";
const CONNECT: &str = "#connect";
const SETTINGS: &str = "#open-settings";

pub fn field() -> HtmlInputElement {
    element(FIELD).unchecked_into()
}

pub fn bind(app: App) {
    let enable = |button, action: fn(App)| {
        _ = element(button).remove_attribute("disabled");
        listen(button, ev::click, move |_| action(app));
    };
    enable("#all-servers", |app| app.activate(None));
    enable(SETTINGS, |app| app.modal.set(Some(Modal::Settings)));
    enable("#open-palette", |app| app.modal.set(Some(Modal::Palette)));
    toggle_class(SETTINGS, "marked", move || *app.editor.details.read() != Details::default());
    mount_in("#session", move || {
        app.active.get().map(|active| view! { <Provider value=active><SessionStatus /></Provider> })
    });
    bind_form(app);
}

fn bind_form(app: App) {
    let editor = app.editor;
    let setup = Memo::new(move |_| editor.setup());
    let is_edited = Memo::new(move |_| {
        let Some(active) = app.active.get() else { return true };
        let open = active.setup.read();
        editor.text.read().trim() != open.text() || *editor.details.read() != Details::of(&open)
    });
    let live = move || app.active.get().filter(|it| it.status.read().is_live() && !is_edited.get());
    let was_refused = RwSignal::new(false);
    let edit = move |text| {
        was_refused.set(false);
        editor.edit(text);
    };
    let connect = move || {
        was_refused.set(setup.read_untracked().is_err());
        match (setup.get_untracked(), app.active.get_untracked()) {
            (Err(_), _) => focus(FIELD),
            (Ok(_), Some(active)) if !is_edited.get_untracked() => active.restart(),
            (Ok(setup), _) => _ = app.open(setup),
        }
    };
    // Start-up may have started the very server that the user asked for.
    let connect_unless_live = move || {
        if live().is_none() {
            connect();
        }
    };
    untrack(|| early_input::replay(app, &field(), edit, connect_unless_live));

    listen(FORM, ev::submit, move |event| {
        event.prevent_default();
        match untrack(live) {
            Some(live) => live.disconnect(),
            None => connect(),
        }
    });
    listen(FIELD, ev::input, move |_| edit(field().value()));
    listen(FIELD, ev::paste, move |event| import::take_pasted(app, &event));
    listen(FIELD, ev::keydown, move |event| match event.key().as_str() {
        // Enter in the field never means Disconnect.
        "Enter" if !event.is_composing() => {
            event.prevent_default();
            connect();
        }
        "Escape" if app.active.get_untracked().is_some() => {
            app.activate(app.active.get_untracked())
        }
        _ => {}
    });

    Effect::new(move || {
        // Writing even the same text can end a composition.
        if field().value() != *editor.text.read() {
            field().set_value(&editor.text.read());
        }
    });
    element(CONNECT).set_text_content(None);
    mount_in(CONNECT, move || if live().is_some() { "Disconnect" } else { "Connect" });
    toggle_class(CONNECT, "primary", move || live().is_none());
    toggle_class(FORM, "stays", move || app.active.read().is_none());
    mount_in("#server-preview", move || {
        let is_blank = editor.text.read().trim().is_empty();
        let is_wanted = was_refused.get() || (is_edited.get() && !is_blank);
        is_wanted.then(|| match setup.get() {
            Ok(setup) => preview(app, &setup),
            Err(problem) => view! { <p class="toned error">{problem}</p> }.into_any(),
        })
    });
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
            let clean = launch.clean_env.then(|| "With a clean environment.".to_owned());
            ("Starts", launch.argv.clone(), vec![folder, clean, names("Sets", &launch.env), bridge])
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
pub fn ServerStrip(app: App) -> impl IntoView {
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
                    <span class="truncate">{move || open.distinct_label()}</span>
                </button>
                <button
                    class="quiet icon-only"
                    aria-label=move || format!("Close {}", open.distinct_label())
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
                    on_click=move |_| actions::new_server(app)
                />
            </nav>
        </Show>
    }
}
