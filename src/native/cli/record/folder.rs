//! Names the recordings in the state folder, and keeps it within its limits.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::queue::now;
use crate::native::recordings::{EXTENSION, list_in, names_path};
use crate::wire::calendar;
use crate::wire::recording::Entry;

const DAY: Duration = Duration::from_secs(86_400);

pub struct Limits {
    bytes: u64,
    count: usize,
    age: Duration,
}

pub const LIMITS: Limits = Limits { bytes: 1 << 30, count: 500, age: DAY.saturating_mul(30) };

/// `2026-12-25T17-05-00Z-node-server-js-4711.jsonl`
pub fn name(started: Duration, source: &str) -> String {
    let source = source.rsplit("://").next().unwrap_or_default();
    let words = source.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut source = words.collect::<Vec<_>>().join("-");
    source.truncate(40);
    let time = calendar::timestamp(started).replace(':', "-");
    format!("{time}-{source}-{}{EXTENSION}", std::process::id())
}

/// Removes recordings that have ended, the longest unused first. False if it is still too large.
pub fn make_room(folder: &Path, limits: &Limits) -> bool {
    let mut entries = list_in(folder);
    entries.sort_by_key(|entry| entry.last_write);
    let (mut bytes, mut count) = (entries.iter().map(|it| it.bytes).sum::<u64>(), entries.len());
    for Entry { name, last_write, bytes: size, has_ended, .. } in entries {
        let (path, age) =
            (folder.join(name), now().saturating_sub(Duration::from_micros(last_write)));
        let is_due = bytes > limits.bytes || count > limits.count || age > limits.age;
        // Windows refuses to remove the file of a recorder that runs.
        if is_due
            && has_ended.unwrap_or(cfg!(windows) || age > DAY)
            && fs::remove_file(&path).is_ok()
        {
            _ = fs::remove_file(names_path(&path));
            (bytes, count) = (bytes - size, count - 1);
        }
    }
    bytes <= limits.bytes
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::File;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn the_oldest_go_first_and_neither_a_running_one_nor_another_file() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str, days: u32| {
            fs::write(folder.path().join(name), format!("{text:99}\n")).unwrap();
            let file = File::open(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::now() - DAY * days).unwrap();
            file
        };
        let heading = r#"{"loupe":"log","format":2}"#;
        let running = write("running.jsonl", heading, 50);
        running.lock().unwrap();
        for (name, days) in [("a.jsonl", 40), ("b.jsonl", 3), ("c.jsonl", 2), ("d.jsonl", 1)] {
            write(name, heading, days);
        }
        write("a.names", "{}", 40);
        write("other.jsonl", "{}", 90);
        let left = |limits: Limits| {
            let fits = make_room(folder.path(), &limits);
            let files = fs::read_dir(folder.path()).unwrap();
            let mut names: Vec<_> =
                files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
            names.sort();
            (fits, names.join(" ").replace(EXTENSION, ""))
        };
        assert_eq!(left(LIMITS), (true, "b c d other running".into()));
        assert_eq!(left(Limits { count: 3, ..LIMITS }), (true, "c d other running".into()));
        assert_eq!(left(Limits { bytes: 250, ..LIMITS }), (true, "d other running".into()));
        assert_eq!(left(Limits { bytes: 50, ..LIMITS }), (false, "other running".into()));
    }
}
