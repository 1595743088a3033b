//! Passes on to stderr what a server says beside its answers.

use std::cell::Cell;
use std::rc::Rc;

use tokio::sync::Notify;

use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::SharedLog;
use crate::native::cli::output;
use crate::native::cli::progress::Progress;
use crate::wire::flaw::{Flaw, Flaws};
use crate::wire::json::{self, Members};

/// The most of a stray line that is shown.
const STRAY_BYTES: usize = 200;

pub struct Echo<'a> {
    log: SharedLog,
    next: Cell<FrameId>,
    /// How much of the frame before `next` has been shown. A traceback grows.
    shown: Cell<usize>,
    shows_messages: bool,
    /// A server that encodes one message wrongly does so with all.
    warned_of: Cell<Flaws>,
    progress: &'a Progress,
}

impl<'a> Echo<'a> {
    /// `shows_messages` is for `notifications/message`.
    pub fn new(log: SharedLog, shows_messages: bool, progress: &'a Progress) -> Self {
        let (next, shown, warned_of) = (Cell::new(FrameId(0)), Cell::new(0), Cell::default());
        Self { log, next, shown, shows_messages, warned_of, progress }
    }

    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let changed = Rc::new(Notify::new());
        let watcher = changed.clone();
        self.log.borrow_mut().watch(Rc::new(move || watcher.notify_one()));
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                () = changed.notified() => self.catch_up(),
                output = &mut work => {
                    self.catch_up();
                    return output;
                }
            }
        }
    }

    fn catch_up(&self) {
        let log = self.log.borrow();
        let before = |next: FrameId| log.get(FrameId(next.0.checked_sub(1)?));
        let grown = before(self.next.get()).filter(|frame| frame.kind == Kind::Stderr);
        let added = grown.and_then(|it| it.raw.get(self.shown.get()..)).filter(|it| !it.is_empty());
        let mut lines =
            Vec::from_iter(added.map(|it| String::from_utf8_lossy(it).trim_end().to_owned()));
        let frames = log.frames_from(self.next.replace(log.next_id()));
        lines.extend(
            frames.flat_map(|(_, frame)| [self.warning(&frame), self.line(&frame)]).flatten(),
        );
        self.shown.set(before(log.next_id()).map_or(0, |frame| frame.raw.len()));
        if !lines.is_empty() {
            self.progress.clear();
            output::tell(&lines.join("\n"));
        }
    }

    /// For a mistake that fails no request. Other stray lines may yet turn out to be logs.
    fn warning(&self, frame: &Frame) -> Option<String> {
        let is_certain = frame.kind != Kind::Stray
            || frame.flaws.has(Flaw::ContentLength)
            || frame.flaws.has(Flaw::NonFiniteNumber) && frame.partner.is_none();
        if frame.direction != Direction::In || !is_certain {
            return None;
        }
        let warned_of = self.warned_of.get();
        let (flaw, fix) = frame.flaws.fixes().find(|(flaw, _)| !warned_of.has(*flaw))?;
        self.warned_of.set(warned_of.union(flaw.into()));
        Some(format!("warning: The server sent {}. {fix}", flaw.as_sent()))
    }

    fn line(&self, frame: &Frame) -> Option<String> {
        if frame.direction != Direction::In {
            return None;
        }
        if frame.kind == Kind::Stray && !frame.flaws.is_empty() || frame.flaws.has(Flaw::GluedText)
        {
            let start = String::from_utf8_lossy(&frame.raw[..frame.raw.len().min(STRAY_BYTES)]);
            return Some(format!("warning: not JSON-RPC: {}", start.trim_end()));
        }
        match frame.kind {
            Kind::Stderr => Some(frame.text().trim_end().to_owned()),
            Kind::Notification
                if self.shows_messages && frame.method == "notifications/message" =>
            {
                let message = frame.text();
                let data = Members::of(&message)?.object("params")?.get("data")?;
                Some(format!("{}: {}", frame.subject, json::string(data).unwrap_or(data.into())))
            }
            _ => None,
        }
    }
}
