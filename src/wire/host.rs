//! What the engine needs from its surroundings.

use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

use super::seam::{Command, Event};

/// How bytes reach the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// The browser's own fetch: CORS applies, and some headers can be neither set nor seen.
    Direct,
    Bridge,
    Native,
    /// A server that runs inside this program.
    InProcess,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CertificateCheck {
    #[default]
    Usual,
    /// The user accepts one certificate from this origin, whatever is wrong with it.
    Waived,
    /// Any is accepted.
    None,
}

impl CertificateCheck {
    pub fn of_flag(is_insecure: bool) -> Self {
        if is_insecure { Self::None } else { Self::Usual }
    }

    /// It follows the grounds of a verdict.
    pub fn caveat(self) -> &'static str {
        match self {
            Self::Usual => "",
            Self::Waived => " A certificate was trusted by hand, which hosts may refuse.",
            Self::None => " No certificate was checked (--insecure).",
        }
    }
}

/// Carries one client's streams. Dropping it ends them all.
pub trait Io {
    fn route(&self) -> Route;
    fn certificate_check(&self, _url: &str) -> CertificateCheck {
        CertificateCheck::Usual
    }
    /// Never blocks. A failure comes back as that stream's `End`.
    fn send(&self, command: Command);
    /// The engine pulls events, so a slow engine slows the server instead of filling memory.
    /// Each carries at most some hundreds of kilobytes.
    fn poll_event(&self, cx: &mut Context) -> Poll<Event>;
}

/// Time and tasks, on one thread.
pub trait Runtime {
    /// Time since the Unix epoch. It never goes backwards.
    fn now(&self) -> Duration;
    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()>;
    /// Lets other work run. Unlike `sleep`, it is not throttled in a hidden tab.
    fn yield_now(&self) -> LocalBoxFuture<'static, ()>;
    fn spawn(&self, task: LocalBoxFuture<'static, ()>);
    /// For a last word to a server, which a program that is ending waits a moment for.
    fn spawn_before_exit(&self, task: LocalBoxFuture<'static, ()>) {
        self.spawn(task);
    }
}
