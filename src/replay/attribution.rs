//! Gives each of a server's messages to the call that it belongs to.

use std::collections::HashMap;

use super::matching::{Asked, LISTEN, payload, reply_of};
use super::script::{Answer, Call, Step};
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::meta;
use crate::wire::envelope::{Envelope, Shape, same_id};
use crate::wire::json::mentions;

/// While it works on any other request, a server has no reason to ask the client something.
const MAY_ASK: [&str; 4] = ["tools/call", "prompts/get", "resources/read", "tasks/result"];
/// A client that never gives up on its requests must not make reading quadratic.
const MOST_OPEN: usize = 1_000;

#[derive(Default)]
struct Reading {
    calls: Vec<Call>,
    /// The frame of each request's response, in either direction.
    responses: HashMap<FrameId, FrameId>,
    /// The calls that wait for their answer, with their ids.
    open: Vec<(usize, String)>,
    /// The server's requests that wait: the id, the call, and whether it is in the call's sequel.
    questions: Vec<(String, usize, bool)>,
    task_stages: HashMap<String, usize>,
}

pub fn calls(log: &Log) -> Vec<Call> {
    let is_response = |frame: &Frame| matches!(frame.kind, Kind::Result | Kind::Error);
    let responses = log.frames_from(FrameId(0)).filter(|(_, frame)| is_response(frame));
    let responses = responses.filter_map(|(id, frame)| Some((frame.partner?, id))).collect();
    let mut reading = Reading { responses, ..Reading::default() };
    for (id, frame) in log.frames_from(FrameId(0)) {
        match frame.kind {
            Kind::Request | Kind::Notification | Kind::Result | Kind::Error => {
                reading.add(log, id, &frame);
            }
            Kind::Exit => reading.open.clear(),
            _ => {}
        }
    }
    reading.calls
}

impl Reading {
    fn add(&mut self, log: &Log, id: FrameId, frame: &Frame) {
        let text = frame.text();
        let one = Envelope::scan(&text).map(|envelope| vec![envelope]);
        for envelope in one.or_else(|| Envelope::scan_batch(&text)).unwrap_or_default() {
            match (frame.direction, envelope.shape) {
                (Direction::Local, _) => {}
                (Direction::Out, Shape::Request | Shape::Notification) => {
                    let head = log.exchange(id).and_then(|exchange| exchange.head.as_ref());
                    self.add_call(id, &envelope, head.map(|head| head.status));
                }
                (Direction::Out, _) => self.add_reply(&envelope),
                (Direction::In, Shape::Request) => self.add_question(id, frame, &envelope),
                (Direction::In, Shape::Notification) => self.add_notification(id, frame, &envelope),
                (Direction::In, _) => self.add_answer(frame, &envelope),
            }
        }
    }

    fn add_call(&mut self, frame: FrameId, envelope: &Envelope, status: Option<u16>) {
        let asked = Asked::of(envelope);
        if asked.method == "notifications/cancelled" {
            let cancelled = envelope.params().and_then(|params| params.get("requestId"));
            return self.open.retain(|(_, id)| !cancelled.is_some_and(|it| same_id(it, id)));
        }
        let mut stage = 0;
        if let Some(task) = asked.task() {
            let changes = self.task_stages.entry(task.to_owned()).or_default();
            stage = *changes;
            *changes += usize::from(asked.changes_task());
        }
        let is_request = envelope.shape == Shape::Request;
        if let (Some(id), true) = (envelope.id, is_request) {
            self.open.drain(..self.open.len().saturating_sub(MOST_OPEN));
            self.open.push((self.calls.len(), id.to_owned()));
        }
        self.calls.push(Call {
            frame,
            asked,
            is_request,
            progress_token: envelope.progress_token(),
            steps: Vec::new(),
            answer: None,
            sequel: Vec::new(),
            status,
            stage,
        });
    }

    fn add_answer(&mut self, frame: &Frame, envelope: &Envelope) {
        let Some(request) = frame.partner else { return };
        // The requests of a batch share their frame.
        let mut sent = self.sent_in(request).filter(|call| self.calls[*call].answer.is_none());
        let has_id = |call: &usize| {
            let is_it = |id: &str| envelope.id.is_some_and(|own| same_id(own, id));
            self.open.iter().any(|(open, id)| open == call && is_it(id))
        };
        let Some(index) = sent.clone().find(has_id).or_else(|| sent.next()) else { return };
        self.open.retain(|(open, _)| *open != index);
        let call = &mut self.calls[index];
        let mut task = None;
        if !call.asked.method.starts_with("tasks/") && mentions(envelope.text, "taskId") {
            let result = payload(envelope);
            task = result["taskId"].as_str().or(result["task"]["taskId"].as_str()).map(Into::into);
        }
        let (text, is_error) = (envelope.text.to_owned(), envelope.shape == Shape::Error);
        call.answer = Some(Answer { text, is_error, task });
    }

