//! What is learned of a frame after it was logged, for a file that can only be added to.

use super::Log;
use crate::log::frame::{Exchange, FrameId, Kind};
use crate::wire::flaw::Flaw;

#[derive(Debug)]
pub enum Change {
    Paired(FrameId),
    Marked(Flaw),
    Unmarked(Flaw),
    Exchange(Box<Exchange>),
    /// More bytes at its end.
    Grown(Vec<u8>),
}

/// The changes to the frames before `written`, and every pairing.
pub(super) struct Journal {
    written: FrameId,
    changes: Vec<(FrameId, Change)>,
}

impl Log {
    pub fn apply(&mut self, id: FrameId, change: Change) {
        match change {
            Change::Paired(partner) => self.pair(id, partner),
            Change::Marked(flaw) => self.mark(id, flaw),
            Change::Unmarked(flaw) => self.unmark(id, flaw),
            Change::Exchange(exchange) => self.set_exchange(id, *exchange),
            Change::Grown(bytes) => {
                // The body of stderr is all of its lines, less the last one's ending.
                let text = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
                let ending = bytes.len() - text.strip_suffix(b"\r").unwrap_or(text).len();
                if self.append(id, &bytes)
                    && let Some(record) = self.record_mut(id).filter(|it| it.kind == Kind::Stderr)
                    && record.body_start == record.raw_start
                {
                    record.body_len = record.raw_len - ending as u32;
                }
            }
        }
    }

    pub(super) fn journal(&mut self, id: FrameId, change: impl FnOnce() -> Change) {
        if let Some(journal) = self.journal.as_mut().filter(|it| id < it.written) {
            journal.changes.push((id, change()));
        }
    }

    pub(super) fn journal_pair(&mut self, id: FrameId, partner: FrameId) {
        if let Some(journal) = &mut self.journal {
            journal.changes.push((id, Change::Paired(partner)));
        }
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Log {
    /// A log that is written out as it grows, and then forgets. Its first frame is `first`.
    pub fn journaled(first: FrameId) -> Self {
        let journal = Some(Journal { written: first, changes: Vec::new() });
        Self { next: first.0, journal, ..Self::with_limit(usize::MAX) }
    }

    /// The first frame that is new since the last call, and the changes since then.
    pub fn take_news(&mut self) -> (FrameId, Vec<(FrameId, Change)>) {
        let written = self.next_id();
        let last = self.journal.replace(Journal { written, changes: Vec::new() });
        last.map_or((FrameId(0), Vec::new()), |it| (it.written, it.changes))
    }

    /// Keeps only the latest frames, which the recorder may look at again.
    pub fn forget_older(&mut self) {
        let older = self.segments.len().saturating_sub(2);
        self.sealed_bytes -= self.segments.drain(..older).map(|it| it.used()).sum::<usize>();
    }
}
