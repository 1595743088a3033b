//! The waterfall's axis: the time in which some request was waiting. Idle time is left out, or
//! a minute between two calls would shrink both to nothing.

use std::ops::Range;

use super::frame::Frame;
use super::store::Log;

/// Microseconds since the Unix epoch.
pub type Span = Range<u64>;

/// Stretches of busy time, in order and apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline(Vec<Span>);

/// From a request to its response, given either.
pub fn span(log: &Log, frame: &Frame) -> Option<Span> {
    let latency = log.latency(frame)?.as_micros() as u64;
    let start = log.get(frame.partner?)?.time.min(frame.time).as_micros() as u64;
    Some(start..start + latency)
}

impl Timeline {
    /// For the few spans that are in view.
    pub fn of(spans: impl Iterator<Item = Span>) -> Self {
        let mut busy: Vec<Span> = Vec::new();
        for span in spans {
            let first = busy.partition_point(|it| it.end < span.start);
            let after = busy.partition_point(|it| it.start <= span.end);
            let join = |all: Span, it: Span| all.start.min(it.start)..all.end.max(it.end);
            let joined = busy.drain(first..after).fold(span, join);
            busy.insert(first, joined);
        }
        Self(busy)
    }

    /// How far along the axis a time is, in thousandths.
    pub fn place(&self, time: u64) -> u64 {
        let busy_until = |time: u64| -> u64 {
            self.0.iter().map(|busy| time.clamp(busy.start, busy.end) - busy.start).sum()
        };
        busy_until(time).saturating_mul(1_000) / busy_until(u64::MAX).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::frame::FrameId;
    use crate::log::sample;

    #[test]
    fn idle_time_takes_no_room_and_calls_that_overlap_share_theirs() {
        let timeline = Timeline::of([9_000..9_050, 10..30, 40..60, 20..45].into_iter());
        let places = [0, 10, 20, 60, 5_000, 9_000, 9_025, 9_050].map(|time| timeline.place(time));
        assert_eq!(places, [0, 0, 100, 500, 500, 500, 750, 1_000]);
        assert_eq!(Timeline::default().place(7), 0);
    }

    #[test]
    fn a_request_and_its_response_have_one_span() {
        let log = sample::log();
        let [request, response, message] =
            [0, 1, 4].map(|id| span(&log, &log.get(FrameId(id)).unwrap()));
        assert_eq!((&request, message), (&response, None));
        assert_eq!(request.map(|span| span.end - span.start), Some(42_000));
    }
}
