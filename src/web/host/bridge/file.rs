//! The tests file, which the bridge reads and writes for the page.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_channel::oneshot;

use super::Bridge;
use crate::wire::codec::ToBridge;
use crate::wire::file::{FileNews, FileRequest, NOT_OFFERED, WriteError, check_size};

const STOPPED: &str = "the bridge has stopped; start stdio-bridge again and open its address";
const UNANSWERED: &str = "the bridge stopped before it answered";

#[derive(Default)]
pub struct FileState {
    last_id: Cell<u32>,
    waiting: RefCell<BTreeMap<u32, oneshot::Sender<FileNews>>>,
    observers: RefCell<Vec<Rc<dyn Fn()>>>,
}

impl FileState {
    pub fn hear(&self, news: FileNews) {
        match news {
            FileNews::Read { id, .. } | FileNews::Written { id, .. } => {
                if let Some(asker) = self.waiting.borrow_mut().remove(&id) {
                    let _ = asker.send(news);
                }
            }
            FileNews::Changed => {
                let observers = self.observers.borrow().clone();
                observers.iter().for_each(|observer| observer());
            }
        }
    }

    /// Ends every wait.
    pub fn close(&self) {
        self.waiting.take();
        self.observers.take();
    }
}

impl Bridge {
    /// What is on disk now, or `None` if there is no such file.
    pub async fn read_tests(&self) -> Result<Option<String>, String> {
        match self.ask(|id| FileRequest::Read { id }).await? {
            Some(FileNews::Read { text, .. }) => text,
            _ => Err(UNANSWERED.into()),
        }
    }

    /// Writes only if the file still holds `old`, or with `None`, does not exist.
    pub async fn write_tests(&self, old: Option<String>, new: String) -> Result<(), WriteError> {
        // The bridge would hang up on a message far too long, and stop the page's servers.
        let longest = new.len().max(old.as_ref().map_or(0, String::len));
        check_size(longest).map_err(WriteError::Failed)?;
        match self
            .ask(|id| FileRequest::Write { id, old, new })
            .await
            .map_err(WriteError::Failed)?
        {
            Some(FileNews::Written { outcome, .. }) => outcome,
            _ => Err(WriteError::Failed(format!("{UNANSWERED}; the file may have been written"))),
        }
    }

    /// Called when the file may have changed on disk, also by this page's own write.
    pub fn on_tests_change(&self, observer: impl Fn() + 'static) {
        if self.is_open() && self.welcome().tests_file.is_some() {
            self.0.file.observers.borrow_mut().push(Rc::new(observer));
            self.post(&ToBridge::File(FileRequest::Watch));
        }
    }

    /// An error if nothing was sent, and `None` if the socket closed afterwards.
    async fn ask(
        &self,
        request: impl FnOnce(u32) -> FileRequest,
    ) -> Result<Option<FileNews>, String> {
        if self.welcome().tests_file.is_none() {
            return Err(NOT_OFFERED.into());
        }
        if !self.is_open() {
            return Err(STOPPED.into());
        }
        let state = &self.0.file;
        let id = state.last_id.get().wrapping_add(1);
        state.last_id.set(id);
        let (asker, answer) = oneshot::channel();
        state.waiting.borrow_mut().insert(id, asker);
        self.post(&ToBridge::File(request(id)));
        Ok(answer.await.ok())
    }
}
