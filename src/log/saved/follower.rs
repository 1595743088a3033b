//! Reads a file that may still be growing, a whole line at a time.

use super::amendment::Amendment;
use super::line::Line;
use super::{BYTE_ORDER_MARK, Heading, Numbering, ReadError};
use crate::log::frame::FrameId;
use crate::log::store::Log;

#[derive(Default)]
pub struct Follower {
    unfinished: Vec<u8>,
    lines: usize,
    heading: Option<Heading>,
    numbering: Numbering,
}

impl Follower {
    /// Takes the file's next bytes. The log must be empty at first, and get frames from nowhere
    /// else. After an error it has the frames before the fault, and nothing more should be fed.
    pub fn feed(&mut self, mut bytes: &[u8], log: &mut Log) -> Result<(), ReadError> {
        while let Some(at) = memchr::memchr(b'\n', bytes) {
            if self.unfinished.is_empty() {
                self.read(&bytes[..at], log)?;
            } else {
                let mut line = std::mem::take(&mut self.unfinished);
                line.extend_from_slice(&bytes[..at]);
                self.read(&line, log)?;
            }
            bytes = &bytes[at + 1..];
        }
        self.unfinished.extend_from_slice(bytes);
        Ok(())
    }

    /// Says that no more will come. A last line that was cut off is noted, since a frame is lost.
    pub fn finish(&mut self, log: &mut Log) {
        let rest = std::mem::take(&mut self.unfinished);
        if self.read(&rest, log).is_err() {
            log.note(self.numbering.time, "The file ends early, in the middle of a line.");
        }
    }

    fn read(&mut self, line: &[u8], log: &mut Log) -> Result<(), ReadError> {
        self.lines += 1;
        let line = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| self.lines == 1).unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let Some(heading) = &self.heading else {
            let heading = serde_json::from_slice(line).ok().and_then(Heading::checked);
            self.heading = Some(heading.ok_or(ReadError::NoLog)??);
            return Ok(());
        };
        match serde_json::from_slice::<Line>(line) {
            Ok(line) => {
                let (id, request) = (line.frame, line.partner.filter(|it| *it < line.frame));
                self.numbering.add(line, log)?;
                if let Some(request) = request.filter(|_| heading.is_recording()) {
                    log.pair(FrameId(request), FrameId(id));
                }
            }
            Err(error) => match serde_json::from_slice::<Amendment>(line) {
                Ok(amendment) if heading.is_recording() => amendment.apply_to(log),
                Err(error) if line.starts_with(br#"{"amends""#) => return Err(self.damage(&error)),
                _ => return Err(self.damage(&error)),
            },
        }
        Ok(())
    }

    /// The parser saw only this line, and so takes it for the first.
    fn damage(&self, error: &serde_json::Error) -> ReadError {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(&*text, |it| it.0);
        ReadError::Damaged(format!("{cause} at line {} column {}", self.lines, error.column()))
    }
}
