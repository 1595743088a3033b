//! Takes what a relay has seen to the scribe. It never waits: when full, it counts what is lost.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use hyper::body::Bytes;

use crate::wire::limits;
use crate::wire::seam::{HttpHead, HttpRequest, RouteError};

/// A few megabytes of ordinary messages.
const MOST_LINES: usize = 25_000;
/// The largest message comes faster than it can be written.
const MOST_BYTES: usize = limits::MESSAGE_BYTES + (16 << 20);
/// What an HTTP head weighs.
const HEAD_LINES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdin,
    Stdout,
    Stderr,
    /// Of the exchange with this number.
    Response(u64),
}

pub enum Piece {
    Data(Stream, Vec<u8>),
    /// Bytes of this stream were lost just before here.
    Resumed {
        stream: Stream,
        is_mid_message: bool,
    },
    Lost {
        frames: usize,
        bytes: usize,
    },
    StdinClosed,
    Exited {
        description: String,
        was_stopped: bool,
    },
    Request(u64, Box<HttpRequest>, Bytes),
    Head(u64, Box<HttpHead>),
    End(u64, Ending),
    Note(String),
}

pub enum Ending {
    Complete,
    HostLeft,
    Failed(RouteError),
}

#[derive(Clone, Copy, Default)]
pub struct Weight {
    lines: usize,
    pub bytes: usize,
}

pub struct Entry {
    pub time: Duration,
    pub piece: Piece,
    pub weight: Weight,
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    woken: Condvar,
}

#[derive(Default)]
struct State {
    entries: VecDeque<Entry>,
    /// With what the scribe has taken and not yet released.
    weight: Weight,
    /// Stays so until half is free, or every other message would be a gap.
    is_full: bool,
    is_awaited: bool,
    is_closed: bool,
}

pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Queue {
    /// For the few pieces without which others could not be understood.
    pub fn send(&self, piece: Piece) {
        self.push(&mut self.lock(), piece, Weight::default());
    }

    /// False if there was no room.
    pub fn offer_request(&self, number: u64, request: HttpRequest, body: Bytes) -> bool {
        let (mut state, weight) = (self.lock(), Weight { lines: HEAD_LINES, bytes: body.len() });
        let has_room = state.has_room();
        if has_room {
            self.push(&mut state, Piece::Request(number, Box::new(request), body), weight);
        } else {
            self.lose(&mut state, 1, weight.bytes);
        }
        has_room
    }

    fn push(&self, state: &mut State, piece: Piece, weight: Weight) {
        if state.is_closed {
            return;
        }
        state.weight.lines += weight.lines;
        state.weight.bytes += weight.bytes;
        state.entries.push_back(Entry { time: now(), piece, weight });
        if std::mem::take(&mut state.is_awaited) {
            self.woken.notify_all();
        }
    }

    fn lose(&self, state: &mut State, more_frames: usize, more_bytes: usize) {
        match state.entries.back_mut().map(|entry| &mut entry.piece) {
            Some(Piece::Lost { frames, bytes }) => {
                (*frames, *bytes) = (*frames + more_frames, *bytes + more_bytes);
            }
            _ => {
                let lost = Piece::Lost { frames: more_frames, bytes: more_bytes };
                self.push(state, lost, Weight::default());
            }
        }
    }

    /// All that waits: nothing if `patience` ran out first, and `None` after the last of it.
    pub fn take(&self, patience: Duration) -> Option<VecDeque<Entry>> {
        let waited = self.woken.wait_timeout_while(self.lock(), patience, |state| {
            state.is_awaited = state.entries.is_empty() && !state.is_closed;
            state.is_awaited
        });
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let entries = std::mem::take(&mut state.entries);
        (!entries.is_empty() || !state.is_closed).then_some(entries)
    }

    /// Lets entries gather. Meanwhile a relay need not wake anyone, which would cost it time.
    pub fn rest(&self, time: Duration) {
        _ = self.woken.wait_timeout_while(self.lock(), time, |state| !state.is_closed);
    }

    pub fn release(&self, weights: impl Iterator<Item = Weight>) {
        let (lines, bytes) = weights.fold((0, 0), |sum, it| (sum.0 + it.lines, sum.1 + it.bytes));
        let weight = &mut self.lock().weight;
        (weight.lines, weight.bytes) = (weight.lines - lines, weight.bytes - bytes);
    }

    /// Whatever is sent from now on is ignored.
    pub fn close(&self) {
        self.lock().is_closed = true;
        self.woken.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn has_room(&mut self) -> bool {
        let share = if self.is_full { 2 } else { 1 };
        self.is_full =
            self.weight.lines > MOST_LINES / share || self.weight.bytes > MOST_BYTES / share;
        !self.is_full && !self.is_closed
    }
}

/// One stream's way into the queue.
pub struct Tap {
    stream: Stream,
    /// After a loss: whether it ended in mid-message.
    lost: Option<bool>,
}

impl Tap {
    pub fn new(stream: Stream) -> Self {
        Self { stream, lost: None }
    }

    /// Call it before passing the bytes on, or their answer could get into the queue first.
    pub fn copy(&mut self, queue: &Queue, bytes: &[u8]) {
        let lines = memchr::memchr_iter(b'\n', bytes).count();
        let mut state = queue.lock();
        if state.has_room() {
            self.resume(queue, &mut state);
            let weight = Weight { lines: lines.max(1), bytes: bytes.len() };
            return queue.push(&mut state, Piece::Data(self.stream, bytes.to_vec()), weight);
        }
        let endings: &[&[u8]] = match self.stream {
            Stream::Response(_) => &[b"\n\n", b"\n\r\n"],
            _ => &[b"\n"],
        };
        self.lost = Some(!endings.iter().any(|ending| bytes.ends_with(ending)));
        let frames = endings.iter().flat_map(|it| memchr::memmem::find_iter(bytes, it)).count();
        queue.lose(&mut state, frames, bytes.len());
    }

    /// So that a message whose end was lost here is not taken for one that was cut off.
    pub fn end(&mut self, queue: &Queue) {
        self.resume(queue, &mut queue.lock());
    }

    fn resume(&mut self, queue: &Queue, state: &mut State) {
        if let Some(is_mid_message) = self.lost.take() {
            let resumed = Piece::Resumed { stream: self.stream, is_mid_message };
            queue.push(state, resumed, Weight::default());
        }
    }
}
