//! One line on a terminal that says what is going on, and is gone when the work is.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use terminal_size::terminal_size_of;

use crate::audit::report::escape;

const REDRAW: Duration = Duration::from_millis(80);
const ERASE: &str = "\r\x1b[K";

static IS_OFF: AtomicBool = AtomicBool::new(false);

/// For when other lines come all the time, and would run into this one.
pub fn turn_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}

pub struct Progress {
    enabled: bool,
    drawn: Cell<Option<Instant>>,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self { enabled: !quiet && !is_dumb && io::stderr().is_terminal(), drawn: Cell::new(None) }
    }

    pub fn show(&self, text: &str) {
        let is_off = !self.enabled || IS_OFF.load(Ordering::Relaxed);
        if is_off || self.drawn.get().is_some_and(|at| at.elapsed() < REDRAW) {
            return;
        }
        // It must not wrap, or it could not be erased.
        let room = terminal_size_of(io::stderr()).map_or(80, |(width, _)| width.0.into());
        let mut used = 0;
        let fits = |c: &char| {
            used += escape::columns(*c);
            used < room
        };
        let line: String = escape::line(text).chars().take_while(fits).collect();
        let _ = write!(io::stderr(), "{ERASE}{line}");
        self.drawn.set(Some(Instant::now()));
    }

    pub fn clear(&self) {
        if self.drawn.take().is_some() {
            let _ = write!(io::stderr(), "{ERASE}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
