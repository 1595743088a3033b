//! Ends the wait for a request whose answer has come in a form that no client can read.

use std::time::Duration;

use super::{Channel, Error, OperationId, Session, Timer};
use crate::log::frame::FrameId;
use crate::recorder::Unreadable;
use crate::wire::seam::StreamId;

/// How long a proper answer may trail what looks like a log of it.
pub const LOG_LEAD: Duration = Duration::from_secs(1);
/// How long a whole answer may wait for its newline, with nothing else coming.
pub const PIPE_PAUSE: Duration = Duration::from_secs(1);
/// The same for its blank line. A lost packet takes time to be sent again.
pub const NETWORK_PAUSE: Duration = Duration::from_secs(3);

impl Session {
    /// With no request named, it is the end of all that wait for the same stream.
    pub(super) fn on_unreadable(
        &mut self,
        message: Unreadable,
        answers: Option<FrameId>,
        served: Option<OperationId>,
    ) {
        let is_shared = !matches!(self.channel, Channel::Http);
        let mut lost = Vec::new();
        for (operation, pending) in &mut self.pending {
            let is_meant = match answers {
                Some(sent) => pending.frame == Some(sent),
                None => is_shared || served == Some(*operation),
            };
            if !is_meant || pending.request.is_none() {
                continue;
            }
            if let Some(earlier) =
                pending.unreadable.take().filter(|it| it.frames != message.frames)
            {
                self.recorder.take_for_log(earlier);
            }
            if message.may_be_log {
                let latest = self.now + LOG_LEAD;
                pending.deadline = Some(pending.deadline.map_or(latest, |it| it.min(latest)));
                pending.unreadable = Some(message);
            } else {
                lost.push(*operation);
            }
        }
        lost.into_iter().for_each(|operation| self.fail_unreadable(operation, message));
    }

    pub(super) fn fail_unreadable(&mut self, operation: OperationId, message: Unreadable) {
        let Unreadable { flaw, frames: [frame, _], .. } = message;
        if let Some(sent) = self.pending.get(&operation).and_then(|it| it.frame) {
            self.recorder.pair(sent, frame);
        }
        self.finish(operation, Err(Error::Unreadable { flaw, frame }), Some(frame));
    }

    /// Called after each chunk, with the pause to wait for if the chunk left something unfinished.
    pub(super) fn watch_for_pause(&mut self, stream: StreamId, pause: Option<Duration>) {
        self.timers.retain(|(_, timer)| !matches!(timer, Timer::Pause(it) if *it == stream));
        if let Some(pause) = pause {
            self.after(pause, Timer::Pause(stream));
        }
    }

    /// A timeout shorter than the pause must not pass for silence. It cuts no other request short.
    pub(super) fn end_pauses(&mut self, operation: OperationId) {
        let mut requests = self.pending.iter().filter(|(_, it)| it.request.is_some());
        let is_alone = requests.all(|(other, _)| *other == operation);
        let paused = self.timers.iter().filter_map(|(_, timer)| match timer {
            Timer::Pause(stream) => Some(*stream),
            _ => None,
        });
        let is_own = |stream: &StreamId| {
            is_alone && !matches!(self.channel, Channel::Http)
                || self.exchanges.get(&stream.0).is_some_and(|it| it.operation == Some(operation))
        };
        for stream in paused.filter(is_own).collect::<Vec<_>>() {
            self.watch_for_pause(stream, None);
            self.on_pause(stream);
        }
    }

    pub(super) fn on_pause(&mut self, stream: StreamId) {
        self.on_stdout_pause(stream);
        self.on_events_pause(stream);
    }
}
