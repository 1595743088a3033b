//! The stdio transport: a process, its two outputs and its end.

use std::time::Duration;

use super::inbound::Arrival;
use super::{Channel, Error, Session, Ticket, Timeouts, Timer};
use crate::log::frame::{Frame, Kind};
use crate::wire::flaw::Flaw;
use crate::wire::json::Json;
use crate::wire::lines::{Line, Lines};
use crate::wire::seam::{Command, Ending, Event, Launch, StreamId};

/// How much of the end of stderr an error quotes.
const STDERR_TAIL_BYTES: usize = 2048;
const STDERR_FLUSH: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Process {
    stdout: Lines,
    stderr: Lines,
    stderr_tail: Vec<u8>,
    is_flush_due: bool,
    /// Waits for its end.
    stopper: Option<Ticket>,
}

impl Session {
    pub fn start_process(&mut self, launch: Launch) {
        let stream = self.new_stream();
        self.channel = Channel::Stdio(stream);
        self.processes.insert(stream.0, Process::default());
        self.commands.push_back(Command::Spawn { stream, launch });
    }

    pub(super) fn stop_process(&mut self, stream: StreamId, ticket: Ticket, timeouts: Timeouts) {
        self.wait(ticket, timeouts, None, None);
        self.processes.entry(stream.0).and_modify(|process| process.stopper = Some(ticket));
        self.commands.push_back(Command::Close { stream });
    }

    pub(super) fn on_process_event(&mut self, mut process: Process, event: Event) {
        let stream = match event {
            Event::Data { stream, bytes } => {
                process.stdout.feed(&bytes, |line| match line {
                    Line::Whole(raw) => self.receive(raw, without_ending(raw), Arrival::default()),
                    Line::Oversized(sample) => self.receive_oversized(sample, Arrival::default()),
                });
                stream
            }
            Event::Stderr { stream, bytes } => {
                let tail = &mut process.stderr_tail;
                tail.extend_from_slice(&bytes[bytes.len().saturating_sub(STDERR_TAIL_BYTES)..]);
                tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
                process.stderr.feed(&bytes, |line| match line {
                    Line::Whole(raw) => self.record_stderr(raw, Arrival::default()),
                    Line::Oversized(sample) => {
                        self.record_stderr(sample, Arrival::default().with(Flaw::TooLarge));
                    }
                });
                if process.stderr.held() > 0 && !std::mem::replace(&mut process.is_flush_due, true)
                {
                    self.after(STDERR_FLUSH, Timer::FlushStderr(stream));
                }
                stream
            }
            Event::Head { stream, .. } => stream,
            Event::End { stream, ending } => return self.on_process_end(stream, process, ending),
        };
        self.processes.insert(stream.0, process);
    }

    pub(super) fn flush_stderr(&mut self, stream: StreamId) {
        let Some(process) = self.processes.get_mut(&stream.0) else { return };
        process.is_flush_due = false;
        let rest = process.stderr.take_rest();
        self.record_stderr(&rest, Arrival::default());
    }

    /// Whether the running process has lately written this on stderr.
    pub fn stderr_mentions(&self, text: &str) -> bool {
        self.running().is_some_and(|it| String::from_utf8_lossy(&it.stderr_tail).contains(text))
    }

    /// An answer without its newline would otherwise look like silence.
    pub(super) fn note_unfinished_line(&self) {
        if let Some(held @ 1..) = self.running().map(|process| process.stdout.held()) {
            self.note(&format!("{held} bytes on stdout have no newline after them yet"));
        }
    }

    fn running(&self) -> Option<&Process> {
        let Channel::Stdio(stream) = self.channel else { return None };
        self.processes.get(&stream.0)
    }

    fn record_stderr(&self, raw: &[u8], arrival: Arrival) {
        if !raw.is_empty() {
            self.record(arrival.frame(Kind::Stderr, raw, without_ending(raw)));
        }
    }

    fn on_process_end(&mut self, stream: StreamId, mut process: Process, ending: Ending) {
        let rest = process.stdout.take_rest();
        if !rest.is_empty() {
            // It is not the server's fault when we stop it in mid-line.
            let mut arrival = Arrival::default();
            arrival.flaws.add_if(process.stopper.is_none(), Flaw::Truncated);
            self.record(arrival.frame(Kind::Stray, &rest, &rest));
        }
        self.record_stderr(&process.stderr.take_rest(), Arrival::default());
        let (text, error) = match ending {
            Ending::Exited(exit) => {
                let stderr = String::from_utf8_lossy(&process.stderr_tail).trim().to_owned();
                (format!("The server {exit}"), Error::Exited { exit, stderr })
            }
            Ending::Failed(error) => (error.message.clone(), Error::Route(error)),
            Ending::Complete => ("The server exited".to_owned(), Error::Closed),
        };
        let frame = Arrival::default().frame(Kind::Exit, text.as_bytes(), text.as_bytes());
        self.record(Frame { failed: process.stopper.is_none(), ..frame });
        if let Some(ticket) = process.stopper {
            self.finish(ticket, Ok(Json::null()), None);
        }
        if matches!(self.channel, Channel::Stdio(current) if current == stream) {
            self.lose(error);
        }
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
