//! `--verbose`: each frame of a log on stderr, as it comes.

use std::cell::Cell;
use std::rc::Rc;

use tokio::sync::Notify;

use super::{output, progress};
use crate::audit::report::escape;
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::saved::{learn_exchange, learn_session_id};
use crate::log::store::{Log, SharedLog};
use crate::native::host::Task;
use crate::secrets::{MaskLevel, Secrets};

/// Prints until it is dropped, and then whatever is left.
pub struct Trace {
    printer: Rc<Printer>,
    _task: Task,
}

struct Printer {
    log: SharedLog,
    /// Tells the frames of several servers apart.
    prefix: String,
    next: Cell<FrameId>,
    /// How much of the frame before `next` has been printed. One of stderr grows.
    printed: Cell<usize>,
}

impl Trace {
    pub fn start(log: SharedLog, server: Option<&str>) -> Self {
        progress::turn_off();
        // A watcher is called while the log is borrowed, so it cannot do the reading.
        let changed = Rc::new(Notify::new());
        let watcher = changed.clone();
        log.borrow_mut().watch(Rc::new(move || watcher.notify_one()));
        let prefix = server.map(|name| format!("{name} ")).unwrap_or_default();
        let (next, printed) = (Cell::new(FrameId(0)), Cell::new(0));
        let printer = Rc::new(Printer { log, prefix, next, printed });
        let in_task = printer.clone();
        let _task = Task::spawn(async move {
            loop {
                changed.notified().await;
                in_task.catch_up();
            }
        });
        Self { printer, _task }
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.printer.catch_up();
    }
}

impl Printer {
    fn catch_up(&self) {
        let log = self.log.borrow();
        let before = |next: FrameId| log.get(FrameId(next.0.checked_sub(1)?));
        let grown = before(self.next.get()).filter(|it| it.kind == Kind::Stderr).and_then(|it| {
            let added = it.raw.get(self.printed.get()..).filter(|added| !added.is_empty())?;
            Some(Frame { body: added, ..it })
        });
        let fresh = log.frames_from(self.next.replace(log.next_id())).map(|(_, frame)| frame);
        let frames: Vec<_> = grown.into_iter().chain(fresh).collect();
        self.printed.set(before(log.next_id()).map_or(0, |frame| frame.raw.len()));
        if frames.is_empty() {
            return;
        }
        let mut secrets = log.secrets.clone();
        for frame in &frames {
            secrets.learn(frame.body);
            match frame.kind {
                Kind::Stderr => secrets.learn_wrapped(frame.body),
                Kind::Event | Kind::Note => learn_session_id(&mut secrets, frame.text().trim_end()),
                _ => {}
            }
            if let Some(exchange) = frame.exchange.and_then(|opener| log.exchange(opener)) {
                learn_exchange(&mut secrets, exchange);
            }
        }
        for line in frames.iter().flat_map(|frame| lines(&log, frame, &secrets)) {
            output::tell(&escape::line(&format!("{}{line}", self.prefix)));
        }
    }
}

/// Each begins with a mark of ours, so that a server's text cannot pass for another frame.
fn lines(log: &Log, frame: &Frame, secrets: &Secrets) -> Vec<String> {
    let mask = |text: &str| secrets.mask(text, MaskLevel::Guessed);
    let arrow = match frame.direction {
        Direction::Out => '>',
        Direction::In => '<',
        Direction::Local => '*',
    };
    let text = match frame.kind {
        Kind::Event if frame.body.is_empty() => mask(&String::from_utf8_lossy(frame.raw)),
        _ => mask(&frame.text()),
    };
    let text = text.trim_end();
    let labelled = |label: &str| text.lines().map(|it| format!("{arrow} {label}{it}")).collect();
    let mut lines: Vec<_> = match frame.kind {
        Kind::Request | Kind::Notification | Kind::Result | Kind::Error => {
            // In JSON these can only stand between tokens.
            vec![format!("{arrow} {}", escape::json(&text.replace(['\r', '\n', '\t'], " ")))]
        }
        Kind::Http => {
            let line = format!("{arrow} HTTP {} {text}", mask(&http_head(log, frame)));
            vec![line.trim_end().to_owned()]
        }
        Kind::Stray => labelled("not JSON-RPC: "),
        Kind::Stderr => labelled("stderr: "),
        Kind::Event => labelled("event: "),
        Kind::Exit => labelled("exit: "),
        Kind::Note | Kind::Gap => labelled(""),
    };
    if frame.direction == Direction::In {
        let flaws = frame.flaws.fixes();
        lines.extend(
            flaws.map(|(flaw, fix)| format!("* The server sent {}. {fix}", flaw.as_sent())),
        );
    }
    lines
}

/// The method and URL of a request, or the status of a response.
fn http_head(log: &Log, frame: &Frame) -> String {
    let Some(exchange) = frame.exchange.and_then(|opener| log.exchange(opener)) else {
        return frame.method.to_owned();
    };
    match &exchange.head {
        Some(head) if frame.direction == Direction::In => head.status.to_string(),
        _ => format!("{} {}", frame.method, exchange.request.url),
    }
}
