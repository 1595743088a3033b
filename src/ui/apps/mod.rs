//! MCP Apps: a tool's own user interface, in a frame that has no origin.

mod context;
mod host;
mod notice;
mod requests;
mod sandbox;

use std::rc::Rc;

use leptos::html::Div;
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use serde_json::{Value, json};

use self::host::Host;
use self::notice::Notice;
use crate::client::Client;
use crate::content::app::{AppResource, Sites};
use crate::content::text::clipped;
use crate::protocol::apps::app_uri;
use crate::protocol::declared;
use crate::protocol::item::{Item, ItemKind};
use crate::ui::content::visible;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::{Badge, Glyph, IconButton, Tone};
use crate::wire::json::Json;

const FIRST_HEIGHT: f64 = 240.0;
const TEXT_BYTES: usize = 1000;

/// The call that an app shows.
#[derive(Clone)]
struct Call {
    tool: Item,
    params: Json,
    outcome: Signal<ToolResult>,
}

/// `None` while a call runs; then its result, or why there is none.
type ToolResult = Option<Result<Json, String>>;

/// What the page shows around an app.
#[derive(Clone, Copy)]
struct Panel {
    holder: NodeRef<Div>,
    height: RwSignal<f64>,
    is_fullscreen: RwSignal<bool>,
    /// The site's host does not let the sandbox run.
    is_blocked: RwSignal<bool>,
    notices: RwSignal<Vec<Notice>>,
}

/// The declared sites that the user has let this server's apps reach.
#[derive(Clone, Copy, Default)]
struct Allowed(RwSignal<Vec<Sites>>);

pub fn install(client: &Client) {
    let (name, settings) = declared::apps();
    client.declare_extension(name, settings);
}

/// The tool's app, if it has one, for the `tools/call` that had these `params`.
pub fn app_view(tool: Item, params: Json, outcome: Signal<ToolResult>) -> Option<AnyView> {
    let uri = app_uri(&tool)?;
    let call = Call { tool, params, outcome };
    let connection = use_connection();
    let allowed = connection.state::<Allowed>().0;
    let reloads = RwSignal::new(0);
    let is_connected = Memo::new(move |_| connection.is_connected());
    let is_fullscreen = RwSignal::new(false);
    let title = visible(&clipped(&uri, TEXT_BYTES));
    // After a restart the app is read again, so that an edit to it shows.
    let running = move || {
        reloads.track();
        allowed.track();
        match connection.client.get_untracked() {
            Some(client) if is_connected.get() => {
                untrack(|| run(client, uri.clone(), call.clone(), is_fullscreen))
            }
            _ => view! { <p class="hint">"An app runs only while its server is connected."</p> }
                .into_any(),
        }
    };
    let view = view! {
        <section class="mcp-app" class:fullscreen=is_fullscreen aria-label="App">
            <div class="row">
                <Badge tone=Tone::Accent>"App"</Badge>
                <span class="grow truncate mono muted">{title}</span>
                <Show when=move || is_fullscreen.get()>
                    <button on:click=move |_| is_fullscreen.set(false)>"Leave full screen"</button>
                </Show>
                <IconButton glyph=Glyph::REFRESH label="Reload the app" on_click=move |_| *reloads.write() += 1 />
            </div>
            {running}
        </section>
    };
    Some(view.into_any())
}

fn run(client: Client, uri: String, call: Call, is_fullscreen: RwSignal<bool>) -> AnyView {
    let connection = use_connection();
    let allowed = connection.state::<Allowed>().0;
    let panel = Panel {
        holder: NodeRef::new(),
        height: RwSignal::new(FIRST_HEIGHT),
        is_fullscreen,
        is_blocked: RwSignal::new(false),
        notices: RwSignal::default(),
    };
    let host = RwSignal::new_local(None::<Rc<Host>>);
    let failure = RwSignal::new(None::<String>);
    let withheld = RwSignal::new(None::<Sites>);
    let outcome = call.outcome;
    spawn_local_scoped_with_cancellation(async move {
        let mut app = match read(connection, &client, &uri).await {
            Ok(app) => app,
            Err(why) => return failure.set(Some(why)),
        };
        if app.sites != Sites::default() && !allowed.read_untracked().contains(&app.sites) {
            withheld.set(Some(std::mem::take(&mut app.sites)));
        }
        host.set(Host::start((connection, client), call, panel, app));
    });
    Effect::new(move || {
        outcome.track();
        if let Some(host) = host.get() {
            host.send_result();
        }
    });
    Effect::new(move || {
        let (Some(host), Some(holder)) = (host.get(), panel.holder.get()) else { return };
        let told = std::cell::RefCell::new(context::surroundings(&host));
        context::watch(&holder, move || {
            let now = context::surroundings(&host);
            if told.replace(now.clone()) != now {
                host.notify("ui/notifications/host-context-changed", &now.to_string());
            }
        });
    });
    on_cleanup(move || _ = host.try_get_untracked().flatten().map(Host::leave));

    let failed = move || {
        let why = visible(&clipped(&failure.get()?, TEXT_BYTES));
        Some(view! { <p class="notice error" role="alert">"The app cannot be shown. " {why}</p> })
    };
    let is_hidden = move || host.read().is_none() || panel.is_blocked.get();
    view! {
        {failed}
        <Show when=move || panel.is_blocked.get()>
            <p class="notice error" role="alert">
                "This site does not let apps run. Its host must serve sandbox.html without the \
                 page's Content-Security-Policy, as the hosting guide shows. The page that \
                 stdio-bridge serves runs apps as it is."
            </p>
        </Show>
        {move || withheld.get().map(|sites| offer(sites, allowed))}
        <div class="mcp-app-holder" node_ref=panel.holder hidden=is_hidden
            style=("--app-height", move || format!("{}px", panel.height.get().ceil() as u32)) />
        {move || panel.notices.get().into_iter().map(Notice::view).collect_view()}
    }
    .into_any()
}

async fn read(connection: Connection, client: &Client, uri: &str) -> Result<AppResource, String> {
    if !uri.starts_with("ui://") {
        return Err("Its resource's URI does not begin with ui://.".into());
    }
    let outcome = client.request("resources/read", json!({ "uri": uri })).await;
    let result = outcome.result.map_err(|error| format!("Its resource was not read: {error}"))?;
    let resources = connection.list(ItemKind::Resource).read_untracked().items.clone();
    let listed = resources.iter().find(|resource| resource.key == uri);
    AppResource::read(&result, listed.map_or(&Value::Null, |resource| resource.get("_meta")))
}

/// A server must not make the browser reach a site unless the user agrees.
fn offer(sites: Sites, allowed: RwSignal<Vec<Sites>>) -> AnyView {
    let line = |(purpose, sites): (&'static str, &[String])| {
        view! { <div><code>{purpose} ": " {sites.join(", ")}</code></div> }
    };
    let lines = sites.by_purpose().map(line).collect_view();
    view! {
        <div class="notice accent row">
            <div class="grow">"The app runs offline. It asks to reach:" {lines}</div>
            <button on:click=move |_| allowed.write().push(sites.clone())>"Allow these sites"</button>
        </div>
    }
    .into_any()
}
