//! The user's recordings, which the bridge reads for the page.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures_channel::oneshot;

use super::Bridge;
use crate::wire::codec::ToBridge;
use crate::wire::recording::{RecordingAnswer, RecordingRequest};

type Answer = (RecordingAnswer, Vec<u8>);

#[derive(Default)]
pub struct Waiting {
    last_id: Cell<u32>,
    askers: RefCell<BTreeMap<u32, oneshot::Sender<Answer>>>,
}

impl Waiting {
    pub fn hear(&self, id: u32, answer: Answer) {
        if let Some(asker) = self.askers.borrow_mut().remove(&id) {
            let _ = asker.send(answer);
        }
    }

    pub fn close(&self) {
        self.askers.take();
    }
}

impl Bridge {
    /// `None` if it offers no recordings, or its socket closes.
    pub async fn ask_about_recordings(&self, request: RecordingRequest) -> Option<Answer> {
        if !self.is_open() || !self.welcome().has_recordings {
            return None;
        }
        let (waiting, (asker, answer)) = (&self.0.recordings, oneshot::channel());
        let id = waiting.last_id.get().wrapping_add(1);
        waiting.last_id.set(id);
        waiting.askers.borrow_mut().insert(id, asker);
        self.post(&ToBridge::Recording { id, request });
        answer.await.ok()
    }
}
