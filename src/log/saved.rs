//! A log as a file of JSON lines: a heading, then one line a frame. Both ways go a slice at a
//! time, so that the page stays alive. A recording is such a file that is only ever added to.

mod amendment;
mod export;
mod follower;
mod line;
#[cfg(not(target_arch = "wasm32"))]
mod recording;

use std::slice::Chunks;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::de::{SliceRead, StreamDeserializer};

#[cfg(any(test, target_arch = "wasm32", feature = "internals"))]
pub use self::export::Export;
#[cfg(not(target_arch = "wasm32"))]
pub use self::export::{learn_exchange, learn_session_id};
pub use self::follower::Follower;
use self::line::Line;
#[cfg(not(target_arch = "wasm32"))]
pub use self::recording::RecordingWriter;
use super::frame::Kind;
use super::store::Log;
use crate::wire::limits;

const FORMAT: u32 = 2;
/// An export needs nothing that came later, so an older Loupe opens it too.
const EXPORT_FORMAT: u32 = 1;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const STEP_BYTES: usize = 128 << 10;
/// Each costs some hundreds of bytes.
const MOST_GAPS: usize = 500_000;
/// Far from where ids would overflow.
const LAST_ID: u32 = u32::MAX / 2;

#[derive(Serialize, Deserialize)]
struct Heading {
    loupe: String,
    format: u32,
    /// With those that gaps stand for.
    #[serde(skip_serializing_if = "Option::is_none")]
    frames: Option<u32>,
    /// Of a recording: microseconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    started: Option<u64>,
    /// Of a recording: the server's program or origin.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl Heading {
    /// `None` if it is not a log's.
    fn checked(self) -> Option<Result<Self, ReadError>> {
        if self.loupe != "log" {
            return None;
        }
        Some(if self.format > FORMAT { Err(ReadError::Newer(self.format)) } else { Ok(self) })
    }

    fn is_recording(&self) -> bool {
        self.format > EXPORT_FORMAT
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(
        "it is a log of format {0}, from a newer Loupe. This one reads formats up to {FORMAT}."
    )]
    Newer(u32),
    #[error("the log is damaged: {0}.")]
    Damaged(String),
    #[error("it is neither a recording nor an exported log.")]
    NoLog,
    #[error("the log is damaged: frame {0} is out of order.")]
    OutOfOrder(u32),
    #[error("the log has more than {MOST_GAPS} gaps.")]
    TooManyGaps,
}

/// Reads a whole file. Of a recording, that is all up to its last newline.
pub struct Reader<'a> {
    rest: Rest<'a>,
    log: Log,
}

enum Rest<'a> {
    /// An editor may have spread its lines over several.
    Export {
        lines: StreamDeserializer<'a, SliceRead<'a>, Line>,
        promised: u32,
        numbering: Numbering,
    },
    Recording(Chunks<'a, u8>, Follower),
}

impl<'a> Reader<'a> {
    /// `None` for a file that is no saved log.
    pub fn new(file: &'a [u8]) -> Option<Result<Self, ReadError>> {
        let file = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
        let mut source = serde_json::Deserializer::from_slice(file);
        let heading = Heading::deserialize(&mut source).ok()?.checked()?;
        Some(heading.map(|heading| {
            let rest = if heading.is_recording() {
                Rest::Recording(file.chunks(2 * STEP_BYTES), Follower::default())
            } else {
                let (lines, promised) = (source.into_iter(), heading.frames.unwrap_or(0));
                Rest::Export { lines, promised, numbering: Numbering::default() }
            };
            // Masks may be longer than what they replace, and a full log must still fit.
            Self { rest, log: Log::with_limit(2 * limits::LOG_BYTES) }
        }))
    }

    /// Does a few milliseconds of work. Gives the log when the file has been read.
    pub fn step(&mut self) -> Result<Option<Log>, ReadError> {
        let log = &mut self.log;
        match &mut self.rest {
            Rest::Recording(chunks, follower) => match chunks.next() {
                Some(chunk) => follower.feed(chunk, log)?,
                None => {
                    follower.finish(log);
                    return Ok(Some(std::mem::take(log)));
                }
            },
            Rest::Export { lines, promised, numbering } => {
                let start = lines.byte_offset();
                while lines.byte_offset() - start < 2 * STEP_BYTES {
                    let Some(line) = lines.next() else {
                        numbering.note_lost_end(*promised, log);
                        return Ok(Some(std::mem::take(log)));
                    };
                    numbering.add(line.map_err(|it| ReadError::Damaged(it.to_string()))?, log)?;
                }
            }
        }
        Ok(None)
    }
}

/// Gives each frame the number that it has in the file.
#[derive(Default)]
struct Numbering {
    gaps: usize,
    time: Duration,
}

impl Numbering {
    fn add(&mut self, line: Line, log: &mut Log) -> Result<(), ReadError> {
        let missing = line.frame.checked_sub(log.next_id().0);
        let missing = missing.filter(|_| line.frame.saturating_add(line.dropped) <= LAST_ID);
        self.time = Duration::from_micros(line.time);
        // Someone may have deleted lines before sharing the file.
        if let missing @ 1.. = missing.ok_or(ReadError::OutOfOrder(line.frame))? {
            self.add_gap(missing, log)?;
        }
        if line.kind == Kind::Gap {
            return self.add_gap(line.dropped, log);
        }
        line.add_to(log);
        Ok(())
    }

    fn add_gap(&mut self, count: u32, log: &mut Log) -> Result<(), ReadError> {
        self.gaps += 1;
        log.push_gap(self.time, count);
        if self.gaps > MOST_GAPS { Err(ReadError::TooManyGaps) } else { Ok(()) }
    }

    fn note_lost_end(&self, promised: u32, log: &mut Log) {
        if let missing @ 1.. = promised.saturating_sub(log.next_id().0) {
            log.note(self.time, &format!("The file ends early. Frames missing: {missing}."));
        }
    }
}

#[cfg(test)]
mod tests;
