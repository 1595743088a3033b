//! A log as a file of JSON lines: a heading, then one line a frame. Both ways go a slice at a
//! time, so that the page stays alive.

mod line;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::de::{SliceRead, StreamDeserializer};
use url::form_urlencoded;

use self::line::Line;
use super::frame::{Exchange, FrameId, Kind};
use super::redact::Secrets;
use super::store::Log;
use crate::protocol::headers::SESSION_ID;
use crate::wire::limits;

const FORMAT: u32 = 1;
const STEP_BYTES: usize = 128 << 10;
const FRAME_COST: usize = 150;
const MOST_GAPS: usize = 1_000;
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

/// Writes the frames that a log has now, without its credentials. The log may go on growing.
pub struct Writer {
    secrets: Secrets,
    /// A first pass finds the credentials, since one may be used before it is named.
    is_learning: bool,
    next: FrameId,
    end: FrameId,
}

impl Writer {
    pub fn new(log: &Log) -> Self {
        Self {
            secrets: log.secrets.clone(),
            is_learning: true,
            next: FrameId(0),
            end: log.next_id(),
        }
    }

    /// Does a few milliseconds of work, and may add to `file`. Returns whether that was all.
    pub fn step(&mut self, log: &Log, file: &mut Vec<u8>) -> bool {
        let mut read = 0;
        for (id, frame) in log.frames_from(self.next).take_while(|(id, _)| *id < self.end) {
            if read > STEP_BYTES {
                return false;
            }
            read += frame.body.len() + FRAME_COST;
            self.next = FrameId(id.0 + 1);
            if self.is_learning {
                self.secrets.add_named_in(frame.body);
                if let Some(exchange) = frame.exchange.and_then(|_| log.exchange(id)) {
                    self.secrets.add_exchange(exchange);
                    add_session(&mut self.secrets, exchange);
                }
            } else if frame.kind == Kind::Gap {
                write(file, &Line::gap(id, frame.time, log.gap_size(id).min(self.end.0 - id.0)));
            } else {
                write(file, &Line::of(log, id, &frame, self.end, &self.secrets));
            }
        }
        if !self.is_learning {
            return true;
        }
        (self.is_learning, self.next) = (false, FrameId(0));
        write(file, &Heading { loupe: "log".to_owned(), format: FORMAT, frames: self.end.0 });
        false
    }
}

fn write(file: &mut Vec<u8>, line: &impl Serialize) {
    // Plain data cannot fail to go into a vector.
    _ = serde_json::to_writer(&mut *file, line);
    file.push(b'\n');
}

/// On a server without authorization, a session's id is all that it takes to act in it.
fn add_session(secrets: &mut Secrets, exchange: &Exchange) {
    let headers = exchange.head.iter().map(|head| &head.headers).chain([&exchange.request.headers]);
    headers
        .filter_map(|headers| headers.get(SESSION_ID))
        .for_each(|id| secrets.add_setting("", id));
    let query = exchange.request.url.split_once('?').map_or("", |(_, query)| query);
    for (name, id) in form_urlencoded::parse(query.as_bytes()) {
        if name.to_ascii_lowercase().starts_with("session") {
            secrets.add_setting("", &id);
        }
    }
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
