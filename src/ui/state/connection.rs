//! One open server: what every screen reads and writes.

use std::any::Any;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};

use super::app::App;
use super::lists::Refresh;
use super::{Following, Setup, Source};
use crate::client::{Client, Error, Notification};
use crate::config::target::Target;
use crate::log::frame::FrameId;
use crate::log::store::SharedLog;
use crate::protocol::item::ItemKind;
use crate::protocol::server::Server;
use crate::ui::format;
use crate::ui::widgets::Tone;
use crate::web::host::runtime;
use crate::wire::host::Route;
use crate::worker::baseline::Named;
use crate::workspace::catalog::List;
use crate::workspace::composed::Composed;
use crate::workspace::identity::StorageKey;

/// Between two drawings of the log.
const LONGEST_REST: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tab {
    #[default]
    Overview,
    Tools,
    Resources,
    Prompts,
    Audit,
    Logs,
    Compose,
    Tests,
    Model,
}

impl Tab {
    pub const ALL: [Self; 9] = [
        Self::Overview,
        Self::Tools,
        Self::Resources,
        Self::Prompts,
        Self::Audit,
        Self::Logs,
        Self::Compose,
        Self::Tests,
        Self::Model,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Overview => "Overview",
            Self::Tools => "Tools",
            Self::Resources => "Resources",
            Self::Prompts => "Prompts",
            Self::Audit => "Audit",
            Self::Logs => "Logs",
            Self::Compose => "Compose",
            Self::Tests => "Tests",
            Self::Model => "Model",
        }
    }

    pub fn of(kind: ItemKind) -> Self {
        match kind {
            ItemKind::Tool => Self::Tools,
            ItemKind::Resource | ItemKind::Template | ItemKind::Skill => Self::Resources,
            ItemKind::Prompt => Self::Prompts,
        }
    }

    /// The kinds of item that this tab lists.
    pub fn kinds(self) -> impl Iterator<Item = ItemKind> {
        ItemKind::ALL.into_iter().filter(move |kind| Self::of(*kind) == self)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Status {
    /// Not tried yet.
    #[default]
    Idle,
    /// A command or the relay was asked for, and there is no bridge.
    NeedsBridge,
    Connecting,
    Connected,
    /// It was connected, and is being tried again.
    Lost(Error),
    Failed(Error),
    /// It was connected. The text says what ended it.
    Closed(String),
    /// A saved log.
    Saved,
}

impl Status {
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Connecting | Self::Connected | Self::Lost(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FrameFocus {
    pub id: FrameId,
    /// A JSON pointer into the message.
    pub pointer: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub tone: Tone,
    pub text: String,
}

/// The audit's findings, where the lists and the frames show them.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub items: HashMap<(ItemKind, String), Vec<Mark>>,
    pub frames: HashMap<FrameId, Vec<Mark>>,
}

pub(super) type Drafts = BTreeMap<(ItemKind, String), String>;
type Observer = Rc<dyn Fn(&Notification)>;

/// It outlives each session with the server, so a restart keeps the log and the user's place.
///
/// Nearly every closure of the page holds one, so it is a pointer to its few hundred bytes of
/// handles, which are never freed. What they stand for is freed with the connection's owner.
#[derive(Clone, Copy)]
pub struct Connection(&'static ConnectionSignals);

impl Deref for Connection {
    type Target = ConnectionSignals;

    fn deref(&self) -> &ConnectionSignals {
        self.0
    }
}

pub struct ConnectionSignals {
    pub app: App,
    pub setup: RwSignal<Setup>,
    /// `None` for the demo and for a saved log.
    pub target: Memo<Option<Target>>,
    pub route: RwSignal<Option<Route>>,
    pub status: RwSignal<Status>,
    /// The latest session. It stays after a failure, for the diagnosis.
    pub client: RwSignal<Option<Client>, LocalStorage>,
    /// It stays after the session has closed.
    pub server: RwSignal<Option<Server>>,
    /// The first frame of the handshake with the program that runs now, and the one after its last.
    pub handshake: RwSignal<Option<(FrameId, FrameId)>>,
    /// The server has restarted, or lists something else. What was found before may no longer hold.
    pub changed: Trigger,
    /// Since that handshake, a list has changed unannounced. The lists may be of two programs.
    pub may_be_redeployed: StoredValue<bool>,
    /// The client has news of its stream, its subscriptions or its log level.
    pub client_news: Trigger,
    /// What is in the Compose screen.
    pub composed: RwSignal<Vec<Composed>>,
    /// Changes at most once an animation frame.
    pub log_version: RwSignal<u64>,
    pub tab: RwSignal<Tab>,
    pub frame: RwSignal<Option<FrameFocus>>,
    pub marks: RwSignal<Marks>,
    pub audit_badge: RwSignal<Option<Mark>>,
    pub tests_badge: RwSignal<Option<Mark>>,
    /// A call of the model's waits for the user.
    pub model_waits: RwSignal<bool>,
    /// The snapshot that it was last compared with.
    pub baseline: RwSignal<Option<Named>>,
    /// A test has answers ready, which must not go to a question about another call.
    pub is_scripted: StoredValue<bool>,
    pub following: RwSignal<Following>,
    pub locked: RwSignal<bool>,
    /// What the user has sent, and when. Oldest first.
    pub history: RwSignal<Vec<(Duration, Composed)>>,
    /// Counts sessions, so that what an earlier one still reports is ignored.
    pub(super) session: StoredValue<u32>,
    pub(super) wanted: StoredValue<bool>,
    pub(super) lists: [(RwSignal<List>, StoredValue<Refresh>); ItemKind::ALL.len()],
    /// When the tools were last asked for.
    pub(super) tools_listed: StoredValue<Duration>,
    /// Where the bridge starts it.
    pub(super) folder: RwSignal<String>,
    pub key: Memo<StorageKey>,
    /// Settings that the user has changed and not yet connected with.
    pub(super) edited: StoredValue<Option<Setup>>,
    /// Where the browser keeps an opened log, for a reload.
    pub(super) kept_log: RwSignal<Option<String>>,
    pub(super) drafts: RwSignal<Drafts>,
    /// The destructive tools that the user has agreed to run.
    pub(super) agreed: StoredValue<BTreeSet<String>>,
    pub(super) observers: StoredValue<Vec<Observer>, LocalStorage>,
    pub(super) owner: StoredValue<Owner>,
    selections: [RwSignal<Option<String>>; ItemKind::ALL.len()],
    log: StoredValue<SharedLog, LocalStorage>,
    screen_states: StoredValue<Vec<Rc<dyn Any>>, LocalStorage>,
}

/// The connection that the screen belongs to.
pub fn use_connection() -> Connection {
    expect_context()
}

impl PartialEq for Connection {
    fn eq(&self, other: &Self) -> bool {
        self.setup == other.setup
    }
}

impl Connection {
    /// Its signals belong to `owner`, which must be the current one.
    pub(super) fn new(app: App, owner: Owner, setup: Setup, log: SharedLog) -> Self {
        let status = if setup.source == Source::Log { Status::Saved } else { Status::Idle };
        let (setup, folder) = (RwSignal::new(setup), RwSignal::new(app.folder()));
        let log_version = RwSignal::new(0);
        count_changes(&log, log_version);
        Self(Box::leak(Box::new(ConnectionSignals {
            app,
            setup,
            target: Memo::new(move |_| setup.read().target().cloned()),
            route: RwSignal::default(),
            status: RwSignal::new(status),
            client: RwSignal::new_local(None),
            server: RwSignal::default(),
            handshake: RwSignal::default(),
            changed: Trigger::new(),
            may_be_redeployed: StoredValue::default(),
            client_news: Trigger::new(),
            composed: RwSignal::default(),
            log_version,
            tab: RwSignal::default(),
            frame: RwSignal::default(),
            marks: RwSignal::default(),
            audit_badge: RwSignal::default(),
            tests_badge: RwSignal::default(),
            model_waits: RwSignal::default(),
            baseline: RwSignal::default(),
            is_scripted: StoredValue::default(),
            following: RwSignal::default(),
            locked: RwSignal::default(),
            history: RwSignal::default(),
            session: StoredValue::default(),
            wanted: StoredValue::default(),
            lists: Default::default(),
            tools_listed: StoredValue::default(),
            folder,
            key: Memo::new(move |_| setup.read().storage_key(&folder.read())),
            edited: StoredValue::default(),
            kept_log: RwSignal::default(),
            drafts: RwSignal::default(),
            agreed: StoredValue::default(),
            observers: StoredValue::new_local(Vec::new()),
            owner: StoredValue::new(owner),
            selections: Default::default(),
            log: StoredValue::new_local(log),
            screen_states: StoredValue::new_local(Vec::new()),
        })))
    }

    pub fn log(&self) -> SharedLog {
        self.log.get_value()
    }

    /// The user's name for the server, or else its own, or else one from its address.
    pub fn label(&self) -> String {
        let setup = self.setup.read();
        let server = self.server.read();
        let own = server.as_ref().and_then(Server::name).filter(|name| !name.trim().is_empty());
        own.filter(|_| setup.name.is_empty()).map_or_else(|| setup.label(), format::name)
    }

    /// The label, and what tells it from other open servers that have the same.
    pub fn distinct_label(&self) -> String {
        let label = self.label();
        let mut alike = self.app.connections.get();
        alike.retain(|open| open.label() == label);
        let Some(at) = alike.iter().position(|open| open == self).filter(|_| alike.len() > 1)
        else {
            return label;
        };
        let mut all = Vec::from_iter(alike.iter().map(|open| open.setup.read().distinctions()));
        let own = all.remove(at).into_iter().find(|it| all.iter().all(|other| !other.contains(it)));
        format!("{label} ({})", own.map_or((at + 1).to_string(), |it| format::name(&it)))
    }

    /// The client, once it has made its handshake and until it is closed.
    pub fn live_client(&self) -> Option<Client> {
        let client = self.client.try_get_untracked()??;
        (client.server().is_some() && client.closed().is_none()).then_some(client)
    }

    /// It is a recording or an exported log, with no server behind it.
    pub fn is_log(&self) -> bool {
        matches!(*self.status.read_untracked(), Status::Saved)
    }

    /// A log has none that would send something.
    pub fn tabs(&self) -> impl Iterator<Item = Tab> + use<> {
        let is_log = self.is_log();
        Tab::ALL
            .into_iter()
            .filter(move |tab| !is_log || !matches!(tab, Tab::Compose | Tab::Tests | Tab::Model))
    }

    pub fn is_connected(&self) -> bool {
        matches!(*self.status.read(), Status::Connected)
    }

    /// The key of the selected item.
    pub fn selected(&self, kind: ItemKind) -> RwSignal<Option<String>> {
        self.selections[kind as usize]
    }

    /// The selected item of the active tab.
    pub fn item_in_view(&self) -> Option<(ItemKind, String)> {
        self.tab.get().kinds().find_map(|kind| Some((kind, self.selected(kind).get()?)))
    }

    /// Opens an item's tab, with that item as its one selection.
    pub fn show_item(&self, kind: ItemKind, key: &str) {
        for other in Tab::of(kind).kinds() {
            self.selected(other).set((other == kind).then(|| key.to_owned()));
        }
        self.tab.set(Tab::of(kind));
    }

    pub fn show_frame(&self, id: FrameId, pointer: Option<String>) {
        self.frame.set(Some(FrameFocus { id, pointer }));
    }

    /// An item's arguments as JSON text, as the user last left them.
    pub fn draft(&self, kind: ItemKind, key: &str) -> Option<String> {
        self.drafts.read_untracked().get(&(kind, key.to_owned())).cloned()
    }

    pub fn set_draft(&self, kind: ItemKind, key: &str, text: String) {
        self.drafts.write().insert((kind, key.to_owned()), text);
    }

    /// Hears every notification of this session and of later ones, for as long as the connection
    /// is open.
    pub fn on_notification(&self, observer: impl Fn(&Notification) + 'static) {
        self.observers.write_value().push(Rc::new(observer));
    }

    /// Makes signals that last as long as the connection.
    pub fn own<T>(&self, make: impl FnOnce() -> T) -> T {
        self.owner.get_value().with(|| untrack(make))
    }

    /// A screen's own state, which outlives the screen: only the active tab is mounted.
    pub fn state<T: Default + Clone + 'static>(&self) -> T {
        let find =
            |states: &Vec<Rc<dyn Any>>| states.iter().find_map(|it| it.downcast_ref().cloned());
        self.screen_states.with_value(find).unwrap_or_else(|| {
            let state = self.own(T::default);
            self.screen_states.write_value().push(Rc::new(state.clone()));
            state
        })
    }
}

/// Drawing the log gets a third of the time at most, so that it cannot hold up the traffic.
fn count_changes(log: &SharedLog, version: RwSignal<u64>) {
    let (is_due, rest_until) = (Rc::new(Cell::new(false)), Rc::new(Cell::new(Duration::ZERO)));
    log.borrow_mut().watch(Rc::new(move || {
        if is_due.replace(true) {
            return;
        }
        let (is_due, rest_until, runtime) = (is_due.clone(), rest_until.clone(), runtime());
        spawn_local(async move {
            next_animation_frame().await;
            while runtime.now() < rest_until.get() {
                next_animation_frame().await;
            }
            let began = runtime.now();
            is_due.set(false);
            version.try_update(|version| *version += 1);
            runtime.yield_now().await;
            let now = runtime.now();
            rest_until.set(now + (2 * now.saturating_sub(began)).min(LONGEST_REST));
        });
    }));
}

async fn next_animation_frame() {
    let (begins, begun) = futures_channel::oneshot::channel();
    request_animation_frame(move || _ = begins.send(()));
    _ = begun.await;
}
