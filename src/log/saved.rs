//! A log as a file of JSON lines: a heading, then one line a frame. Both ways go a slice at a
//! time, so that the page stays alive.

mod export;
mod line;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::de::{SliceRead, StreamDeserializer};

#[cfg(any(test, target_arch = "wasm32", feature = "internals"))]
pub use self::export::Export;
#[cfg(not(target_arch = "wasm32"))]
pub use self::export::{learn_exchange, learn_session_id};
use self::line::Line;
use super::frame::Kind;
use super::store::Log;
use crate::wire::limits;

const FORMAT: u32 = 1;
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
    #[serde(default)]
    frames: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is a log of format {0}, from a newer Loupe. This one reads format {FORMAT}.")]
    Newer(u32),
    #[error("the log is damaged: {0}.")]
    Damaged(#[from] serde_json::Error),
    #[error("the log is damaged: frame {0} is out of order.")]
    OutOfOrder(u32),
    #[error("the log has more than {MOST_GAPS} gaps.")]
    TooManyGaps,
}

pub struct Reader<'a> {
    lines: StreamDeserializer<'a, SliceRead<'a>, Line>,
    promised: u32,
    log: Log,
    gaps: usize,
    time: Duration,
}

impl<'a> Reader<'a> {
    /// `None` for a file that is no saved log.
    pub fn new(file: &'a [u8]) -> Option<Result<Self, ReadError>> {
        let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        let mut source = serde_json::Deserializer::from_slice(file);
        let heading = Heading::deserialize(&mut source).ok().filter(|it| it.loupe == "log")?;
        if heading.format > FORMAT {
            return Some(Err(ReadError::Newer(heading.format)));
        }
        // Masks may be longer than what they replace, and a full log must still fit.
        let log = Log::with_limit(2 * limits::LOG_BYTES);
        let (lines, promised) = (source.into_iter(), heading.frames);
        Some(Ok(Self { lines, promised, log, gaps: 0, time: Duration::ZERO }))
    }

    /// Does a few milliseconds of work. Gives the log when the file has been read.
    pub fn step(&mut self) -> Result<Option<Log>, ReadError> {
        let start = self.lines.byte_offset();
        while self.lines.byte_offset() - start < 2 * STEP_BYTES {
            let Some(line) = self.lines.next() else { return Ok(Some(self.finish())) };
            self.add(line?)?;
        }
        Ok(None)
    }

    fn add(&mut self, line: Line) -> Result<(), ReadError> {
        let missing = line.frame.checked_sub(self.log.next_id().0);
        let missing = missing.filter(|_| line.frame.saturating_add(line.dropped) <= LAST_ID);
        self.time = Duration::from_micros(line.time);
        // Someone may have deleted lines before sharing the file.
        if let missing @ 1.. = missing.ok_or(ReadError::OutOfOrder(line.frame))? {
            self.add_gap(missing)?;
        }
        if line.kind == Kind::Gap {
            return self.add_gap(line.dropped);
        }
        line.add_to(&mut self.log);
        Ok(())
    }

    fn add_gap(&mut self, count: u32) -> Result<(), ReadError> {
        self.gaps += 1;
        self.log.push_gap(self.time, count);
        if self.gaps > MOST_GAPS { Err(ReadError::TooManyGaps) } else { Ok(()) }
    }

    fn finish(&mut self) -> Log {
        if let missing @ 1.. = self.promised.saturating_sub(self.log.next_id().0) {
            self.log.note(self.time, &format!("The file ends early. Frames missing: {missing}."));
        }
        std::mem::take(&mut self.log)
    }
}

#[cfg(test)]
mod tests;
