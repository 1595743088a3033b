//! When each call is due. Times are from the start of the run.

use std::time::Duration;

/// How long after the end a call may still be sent that was due before it. Timers are never exact.
const GRACE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The most calls in flight.
    pub concurrency: usize,
    /// Calls a second. With none, each call follows the end of another.
    pub rate: Option<f64>,
    pub duration: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    /// A call that was due at this time.
    Send(Duration),
    WaitUntil(Duration),
    /// For the end of a call.
    WaitForRoom,
    End,
}

pub struct Schedule {
    pace: Pace,
    begun: u64,
    /// Since when there has been room for a call. `None` while there is none.
    room_since: Option<Duration>,
    pub held_back: u64,
}

impl Schedule {
    pub fn new(pace: Pace) -> Self {
        Self { pace, begun: 0, room_since: Some(Duration::ZERO), held_back: 0 }
    }

    pub fn next(&mut self, now: Duration, in_flight: usize) -> Next {
        let Pace { concurrency, rate, duration } = self.pace;
        let due = rate.map_or(now, |rate| Duration::from_secs_f64(self.begun as f64 / rate));
        if due >= duration || now >= duration + GRACE {
            return Next::End;
        }
        if in_flight >= concurrency {
            self.room_since = None;
            return Next::WaitForRoom;
        }
        let room_since = *self.room_since.get_or_insert(now);
        if due > now {
            return Next::WaitUntil(due);
        }
        self.begun += 1;
        self.held_back += u64::from(due < room_since);
        Next::Send(due)
    }

    /// How many calls were due by this time, and not begun.
    pub fn overdue(&self, now: Duration) -> u64 {
        let Some(rate) = self.pace.rate else { return 0 };
        // Half a nanosecond, or rounding could count the call that is due at the very end.
        let end = now.min(self.pace.duration).as_secs_f64() - 0.5e-9;
        ((end * rate).ceil() as u64).saturating_sub(self.begun)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    /// Plays a second against a server that ends each call at the time that `end` gives for its
    /// start. Gives each call's milliseconds from when it was due.
    fn play(
        concurrency: usize,
        rate: Option<f64>,
        end: impl Fn(Duration) -> Duration,
    ) -> (Vec<u128>, Schedule) {
        let mut schedule = Schedule::new(Pace { concurrency, rate, duration: ms(1000) });
        let (mut now, mut ends, mut times) = (Duration::ZERO, Vec::new(), Vec::new());
        loop {
            ends.retain(|end| *end > now);
            match schedule.next(now, ends.len()) {
                Next::Send(due) => {
                    ends.push(end(now));
                    times.push((end(now) - due).as_millis());
                    assert!(ends.len() <= concurrency);
                }
                Next::WaitUntil(due) => now = due,
                Next::WaitForRoom => now = *ends.iter().min().unwrap(),
                Next::End => return (times, schedule),
            }
        }
    }

    #[test]
    fn with_no_rate_each_call_follows_another() {
        let (times, schedule) = play(4, None, |start| start + ms(100));
        assert_eq!((times, schedule.overdue(ms(2000)), schedule.held_back), (vec![100; 40], 0, 0));
    }

    #[test]
    fn a_rate_gives_the_calls_that_are_due_before_the_end() {
        for (rate, count) in [(0.01, 1), (1.0, 1), (2.5, 3), (3.0, 3), (49.0, 49), (7e4, 70_000)] {
            let (times, schedule) = play(100, Some(rate), |start| start + ms(1));
            assert_eq!((times.len(), schedule.overdue(ms(2000))), (count, 0), "{rate}");
            assert_eq!(schedule.held_back, 0);
        }
    }

    #[test]
    fn a_stall_counts_against_every_call_that_was_due_in_it() {
        let stall = ms(200)..ms(600);
        let end = |start| if stall.contains(&start) { stall.end } else { start };
        let (times, schedule) = play(1, Some(10.0), end);
        assert_eq!(times, [0, 0, 400, 300, 200, 100, 0, 0, 0, 0]);
        assert_eq!((schedule.held_back, schedule.overdue(ms(1000))), (3, 0));
    }

    #[test]
    fn calls_that_never_had_room_are_overdue() {
        let (times, schedule) = play(2, Some(100.0), |start| start + ms(500));
        assert_eq!((times.len(), schedule.overdue(ms(1500))), (6, 94));
        // A run that ends early owes only what was due by then.
        assert_eq!(schedule.overdue(ms(205)), 15);
    }
}
