//! Every byte received is in some frame, wherever a stream is cut, times out or ends.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use serde_json::{Value, json};

use super::stage::{EVENTS, Heard, JSON, Stage, URL, command, endpoint, http, initialized};
use crate::client::Canceller;
use crate::config::target::{ProtocolChoice, TransportChoice};
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::revision::Era;
use crate::wire::seam::{Command, Ending, Event, HttpRequest, RouteCause, RouteError, StreamId};

const CONVERSATIONS: u64 = 1_500;
const STEPS: usize = 60;
const LOG: &str = r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"文"}}"#;
const PING: &str = r#"{"jsonrpc":"2.0","id":"p","method":"ping"}"#;
const BATCH: &str = r#"[{"jsonrpc":"2.0","method":"a"},{"jsonrpc":"2.0","method":"batch/rest"}]"#;
const JUNK: [&[u8]; 9] =
    [b"\n", b"\r\n", b"\r", b" ", b"{", b"\xff", b"text", b"data: ", BATCH.as_bytes()];

type Head = (u16, Vec<(&'static str, &'static str)>);

/// A process's stdout or stderr, or an HTTP response.
struct Output {
    heard: Heard,
    is_stderr: bool,
    head: Option<Head>,
    unsent: VecDeque<u8>,
    sent: Vec<u8>,
    is_closed: bool,
    has_ended: bool,
}

/// A client and a server that act at random. A correct server's only fault is to be slow.
struct Conversation {
    stage: Stage,
    random: Rng,
    is_correct: bool,
    /// Whether answers go to the first output, as on stdio and HTTP+SSE.
    has_one_channel: bool,
    newline: &'static str,
    start: FrameId,
    outputs: Vec<Output>,
    calls: Vec<Canceller>,
}

impl Output {
    fn new(heard: Heard) -> Self {
        let (is_stderr, head, unsent, sent, is_closed, has_ended) = Default::default();
        Self { heard, is_stderr, head, unsent, sent, is_closed, has_ended }
    }

    fn of_process(is_stderr: bool) -> Self {
        let heard = Heard { stream: StreamId(1), http: None, message: Value::Null };
        Self { is_stderr, ..Self::new(heard) }
    }

    /// The raw bytes of this output's frames, in order.
    fn logged(&self, log: &Log, start: FrameId) -> Vec<u8> {
        let mut openers = log.frames_from(FrameId(0)).filter(|(id, it)| it.exchange == Some(*id));
        let opener = openers.nth(self.heard.stream.0 as usize - 1).map(|(id, _)| id);
        let is_own = |frame: &Frame| {
            // A batch's first frame holds all of it.
            let is_copy = frame.kind == Kind::Exit || frame.method == "batch/rest";
            (frame.direction, frame.exchange, is_copy) == (Direction::In, opener, false)
                && (frame.kind == Kind::Stderr) == self.is_stderr
        };
        log.frames_from(start)
            .map(|(_, it)| it)
            .filter(is_own)
            .flat_map(|it| it.raw)
            .copied()
            .collect()
    }
}

