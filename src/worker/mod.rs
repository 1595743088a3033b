//! Heavy, pure jobs that run off the page's main thread, in a program of their own.

pub(crate) mod audit;
pub(crate) mod baseline;
pub(crate) mod config;
pub(crate) mod content;
pub(crate) mod frames;
pub(crate) mod skill;
pub(crate) mod testing;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

/// A job that the page can hand over, and what comes back.
pub(crate) trait Work {
    type Output: DeserializeOwned;
    /// After this long the job is taken to have run away.
    const SECONDS: u32;

    fn into_job(self) -> Job;
}

/// Each module has a `Job`, an `Output` and `fn run(Job) -> Output`.
macro_rules! jobs {
    ($($variant:ident($module:ident, $seconds:literal),)*) => {
        #[derive(Serialize, Deserialize)]
        pub(crate) enum Job {
            $($variant($module::Job),)*
        }

        $(impl Work for $module::Job {
            type Output = $module::Output;
            const SECONDS: u32 = $seconds;

            fn into_job(self) -> Job {
                Job::$variant(self)
            }
        })*

        fn perform(job: JsValue) -> Result<JsValue, serde_wasm_bindgen::Error> {
            match serde_wasm_bindgen::from_value(job)? {
                $(Job::$variant(job) => serde_wasm_bindgen::to_value(&$module::run(job)),)*
            }
        }
    };
}

jobs! {
    Audit(audit, 120),

    Baseline(baseline, 60),

    Config(config, 20),

    Content(content, 20),

    Frames(frames, 20),

    Skill(skill, 20),

    Testing(testing, 60),
}

/// The worker program. It posts one message when it is ready, then one for each job: the output,
/// or an `Error`.
pub fn run() {
    let scope: DedicatedWorkerGlobalScope = js_sys::global().unchecked_into();
    let replies = scope.clone();
    let on_job = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
        let reply = perform(event.data()).unwrap_or_else(JsValue::from);
        replies.post_message(&reply).unwrap_throw();
    });
    scope.set_onmessage(Some(on_job.into_js_value().unchecked_ref()));
    scope.post_message(&JsValue::NULL).unwrap_throw();
}
