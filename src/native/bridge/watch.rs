//! `--watch`: one report for each burst of edits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout_at};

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
    _watchers: Vec<RecommendedWatcher>,
}

impl Watch {
    pub fn start(paths: &[PathBuf]) -> Result<Self, String> {
        let (sender, names) = mpsc::unbounded_channel();
        let watchers = paths.iter().map(|path| {
            watcher(path, sender.clone())
                .map_err(|error| format!("cannot watch {}: {error}", path.display()))
        });
        let _watchers = watchers.collect::<Result<_, _>>()?;
        let changes = watch::Sender::new(Vec::new());
        tokio::task::spawn_local(gather(names, changes.clone()));
        let paths = paths.iter().map(|path| path.display().to_string()).collect();
        Ok(Self { paths, changes, _watchers })
    }

    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The names of the files in each burst from now on.
    pub fn changes(&self) -> watch::Receiver<Vec<String>> {
        self.changes.subscribe()
    }
}

fn watcher(
    path: &Path,
    names: mpsc::UnboundedSender<String>,
) -> notify::Result<RecommendedWatcher> {
    let root = path.canonicalize()?;
    // Editors save by replacing a file, which would end a watch on the file itself.
    let (folder, mode) = match root.parent().filter(|_| root.is_file()) {
        Some(parent) => (parent.to_owned(), RecursiveMode::NonRecursive),
        None => (root.clone(), RecursiveMode::Recursive),
    };
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let Ok(event) = event else { return };
        if event.kind.is_access() {
            return;
        }
        // Windows also reports a change to a file, even an ignored one, as one to its folder.
        let is_vague = event.kind == EventKind::Modify(ModifyKind::Any);
        let paths = event.paths.iter().filter(|path| !(is_vague && path.is_dir()));
        for name in paths.filter_map(|path| name_of_interest(path, &root)) {
            let _ = names.send(name);
        }
    })?;
    watcher.watch(&folder, mode)?;
    Ok(watcher)
}

fn name_of_interest(path: &Path, root: &Path) -> Option<String> {
    let inside = path.strip_prefix(root).ok()?;
    let is_ignored = inside.iter().map(|part| part.to_string_lossy()).any(|part| {
        IGNORED_NAMES.contains(&&*part)
            || part.starts_with(".#")
            || IGNORED_ENDINGS.iter().any(|ending| part.ends_with(ending))
    });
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
