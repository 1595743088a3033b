//! The frames that pass a filter, found a slice at a time and kept up as the log grows.

use std::collections::VecDeque;

use super::filter::{Filter, PROBE_FRAMES, is_discovery};
use super::frame::{Frame, FrameId, Kind};
use super::store::Log;
use crate::wire::flaw::Flaw;

/// The bytes searched in one step, each frame counting as `FRAME_COST` more.
const STEP_BYTES: usize = 512 << 10;
const FRAME_COST: usize = 150;
/// Of more requests than this that wait at once, the oldest are judged as they stood.
const MOST_UNSETTLED: usize = 4_096;

pub struct Matches {
    filter: Filter,
    /// In order. With an empty filter the log's own rows serve instead.
    ids: Vec<FrameId>,
    /// The first frame that has not been tested.
    next: FrameId,
    /// Frames whose answer may yet change the verdict.
    unsettled: VecDeque<FrameId>,
    dropped: u32,
}

impl Default for Matches {
    fn default() -> Self {
        Self::new(Filter::default())
    }
}

impl Matches {
    pub fn new(filter: Filter) -> Self {
        Self { filter, ids: Vec::new(), next: FrameId(0), unsettled: VecDeque::new(), dropped: 0 }
    }

    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// Does a millisecond or so of work. Returns whether it has caught up with the log.
    pub fn step(&mut self, log: &Log) -> bool {
        if self.filter.is_empty() {
            return true;
        }
        self.forget_dropped(log);
        let mut searched = 0;
        for (id, frame) in log.frames_from(self.next) {
            if searched > STEP_BYTES {
                return false;
            }
            searched += frame.body.len() + FRAME_COST;
            self.next = FrameId(id.0 + 1);
            if self.filter.passes(log, id, &frame) {
                self.ids.push(id);
            }
            if is_unsettled(log, id, &frame) {
                self.unsettled.push_back(id);
                if self.unsettled.len() > MOST_UNSETTLED {
                    self.unsettled.pop_front();
                }
            }
        }
        self.judge_again(log);
        true
    }

    pub fn count(&self, log: &Log) -> usize {
        if self.filter.is_empty() { log.rows() } else { self.ids.len() }
    }

    pub fn id_at(&self, log: &Log, row: usize) -> Option<FrameId> {
        if self.filter.is_empty() { log.id_at_row(row) } else { self.ids.get(row).copied() }
    }

    /// How many matches come before a frame, which need not be one itself.
    pub fn count_before(&self, log: &Log, id: FrameId) -> usize {
        let (mut low, mut high) = (0, self.count(log));
        while low < high {
            let middle = low.midpoint(high);
            if self.id_at(log, middle) < Some(id) { low = middle + 1 } else { high = middle }
        }
        low
    }

    fn forget_dropped(&mut self, log: &Log) {
        if std::mem::replace(&mut self.dropped, log.dropped()) == log.dropped() {
            return;
        }
        for gap in log.gaps().filter(|gap| gap.start < self.next) {
            let [start, end] =
                [gap.start, gap.end].map(|at| self.ids.partition_point(|id| *id < at));
            self.ids.splice(start..end, [gap.start]);
        }
    }

    fn judge_again(&mut self, log: &Log) {
        self.unsettled.retain(|id| {
            let Some(frame) = log.get(*id) else { return false };
            match (self.ids.binary_search(id), self.filter.passes(log, *id, &frame)) {
                (Ok(at), false) => _ = self.ids.remove(at),
                (Err(at), true) => self.ids.insert(at, *id),
                _ => {}
            }
            is_unsettled(log, *id, &frame)
        });
    }
}

fn is_unsettled(log: &Log, id: FrameId, frame: &Frame) -> bool {
    let is_waiting = frame.partner.is_none() && !frame.flaws.has(Flaw::Unanswered);
    let is_open = || log.exchange(id).is_some_and(|it| it.head.is_none() && it.failure.is_none());
    is_waiting && matches!(frame.kind, Kind::Request | Kind::Http)
        || frame.exchange == Some(id) && is_open()
        // A traceback may grow, and a refusal may turn out to be of the probe for the era.
        || frame.kind == Kind::Stderr && id.0 + 1 == log.next_id().0
        || is_discovery(log, frame) && id.0 + PROBE_FRAMES > log.next_id().0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stepping_along_a_changing_log_gives_what_one_pass_gives() {
        let mut random = fastrand::Rng::with_seed(11);
        let filler = vec![b'x'; 60_000];
        for text in ["", "is:pending", "is:error", "-is:error size>100"] {
            let filter = Filter::parse(text).unwrap();
            let (mut log, mut matches) = (Log::with_limit(3 << 20), Matches::new(filter.clone()));
            // It fills the pinned segment, where a request could outlive its answer.
            log.note(Default::default(), &"x".repeat(1 << 20));
            let mut open = Vec::new();
            for _ in 0..600 {
                let body = &filler[..random.choice([10, filler.len()]).unwrap()];
                let frame = Frame { kind: Kind::Request, raw: body, body, ..Frame::default() };
                if open.is_empty() || random.bool() {
                    open.push(log.push(frame));
                } else {
                    let request = open.swap_remove(random.usize(..open.len()));
                    let (partner, failed) = (Some(request), random.bool());
                    let answer = log.push(Frame { kind: Kind::Result, partner, failed, ..frame });
                    log.pair(request, answer);
                }
                if random.u8(..30) == 0 {
                    matches.step(&log);
                }
            }
            while !matches.step(&log) {}

            assert!(log.dropped() > 0);
            let passing =
                log.frames_from(FrameId(0)).filter(|(id, it)| filter.passes(&log, *id, it));
            let expected: Vec<_> = passing.map(|(id, _)| id).collect();
            assert_eq!(matches.count(&log), expected.len(), "{text}");
            for (row, id) in expected.into_iter().enumerate() {
                assert_eq!(
                    (matches.id_at(&log, row), matches.count_before(&log, id)),
                    (Some(id), row)
                );
            }
        }
    }

    #[test]
    fn one_step_does_a_bounded_share_of_the_work() {
        let mut log = Log::default();
        (0..20_000).for_each(|_| _ = log.note(Default::default(), "line"));
        let mut matches = Matches::new(Filter::parse("line").unwrap());
        assert!(!matches.step(&log));
        assert!((1..=STEP_BYTES / FRAME_COST).contains(&matches.count(&log)));
    }
}
