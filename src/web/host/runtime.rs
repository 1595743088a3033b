//! Time and tasks in a page.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use gloo_timers::future::TimeoutFuture;
use wasm_bindgen::prelude::*;
use web_sys::{MessageChannel, Performance};

use crate::wire::host::Runtime;

/// A longer timer would overflow and fire at once.
const LONGEST_TIMER_MS: u128 = i32::MAX as u128;

thread_local! {
    static RUNTIME: Rc<Browser> = Rc::new(Browser::new());
}

pub fn runtime() -> Rc<dyn Runtime> {
    RUNTIME.with(Rc::clone)
}

struct Browser {
    clock: Option<Performance>,
    epoch_ms: f64,
    /// A message to ourselves is a new task that, unlike a timer, a hidden tab does not delay.
    turns: Option<MessageChannel>,
    yielded: Rc<RefCell<VecDeque<oneshot::Sender<()>>>>,
}

impl Browser {
    fn new() -> Self {
        let clock = web_sys::window().and_then(|window| window.performance());
        let epoch_ms = clock.as_ref().map_or(0.0, Performance::time_origin);
        let browser =
            Self { clock, epoch_ms, turns: MessageChannel::new().ok(), yielded: Rc::default() };
        let yielded = browser.yielded.clone();
        let resume_one = Closure::<dyn Fn()>::new(move || drop(yielded.borrow_mut().pop_front()));
        if let Some(turns) = &browser.turns {
            turns.port1().set_onmessage(Some(resume_one.into_js_value().unchecked_ref()));
        }
        browser
    }
}

impl Runtime for Browser {
    fn now(&self) -> Duration {
        let ms = self.epoch_ms + self.clock.as_ref().map_or(0.0, Performance::now);
        Duration::from_micros((ms * 1000.0) as u64)
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        let ms = duration.as_micros().div_ceil(1000).min(LONGEST_TIMER_MS);
        TimeoutFuture::new(ms as u32).boxed_local()
    }

    fn yield_now(&self) -> LocalBoxFuture<'static, ()> {
        let (resume, resumed) = oneshot::channel();
        if self
            .turns
            .as_ref()
            .is_some_and(|turns| turns.port2().post_message(&JsValue::NULL).is_ok())
        {
            self.yielded.borrow_mut().push_back(resume);
        }
        resumed.map(drop).boxed_local()
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        wasm_bindgen_futures::spawn_local(task);
    }
}
