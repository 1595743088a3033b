//! What a log shows of a server: each message of the client, and what the server did about it.

use std::collections::HashMap;

use serde_json::Value;

use super::attribution;
use super::matching::{Asked, DISCOVER, INITIALIZE};
use crate::log::frame::FrameId;
use crate::log::store::Log;
use crate::secrets::MASK;

/// One request or notification of the client.
pub struct Call {
    pub frame: FrameId,
    pub asked: Asked,
    pub is_request: bool,
    /// As it was written.
    pub progress_token: Option<String>,
    /// What the server sent before its answer.
    pub steps: Vec<Step>,
    pub answer: Option<Answer>,
    /// What it sent of its own accord, up to the client's next message.
    pub sequel: Vec<Step>,
    /// Of its HTTP exchange.
    pub status: Option<u16>,
    /// How many times the client had changed the task that this is about.
    pub stage: usize,
}

pub struct Answer {
    pub text: String,
    pub is_error: bool,
    /// The task that it starts.
    pub task: Option<String>,
}

pub enum Step {
    Notify(String),
    /// A notification on the stream of this `subscriptions/listen`.
    Publish(usize, String),
    /// A request of the server's, with its id as written.
    Ask {
        id: String,
        asked: Asked,
        text: String,
    },
    /// The client's response to one.
    Await {
        id: String,
        reply: Value,
    },
}

pub struct Script {
    pub(super) calls: Vec<Call>,
    /// The calls that asked the same, in order. They are in the order of their first.
    pub(super) groups: Vec<Vec<usize>>,
    by_key: HashMap<String, usize>,
    /// The groups that a key cannot find, since they have a mask.
    pub(super) masked: Vec<usize>,
    /// The revisions since 2026-07-28 in which a request got a result.
    pub(super) modern_versions: Vec<String>,
    /// A request of an earlier revision got one.
    pub(super) has_legacy: bool,
}

impl Call {
    pub fn succeeded(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| !answer.is_error)
    }

    /// It never reached the server proper, which a client puts right by itself: it signs in, follows
    /// a redirect, starts a new session or starts the server again.
    fn was_turned_away(&self) -> bool {
        let is_handshake = matches!(&*self.asked.method, INITIALIZE | DISCOVER);
        matches!(self.status, Some(300..=399 | 401 | 403 | 404))
            || is_handshake && !self.succeeded()
    }
}

impl Script {
    pub fn of(log: &Log) -> Self {
        let calls = attribution::calls(log);
        let (mut groups, mut by_key, mut masked) = (Vec::new(), HashMap::new(), Vec::new());
        let (mut modern_versions, mut has_legacy) = (Vec::new(), false);
        for (index, call) in calls.iter().enumerate() {
            let group = *by_key.entry(call.asked.key()).or_insert_with_key(|key| {
                masked.extend(key.contains(MASK).then_some(groups.len()));
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[group].push(index);
            match &call.asked.version {
                _ if !call.succeeded() => {}
                Some(version) if modern_versions.contains(version) => {}
                Some(version) => modern_versions.push(version.clone()),
                None => has_legacy = true,
            }
        }
        for group in &mut groups {
            if group.iter().any(|call| !calls[*call].was_turned_away()) {
                group.retain(|call| !calls[*call].was_turned_away());
            }
        }
        Self { calls, groups, by_key, masked, modern_versions, has_legacy }
    }

    /// How many requests have an answer.
    pub fn answers(&self) -> usize {
        self.calls.iter().filter(|call| call.answer.is_some()).count()
    }

    pub(super) fn group_of(&self, asked: &Asked) -> Option<usize> {
        self.by_key.get(&asked.key()).copied()
    }

    pub(super) fn first_of(&self, group: usize) -> &Call {
        &self.calls[self.groups[group][0]]
    }
}
