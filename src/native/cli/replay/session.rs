//! One client of the HTTP replay: sends what its player says down the right stream.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};

use super::remark;
use crate::replay::{Output, Player, Script, Stream};

/// How many messages wait for a client that has not opened its GET stream.
const MOST_WAITING: usize = 1_000;

pub type Messages = UnboundedReceiver<String>;

pub struct Session {
    player: Player,
    last_stream: Stream,
    /// The responses that are open, each with the number of answers that it is due.
    responses: HashMap<Stream, (UnboundedSender<String>, usize)>,
    listener: Option<UnboundedSender<String>>,
    waiting: VecDeque<String>,
}

/// What a POST gets.
pub enum Posted {
    Accepted,
    Answer(String, u16),
    Stream(Messages),
}

impl Session {
    pub fn new(script: Rc<Script>) -> Self {
        Self {
            player: Player::new(script),
            last_stream: 0,
            responses: HashMap::new(),
            listener: None,
            waiting: VecDeque::new(),
        }
    }

    /// The GET stream. It takes the place of any earlier one.
    pub fn listen(&mut self) -> Messages {
        let (sender, messages) = unbounded();
        self.listener = Some(sender);
        std::mem::take(&mut self.waiting).into_iter().for_each(|text| self.send(None, text));
        messages
    }

    /// Over HTTP+SSE, everything goes to the GET stream.
    pub fn post_over_sse(&mut self, body: &[u8]) {
        for output in self.player.receive(0, body).1 {
            match output {
                Output::Message(_, text) | Output::Answer(_, text, _) => self.send(None, text),
                other => self.route(other),
            }
        }
    }

    pub fn post(&mut self, body: &[u8]) -> Posted {
        for (stream, _) in self.responses.extract_if(|_, (sender, _)| sender.is_closed()) {
            self.player.hang_up(stream);
        }
        self.last_stream += 1;
        let own = self.last_stream;
        let (due, mut outputs) = self.player.receive(own, body);
        let is_own = |output: &Output| matches!(output, Output::Message(Some(to), _) | Output::Answer(to, ..) if *to == own);
        let posted = match outputs.iter().position(is_own).map(|at| (at, &mut outputs[at])) {
            _ if due == 0 => Posted::Accepted,
            Some((at, Output::Answer(_, text, status))) if due == 1 => {
                let answer = Posted::Answer(std::mem::take(text), *status);
                outputs.remove(at);
                answer
            }
            _ => {
                let (sender, messages) = unbounded();
                self.responses.insert(own, (sender, due));
                Posted::Stream(messages)
            }
        };
        outputs.into_iter().for_each(|output| self.route(output));
        posted
    }

    fn route(&mut self, output: Output) {
        let ended = match output {
            Output::Message(stream, text) => return self.send(stream, text),
            Output::Remark(text) => return remark(&text),
            Output::Cancelled(stream) => stream,
            Output::Answer(stream, text, _) => {
                self.send(Some(stream), text);
                stream
            }
        };
        if let Some((_, due)) = self.responses.get_mut(&ended) {
            *due -= 1;
            if *due == 0 {
                self.responses.remove(&ended);
            }
        }
    }

    fn send(&mut self, stream: Option<Stream>, text: String) {
        let sender = match stream {
            Some(stream) => self.responses.get(&stream).map(|(sender, _)| sender),
            None => self.listener.as_ref().filter(|sender| !sender.is_closed()),
        };
        match sender {
            Some(sender) => _ = sender.unbounded_send(text),
            None if stream.is_none() && self.waiting.len() < MOST_WAITING => {
                self.waiting.push_back(text);
            }
            None => {}
        }
    }
}
