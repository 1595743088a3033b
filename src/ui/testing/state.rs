//! One connection's tests, and how they last went.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::AbortHandle;
use futures_util::lock::Mutex;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::editor::Editing;
use super::jobs;
use super::running::Order;
use super::store::{self, OpenedFile, Store};
use crate::audit::testing::edit::Edit;
use crate::audit::testing::result::{NOT_RUN, TestOutcome, TestResult, TestRun};
use crate::audit::testing::variables::Variables;
use crate::audit::testing::{DEFAULT_FILE, Test};
use crate::audit::verdict::Verdict;
use crate::model::ModelFlags;
use crate::secrets::Secrets;
use crate::ui::format;
use crate::ui::state::{Connection, Mark, use_connection};
use crate::ui::widgets::{Tone, offer_undo, or_toast, toast};
use crate::wire::json::Json;

#[derive(Clone, Default)]
pub struct File {
    /// `None` if there is no such file yet.
    pub text: Option<String>,
    pub tests: Vec<Test>,
    /// Stands for each test's text, so that its result follows it through edits of the others.
    pub keys: Vec<u64>,
    /// Why it has no tests to show.
    pub problem: Option<String>,
}

#[derive(Clone)]
pub struct Entry {
    pub result: TestResult,
    /// What it was judged on, if other expected values would make it pass.
    pub updatable: Option<(Json, Variables)>,
}

#[derive(Clone, Copy)]
pub struct Tests {
    pub connection: Connection,
    pub store: RwSignal<Store>,
    /// `None` until it has been read.
    pub file: RwSignal<Option<Arc<File>>>,
    pub selected: RwSignal<Option<usize>>,
    pub editing: RwSignal<Option<Editing>>,
    /// The values of variables, which are never stored.
    pub given: RwSignal<BTreeMap<String, String>>,
    /// How often a model is asked each question, and whether with the baseline's definitions too.
    pub repeat: RwSignal<usize>,
    pub asks_baseline: RwSignal<bool>,
    /// The model of the latest run that had one.
    pub asked: StoredValue<Option<ModelFlags>>,
    pub results: RwSignal<HashMap<u64, Entry>>,
    /// The two servers, if the results are those of a comparison.
    pub compared: RwSignal<Option<[String; 2]>>,
    /// The second one's address and secrets, for a report.
    pub against: StoredValue<Option<(String, Secrets)>>,
    /// When the latest run did, since the Unix epoch.
    pub began: StoredValue<Duration>,
    /// Why the results may no longer hold.
    pub outdated: RwSignal<Option<&'static str>>,
    pub running: RwSignal<Option<AbortHandle>>,
    /// Held while tests are sent, since they take over the answering of the server's questions.
    pub sending: StoredValue<Arc<Mutex<()>>>,
    reading: StoredValue<Rc<Mutex<()>>, LocalStorage>,
}

/// The bridge restarts it when its source changes.
pub fn is_watched(connection: Connection) -> bool {
    let bridge = connection.app.bridge.read_untracked();
    bridge.as_ref().is_some_and(|it| !it.welcome().watching.is_empty())
        && connection.setup.read_untracked().is_command()
}

pub fn is_bridges_own(connection: Connection) -> bool {
    let offered = untrack(|| connection.app.offered());
    matches!(offered.as_slice(), [only] if only.is_same_server(&connection.setup.read_untracked()))
}

impl Default for Tests {
    fn default() -> Self {
        let connection = use_connection();
        let store =
            if store::opened().is_some() { Store::Opened } else { Store::own(connection.app) };
        let tests = Self {
            connection,
            store: RwSignal::new(store),
            file: RwSignal::default(),
            selected: RwSignal::default(),
            editing: RwSignal::default(),
            given: RwSignal::default(),
            repeat: RwSignal::new(1),
            asks_baseline: RwSignal::default(),
            asked: StoredValue::default(),
            results: RwSignal::default(),
            compared: RwSignal::default(),
            against: StoredValue::default(),
            began: StoredValue::default(),
            outdated: RwSignal::default(),
            running: RwSignal::default(),
            sending: StoredValue::default(),
            reading: StoredValue::new_local(Rc::default()),
        };
        tests.follow_file();
        tests.follow_server();
        Effect::new(move || connection.tests_badge.set(tests.badge()));
        tests
    }
}

