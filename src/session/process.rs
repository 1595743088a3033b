//! The stdio transport: a process, its two outputs and its end.

use std::time::Duration;

use super::unreadable::PIPE_PAUSE;
use super::{Channel, Error, OperationId, Session, Timeouts, Timer};
use crate::log::frame::Direction;
use crate::recorder::StdioRecording;
use crate::wire::json::Json;
use crate::wire::limits;
use crate::wire::seam::{Command, Ending, Event, Launch, StreamId};

/// How much of the end of stderr an error quotes.
const STDERR_TAIL_BYTES: usize = 2048;
const STDERR_FLUSH: Duration = Duration::from_millis(200);

pub struct Process {
    recording: StdioRecording,
    stderr_tail: Vec<u8>,
    is_flush_due: bool,
    /// Set once we have asked it to stop.
    closing: Option<OperationId>,
}

impl Session {
    pub fn start_process(&mut self, launch: Launch) {
        let stream = self.new_stream();
        self.channel = Channel::Stdio(stream);
        let recording = StdioRecording::new(&self.recorder);
        let (stderr_tail, is_flush_due, closing) = Default::default();
        self.processes.insert(stream.0, Process { recording, stderr_tail, is_flush_due, closing });
        self.commands.push_back(Command::Spawn { stream, launch });
    }

    pub(super) fn stop_process(
        &mut self,
        stream: StreamId,
        operation: OperationId,
        timeouts: Timeouts,
    ) {
        self.wait(operation, timeouts, None, None);
        self.processes.entry(stream.0).and_modify(|process| process.closing = Some(operation));
        self.commands.push_back(Command::Close { stream });
    }

    /// Gives up on a process that does not report its end.
    pub(super) fn abort_process(&mut self, closing: OperationId) {
        if let Some(process) = self.processes.values_mut().find(|it| it.closing == Some(closing)) {
            process.recording.abort();
        }
    }

    pub(super) fn on_process_event(&mut self, mut process: Process, event: Event) {
        let stream = match event {
            Event::Data { stream, bytes } => {
                process.recording.feed(Direction::In, &bytes, &mut |it| self.on_recorded(it, None));
                self.watch_for_pause(
                    stream,
                    process.recording.is_unfinished().then_some(PIPE_PAUSE),
                );
                stream
            }
            Event::Stderr { stream, bytes } => {
                let tail = &mut process.stderr_tail;
                tail.extend_from_slice(&bytes[bytes.len().saturating_sub(STDERR_TAIL_BYTES)..]);
                tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
                process.recording.feed_stderr(&bytes);
                if !bytes.ends_with(b"\n") && !std::mem::replace(&mut process.is_flush_due, true) {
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
        process.recording.flush_stderr();
    }

    pub(super) fn on_stdout_pause(&mut self, stream: StreamId) {
        let Some(mut process) = self.processes.remove(&stream.0) else { return };
        process.recording.pause(&mut |it| self.on_recorded(it, None));
        self.processes.insert(stream.0, process);
    }

    /// Whether the running process has lately written this on stderr.
    pub fn stderr_mentions(&self, text: &str) -> bool {
        self.running().is_some_and(|it| String::from_utf8_lossy(&it.stderr_tail).contains(text))
    }

    /// An answer without its newline would otherwise look like silence.
    pub(super) fn note_unfinished_line(&self) {
        if let Some(line @ [_, ..]) = self.running().map(|it| it.recording.unfinished_line()) {
            let (count, start) = (line.len(), line.len().min(limits::OVERSIZED_SAMPLE_BYTES));
            let start = String::from_utf8_lossy(&line[..start]);
            self.note(&format!("{count} bytes on stdout have no newline after them yet: {start}"));
        }
    }

    fn running(&self) -> Option<&Process> {
        let Channel::Stdio(stream) = self.channel else { return None };
        self.processes.get(&stream.0)
    }

    fn on_process_end(&mut self, stream: StreamId, process: Process, ending: Ending) {
        let (text, error) = match ending {
            Ending::Exited(exit) => {
                let stderr = String::from_utf8_lossy(&process.stderr_tail).trim().to_owned();
                (format!("The server {exit}"), Error::Exited { exit, stderr })
            }
            Ending::Failed(error) => (error.message.clone(), Error::Route(error)),
            Ending::Complete => ("The server exited".to_owned(), Error::Closed),
        };
        process.recording.end(&text, process.closing.is_some());
        if let Some(operation) = process.closing {
            self.finish(operation, Ok(Json::null()), None);
        }
        if matches!(self.channel, Channel::Stdio(current) if current == stream) {
            self.close_with_error(error);
        }
    }
}
