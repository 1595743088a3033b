//! Makes frames of the pieces in the queue.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use super::exchanges::Exchanges;
use super::queue::{Piece, Stream};
use crate::config::target::Address;
use crate::log::frame::{Direction, FrameId};
use crate::log::store::{Log, SharedLog};
use crate::native::recordings::Names;
use crate::protocol::meta;
use crate::recorder::{Recorded, Recorder, StdioRecording, Unreadable};
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::json;

const MOST_SUSPECTS: usize = 64;
/// A flood must not use up the numbers that a file may have.
const LAST_LOST_FRAME: usize = 1 << 30;

pub struct Observer {
    pub log: SharedLog,
    pub reading: Reading,
    recorder: Recorder,
    process: Option<StdioRecording>,
    /// Those of the process whose next bytes are the end of a line that was lost.
    mid_line: Vec<Stream>,
    exchanges: Exchanges,
}

impl Observer {
    pub fn new(first: FrameId, server: &Address) -> Self {
        let log = Rc::new(RefCell::new(Log::journaled(first)));
        let recorder = Recorder::new(log.clone());
        let url = if let Address::Url(endpoint) = server { &*endpoint.url } else { "" };
        Self {
            reading: Reading::default(),
            process: url.is_empty().then(|| StdioRecording::new(&recorder)),
            mid_line: Vec::new(),
            exchanges: Exchanges::new(log.clone(), url),
            recorder,
            log,
        }
    }

    pub fn observe(&mut self, time: Duration, piece: Piece) {
        self.recorder.set_time(time);
        let Self { exchanges, reading, .. } = self;
        exchanges.now = time;
        match piece {
            Piece::Request(number, request, body) => {
                exchanges.open(number, *request, &body, reading)
            }
            Piece::Head(number, head) => exchanges.head(number, *head),
            Piece::Data(Stream::Response(number), bytes) => exchanges.data(number, bytes, reading),
            Piece::Resumed { stream: Stream::Response(number), is_mid_message } => {
                exchanges.resume(number, is_mid_message);
            }
            Piece::End(number, ending) => exchanges.end(number, ending, reading),
            Piece::Data(stream, bytes) => self.feed(stream, &bytes),
            Piece::Resumed { stream, is_mid_message } => self.resume(stream, is_mid_message),
            Piece::StdinClosed => self.process.iter_mut().for_each(StdioRecording::end_stdin),
            Piece::Exited { description, was_stopped } => {
                if let Some(process) = self.process.take() {
                    process.end(&description, was_stopped);
                }
            }
            Piece::Lost { frames, bytes } => self.lose(time, frames, bytes),
            Piece::Note(text) => _ = self.log.borrow_mut().note(time, &text),
        }
    }

    pub fn pause(&mut self) {
        if let Some(process) = &mut self.process {
            process.pause(&mut |it| self.reading.read(&self.recorder, it));
            process.flush_stderr();
        }
        self.exchanges.pause(&mut self.reading);
    }

    /// Logs what has come of the streams that are still open.
    pub fn end(&mut self) {
        self.process = None;
        self.exchanges.abort();
    }

    fn feed(&mut self, stream: Stream, mut bytes: &[u8]) {
        let Some(process) = &mut self.process else { return };
        if self.mid_line.contains(&stream) {
            let Some(end) = memchr::memchr(b'\n', bytes) else { return };
            bytes = &bytes[end + 1..];
            self.mid_line.retain(|it| *it != stream);
        }
        let consume = &mut |it: Recorded| self.reading.read(&self.recorder, it);
        match stream {
            Stream::Stdin => process.feed(Direction::Out, bytes, consume),
            Stream::Stderr => process.feed_stderr(bytes),
            _ => process.feed(Direction::In, bytes, consume),
        }
    }

    fn resume(&mut self, stream: Stream, is_mid_line: bool) {
        self.mid_line.retain(|it| *it != stream);
        self.mid_line.extend(is_mid_line.then_some(stream));
        match (&mut self.process, stream) {
            (None, _) => {}
            (Some(process), Stream::Stdin) => process.forget_line(Direction::Out),
            (Some(process), Stream::Stderr) => process.flush_stderr(),
            (Some(process), _) => process.forget_line(Direction::In),
        }
    }

    fn lose(&mut self, time: Duration, frames: usize, bytes: usize) {
        self.recorder.miss_messages();
        self.exchanges.has_missed = true;
        let mut log = self.log.borrow_mut();
        let numbers_left = LAST_LOST_FRAME.saturating_sub(log.next_id().0 as usize);
        log.push_gap(time, frames.min(numbers_left) as u32);
        let text = format!(
            "Loupe could not write as fast as the traffic came, and passed {bytes} bytes on \
             unrecorded. The gap's number of frames is an estimate."
        );
        log.note(time, &text);
    }
}

/// What is taken from the messages, apart from their frames.
#[derive(Default)]
pub struct Reading {
    pub names: Names,
    /// Stray lines that look like the answer to a request, unless a proper one follows.
    suspects: VecDeque<(FrameId, Unreadable)>,
}

impl Reading {
    pub fn read(&mut self, recorder: &Recorder, recorded: Recorded) {
        match recorded {
            Recorded::Message { envelope, answers, .. } => {
                let Names { host, server } = &mut self.names;
                match envelope.shape {
                    Shape::Request if host.is_none() => {
                        *host = name_in(envelope, "clientInfo", meta::CLIENT_INFO);
                    }
                    Shape::Result if server.is_none() => {
                        *server = name_in(envelope, "serverInfo", meta::SERVER_INFO);
                    }
                    _ => {}
                }
                let cleared = self.suspects.iter().filter(|it| Some(it.0) == answers);
                cleared.for_each(|(_, lines)| recorder.take_for_log(*lines));
            }
            Recorded::Unreadable { message, answers: Some(request) } if message.may_be_log => {
                self.suspects.push_front((request, message));
                self.suspects.truncate(MOST_SUSPECTS);
            }
            _ => {}
        }
    }
}

fn name_in(envelope: &Envelope, member: &str, meta_member: &str) -> Option<String> {
    let params = json::mentions(envelope.text, member).then(|| envelope.params())??;
    let identity = params.object(member).or_else(|| params.object("_meta")?.object(meta_member))?;
    Some(identity.string("name").filter(|name| !name.is_empty())?.into_owned())
}

#[cfg(test)]
mod tests;