    fn add_question(&mut self, at: FrameId, frame: &Frame, envelope: &Envelope) {
        // It asks about the connection that was recorded.
        if envelope.method.as_deref() == Some("ping") {
            return;
        }
        let replied = self.responses.get(&at).copied().unwrap_or(at);
        let may_ask = |call: &Call| MAY_ASK.contains(&&*call.asked.method);
        let owner = self.carrier(frame).or_else(|| self.next_answered(replied, may_ask));
        let Some(call) = owner.or_else(|| self.latest()) else { return };
        let id = envelope.id.unwrap_or_default().to_owned();
        self.questions.drain(..self.questions.len().saturating_sub(MOST_OPEN));
        self.questions.push((id.clone(), call, owner.is_none()));
        let step = Step::Ask { id, asked: Asked::of(envelope), text: envelope.text.to_owned() };
        self.steps_of(call, owner.is_none()).push(step);
    }

    fn add_reply(&mut self, envelope: &Envelope) {
        let is_it = |(id, ..): &(String, _, _)| envelope.id.is_some_and(|own| same_id(own, id));
        let Some(at) = self.questions.iter().rposition(is_it) else { return };
        let (id, call, is_sequel) = self.questions.remove(at);
        // If the server answered the call first, its answer did not depend on this.
        if is_sequel || self.calls[call].answer.is_none() {
            self.steps_of(call, is_sequel).push(Step::Await { id, reply: reply_of(envelope) });
        }
    }

    fn add_notification(&mut self, at: FrameId, frame: &Frame, envelope: &Envelope) {
        let (params, text) = (envelope.params(), envelope.text.to_owned());
        let listener =
            params.as_ref().and_then(|it| it.object("_meta")?.get(meta::SUBSCRIPTION_ID));
        let listen = self.open.iter().rfind(|(_, id)| listener.is_some_and(|it| same_id(it, id)));
        let token = params.and_then(|params| params.get(meta::PROGRESS_TOKEN));
        let has_token = |call: &usize| {
            let own = self.calls[*call].progress_token.as_deref();
            own.zip(token).is_some_and(|(own, token)| same_id(own, token))
        };
        let named = self.open.iter().map(|(call, _)| *call).rfind(has_token);
        let (owner, step) = match listen.map(|(call, _)| *call) {
            // The acknowledgement.
            Some(listen) if self.calls[listen].steps.is_empty() => {
                (Some(listen), Step::Notify(text))
            }
            Some(listen) => (None, Step::Publish(listen, text)),
            None => (named.or_else(|| self.carrier(frame)), Step::Notify(text)),
        };
        let owner = owner.or_else(|| self.next_answered(at, |_| true));
        if let Some(call) = owner.or_else(|| self.latest()) {
            self.steps_of(call, owner.is_none()).push(step);
        }
    }

    fn steps_of(&mut self, call: usize, is_sequel: bool) -> &mut Vec<Step> {
        let call = &mut self.calls[call];
        if is_sequel { &mut call.sequel } else { &mut call.steps }
    }

    fn sent_in(&self, frame: FrameId) -> std::ops::Range<usize> {
        let start = self.calls.partition_point(|call| call.frame < frame);
        start..self.calls.partition_point(|call| call.frame <= frame)
    }

    /// The open call on whose own HTTP response a message came.
    fn carrier(&self, frame: &Frame) -> Option<usize> {
        let sent = self.sent_in(frame.exchange?);
        self.open.iter().map(|(call, _)| *call).find(|call| sent.contains(call))
    }

    /// On a shared stream nothing says which open call a message is about. It is taken to be the one
    /// that is answered next, and one that may ask before any other.
    fn next_answered(&self, after: FrameId, is_fit: impl Fn(&Call) -> bool) -> Option<usize> {
        let rank = |&(index, _): &(usize, String)| {
            let call = &self.calls[index];
            let answered = self.responses.get(&call.frame).filter(|it| **it > after);
            // One that is never answered would gather all that follows.
            let is_live = answered.is_some() || Some(index) == self.latest();
            let is_plain = !MAY_ASK.contains(&&*call.asked.method);
            let rank = (is_plain, answered.map_or(u32::MAX, |it| it.0), index);
            (is_live && is_fit(call) && call.asked.method != LISTEN).then_some(rank)
        };
        self.open.iter().filter_map(rank).min().map(|(.., index)| index)
    }

    fn latest(&self) -> Option<usize> {
        self.calls.len().checked_sub(1)
    }
}
