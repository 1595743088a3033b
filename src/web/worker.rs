//! The page's handle on the worker, which starts on first need and takes one job at a time.

use std::rc::Rc;

use futures_channel::mpsc::{UnboundedReceiver, unbounded};
use futures_util::StreamExt;
use futures_util::future::{Either, select};
use futures_util::lock::Mutex;
use gloo_timers::future::TimeoutFuture;
use wasm_bindgen::prelude::*;
use web_sys::{ErrorEvent, Event, MessageEvent, WorkerOptions, WorkerType};

use crate::worker::{Job, Work};

/// Beside the page. It loads `loupe-worker`.
const SCRIPT: &str = "./worker.js";
const LOAD_SECONDS: u32 = 120;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WorkerError {
    #[error("Loupe could not load {SCRIPT}. Check that whatever serves this page is still running")]
    Unavailable,
    #[error("stopped after {0} s without an answer")]
    TooSlow(u32),
    #[error("Loupe's worker failed: {0}")]
    Failed(String),
}

/// Runs a job off the main thread. Dropping the future withdraws the job, and stops it if it has
/// begun.
pub async fn ask<W: Work>(work: W) -> Result<W::Output, WorkerError> {
    let output = exchange(work.into_job(), W::SECONDS).await?;
    serde_wasm_bindgen::from_value(output).map_err(failed)
}

async fn exchange(job: Job, seconds: u32) -> Result<JsValue, WorkerError> {
    thread_local! {
        static IDLE: Rc<Mutex<Option<Worker>>> = Rc::default();
    }
    let idle = IDLE.with(Rc::clone);
    let mut idle = idle.lock().await;
    // Only a worker that answered goes back; any other is dropped, which ends it.
    let mut worker = match idle.take() {
        Some(worker) => worker,
        None => Worker::start().await?,
    };
    let message = serde_wasm_bindgen::to_value(&job).map_err(failed)?;
    worker.handle.post_message(&message).map_err(|error| failed(format!("{error:?}")))?;
    let output = worker.next_message(seconds).await?;
    *idle = Some(worker);
    Ok(output)
}

fn failed(cause: impl ToString) -> WorkerError {
    WorkerError::Failed(cause.to_string())
}

struct Worker {
    handle: web_sys::Worker,
    events: UnboundedReceiver<Event>,
    _listener: Closure<dyn Fn(Event)>,
}

impl Worker {
    async fn start() -> Result<Self, WorkerError> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let handle = web_sys::Worker::new_with_options(SCRIPT, &options)
            .map_err(|_| WorkerError::Unavailable)?;
        let (sender, events) = unbounded();
        let listener = Closure::<dyn Fn(Event)>::new(move |event: Event| {
            // Or the browser reports a failed job as an error of the page.
            event.prevent_default();
            sender.unbounded_send(event).ok();
        });
        handle.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        handle.set_onerror(Some(listener.as_ref().unchecked_ref()));
        let mut worker = Self { handle, events, _listener: listener };
        worker.next_message(LOAD_SECONDS).await.map_err(|_| WorkerError::Unavailable)?;
        Ok(worker)
    }

    async fn next_message(&mut self, seconds: u32) -> Result<JsValue, WorkerError> {
        let deadline = TimeoutFuture::new(seconds * 1000);
        let Either::Left((Some(event), _)) = select(self.events.next(), deadline).await else {
            return Err(WorkerError::TooSlow(seconds));
        };
        if let Some(crash) = event.dyn_ref::<ErrorEvent>() {
            return Err(failed(crash.message()));
        }
        let message: MessageEvent = event.dyn_into().map_err(|_| WorkerError::Unavailable)?;
        match message.data().dyn_into::<js_sys::Error>() {
            Ok(error) => Err(failed(String::from(error.message()))),
            Err(output) => Ok(output),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.handle.set_onmessage(None);
        self.handle.set_onerror(None);
        self.handle.terminate();
    }
}
