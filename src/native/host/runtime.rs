//! Time, tasks and signals, and the end of the program.

use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::watch;

use crate::wire::host::Runtime;

thread_local! {
    /// Turns true when the program ends. Each process holds a receiver until it is gone.
    static ENDING: watch::Sender<bool> = watch::Sender::new(false);
    /// Each task that should end first holds a receiver.
    static LAST_TASKS: watch::Sender<()> = watch::Sender::new(());
}

const LAST_TASKS_TIME: Duration = Duration::from_secs(2);

/// Runs a program's work on this thread. Then stops every process that is left, and waits for it.
pub fn run<T>(work: impl Future<Output = T>) -> T {
    let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let tokio = tokio.expect("the system provides an event queue");
    let output = tokio::task::LocalSet::new().block_on(&tokio, async {
        let ending = ENDING.with(Clone::clone);
        ending.send_replace(false);
        let output = work.await;
        _ = tokio::time::timeout(LAST_TASKS_TIME, LAST_TASKS.with(Clone::clone).closed()).await;
        ending.send_replace(true);
        ending.closed().await;
        output
    });
    // A name lookup that hangs must not hold up the exit.
    tokio.shutdown_background();
    output
}

/// The program does not end while this is held.
pub(super) fn hold_exit() -> watch::Receiver<bool> {
    ENDING.with(watch::Sender::subscribe)
}

/// Waits until the program's work is over, and its processes are about to be stopped.
pub async fn ending() {
    _ = hold_exit().wait_for(|is_ending| *is_ending).await;
}

/// Catches the signals that ask a program to stop, from this call on. Gives the exit code that
/// shells use for the one that came.
#[cfg(unix)]
pub fn interrupted() -> impl Future<Output = u8> {
    use std::task::Poll;
    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::terminate()];
    let listen = |kind: SignalKind| Some((128 + kind.as_raw_value() as u8, signal(kind).ok()?));
    let mut signals: Vec<_> = kinds.into_iter().filter_map(listen).collect();
    std::future::poll_fn(move |cx| {
        let mut signals = signals.iter_mut();
        let came =
            signals.find_map(|(code, signal)| signal.poll_recv(cx).is_ready().then_some(*code));
        came.map_or(Poll::Pending, Poll::Ready)
    })
}

/// Waits for Ctrl-C, and gives the exit code that shells use for it.
#[cfg(not(unix))]
pub async fn interrupted() -> u8 {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
    130
}

/// How long the program has not been waiting for I/O or a timer.
pub fn busy_time() -> Duration {
    tokio::runtime::Handle::current().metrics().worker_total_busy_duration(0)
}

pub fn runtime() -> Rc<dyn Runtime> {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Rc::new(Tokio { since_epoch, started: Instant::now() })
}

struct Tokio {
    since_epoch: Duration,
    started: Instant,
}

impl Runtime for Tokio {
    fn now(&self) -> Duration {
        self.since_epoch + self.started.elapsed()
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        tokio::time::sleep(duration).boxed_local()
    }

    fn yield_now(&self) -> LocalBoxFuture<'static, ()> {
        tokio::task::yield_now().boxed_local()
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        tokio::task::spawn_local(task);
    }

    fn spawn_before_exit(&self, task: LocalBoxFuture<'static, ()>) {
        let held = LAST_TASKS.with(watch::Sender::subscribe);
        self.spawn(Box::pin(task.map(|()| drop(held))));
    }
}
