//! Marks the stray frames that turn out to be a message, and finds the request that it was for.

use super::messages::Source;
use super::{Consumer, Recorded, Recorder};
use crate::log::frame::{Direction, FrameId, Kind};
use crate::wire::flaw::Flaw;
use crate::wire::unreadable::Found;

/// A server's message that no client can read.
#[derive(Clone, Copy, Debug)]
pub struct Unreadable {
    pub flaw: Flaw,
    /// Its first frame and its last. On stdout, each line has one.
    pub frames: [FrameId; 2],
    /// A server that logs its answer on stdout, and then sends it, begins just so.
    pub may_be_log: bool,
}

impl Unreadable {
    pub(super) fn certain(flaw: Flaw, frame: FrameId) -> Self {
        Self { flaw, frames: [frame; 2], may_be_log: false }
    }
}

impl Recorder {
    /// The open request that this is a response to.
    pub(super) fn request_of(&self, source: Source, found: &Found) -> Option<FrameId> {
        let by_id = found.id.as_ref().and_then(|id| self.received(source.direction).open(id));
        by_id.or(source.responds_to).filter(|_| found.is_response)
    }

    /// What may be a log counts only if a request waits for it.
    pub(super) fn report(&self, message: Unreadable, answers: Option<FrameId>, consume: Consumer) {
        let spoils_stream = message.flaw.spoils_stream();
        if answers.is_some() || !message.may_be_log {
            self.blame(message);
        }
        if answers.is_some() || spoils_stream {
            consume(Recorded::Unreadable { message, answers: answers.filter(|_| !spoils_stream) });
        }
    }

    pub(super) fn blame(&self, Unreadable { flaw, frames, .. }: Unreadable) {
        for frame in self.strays(frames) {
            let mut log = self.0.log.borrow_mut();
            log.unmark(frame, Flaw::NotJsonRpc);
            log.unmark(frame, Flaw::GluedText);
            if flaw == Flaw::Utf16 {
                log.unmark(frame, Flaw::NotUtf8);
            }
            log.mark(frame, flaw);
        }
    }

    /// The request has got a proper answer, so this was a log.
    pub fn take_for_log(&self, Unreadable { flaw, frames, .. }: Unreadable) {
        for frame in self.strays(frames) {
            let mut log = self.0.log.borrow_mut();
            if flaw != Flaw::NotUtf8 {
                log.unmark(frame, flaw);
            }
            log.mark(frame, Flaw::NotJsonRpc);
        }
    }

    fn strays(&self, [first, last]: [FrameId; 2]) -> Vec<FrameId> {
        let log = self.0.log.borrow();
        let frames = log.frames_from(first).take_while(|(id, _)| *id <= last);
        let strays =
            frames.filter(|(_, it)| it.kind == Kind::Stray && it.direction == Direction::In);
        strays.map(|(id, _)| id).collect()
    }
}