impl Conversation {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (stage, outputs, has_one_channel) = match seed % 4 {
            0 => {
                let outputs = [false, true].map(Output::of_process).into();
                (Stage::connected(command(), Era::Legacy), outputs, true)
            }
            1 => (Stage::connected(http(), Era::Modern), Vec::new(), false),
            2 => {
                let (stage, _) = Stage::connecting(http(), ProtocolChoice::Era(Era::Legacy));
                let get = stage.open_session("s1");
                stage.head(&get, 200, &[EVENTS]);
                (stage, vec![Output::new(get)], false)
            }
            _ => {
                let address = endpoint(TransportChoice::Sse);
                let (stage, _) = Stage::connecting(address, ProtocolChoice::Auto);
                let get = stage.hear("GET");
                stage.head(&get, 200, &[EVENTS]);
                stage.write(get.stream, "event: endpoint\ndata: /messages\n\n");
                let initialize = stage.hear("initialize");
                stage.respond(&initialize, 202, &[], "");
                let result = initialize.result(initialized("2024-11-05"));
                stage.write(get.stream, format!("data: {result}\n\n"));
                stage.respond(&stage.hear("notifications/initialized"), 202, &[], "");
                (stage, vec![Output::new(get)], true)
            }
        };
        let (is_correct, newline) = (random.bool(), ["\n", "\r\n", "\r"][random.usize(..3)]);
        let (start, calls) = (stage.client.log().borrow().next_id(), Vec::new());
        Self { stage, random, is_correct, has_one_channel, newline, start, outputs, calls }
    }

    fn is_stdio(&self) -> bool {
        self.outputs.first().is_some_and(|output| output.heard.http.is_none())
    }

    fn junk(&mut self) -> Vec<u8> {
        let count = if self.is_correct { 0 } else { self.random.usize(..4) };
        (0..count).flat_map(|_| JUNK[self.random.usize(..JUNK.len())]).copied().collect()
    }

    /// The answer, if there is one, among other lines or events.
    fn traffic(&mut self, answer: Option<&str>) -> Vec<u8> {
        let mut bytes = Vec::new();
        for message in [Some(LOG), Some(PING), answer, Some(LOG)].into_iter().flatten() {
            bytes.extend(self.junk());
            if self.is_stdio() {
                bytes.extend(format!("{message}\n").bytes());
            } else {
                let before = ["", "\n", "\n\n\n", ": hi\n\n", "id: 7\n"][self.random.usize(..5)];
                bytes.extend(
                    format!("{before}data: {message}\n\n").replace('\n', self.newline).bytes(),
                );
            }
        }
        [bytes, self.junk()].concat()
    }

    fn response(&mut self, heard: &Heard, answer: Option<&str>) -> (Head, Vec<u8>) {
        let is_get = heard.http.as_ref().is_some_and(|request| request.method == "GET");
        match (self.random.usize(..10), answer) {
            (0, _) => ((307, vec![("Location", "/x/mcp")]), b"<a>Moved</a>\n".into()),
            (1, _) => (([404, 500][self.random.usize(..2)], Vec::new()), b"<h1>Oops</h1>".into()),
            (2, Some(_)) => ((400, vec![JSON]), heard.error(-32602, Value::Null).into()),
            (3..6, Some(answer)) => {
                ((200, vec![JSON]), [format!(" {answer}\n").into(), self.junk()].concat())
            }
            _ if is_get || answer.is_some() => ((200, vec![EVENTS]), self.traffic(answer)),
            _ => ((202, Vec::new()), [b"\r\n".into(), self.junk()].concat()),
        }
    }

    /// Prepares the server's response to whatever the client has sent.
    fn listen(&mut self) {
        while let Some(command) = self.stage.script.next_command() {
            let (stream, http, body) = match command {
                Command::Http { stream, request, body } => (stream, Some(request), body),
                Command::Write { stream, bytes } => (stream, None, bytes),
                Command::Close { stream } | Command::Spawn { stream, .. } => {
                    let closed = self.outputs.iter_mut().filter(|it| it.heard.stream == stream);
                    closed.for_each(|output| output.is_closed = true);
                    continue;
                }
            };
            let message: Value = serde_json::from_slice(&body).unwrap_or_default();
            let is_request = message.get("id").is_some() && message.get("method").is_some();
            let heard = Heard { stream, http, message };
            let mut answer = is_request.then(|| heard.result(initialized("2025-11-25")));
            if self.has_one_channel
                && let Some(answer) = answer.take()
            {
                if heard.http.is_some() {
                    let head = Some((202, Vec::new()));
                    self.outputs.push(Output {
                        head,
                        unsent: b"Accepted".to_vec().into(),
                        ..Output::new(heard)
                    });
                } else {
                    self.outputs[1].unsent.extend(b"working\n\n50%");
                }
                let traffic = self.traffic(Some(&answer));
                self.outputs[0].unsent.extend(traffic);
            } else if heard.http.is_some() {
                let (head, body) = self.response(&heard, answer.as_deref());
                self.outputs.push(Output {
                    head: Some(head),
                    unsent: body.into(),
                    ..Output::new(heard)
                });
            }
        }
    }

    /// A stream that the client has closed goes on too, as bytes that were on their way do.
    fn server_step(&mut self) {
        let open = self.outputs.iter_mut().filter(|output| !output.has_ended);
        let Some(output) = self.random.choice(open.collect::<Vec<_>>()) else { return };
        let (stream, is_process) = (output.heard.stream, output.heard.http.is_none());
        let is_finished = if is_process { output.is_closed } else { output.unsent.is_empty() };
        if let Some((status, headers)) = output.head.take() {
            self.stage.head(&output.heard, status, &headers);
        } else if self.random.usize(..12)
            < usize::from(!self.is_correct) + 3 * usize::from(is_finished)
        {
            let broken = Ending::Failed(RouteError::new(RouteCause::Interrupted, "It broke."));
            match self.random.bool() {
                true if !self.is_correct => self.stage.end(stream, broken),
                _ if is_process => self.stage.exit(stream, 0),
                _ => self.stage.end(stream, Ending::Complete),
            }
            let ended = self.outputs.iter_mut().filter(|it| it.heard.stream == stream);
            ended.for_each(|output| output.has_ended = true);
        } else {
            let most = [4, 60, 600][self.random.usize(..3)];
            let count = self.random.usize(1..most).min(output.unsent.len());
            let bytes: Vec<u8> = output.unsent.drain(..count).collect();
            output.sent.extend(&bytes);
            self.stage.script.emit(match output.is_stderr {
                true => Event::Stderr { stream, bytes },
                false => Event::Data { stream, bytes },
            });
        }
    }

    /// A long pause between a whole message and its line ending is taken for a mistake.
    fn must_go_on(&self) -> bool {
        let is_before_ending = |it: &Output| {
            it.sent.trim_ascii_end().ends_with(b"}")
                && matches!(it.unsent.front(), Some(b'\n' | b'\r'))
        };
        self.is_correct && self.outputs.iter().any(is_before_ending)
    }

    fn step(&mut self) {
        match self.random.usize(..40) {
            0..4 => {
                let call = self.stage.client.request("tools/call", json!({ "name": "a" }));
                self.calls.push(call.canceller());
                self.stage.script.begin(call);
            }
            4 => self.calls.pop().into_iter().for_each(|call| call.cancel()),
            5 => _ = self.stage.begin(async |it| it.notify("notifications/x", Value::Null).await),
            6 if !self.is_stdio() => {
                let request = HttpRequest::new("GET", URL);
                self.stage.begin(async |client| client.fetch(request, Vec::new()).await);
            }
            7 | 8 if !self.must_go_on() => {
                self.stage.wait([0.3, 1.5, 61.0][self.random.usize(..3)])
            }
            _ => self.server_step(),
        }
        self.listen();
        self.check();
    }

    /// An exchange has nothing left to log from the moment that it is over.
    fn check(&self) {
        let is_over = |it: &&Output| it.has_ended || it.is_closed && it.heard.http.is_some();
        let log = self.stage.client.log();
        assert_logged(self.outputs.iter().filter(is_over), &log.borrow(), self.start);
    }
}

