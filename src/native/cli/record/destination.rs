//! The file that a recording goes to. Nothing that was in a file before is ever lost.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{folder, os};
use crate::log::frame::FrameId;
use crate::log::saved::RecordingWriter;
use crate::native::cli::output::tell;
use crate::native::recordings::{self, Names, names_path};
use crate::wire::limits;

const MOST_BYTES: u64 = limits::LOG_BYTES as u64;
/// Kept free for the note that says why it stops.
const LAST_NOTE_BYTES: u64 = 1 << 10;
/// How often room is made in the state folder.
const TIDY_BYTES: u64 = 8 << 20;
const MOST_SIBLINGS: u32 = 1_000;
/// A host that restarts its server may not wait for the last one to be gone.
const HANDOVER: Duration = Duration::from_millis(300);

/// Why nothing more is recorded.
#[derive(Debug)]
pub struct Stop(pub String);

impl Stop {
    pub fn about(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

pub struct Destination {
    pub path: PathBuf,
    file: File,
    bytes: u64,
    most_bytes: u64,
    /// In the state folder: the size at which to make room there again.
    tidy_at: Option<u64>,
}

enum Claim {
    /// With the number of its next frame.
    Ours(Destination, FrameId),
    InUse,
    Unfit,
}

impl Destination {
    /// That file, or else the first of `NAME-2`, `NAME-3` and so on that can be added to.
    pub fn named(wanted: &Path, heading: &[u8]) -> Result<(Self, FrameId), Stop> {
        let mut is_unfit = false;
        for number in 1..=MOST_SIBLINGS {
            let path = sibling(wanted, number);
            let mut claim = Self::claim(&path, heading);
            if number == 1 && matches!(claim, Ok(Claim::InUse)) {
                std::thread::sleep(HANDOVER);
                claim = Self::claim(&path, heading);
            }
            match claim.map_err(|error| Stop::about(&path, error))? {
                Claim::Ours(destination, first) => {
                    if is_unfit {
                        let (wanted, path) = (wanted.display(), path.display());
                        tell(&format!("mcp-loupe: cannot add to {wanted}; recording in {path}"));
                    }
                    return Ok((destination, first));
                }
                Claim::InUse => {}
                Claim::Unfit => is_unfit |= number == 1,
            }
        }
        Err(Stop::about(wanted, "it is taken, and so is every numbered name beside it"))
    }

    pub fn in_state_folder(
        started: Duration,
        source: &str,
        heading: &[u8],
    ) -> Result<(Self, FrameId), Stop> {
        let no_home = || Stop("there is no home folder; give --output FILE".to_owned());
        let folder = recordings::folder().ok_or_else(no_home)?;
        os::private_folder()
            .recursive(true)
            .create(&folder)
            .map_err(|it| Stop::about(&folder, it))?;
        let (own, first) = Self::named(&folder.join(folder::name(started, source)), heading)?;
        Ok((Self { tidy_at: Some(0), ..own }, first))
    }

    fn claim(path: &Path, heading: &[u8]) -> io::Result<Claim> {
        let existed = fs::symlink_metadata(path).is_ok();
        let Some(file) = os::open_alone(OpenOptions::new().append(true).create(true), path)? else {
            return Ok(Claim::InUse);
        };
        let metadata = file.metadata()?;
        let bytes = if metadata.is_file() { metadata.len() } else { 0 };
        let first = if bytes == 0 { Some(FrameId(0)) } else { next_frame(path, bytes)? };
        let Some(first) = first else { return Ok(Claim::Unfit) };
        if metadata.is_file() {
            os::make_private(&file);
        }
        let mut own =
            Self { path: path.to_owned(), file, bytes, most_bytes: MOST_BYTES, tidy_at: None };
        if bytes == 0 {
            own.bytes = heading.len() as u64;
            // Part of a heading would be a file that nothing opens.
            own.file.write_all(heading).inspect_err(|_| {
                _ = if existed { own.file.set_len(0) } else { fs::remove_file(path) };
            })?;
        }
        Ok(Claim::Ours(own, first))
    }

    /// Writes the lines that fit. If that is not all, says which limit is reached.
    pub fn add(&mut self, lines: &[u8]) -> Result<Option<String>, Stop> {
        let room = self.most_bytes.saturating_sub(self.bytes + LAST_NOTE_BYTES);
        if lines.len() as u64 > room {
            let end = memchr::memrchr(b'\n', &lines[..room as usize]).map_or(0, |at| at + 1);
            self.write(&lines[..end])?;
            return Ok(Some(format!("it has reached its limit of {} MiB", self.most_bytes >> 20)));
        }
        self.write(lines)?;
        if self.tidy_at.is_some_and(|due| self.bytes >= due) {
            self.tidy_at = Some(self.bytes + TIDY_BYTES);
            if !self.path.parent().is_some_and(|it| folder::make_room(it, &folder::LIMITS)) {
                return Ok(Some("recordings that are still running fill its folder".to_owned()));
            }
        }
        Ok(None)
    }

    pub fn write(&mut self, lines: &[u8]) -> Result<(), Stop> {
        self.bytes += lines.len() as u64;
        self.file.write_all(lines).map_err(|error| Stop::about(&self.path, error))
    }

    /// Only the folder's list needs them, and does without if this fails.
    pub fn save_names(&self, names: &Names) {
        if self.tidy_at.is_some()
            && let Ok(text) = serde_json::to_string(names)
        {
            // Only its first line is read, so it need never be emptied.
            let mut options = OpenOptions::new();
            let file =
                os::private_file(options.write(true).create(true)).open(names_path(&self.path));
            _ = file.and_then(|mut file| file.write_all((text + "\n").as_bytes()));
        }
    }
}

fn sibling(path: &Path, number: u32) -> PathBuf {
    if number == 1 {
        return path.to_owned();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

/// `None` unless it is a recording that ends with a whole line, and is not nearly full.
fn next_frame(path: &Path, bytes: u64) -> io::Result<Option<FrameId>> {
    if bytes > MOST_BYTES / 2 {
        return Ok(None);
    }
    let (mut file, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    let mut next = None;
    while file.read_until(b'\n', &mut line)? > 0 {
        next = RecordingWriter::next_frame(next, &line).filter(|_| line.ends_with(b"\n"));
        if next.is_none() {
            break;
        }
        line.clear();
    }
    Ok(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_its_limit_a_file_takes_the_whole_lines_that_fit() {
        let folder = tempfile::tempdir().unwrap();
        let (own, _) = Destination::named(&folder.path().join("a"), b"heading\n").unwrap();
        let mut own = Destination { most_bytes: LAST_NOTE_BYTES + 20, ..own };
        assert_eq!(own.add(b"one\n").unwrap(), None);
        assert!(own.add(b"two\nthree\n").unwrap().unwrap().contains("its limit"));
        assert_eq!(fs::read_to_string(own.path).unwrap(), "heading\none\ntwo\n");
    }
}
