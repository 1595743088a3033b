//! A host for tests that read as dialogues: the test plays the server, and moves the clock.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use futures_util::task::AtomicWaker;

use crate::wire::host::{Io, Route, Runtime};
use crate::wire::seam::{Command, Event};

#[derive(Clone, Default)]
pub struct Script(Rc<State>);

#[derive(Default)]
struct State {
    now: Cell<Duration>,
    tasks: RefCell<Vec<(Arc<Woken>, LocalBoxFuture<'static, ()>)>>,
    alarms: RefCell<Vec<(Duration, oneshot::Sender<()>)>>,
    commands: RefCell<VecDeque<Command>>,
    events: RefCell<VecDeque<Event>>,
    reader: AtomicWaker,
}

/// Only woken tasks are polled, so a lost wake-up fails its test.
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Work that has been begun.
pub struct Running<T>(Rc<RefCell<Option<T>>>);

impl<T> Running<T> {
    pub fn is_done(&self) -> bool {
        self.0.borrow().is_some()
    }

    #[track_caller]
    pub fn output(self) -> T {
        self.0.take().expect("it should have ended by now")
    }
}

impl Script {
    pub fn begin<T: 'static>(&self, work: impl IntoFuture<Output = T> + 'static) -> Running<T> {
        let output = Rc::new(RefCell::new(None));
        let slot = output.clone();
        self.spawn(Box::pin(async move { _ = slot.replace(Some(work.await)) }));
        self.settle();
        Running(output)
    }

    pub fn emit(&self, event: Event) {
        self.0.events.borrow_mut().push_back(event);
        self.0.reader.wake();
        self.settle();
    }

    pub fn next_command(&self) -> Option<Command> {
        self.settle();
        self.0.commands.borrow_mut().pop_front()
    }

    pub fn advance(&self, by: Duration) {
        let end = self.now() + by;
        loop {
            let next = self.0.alarms.borrow().iter().map(|(due, _)| *due).min();
            let Some(now) = next.filter(|due| *due <= end) else { break };
            self.0.now.set(now);
            for (_, alarm) in self.0.alarms.borrow_mut().extract_if(.., |(due, _)| *due <= now) {
                _ = alarm.send(());
            }
            self.settle();
        }
        self.0.now.set(end);
    }

    pub fn tasks_left(&self) -> usize {
        self.settle();
        self.0.tasks.borrow().len()
    }

    fn settle(&self) {
        let take_woken = || {
            let mut tasks = self.0.tasks.borrow_mut();
            let index = tasks.iter().position(|(it, _)| it.0.swap(false, Ordering::Relaxed))?;
            Some(tasks.remove(index))
        };
        while let Some((woken, mut task)) = take_woken() {
            let waker = Waker::from(woken.clone());
            if task.poll_unpin(&mut Context::from_waker(&waker)).is_pending() {
                self.0.tasks.borrow_mut().push((woken, task));
            }
        }
    }
}

impl Runtime for Script {
    fn now(&self) -> Duration {
        self.0.now.get()
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        let (alarm, rung) = oneshot::channel();
        self.0.alarms.borrow_mut().push((self.now() + duration, alarm));
        rung.map(drop).boxed_local()
    }

    fn yield_now(&self) -> LocalBoxFuture<'static, ()> {
        let mut has_yielded = false;
        Box::pin(poll_fn(move |cx| {
            cx.waker().wake_by_ref();
            if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
        }))
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        self.0.tasks.borrow_mut().push((Arc::new(Woken(true.into())), task));
    }
}

impl Io for Script {
    fn route(&self) -> Route {
        Route::Native
    }

    fn send(&self, command: Command) {
        self.0.commands.borrow_mut().push_back(command);
    }

    fn poll_event(&self, cx: &mut Context) -> Poll<Event> {
        self.0.reader.register(cx.waker());
        self.0.events.borrow_mut().pop_front().map_or(Poll::Pending, Poll::Ready)
    }
}