fn assert_logged<'a>(outputs: impl Iterator<Item = &'a Output>, log: &Log, start: FrameId) {
    for output in outputs {
        let logged = output.logged(log, start);
        let (shown, sent) = (logged.escape_ascii(), output.sent.escape_ascii());
        assert!(logged == output.sent, "{:?}\nsent:   {sent}\nlogged: {shown}", output.heard);
    }
}

/// Gives the kinds of the frames that hold what was received.
fn converse(seed: u64) -> BTreeSet<String> {
    let mut conversation = Conversation::new(seed);
    (0..conversation.random.usize(..STEPS)).for_each(|_| conversation.step());
    let is_dropped = conversation.random.usize(..4) == 0;
    if !is_dropped {
        conversation.stage.begin(async |client| client.close().await);
    }
    // The first round is before the wait for the server's end is over, and the others after it.
    for _ in 0..3 {
        for _ in 0..conversation.random.usize(..6) {
            conversation.listen();
            conversation.server_step();
        }
        conversation.stage.wait(600.0);
    }
    let Conversation { stage, outputs, start, is_correct, .. } = conversation;
    let (log, kept) = (stage.client.log(), (!is_dropped).then(|| stage.client.clone()));
    drop(stage.client);
    let log = log.borrow();
    assert_logged(outputs.iter(), &log, start);
    let received = log.frames_from(start).filter(|(_, frame)| frame.direction == Direction::In);
    let kind = |(_, frame): (_, Frame)| {
        let is_blamed =
            !frame.flaws.is_empty() || frame.kind == Kind::Stray && frame.exchange.is_some();
        assert!(!(is_correct && is_blamed), "{:?} in {}", frame.flaws.describe(), frame.text());
        format!("{:?}", frame.kind)
    };
    let kinds = received.map(kind).collect();
    drop(log);
    drop(kept);
    kinds
}

#[test]
fn every_byte_received_is_in_a_frame_and_our_own_cuts_are_no_flaws() {
    let mut kinds = BTreeSet::new();
    for seed in 0..CONVERSATIONS {
        let outcome = std::panic::catch_unwind(|| converse(seed));
        kinds.extend(outcome.unwrap_or_else(|_| panic!("with the seed {seed}")));
    }
    let all =
        ["Error", "Event", "Exit", "Http", "Notification", "Request", "Result", "Stderr", "Stray"];
    assert_eq!(Vec::from_iter(kinds), all);
}

#[test]
fn blank_lines_around_an_event_add_no_frame() {
    let stage = Stage::connected(http(), Era::Modern);
    let (_, call) = stage.call("a");
    let start = stage.client.log().borrow().next_id();
    let events = format!("\r\n\r\n\r\ndata: {}\r\n\r\n\r\n", call.result(json!({})));
    stage.respond(&call, 200, &[EVENTS], &events);
    let log = stage.client.log();
    let frames: Vec<_> = log.borrow().frames_from(start).map(|(_, it)| it.raw.to_vec()).collect();
    assert_eq!(frames, [events.as_bytes()]);
}
