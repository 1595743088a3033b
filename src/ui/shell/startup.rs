//! What the page does as it opens: find its bridge, then go where the user wants to be.

use std::time::Duration;

use gloo_net::http::Request;
use js_sys::Reflect;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{import, link};
use crate::ui::state::App;
use crate::ui::widgets::{Tone, or_toast, toast};
use crate::web::host::{Bridge, BridgeAddress};

const TEAM_FILE: &str = "servers.json";
/// A browser may hold a socket to the bridge while it asks the user's permission.
const BRIDGE_PATIENCE: Duration = Duration::from_secs(2);

/// The signal turns true when the page knows what to show.
pub fn start_up(app: App) -> RwSignal<bool> {
    let is_ready = RwSignal::new(false);
    let has_new_token = window().location().hash().is_ok_and(|hash| hash.starts_with("#token="));
    let address = BridgeAddress::of_this_tab();
    let origin = window().location().origin().unwrap_or_default();
    if address.as_ref().is_none_or(|address| address.origin() != origin) {
        spawn_local(load_team(app));
    }
    set_timeout(move || is_ready.set(true), BRIDGE_PATIENCE);
    let owner = Owner::current().unwrap_or_default();
    spawn_local(async move {
        if let Some(address) = address
            && let Some(bridge) = or_toast(Bridge::connect(address).await)
        {
            app.use_bridge(bridge);
        }
        owner.with(|| untrack(|| arrive(app, has_new_token)));
        is_ready.set(true);
    });
    is_ready
}

/// Only a reload goes back to the stored place. Another site can send this tab to an address, and
/// that must not start what the user had open.
fn arrive(app: App, has_new_token: bool) {
    let is_back = is_reload() && app.restore_place(!has_new_token) && !has_new_token;
    if !is_back && !link::follow(app) {
        let named = app.bridge.get().and_then(|bridge| bridge.welcome().open);
        if let Some(setup) = named.and_then(|index| app.offered().into_iter().nth(index)) {
            app.open(setup);
        }
    }
    app.keep_place();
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
    let found = import::read_servers(bytes).await;
    let found = found.map_err(|cause| format!("Cannot read this site's {TEAM_FILE}: {cause}"));
    let Some(found) = or_toast(found) else { return };
    for skipped in found.skipped {
        toast(
            Tone::Warning,
            format!("{TEAM_FILE}: {} is left out: {}", skipped.name, skipped.reason),
        );
    }
    app.team.set(found.entries.into_iter().filter(|it| !it.disabled).map(Into::into).collect());
}