impl Tests {
    fn follow_file(self) {
        let app = self.connection.app;
        let reload = move || spawn_local(async move { _ = self.reload().await });
        Effect::new(move || {
            if let Some(bridge) = app.bridge.get() {
                bridge.on_tests_change(reload);
            }
            reload();
        });
        let listeners = [
            window_event_listener_untyped("storage", move |_| reload()),
            window_event_listener_untyped("beforeunload", move |event| {
                if self.editing.read_untracked().as_ref().is_some_and(Editing::is_changed) {
                    event.prevent_default();
                }
            }),
        ];
        on_cleanup(move || listeners.into_iter().for_each(|it| it.remove()));
        spawn_local(async move {
            if let Err(cause) = store::migrate_saved_calls().await {
                toast(
                    Tone::Error,
                    format!("Your saved calls could not become tests, and are kept: {cause}."),
                );
            }
            self.reload().await;
        });
    }

    fn follow_server(self) {
        let connection = self.connection;
        let outdate = move |(): &(), _: Option<&()>, _| {
            self.outdated.set(Some("The server may have restarted or changed since."));
        };
        Effect::watch(move || connection.changed.track(), outdate, false);
        let outdate = move |(): &(), _: Option<&()>, _| {
            self.outdated.set(Some("A variable has changed since."))
        };
        Effect::watch(move || self.given.track(), outdate, false);
        let outdate = move |(): &(), _: Option<&()>, _| {
            if self.results.read_untracked().values().any(|entry| entry.result.asked.is_some()) {
                self.outdated.set(Some("Another model may have been named since."));
            }
        };
        Effect::watch(move || connection.app.model.settings.track(), outdate, false);
        let run_again = move |_: &_, before: Option<&Option<_>>, _| {
            let is_own = is_bridges_own(connection) && self.store.get_untracked() == Store::File;
            let has_run = !self.results.read_untracked().is_empty();
            if before.is_some_and(Option::is_some) && is_watched(connection) && (is_own || has_run)
            {
                self.start(Order { is_unasked: true, ..Order::default() });
            }
        };
        Effect::watch(move || connection.handshake.get(), run_again, false);
    }

    /// `None` once the connection is closed.
    pub async fn reload(self) -> Option<Arc<File>> {
        let reading = self.reading.try_get_value()?;
        let _turn = reading.lock().await;
        let store = self.store.try_get_untracked()?;
        let text = store.read(self.connection.app).await;
        let old = self.file.try_get_untracked()?;
        if let Some(old) =
            old.as_ref().filter(|old| old.problem.is_none() && Ok(&old.text) == text.as_ref())
        {
            return Some(old.clone());
        }
        let tests = match &text {
            Ok(Some(text)) => jobs::read(text.clone()).await,
            other => other.clone().map(|_| Vec::new()),
        };
        let (problem, tests) = (tests.as_ref().err().cloned(), tests.unwrap_or_default());
        let file = Arc::new(File { text: text.ok().flatten(), keys: keys(&tests), tests, problem });
        if self.store.try_get_untracked()? == store {
            if old.is_none_or(|old| old.keys != file.keys) {
                self.outdated.set(Some("The tests have changed since."));
            }
            let last = file.tests.len().checked_sub(1);
            self.selected.update(|selected| *selected = last.min(Some(selected.unwrap_or(0))));
            self.file.set(Some(file.clone()));
        }
        Some(file)
    }

