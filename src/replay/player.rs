//! Takes one client through a script. It is given the client's messages, and gives back the server's.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::choice::Turns;
use super::matching::{Asked, LISTEN, difference, fits, reply_of};
use super::refusal::{Refusal, discovery};
use super::rewrite::{member, replaced, with_id};
use super::script::{Answer, Call, Script, Step};
use crate::protocol::meta;
use crate::protocol::rpc_error::{RpcError, code};
use crate::wire::envelope::{Envelope, Shape, same_id};
use crate::wire::flaw::Flaw;
use crate::wire::json::Json;

const TOKEN: &[&str] = &["params", meta::PROGRESS_TOKEN];
const SUBSCRIPTION: &[&str] = &["params", "_meta", meta::SUBSCRIPTION_ID];
const CANCELLED: &str = "notifications/cancelled";

/// The transport's name for the way back to the sender of a request.
pub type Stream = u64;

#[derive(Debug, PartialEq)]
pub enum Output {
    /// A notification or request: for the sender of a request, or else for the client at large.
    Message(Option<Stream>, String),
    /// With the status that it would have as the whole of an HTTP response.
    Answer(Stream, String, u16),
    /// The client has cancelled a request, so it gets no answer.
    Cancelled(Stream),
    /// For whoever runs the replay.
    Remark(String),
}

pub struct Player {
    script: Rc<Script>,
    turns: Turns,
    /// Those that wait for the client, and the subscriptions.
    plays: Vec<Play>,
    /// The ids of our requests, which must not repeat.
    used_ids: HashSet<String>,
    /// The caller's token for the recorded one of a task, whose progress outlasts its call.
    task_tokens: HashMap<String, Option<String>>,
    output: Vec<Output>,
}

/// One call on its way through its steps, or through its sequel.
struct Play {
    group: usize,
    call: usize,
    /// `None` in a sequel.
    caller: Option<Caller>,
    /// The next step.
    at: usize,
    questions: Vec<Question>,
}

struct Caller {
    stream: Stream,
    id: String,
    progress_token: Option<String>,
}

struct Question {
    recorded_id: String,
    id: String,
    reply: Option<Value>,
}

impl Player {
    pub fn new(script: Rc<Script>) -> Self {
        Self {
            script,
            turns: Turns::default(),
            plays: Vec::new(),
            used_ids: HashSet::new(),
            task_tokens: HashMap::new(),
            output: Vec::new(),
        }
    }

    /// Takes a line or a body. Also gives how many answers the stream is due, now or later.
    pub fn receive(&mut self, stream: Stream, bytes: &[u8]) -> (usize, Vec<Output>) {
        let text = str::from_utf8(bytes).unwrap_or_default().trim_start_matches('\u{feff}').trim();
        let one = Envelope::scan(text).map(|envelope| vec![envelope]);
        let envelopes = one.or_else(|| Envelope::scan_batch(text)).unwrap_or_default();
        if envelopes.is_empty() || envelopes.iter().any(|it| it.flaws.has(Flaw::TooDeep)) {
            let refusal = Refusal::unreadable("this cannot be read as a JSON-RPC message.");
            self.refuse(stream, "null", refusal);
            return (1, std::mem::take(&mut self.output));
        }
        for envelope in &envelopes {
            match envelope.shape {
                Shape::Request => self.request(stream, envelope),
                Shape::Notification => self.notification(envelope),
                Shape::Result | Shape::Error => self.reply(envelope),
            }
        }
        let requests = envelopes.iter().filter(|it| it.shape == Shape::Request).count();
        (requests, std::mem::take(&mut self.output))
    }

    /// Nobody reads that stream any more.
    pub fn hang_up(&mut self, stream: Stream) {
        self.plays.retain(|play| play.caller.as_ref().is_none_or(|it| it.stream != stream));
    }

    fn request(&mut self, stream: Stream, envelope: &Envelope) {
        let (asked, id) = (Asked::of(envelope), envelope.id.unwrap_or_default());
        if let Some((group, call)) = self.turns.take(&self.script, &asked) {
            let caller =
                Caller { stream, id: id.into(), progress_token: envelope.progress_token() };
            self.advance(Play { group, call, caller: Some(caller), at: 0, questions: Vec::new() });
        } else if let Some(result) = discovery(&self.script, &asked) {
            let remark = "mcp-loupe replay: server/discover was not recorded. Its answer names only \
                          the protocol version and the capabilities that the recorded results show.";
            let text = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
            self.output.extend([Output::Remark(remark.into()), Output::Answer(stream, text, 200)]);
        } else {
            self.refuse(stream, id, Refusal::not_recorded(&self.script, &asked));
        }
    }

