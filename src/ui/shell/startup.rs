//! What the page does as it opens: find its bridge, then go where the user wants to be.

use std::time::Duration;

use gloo_net::http::Request;
use js_sys::Reflect;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::import::{TEAM_FILE, open_team_file};
use super::{header, link};
use crate::ui::state::{App, Connection};
use crate::ui::widgets::or_toast;
use crate::web::host::{Bridge, BridgeAddress};

/// A browser may hold a socket to the bridge while it asks the user's permission.
const BRIDGE_TIMEOUT: Duration = Duration::from_secs(2);

/// The signal turns true when the page knows what to show.
pub fn start_up(app: App) -> RwSignal<bool> {
    let is_ready = RwSignal::new(false);
    let has_new_token = window().location().hash().is_ok_and(|hash| hash.starts_with("#token="));
    let address = BridgeAddress::of_this_tab();
    let origin = window().location().origin().unwrap_or_default();
    let is_bridges_page = address.as_ref().is_some_and(|address| address.origin() == origin);
    if !is_bridges_page {
        spawn_local(load_team(app));
    }
    follow_new_bridges(app);
    set_timeout(move || is_ready.set(true), BRIDGE_TIMEOUT);
    let owner = Owner::current().unwrap_or_default();
    spawn_local(async move {
        if let Some(address) = address
            && let Some(bridge) = or_toast(Bridge::connect(address).await)
        {
            if is_bridges_page && has_new_token {
                bridge.address().announce();
            }
            app.use_bridge(bridge);
        }
        owner.with(|| {
            // Where the bridge was slow to answer, the user may have opened a server by now.
            if app.connections.read_untracked().is_empty() {
                untrack(|| keeping_typed(app, || arrive(app, has_new_token)));
            }
            app.keep_place();
        });
        is_ready.set(true);
    });
    is_ready
}

/// A bridge that is started again has a new token, and comes to this tab in one of two ways.
fn follow_new_bridges(app: App) {
    let reach = move |address, opens: bool| {
        spawn_local(async move {
            let Some(bridge) = or_toast(Bridge::connect(address).await) else { return };
            if app.bridge.read_untracked().is_some() {
                return bridge.close();
            }
            app.use_bridge(bridge);
            if opens {
                untrack(|| open_named(app));
            }
        });
    };
    // Opening its address here changes only the fragment.
    window_event_listener_untyped(
        "hashchange",
        move |_| match BridgeAddress::take_from_address_bar() {
            Some(address) if app.is_bridge_lost.get_untracked() => reach(address, true),
            Some(_) => _ = window().location().reload(),
            None => {}
        },
    );
    // Or it opens a tab of its own. A tab that nobody looks at starts nothing.
    let announced = StoredValue::new(None);
    let take_announced = move || {
        if !document().hidden()
            && let Some(address) = announced.write_value().take()
            && app.is_bridge_lost.get_untracked()
        {
            reach(address, false);
        }
    };
    BridgeAddress::on_announced(move |address| {
        announced.set_value(Some(address));
        take_announced();
    });
    window_event_listener_untyped("visibilitychange", move |_| take_announced());
}

/// The one server on the bridge's command line. A hosted page starts it only on a click.
fn open_named(app: App) {
    let bridge = app.bridge.get().filter(|it| it.address().origin() == window().origin());
    let named = bridge.and_then(|it| app.offered().into_iter().nth(it.welcome().open?));
    let Some(setup) = named else { return };
    let is_running = |open: &Connection| {
        open.status.read().is_live() && open.setup.read().is_same_server(&setup)
    };
    match app.connections.get().into_iter().find(is_running) {
        Some(running) => app.activate(Some(running)),
        None => _ = app.open(setup),
    }
}

/// Only a reload or Back goes to the stored place. Another site can send this tab to an address, and
/// that must not start what the user had open.
fn arrive(app: App, has_new_token: bool) {
    let is_back = has_come_back() && app.restore_place(!has_new_token) && !has_new_token;
    if !is_back && !link::follow(app) {
        open_named(app);
    }
}

/// What the user has typed stays in the field, without the settings of a server that `work` opens.
fn keeping_typed(app: App, work: impl FnOnce()) {
    let (text, details) = (header::field().value(), app.editor.details.get());
    work();
    if !text.is_empty() {
        app.editor.load(None);
        app.editor.edit(text);
        app.editor.details.set(details);
    }
}

fn has_come_back() -> bool {
    let entry = window().performance().map(|it| it.get_entries_by_type("navigation").get(0));
    entry.is_some_and(|entry| {
        Reflect::get(&entry, &"type".into())
            .is_ok_and(|kind| kind == "reload" || kind == "back_forward")
    })
}

async fn load_team(app: App) {
    let request = Request::get(TEAM_FILE).cache(web_sys::RequestCache::NoCache);
    let Ok(response) = request.send().await else { return };
    // Some hosts answer any unknown path with the page.
    let is_page = response.headers().get("content-type").is_some_and(|it| it.contains("html"));
    if !response.ok() || is_page {
        return;
    }
    let Ok(bytes) = response.binary().await else { return };
    open_team_file(app, bytes);
}