    pub fn show(self, store: Store) {
        self.stop();
        self.store.set(store);
        self.file.set(None);
        self.selected.set(None);
        self.results.write().clear();
        spawn_local(async move { _ = self.reload().await });
    }

    pub fn open(self, name: String, text: String) {
        self.replace_opened(Some(OpenedFile { name, text }));
    }

    /// What goes can be brought back, since it may have edits that are nowhere else.
    pub fn replace_opened(self, new: Option<OpenedFile>) {
        let old = store::opened().filter(|old| Some(old) != new.as_ref());
        if or_toast(store::set_opened(new.as_ref())).is_none() || self.store.is_disposed() {
            return;
        }
        self.show(if new.is_some() {
            Store::Opened
        } else {
            untrack(|| Store::own(self.connection.app))
        });
        if let Some(old) = old {
            offer_undo(format!("Closed {}", format::name(&old.name)), move || {
                self.replace_opened(Some(old.clone()))
            });
        }
    }

    /// Makes an edit, says so, and offers to take it back.
    pub async fn edit(self, store: Store, edit: Edit, news: String) -> Result<(), String> {
        let app = self.connection.app;
        let (old, new) = store.edit(app, edit).await?;
        self.reload().await;
        offer_undo(news, move || {
            let (old, new) = (old.clone().unwrap_or_default(), new.clone());
            spawn_local(async move {
                let undone = store.write(app, Some(new), old).await;
                or_toast(undone.map_err(|cause| format!("It was not undone: {cause}.")));
                self.reload().await;
            });
        });
        Ok(())
    }

    /// On disk, or as it is downloaded.
    pub fn file_name(self) -> String {
        let (store, app) = (self.store.get(), self.connection.app);
        let name = store.name(app);
        if store == Store::File || name.contains(".json") { name } else { DEFAULT_FILE.to_owned() }
    }

    pub fn entry(self, index: usize) -> Option<Entry> {
        self.results.read().get(self.file.read().as_ref()?.keys.get(index)?).cloned()
    }

    /// Of every test in the file, so that one that was not run keeps the verdict from passing.
    pub fn run(self) -> Option<TestRun> {
        let (file, results) = (self.file.get()?, self.results.read());
        if !file.keys.iter().any(|key| results.contains_key(key)) {
            return None;
        }
        let result = |(test, key): (&Test, _)| match results.get(key) {
            Some(entry) => TestResult { line: test.line, ..entry.result.clone() },
            None => TestResult::skipped(test, NOT_RUN),
        };
        Some(TestRun {
            file: String::new(),
            compared: self.compared.get(),
            results: file.tests.iter().zip(&file.keys).map(result).collect(),
        })
    }

    /// Why the results are not known to hold now.
    pub fn doubt(self) -> Option<&'static str> {
        if self.connection.is_connected() {
            self.outdated.get()
        } else {
            Some("The server is no longer connected.")
        }
    }

    fn badge(self) -> Option<Mark> {
        if self.running.read().is_some() || self.doubt().is_some() {
            return None;
        }
        let run = self.run()?;
        let (tone, outcome) = match run.verdict() {
            Verdict::Pass => (Tone::Ok, TestOutcome::Passed),
            Verdict::Incomplete => (Tone::Warning, TestOutcome::Skipped),
            Verdict::Fail => (Tone::Error, TestOutcome::Failed),
        };
        Some(Mark {
            tone,
            text: format!("{} {}", format::count(run.count(outcome)), run.word_for(outcome)),
        })
    }
}

fn keys(tests: &[Test]) -> Vec<u64> {
    let (hasher, mut twins) = (BuildHasherDefault::<DefaultHasher>::default(), HashMap::new());
    let mut keys = Vec::new();
    for test in tests {
        let twins: &mut u64 = twins.entry(&test.source).or_default();
        *twins += 1;
        keys.push(hasher.hash_one((&test.source, *twins)));
    }
    keys
}
