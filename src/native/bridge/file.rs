//! The tests file: the one file that a page may read and write. To the bridge it is only text.

use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::gate::Caller;
use crate::native::files;
use crate::wire::codec::ToPage;
use crate::wire::file::{FileNews, FileRequest, NOT_OFFERED, WriteError};

const DEFAULT_NAME: &str = "loupe.tests.json";
/// Polling one path follows links, replaced folders and network mounts, as a watch would not.
const POLL: Duration = Duration::from_millis(250);
/// The coarsest clock of a file system. Two saves this close may carry the same time.
const CLOCK_STEP: Duration = Duration::from_secs(2);

pub struct TestsFile {
    pub path: PathBuf,
    is_named: bool,
}

impl TestsFile {
    pub fn new(named: Option<&Path>) -> Result<Self, String> {
        if let Some(path) = named {
            check(path).map_err(|cause| format!("--tests {}: {cause}", path.display()))?;
        }
        let path = named.unwrap_or(Path::new(DEFAULT_NAME));
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Ok(Self { path, is_named: named.is_some() })
    }

    /// A hosted page is code from elsewhere, and gets only a file that the user named.
    pub fn offered_to(&self, caller: Caller) -> Option<&Path> {
        (self.is_named || caller == Caller::OwnPage).then_some(&self.path)
    }
}

fn check(path: &Path) -> Result<(), String> {
    files::regular_file(path)?;
    if path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err("it names a folder".into());
    }
    match files::real_path(path).parent().filter(|folder| !folder.is_dir()) {
        Some(folder) => Err(format!("there is no folder {}", folder.display())),
        None => Ok(()),
    }
}

/// Answers one page in the order that it asks, and from its first request on, reports changes.
pub async fn serve(
    path: Option<&Path>,
    mut requests: mpsc::Receiver<FileRequest>,
    outbox: &mpsc::Sender<Vec<u8>>,
) {
    let send = async |news| drop(outbox.send(ToPage::<()>::File(news).encode()).await);
    let Some(path) = path else {
        while let Some(request) = requests.recv().await {
            if let Some(news) = refusal(&request) {
                send(news).await;
            }
        }
        return;
    };
    let (mut request, mut last) = (requests.recv().await, None);
    loop {
        let path = path.to_owned();
        // A slow disk must not hold up the servers' streams.
        let work = spawn_blocking(move || {
            // First, so that an edit just after the read is reported.
            let (look, has_changed) = Look::again(&path, last);
            (look, has_changed, request.and_then(|request| answer(&path, request)))
        });
        let Ok((look, has_changed, answer)) = work.await else { return };
        last = Some(look);
        for news in answer.into_iter().chain(has_changed.then_some(FileNews::Changed)) {
            send(news).await;
        }
        request = match timeout(POLL, requests.recv()).await {
            Ok(None) => return,
            next => next.ok().flatten(),
        };
    }
}

fn answer(path: &Path, request: FileRequest) -> Option<FileNews> {
    match request {
        FileRequest::Read { id } => Some(FileNews::Read { id, text: files::read_text(path) }),
        FileRequest::Write { id, old, new } => {
            Some(FileNews::Written { id, outcome: files::replace_if(path, old.as_deref(), &new) })
        }
        FileRequest::Watch => None,
    }
}

fn refusal(request: &FileRequest) -> Option<FileNews> {
    match *request {
        FileRequest::Read { id } => Some(FileNews::Read { id, text: Err(NOT_OFFERED.into()) }),
        FileRequest::Write { id, .. } => {
            Some(FileNews::Written { id, outcome: Err(WriteError::Failed(NOT_OFFERED.into())) })
        }
        FileRequest::Watch => None,
    }
}

/// Digests of the file at one moment.
#[derive(Clone, Copy)]
struct Look {
    metadata: Option<u64>,
    /// Only while the file is so new that another save could leave its metadata the same.
    text: Option<u64>,
}

impl Look {
    /// Also says whether the file differs from the last look.
    fn again(path: &Path, last: Option<Self>) -> (Self, bool) {
        let found = fs::metadata(path).ok();
        let age = found.as_ref().and_then(|it| it.modified().ok()).map(distance_from_now);
        let is_new = age.is_some_and(|age| age < CLOCK_STEP);
        let last_text = last.and_then(|last| last.text);
        let text = (is_new || last_text.is_some()).then(|| digest(files::read_text(path)));
        let metadata = found.map(|it| digest((it.len(), it.modified().ok(), identity(&it))));
        let has_changed = last.is_some_and(|last| last.metadata != metadata)
            || last_text.is_some() && last_text != text;
        (Self { metadata, text: text.filter(|_| is_new) }, has_changed)
    }
}

/// Either way, as a network mount's clock may be ahead.
fn distance_from_now(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_else(|ahead| ahead.duration())
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// What differs even after a copy that keeps the size and the time.
#[cfg(unix)]
fn identity(found: &Metadata) -> impl Hash {
    use std::os::unix::fs::MetadataExt;
    (found.ino(), found.ctime(), found.ctime_nsec())
}

#[cfg(not(unix))]
fn identity(found: &Metadata) -> impl Hash {
    found.created().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_that_leaves_the_metadata_alone_is_seen() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "b").unwrap();
        let (look, has_changed) = Look::again(file.path(), None);
        assert!(!has_changed && !Look::again(file.path(), Some(look)).1);
        let before = Look { text: Some(digest(Ok::<_, String>(Some("a")))), ..look };
        assert!(Look::again(file.path(), Some(before)).1);
    }
}
