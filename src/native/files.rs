//! Reads the user's files, and replaces them whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::server_args::read_past;
use crate::wire::file::{WriteError, check_size};
use crate::wire::limits::TESTS_FILE_BYTES;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The text, byte for byte, or `None` if there is no such file. Errors leave out the path.
pub fn read_text(path: &Path) -> Result<Option<String>, String> {
    let Some(bytes) = read_bytes(path)? else { return Ok(None) };
    check_text(&bytes)?;
    String::from_utf8(bytes).map(Some).map_err(|error| error.to_string())
}

/// Writes `new` only if the file still holds `old`, or with `None`, does not exist.
pub fn replace_if(path: &Path, old: Option<&str>, new: &str) -> Result<(), WriteError> {
    static RENAMING: Mutex<()> = Mutex::new(());
    let failed = |error: io::Error| WriteError::Failed(format!("it cannot be written: {error}"));
    // What is written must be readable again.
    check_text(new.as_bytes()).map_err(WriteError::Failed)?;
    let existing = regular_file(path).map_err(WriteError::Failed)?;
    if existing.as_ref().is_some_and(|existing| is_read_only(path, existing)) {
        return Err(WriteError::Failed("it is read-only".into()));
    }
    let draft = Draft::write(path, existing, new.as_bytes()).map_err(failed)?;
    // Or two of our threads could both find the old text.
    let _turn = RENAMING.lock();
    if read_bytes(path).map_err(WriteError::Failed)?.as_deref() != old.map(str::as_bytes) {
        return Err(WriteError::Changed);
    }
    draft.rename().map_err(failed)
}

pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device, a pipe or a stream that is already open must be written to, not replaced.
    let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|it| path.starts_with(it));
    if is_stream || existing.as_ref().is_some_and(|it| !it.is_file()) {
        return fs::write(path, bytes);
    }
    Draft::write(path, existing, bytes)?.rename()
}

/// Where a path leads through symbolic links, even if no file is there yet.
pub fn real_path(path: &Path) -> PathBuf {
    let mut path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    match (path.parent().map(fs::canonicalize), path.file_name()) {
        (Some(Ok(folder)), Some(name)) => folder.join(name),
        _ => path,
    }
}

/// Asked before a file is opened, since opening a pipe would wait for its writer.
pub fn regular_file(path: &Path) -> Result<Option<Metadata>, String> {
    match fs::metadata(path) {
        Ok(found) if found.is_file() => Ok(Some(found)),
        Ok(found) if found.is_dir() => Err("it is a folder".into()),
        Ok(_) => Err("it is not a regular file".into()),
        Err(error) => none_if_missing(&error),
    }
}

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, String> {
    if regular_file(path)?.is_none() {
        return Ok(None);
    }
    read_past(path, TESTS_FILE_BYTES).map(Some).or_else(|error| none_if_missing(&error))
}

fn none_if_missing<T>(error: &io::Error) -> Result<Option<T>, String> {
    match error.kind() {
        io::ErrorKind::NotFound => Ok(None),
        _ => Err(format!("it cannot be read: {error}")),
    }
}

fn check_text(bytes: &[u8]) -> Result<(), String> {
    check_size(bytes.len())?;
    let valid = str::from_utf8(bytes).map_or_else(|error| error.valid_up_to(), str::len);
    // Without a byte-order mark, only its zero bytes may tell UTF-16 from UTF-8.
    let good = memchr::memchr(0, &bytes[..valid]).unwrap_or(valid);
    if good < bytes.len() {
        let line = 1 + memchr::memchr_iter(b'\n', &bytes[..good]).count();
        return Err(format!("line {line} is not UTF-8 text; save the file as UTF-8"));
    }
    Ok(())
}

/// A rename asks only for the folder's permission, so it would replace such a file.
fn is_read_only(path: &Path, existing: &Metadata) -> bool {
    let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    existing.permissions().readonly()
        || File::options().write(true).open(path).is_err_and(is_denied)
}

/// A file's next contents, beside it. It is removed unless it takes the file's place.
struct Draft {
    path: PathBuf,
    target: PathBuf,
}

impl Draft {
    fn write(path: &Path, existing: Option<Metadata>, bytes: &[u8]) -> io::Result<Self> {
        // A symbolic link stays one.
        let target = real_path(path);
        let number = getrandom::u32().map_err(|error| io::Error::other(error.to_string()))?;
        // `--watch` ignores this ending.
        let path = target.with_added_extension(format!("{number:08x}.tmp"));
        let mut file = File::create_new(&path)?;
        let draft = Self { path, target };
        if let Some(existing) = existing {
            keep_owner(&file, &existing);
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(draft)
    }

    fn rename(self) -> io::Result<()> {
        fs::rename(&self.path, &self.target)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Where that is allowed. Root in a container would otherwise take the file from its user.
#[cfg(unix)]
fn keep_owner(file: &File, existing: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, Some(existing.uid()), Some(existing.gid()));
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &Metadata) {}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        (folder, path)
    }

    #[test]
    fn only_the_text_that_was_read_is_replaced() {
        let (folder, path) = scratch();
        assert_eq!(read_text(&path), Ok(None));
        assert_eq!(replace_if(&path, Some(""), "a"), Err(WriteError::Changed));
        assert_eq!(replace_if(&path, None, ""), Ok(()));
        assert_eq!(replace_if(&path, None, "a"), Err(WriteError::Changed));
        assert_eq!(replace_if(&path, Some(""), "\u{feff}é\r\n"), Ok(()));
        assert_eq!(replace_if(&path, Some("é\n"), "a"), Err(WriteError::Changed));
        assert_eq!(read_text(&path), Ok(Some("\u{feff}é\r\n".into())));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn one_of_many_writers_wins() {
        let (_folder, path) = scratch();
        let write = |text: &'static str| replace_if(&path, None, text).map(|()| text.to_owned());
        let winners: Vec<_> = std::thread::scope(|scope| {
            let writers = ["a", "b", "c", "d"].map(|text| scope.spawn(move || write(text)));
            writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
        });
        assert_eq!(winners, [read_text(&path).unwrap().unwrap()]);
    }

    #[test]
    fn what_is_not_text_is_named() {
        let (folder, path) = scratch();
        assert_eq!(read_text(folder.path()), Err("it is a folder".into()));
        for (bytes, cause) in [
            (&b"a\r\nb\n\xe9"[..], "line 3 is not UTF-8"),
            (b"\xff\xfe{\0", "line 1 is not UTF-8"),
            (b"{\0\n\0\xe9\0", "line 1 is not UTF-8"),
            (&vec![b' '; TESTS_FILE_BYTES + 1], "too large"),
        ] {
            fs::write(&path, bytes).unwrap();
            assert!(read_text(&path).unwrap_err().contains(cause), "{cause}");
            assert_eq!(replace_if(&path, None, "a"), Err(WriteError::Changed));
        }
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_are_kept() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let (folder, path) = scratch();
        let link = folder.path().join("link");
        symlink("a.json", &link).unwrap();
        assert_eq!(replace_if(&link, None, "a"), Ok(()));
        fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
        assert_eq!(replace_if(&link, Some("a"), "b"), Ok(()));
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
        fs::set_permissions(&path, PermissionsExt::from_mode(0o440)).unwrap();
        let refusal = WriteError::Failed("it is read-only".into());
        assert_eq!(replace_if(&link, Some("b"), "c"), Err(refusal));
        assert!(link.is_symlink());
        assert_eq!(read_text(&path), Ok(Some("b".into())));
    }
}
