//! What the page does as it opens: find its bridge, then go where the user wants to be.

use std::time::Duration;

use gloo_net::http::Request;
use js_sys::Reflect;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::import::{TEAM_FILE, open_team_file};
use super::{header, link};
use crate::ui::state::App;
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
    set_timeout(move || is_ready.set(true), BRIDGE_TIMEOUT);
    let owner = Owner::current().unwrap_or_default();
    spawn_local(async move {
        if let Some(address) = address
            && let Some(bridge) = or_toast(Bridge::connect(address).await)
        {
            app.use_bridge(bridge);
        }
        owner.with(|| {
            // Where the bridge was slow to answer, the user may have opened a server by now.
            if app.connections.read_untracked().is_empty() {
                untrack(|| keeping_typed(app, || arrive(app, has_new_token, is_bridges_page)));
            }
            app.keep_place();
        });
        is_ready.set(true);
    });
    is_ready
}

/// Only a reload goes back to the stored place. Another site can send this tab to an address, and
/// that must not start what the user had open.
fn arrive(app: App, has_new_token: bool, is_bridges_page: bool) {
    let is_back = is_reload() && app.restore_place(!has_new_token) && !has_new_token;
    if !is_back && !link::follow(app) {
        // A hosted page starts a paired bridge's server only on a click.
        let named = app.bridge.get().filter(|_| is_bridges_page).and_then(|it| it.welcome().open);
        if let Some(setup) = named.and_then(|index| app.offered().into_iter().nth(index)) {
            app.open(setup);
        }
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

fn is_reload() -> bool {
    let entry = window().performance().map(|it| it.get_entries_by_type("navigation").get(0));
    entry.is_some_and(|entry| {
        Reflect::get(&entry, &"type".into()).is_ok_and(|kind| kind == "reload")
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
