//! What belongs to the whole page: the open connections, the bridge and the saved servers.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;

use super::connection::{Connection, Status};
use super::editor::Editor;
use super::{Setup, Share, Source};
use crate::client::Client;
use crate::config::entry::Imported;
use crate::config::target::Target;
use crate::log::store::SharedLog;
use crate::ui::widgets::{Tone, toast};
use crate::web::host::Bridge;
use crate::wire::codec::Offered;

/// How long a closed connection's signals stay readable, for tasks that have yet to end.
const LINGER: Duration = Duration::from_secs(60);

/// The dialogs of the page's frame. One is open at a time.
#[derive(Clone)]
pub enum Modal {
    Settings,
    Palette,
    Help,
    Save(Setup),
    /// With what a file held, once one has been read.
    Import(Option<Imported>),
    /// Asks for the placeholders' values, then connects.
    Fill(Setup),
    Share(Arc<Share>),
}

/// Lets the screens work in the background, though the state does not import them.
pub struct Hooks {
    pub on_added: fn(&Connection),
    /// Runs before each new session connects.
    pub on_session: fn(&Connection, &Client),
}

/// A pointer, because many closures hold one.
#[derive(Clone, Copy)]
pub struct App(&'static AppSignals);

impl Deref for App {
    type Target = AppSignals;

    fn deref(&self) -> &AppSignals {
        self.0
    }
}

pub struct AppSignals {
    pub connections: RwSignal<Vec<Connection>>,
    /// `None` shows the start screen.
    pub active: RwSignal<Option<Connection>>,
    /// Set it with [`App::use_bridge`].
    pub bridge: RwSignal<Option<Bridge>, LocalStorage>,
    pub saved: RwSignal<Vec<Setup>>,
    /// From the file beside a hosted page.
    pub team: RwSignal<Vec<Setup>>,
    pub storage_problem: RwSignal<Option<String>>,
    pub editor: Editor,
    pub modal: RwSignal<Option<Modal>>,
    pub(super) hooks: Hooks,
    owner: StoredValue<Owner>,
}

pub fn use_app() -> App {
    expect_context()
}

impl App {
    pub fn provide(hooks: Hooks) -> Self {
        let app = Self(Box::leak(Box::new(AppSignals {
            connections: RwSignal::default(),
            active: RwSignal::default(),
            bridge: RwSignal::new_local(None),
            saved: RwSignal::default(),
            team: RwSignal::default(),
            storage_problem: RwSignal::default(),
            editor: Editor::default(),
            modal: RwSignal::default(),
            owner: StoredValue::new(Owner::current().unwrap_or_default()),
            hooks,
        })));
        provide_context(app);
        app.load_saved();
        // Another tab has locked a server, or saved one, which saving here must not undo.
        window_event_listener_untyped("storage", move |_| {
            app.load_saved();
            app.connections.get_untracked().iter().for_each(Connection::adopt_lock);
        });
        app
    }

    /// Connects, after asking for any missing values. Only a user's own action may lead here.
    pub fn open(self, setup: Setup) -> Option<Connection> {
        if !setup.asks.is_empty() {
            self.modal.set(Some(Modal::Fill(setup)));
            return None;
        }
        let connection = self.find_or_add(setup);
        // First, so that the server starts up while its workspace is drawn.
        connection.restart();
        self.activate(Some(connection));
        Some(connection)
    }

    /// Shows the connection to this server without starting it.
    pub fn prepare(self, setup: Setup) -> Connection {
        let connection = self.find_or_add(setup);
        self.activate(Some(connection));
        connection
    }

    /// A new connection takes the place of an active one that has ended.
    fn find_or_add(self, mut setup: Setup) -> Connection {
        let active = self.active.get_untracked();
        let is_same = |open: &Connection| open.setup.read_untracked().is_same_server(&setup);
        let same = active.into_iter().chain(self.connections.get_untracked()).find(is_same);
        match same {
            Some(same) => {
                if setup.name.is_empty() {
                    setup.name = same.setup.read_untracked().name.clone();
                }
                same.change_setup(setup);
                same
            }
            None => {
                let has_ended = |active: &Connection| {
                    active.status.with_untracked(|it| !it.is_live() && !matches!(it, Status::Saved))
                };
                if let Some(ended) = active.filter(has_ended) {
                    self.close(ended);
                }
                self.add(setup, SharedLog::default())
            }
        }
    }

    /// Shows a saved log, with no server behind it.
    pub fn open_log(self, name: String, log: SharedLog) -> Connection {
        let connection = self.add(Setup { name, ..Source::Log.into() }, log);
        self.activate(Some(connection));
        connection
    }

    pub(super) fn add(self, setup: Setup, log: SharedLog) -> Connection {
        let owner = self.owner.read_value().child();
        let connection = owner.with(|| {
            let connection = Connection::new(self, owner.clone(), setup, log);
            provide_context(connection);
            connection
        });
        owner.with(|| untrack(|| (self.hooks.on_added)(&connection)));
        self.connections.write().push(connection);
        connection
    }

    pub fn activate(self, connection: Option<Connection>) {
        self.editor.load(connection.map(|it| it.setup.get_untracked()).as_ref());
        if self.active.get_untracked() != connection {
            self.active.set(connection);
        }
    }

    pub fn close(self, connection: Connection) {
        connection.disconnect();
        self.connections.write().retain(|open| *open != connection);
        if self.active.get_untracked() == Some(connection) {
            self.activate(self.connections.get_untracked().pop());
        }
        let owner = connection.owner.get_value();
        set_timeout(move || owner.cleanup(), LINGER);
    }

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

    /// Takes a bridge that has just been reached.
    pub fn use_bridge(self, bridge: Bridge) {
        bridge.on_change(move |paths| self.restart_commands(paths));
        bridge.on_close(move || {
            if self.bridge.read_untracked().as_ref().is_some_and(|bridge| !bridge.is_open()) {
                self.bridge.set(None);
                let advice = "Start stdio-bridge again and open the address that it prints.";
                toast(Tone::Error, format!("The bridge has stopped. {advice}"));
            }
        });
        self.bridge.set(Some(bridge));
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
