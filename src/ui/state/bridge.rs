//! The page's bridge: what it offers, and getting it back once it is lost.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{App, Connection, Setup, Source};
use crate::config::target::Target;
use crate::session::back_off;
use crate::ui::widgets::{Tone, toast};
use crate::web::host::{Bridge, BridgeAddress, runtime};
use crate::wire::codec::Offered;

impl App {
    /// The servers that the bridge's command line or its configuration file named.
    pub fn offered(self) -> Vec<Setup> {
        let Some(bridge) = self.bridge.get() else { return Vec::new() };
        let servers = bridge.welcome().servers.iter().cloned();
        let setup = |server: Offered<Target>| Setup {
            name: server.name,
            ..Source::Server(server.target).into()
        };
        servers.map(setup).collect()
    }

    /// Where the latest bridge starts commands.
    pub(super) fn folder(self) -> String {
        self.folder.get_value()
    }

    /// Takes a bridge that has just been reached.
    pub fn use_bridge(self, bridge: Bridge) {
        let (address, instance) = (bridge.address().clone(), bridge.welcome().instance.clone());
        bridge.on_change(move |paths| self.restart_commands(paths));
        bridge.on_close(move || {
            let is_lost = self.bridge.read_untracked().as_ref().map(|bridge| !bridge.is_open());
            if is_lost != Some(false) {
                self.connections.get_untracked().into_iter().for_each(Connection::lose_bridge);
            }
            if is_lost == Some(true) {
                self.bridge.set(None);
                self.is_bridge_lost.set(true);
                spawn_local(self.reach_again(address.clone(), instance.clone()));
            }
        });
        self.folder.set_value(bridge.welcome().folder.clone());
        self.is_bridge_lost.set(false);
        self.bridge.set(Some(bridge));
        self.connections.get_untracked().into_iter().for_each(Connection::regain_bridge);
    }

    /// For a socket that broke, as in sleep or through a tunnel. A new bridge has a new token.
    async fn reach_again(self, address: BridgeAddress, instance: String) {
        for failures in 0.. {
            runtime().sleep(back_off(failures)).await;
            if !self.is_bridge_lost.get_untracked() {
                return;
            }
            let Ok(bridge) = Bridge::connect(address.clone()).await else { continue };
            // Whoever has taken over the port must not be handed the user's servers.
            if bridge.welcome().instance == instance && self.is_bridge_lost.get_untracked() {
                return self.use_bridge(bridge);
            }
            return bridge.close();
        }
    }

    fn restart_commands(self, changed: &[String]) {
        let mut watched = self.connections.get_untracked();
        watched.retain(|open| open.setup.read_untracked().is_command() && open.is_wanted());
        let Some(first) = changed.first().filter(|_| !watched.is_empty()) else { return };
        let file = first.rsplit(['/', '\\']).next().unwrap_or(first);
        toast(Tone::Accent, format!("Restarting, because {file} changed"));
        watched.iter().for_each(Connection::restart);
    }
}
