//! The latest requests of one side, to tell a first answer from a second or a stray one.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use crate::log::frame::FrameId;
use crate::log::store::label;
use crate::wire::json;

const MOST_UNANSWERED: usize = 16_384;
const MOST_ANSWERED: usize = 1024;

pub struct Request {
    id: u64,
    pub frame: FrameId,
    pub method: String,
    pub subject: String,
}

#[derive(Default)]
pub struct Requests {
    unanswered: VecDeque<Rc<Request>>,
    answered: VecDeque<Rc<Request>>,
    /// Then an error with no id may be the answer to what this side sent last.
    pub was_last_malformed: bool,
}

impl Requests {
    pub fn add(&mut self, id: &str, frame: FrameId, method: &str, subject: &str) {
        let (method, subject) = (label(method).to_owned(), label(subject).to_owned());
        self.unanswered.push_back(Rc::new(Request { id: hash(id), frame, method, subject }));
        self.unanswered.drain(..self.unanswered.len().saturating_sub(MOST_UNANSWERED));
    }

    /// The newest, because an id is free for use again once its sender has given up on it.
    pub fn answer_id(&mut self, id: &str) -> Option<Rc<Request>> {
        let id = hash(id);
        self.answer(|request| request.id == id)
    }

    /// Of several open requests with this id, the one that the response's exchange carried.
    pub fn answer_on_exchange(&mut self, id: &str, sent: FrameId) -> Option<Rc<Request>> {
        let hashed = hash(id);
        self.answer(|it| it.id == hashed && it.frame == sent).or_else(|| self.answer_id(id))
    }

    pub fn answer_frame(&mut self, frame: FrameId) -> Option<Rc<Request>> {
        self.answer(|request| request.frame == frame)
    }

    /// The frame of the request that `answer_id` would take.
    pub fn open(&self, id: &str) -> Option<FrameId> {
        let id = hash(id);
        self.unanswered.iter().rfind(|request| request.id == id).map(|request| request.frame)
    }

    pub fn already_answered(&self, id: &str) -> Option<Rc<Request>> {
        let id = hash(id);
        self.answered.iter().rfind(|request| request.id == id).cloned()
    }

    fn answer(&mut self, is_meant: impl Fn(&Rc<Request>) -> bool) -> Option<Rc<Request>> {
        let request = self.unanswered.remove(self.unanswered.iter().rposition(is_meant)?)?;
        self.answered.push_back(request.clone());
        self.answered.drain(..self.answered.len().saturating_sub(MOST_ANSWERED));
        Some(request)
    }
}

/// An id may be of any length, so only this is kept. `"1"` is not `1`; an escape changes nothing.
fn hash(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    json::string(id).ok_or(id).hash(&mut hasher);
    hasher.finish()
}
