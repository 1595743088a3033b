//! The user's folder of recordings. It reads no frame, so the bridge may use it.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::wire::recording::Entry;

pub(super) const EXTENSION: &str = ".jsonl";
const FIRST_LINE_BYTES: u64 = 4 << 10;

/// What the two sides call themselves. They say so only after the heading has been written, so
/// this is in a small file beside the recording.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Names {
    pub host: Option<String>,
    pub server: Option<String>,
}

#[derive(Deserialize)]
struct Heading {
    loupe: String,
    started: Option<u64>,
    source: Option<String>,
}

/// It may not exist yet. `None` for a user with no home.
pub fn folder() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    // Windows has no state folder. Its cache folder is the one that does not roam.
    let state = base.state_dir().unwrap_or_else(|| base.cache_dir());
    Some(state.join("mcp-loupe").join("recordings"))
}

/// Most hosts do not pass XDG_STATE_HOME on, so their recorders write where it would be if unset.
fn folders() -> impl Iterator<Item = PathBuf> {
    let home = etcetera::home_dir().ok().filter(|_| cfg!(unix));
    let usual = home.map(|home| home.join(".local/state/mcp-loupe/recordings"));
    let own = folder();
    let other = usual.filter(|it| Some(it) != own.as_ref());
    own.into_iter().chain(other)
}

/// The latest to start comes first.
pub fn list() -> Vec<Entry> {
    // A name stands for the first folder's file, as in `path_of`.
    let mut names = HashSet::new();
    let entries = folders().flat_map(|folder| list_in(&folder));
    latest_first(entries.filter(|it| names.insert(it.name.clone())).collect())
}

/// Only for a recording that is directly in a folder of recordings, and is no link.
pub fn path_of(name: &str) -> Option<PathBuf> {
    folders().find(|folder| entry(folder, name).is_some()).map(|folder| folder.join(name))
}

pub(super) fn names_path(recording: &Path) -> PathBuf {
    recording.with_extension("names")
}

pub(super) fn list_in(folder: &Path) -> Vec<Entry> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    latest_first(files.filter_map(|file| entry(folder, file.file_name().to_str()?)).collect())
}

fn latest_first(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by(|one, other| (other.started, &other.name).cmp(&(one.started, &one.name)));
    entries
}

fn entry(folder: &Path, name: &str) -> Option<Entry> {
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || "-_. ".contains(it));
    if !is_plain || !name.ends_with(EXTENSION) {
        return None;
    }
    let path = folder.join(name);
    let file = open_plain(&path)?;
    let heading = first_line::<Heading>(&file).filter(|it| it.loupe == "log")?;
    let names = open_plain(&names_path(&path)).and_then(|file| first_line::<Names>(&file));
    let Names { host, server } = names.unwrap_or_default();
    // Before the size is read, so that the size of one that has ended is final.
    let has_ended = has_ended(&file);
    let metadata = file.metadata().ok()?;
    let last_write = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let last_write = last_write.as_micros() as u64;
    Some(Entry {
        name: name.to_owned(),
        host,
        server: server.or(heading.source).unwrap_or_else(|| name.to_owned()),
        started: heading.started.unwrap_or(last_write),
        last_write,
        bytes: metadata.len(),
        has_ended,
    })
}

fn open_plain(path: &Path) -> Option<File> {
    fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?;
    File::open(path).ok()
}

fn first_line<T: DeserializeOwned>(file: &File) -> Option<T> {
    let mut line = String::new();
    BufReader::new(file.take(FIRST_LINE_BYTES)).read_line(&mut line).ok()?;
    serde_json::from_str(line.trim_start_matches('\u{feff}')).ok()
}

/// A recorder locks its file, and the system unlocks it however the recorder ends. On Windows a
/// lock would keep readers out, so there is none.
pub(super) fn has_ended(file: &File) -> Option<bool> {
    match cfg!(unix).then(|| file.try_lock_shared())? {
        Ok(()) => Some(true),
        Err(TryLockError::WouldBlock) => Some(false),
        Err(TryLockError::Error(_)) => None,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn write(folder: &Path, name: &str, started: u64) -> PathBuf {
        let heading =
            format!(r#"{{"loupe":"log","format":2,"started":{started},"source":"node"}}"#);
        fs::write(folder.join(name), heading + "\n").unwrap();
        folder.join(name)
    }

    #[test]
    fn the_list_names_both_sides_and_tells_which_recorder_still_runs() {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "b.jsonl", 1);
        let live = write(folder.path(), "a.jsonl", 2);
        fs::write(names_path(&live), r#"{"host":"Cursor","server":"shop"}"#).unwrap();
        let recorder = File::open(live).unwrap();
        recorder.lock().unwrap();

        let entries = list_in(folder.path());
        let rows =
            entries.iter().map(|it| (&*it.name, it.host.as_deref(), &*it.server, it.has_ended));
        assert_eq!(
            rows.collect::<Vec<_>>(),
            [
                ("a.jsonl", Some("Cursor"), "shop", Some(false)),
                ("b.jsonl", None, "node", Some(true))
            ]
        );
    }

    #[test]
    fn nothing_but_a_recording_in_the_folder_is_found() {
        let outer = tempfile::tempdir().unwrap();
        let folder = outer.path().join("recordings");
        fs::create_dir_all(folder.join("folder.jsonl")).unwrap();
        let outside = write(outer.path(), "outside.jsonl", 1);
        std::os::unix::fs::symlink(&outside, folder.join("link.jsonl")).unwrap();
        fs::write(folder.join("other.jsonl"), "{}\n").unwrap();
        write(&folder, "own.jsonl", 1);

        let absolute = outside.to_str().unwrap();
        for name in ["../outside.jsonl", absolute, "link.jsonl", "folder.jsonl", "other.jsonl", ""]
        {
            assert_eq!(entry(&folder, name), None, "{name}");
        }
        assert_eq!(list_in(&folder), [entry(&folder, "own.jsonl").unwrap()]);
    }
}