    fn notification(&mut self, envelope: &Envelope) {
        let asked = Asked::of(envelope);
        if asked.method == CANCELLED {
            let id = member(envelope.text, &["params", "requestId"]).unwrap_or_default();
            let is_it =
                |play: &mut Play| play.caller.as_ref().is_some_and(|it| same_id(&it.id, id));
            let callers = self.plays.extract_if(.., is_it).filter_map(|play| play.caller);
            self.output.extend(callers.map(|caller| Output::Cancelled(caller.stream)));
        } else if let Some((group, call)) = self.turns.take(&self.script, &asked) {
            self.play_sequel(group, call);
        }
    }

    fn reply(&mut self, envelope: &Envelope) {
        let is_it = |it: &Question| envelope.id.is_some_and(|id| same_id(id, &it.id));
        let Some(at) = self.plays.iter().position(|play| play.questions.iter().any(is_it)) else {
            return;
        };
        let mut play = self.plays.remove(at);
        for question in play.questions.iter_mut().filter(|it| is_it(it)) {
            question.reply.get_or_insert_with(|| reply_of(envelope));
        }
        self.advance(play);
    }

    fn play_sequel(&mut self, group: usize, call: usize) {
        self.advance(Play { group, call, caller: None, at: 0, questions: Vec::new() });
    }

    /// Goes on until the client has to answer, or to the end.
    fn advance(&mut self, mut play: Play) {
        let script = self.script.clone();
        let stream = play.caller.as_ref().map(|caller| caller.stream);
        while let Some(step) = play.steps(&script.calls[play.call]).get(play.at) {
            match step {
                Step::Notify(text) => {
                    let text = self.for_caller(&play, text);
                    self.output.extend(text.map(|text| Output::Message(stream, text)));
                }
                Step::Publish(listen, text) => self.publish(&play, *listen, text),
                Step::Ask { id: recorded_id, text, .. } => {
                    let id = self.unused_id(recorded_id);
                    self.output.push(Output::Message(stream, with_id(text, &id)));
                    play.questions.push(Question {
                        recorded_id: recorded_id.clone(),
                        id,
                        reply: None,
                    });
                }
                Step::Await { id, reply } => {
                    let number = play.questions.iter().rposition(|it| it.recorded_id == *id);
                    let given = number.and_then(|number| play.questions[number].reply.as_ref());
                    let (Some(number), Some(given)) = (number, given) else {
                        return self.plays.push(play);
                    };
                    if let Some(path) = difference(reply, given) {
                        if play.change_take(&script) {
                            continue;
                        }
                        return self.give_up(play, number, &path);
                    }
                }
            }
            play.at += 1;
        }
        self.finish(play);
    }

    fn finish(&mut self, play: Play) {
        let script = self.script.clone();
        let (call, group, index) = (&script.calls[play.call], play.group, play.call);
        let Some(caller) = &play.caller else { return };
        match &call.answer {
            // It was acknowledged, and lasts as long as the client wants it.
            _ if call.asked.method == LISTEN && !call.steps.is_empty() => self.plays.push(play),
            Some(answer) => {
                if let (Some(_), Some(token)) = (&answer.task, &call.progress_token) {
                    self.task_tokens.insert(token.clone(), caller.progress_token.clone());
                }
                let text = with_id(&answer.text, &caller.id);
                self.output.push(Output::Answer(caller.stream, text, status_of(call, answer)));
            }
            None => {
                return self.refuse(caller.stream, &caller.id, Refusal::unanswered(&script, call));
            }
        }
        self.play_sequel(group, index);
    }

    fn give_up(&mut self, play: Play, number: usize, path: &str) {
        let call = &self.script.calls[play.call];
        let question = questions_in(play.steps(call)).nth(number).map_or("", |(_, it)| &it.method);
        let refusal = Refusal::answered_differently(call, question, path);
        match play.caller {
            Some(caller) => self.refuse(caller.stream, &caller.id, refusal),
            None => self.output.push(Output::Remark(refusal.message)),
        }
    }

