//! `--watch`: one report for each burst of edits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{Instant, sleep, timeout_at};

use crate::native::files::real_path;

/// A burst ends after this long without a change, or after `LONGEST_BURST`.
const QUIET: Duration = Duration::from_millis(150);
const LONGEST_BURST: Duration = Duration::from_secs(3);
const MOST_NAMES: usize = 20;

/// What tools and running servers write by themselves. A restart for these would never end.
const IGNORED_NAMES: &[&str] = &[
    ".git",
    ".hg",
    ".jj",
    ".idea",
    ".venv",
    "venv",
    "node_modules",
    "__pycache__",
    ".DS_Store",
    "4913",
];
const IGNORED_ENDINGS: &[&str] = &[
    "~", "_cache", ".swp", ".swx", ".tmp", ".log", ".pid", ".pyc", ".db", ".sqlite", ".sqlite3",
    "-journal", "-wal", "-shm",
];

pub struct Watch {
    paths: Vec<String>,
    changes: watch::Sender<Vec<String>>,
}

impl Watch {
    /// A change to `tests` is none to the server.
    pub fn start(paths: &[PathBuf], tests: &Path) -> Result<Self, String> {
        let (sender, names) = mpsc::unbounded_channel();
        for path in paths {
            let problem = |error| format!("cannot watch {}: {error}", path.display());
            let first = watcher(path, tests, sender.clone()).map_err(problem)?;
            tokio::task::spawn_local(keep_watching(
                path.clone(),
                tests.to_owned(),
                first,
                sender.clone(),
            ));
        }
        let changes = watch::Sender::new(Vec::new());
        tokio::task::spawn_local(gather(names, changes.clone()));
        let paths = paths.iter().map(|path| path.display().to_string()).collect();
        Ok(Self { paths, changes })
    }

    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The names of the files in each burst from now on.
    pub fn changes(&self) -> watch::Receiver<Vec<String>> {
        self.changes.subscribe()
    }
}

/// A watch, and the news that its folder has gone.
type Watching = (RecommendedWatcher, Arc<Notify>);

/// A clean build removes its folder, and the watch ends with it.
async fn keep_watching(
    path: PathBuf,
    tests: PathBuf,
    mut watching: Watching,
    names: mpsc::UnboundedSender<String>,
) {
    loop {
        watching.1.notified().await;
        watching = loop {
            sleep(QUIET).await;
            if let Ok(again) = watcher(&path, &tests, names.clone()) {
                break again;
            }
        };
        // What was written before the new watch began.
        _ = names.send(path.display().to_string());
    }
}

fn watcher(
    path: &Path,
    tests: &Path,
    names: mpsc::UnboundedSender<String>,
) -> notify::Result<Watching> {
    let root = path.canonicalize()?;
    // Editors save by replacing a file, which would end a watch on the file itself.
    let (folder, mode) = match root.parent().filter(|_| root.is_file()) {
        Some(parent) => (parent.to_owned(), RecursiveMode::NonRecursive),
        None => (root.clone(), RecursiveMode::Recursive),
    };
    let gone = Arc::new(Notify::new());
    let (watched, tell_gone, tests) = (folder.clone(), gone.clone(), tests.to_owned());
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let Ok(event) = event else { return };
        if event.kind.is_access() {
            return;
        }
        let is_gone =
            matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        if is_gone && event.paths.contains(&watched) {
            tell_gone.notify_one();
        }
        // Windows also reports a change to a file, even an ignored one, as one to its folder.
        let is_vague = event.kind == EventKind::Modify(ModifyKind::Any);
        let paths = event.paths.iter().filter(|path| !(is_vague && path.is_dir()));
        for name in paths.filter_map(|path| name_of_interest(path, &root, &tests)) {
            let _ = names.send(name);
        }
    })?;
    watcher.watch(&folder, mode)?;
    Ok((watcher, gone))
}

fn name_of_interest(path: &Path, root: &Path, tests: &Path) -> Option<String> {
    let inside = path.strip_prefix(root).ok()?;
    let is_ignored = inside.iter().map(|part| part.to_string_lossy()).any(|part| {
        IGNORED_NAMES.contains(&&*part)
            || part.starts_with(".#")
            || IGNORED_ENDINGS.iter().any(|ending| part.ends_with(ending))
    });
    let is_ignored = is_ignored || path != root && real_path(path) == real_path(tests);
    let name = if path == root { root.file_name()? } else { inside.as_os_str() };
    (!is_ignored).then(|| name.to_string_lossy().into_owned())
}

async fn gather(mut names: mpsc::UnboundedReceiver<String>, changes: watch::Sender<Vec<String>>) {
    while let Some(first) = names.recv().await {
        let mut burst = BTreeSet::from([first]);
        let latest = Instant::now() + LONGEST_BURST;
        while let Ok(Some(name)) =
            timeout_at(latest.min(Instant::now() + QUIET), names.recv()).await
        {
            burst.insert(name);
        }
        changes.send_replace(burst.into_iter().take(MOST_NAMES).collect());
    }
}