    fn refuse(&mut self, stream: Stream, id: &str, refusal: Refusal) {
        let answer = Output::Answer(stream, refusal.text(id), refusal.status);
        self.output.extend([Output::Remark(refusal.message), answer]);
    }

    /// `None` for progress that the caller did not ask for.
    fn for_caller(&self, play: &Play, text: &str) -> Option<String> {
        if let Some(token) = member(text, TOKEN) {
            let is_own = |own: &str| same_id(own, token);
            let is_own = self.script.calls[play.call].progress_token.as_deref().is_some_and(is_own);
            let token = match &play.caller {
                Some(caller) if is_own => &caller.progress_token,
                _ => self.task_tokens.get(token)?,
            };
            return Some(replaced(text, TOKEN, token.as_deref()?));
        }
        let path = &["params", "requestId"];
        if let Some(withdrawn) = member(text, path) {
            let question = play.questions.iter().rfind(|it| same_id(&it.recorded_id, withdrawn))?;
            return Some(replaced(text, path, &question.id));
        }
        Some(play.caller.as_ref().map_or(text.into(), |it| replaced(text, SUBSCRIPTION, &it.id)))
    }

    /// To each client that has subscribed as the recorded one had.
    fn publish(&mut self, cause: &Play, listen: usize, text: &str) {
        for play in self.plays.iter().chain([cause]) {
            if let Some(caller) = &play.caller
                && self.script.groups[play.group].contains(&listen)
            {
                let text = replaced(text, SUBSCRIPTION, &caller.id);
                self.output.push(Output::Message(Some(caller.stream), text));
            }
        }
    }

    fn unused_id(&mut self, recorded: &str) -> String {
        let mut id = recorded.to_owned();
        let mut number = self.used_ids.len();
        while !self.used_ids.insert(id.clone()) {
            id = format!("\"replay-{number}\"");
            number += 1;
        }
        id
    }
}

impl Play {
    fn steps<'a>(&self, call: &'a Call) -> &'a [Step] {
        if self.caller.is_some() { &call.steps } else { &call.sequel }
    }

    /// Goes over to another recording of the same call, which had the same questions and got the
    /// answers that the client has given.
    fn change_take(&mut self, script: &Script) -> bool {
        let own = self.steps(&script.calls[self.call]);
        let is_fit = |call: &usize| {
            let Some(so_far) = self.steps(&script.calls[*call]).get(..=self.at) else {
                return false;
            };
            let given = |id: &str| {
                let number = questions_in(so_far).position(|(asked_as, _)| asked_as == id)?;
                self.questions.get(number)?.reply.as_ref()
            };
            so_far.iter().zip(own).all(|pair| match pair {
                (Step::Ask { asked, .. }, Step::Ask { asked: own, .. }) => asked == own,
                (Step::Await { id, reply }, Step::Await { .. }) => {
                    given(id).is_some_and(|given| fits(reply, given))
                }
                (other, own) => std::mem::discriminant(other) == std::mem::discriminant(own),
            })
        };
        let mut others = script.groups[self.group].iter().copied().filter(|it| *it != self.call);
        let Some(call) = others.find(is_fit) else { return false };
        let asked = questions_in(self.steps(&script.calls[call]));
        for (question, (id, _)) in self.questions.iter_mut().zip(asked) {
            id.clone_into(&mut question.recorded_id);
        }
        (self.call, self.at) = (call, self.at + 1);
        true
    }
}

fn questions_in(steps: &[Step]) -> impl Iterator<Item = (&str, &Asked)> {
    steps.iter().filter_map(|step| match step {
        Step::Ask { id, asked, .. } => Some((&**id, asked)),
        _ => None,
    })
}

/// A recorded 401 or 404 would send the client to sign in or to a new session, so it is not
/// kept, except where 2026-07-28 says with a 404 that a method is unknown.
fn status_of(call: &Call, answer: &Answer) -> u16 {
    let error = answer.is_error.then(|| Json::parse(member(&answer.text, &["error"])?).ok());
    let Some(error) = error.flatten().map(RpcError) else { return 200 };
    let is_unknown = call.asked.version.is_some() && error.code() == Some(code::METHOD_NOT_FOUND);
    match call.status {
        Some(400) => 400,
        Some(404) if is_unknown => 404,
        None if error.is_modern() => 400,
        _ => 200,
    }
}
