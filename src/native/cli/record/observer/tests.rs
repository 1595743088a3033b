//! From pieces to a file, and back through the reader that every command uses.

use super::*;
use crate::config::target::Endpoint;
use crate::log::frame::Kind;
use crate::log::saved::{Follower, RecordingWriter};
use crate::native::cli::record::queue::Ending;
use crate::secrets::Secrets;
use crate::wire::flaw::Flaw;
use crate::wire::lines::tests::chunks;
use crate::wire::seam::{HttpHead, HttpRequest, Launch};

const URL: &str = "http://127.0.0.1:1/mcp";
const PING: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n";
const PONG: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n";

fn reopened(server: Address, pieces: impl IntoIterator<Item = Piece>) -> Log {
    let (mut observer, mut writer) =
        (Observer::new(FrameId(0), &server), RecordingWriter::new(Secrets::default()));
    let mut file = writer.heading(Duration::ZERO, "server");
    for piece in pieces {
        observer.observe(Duration::ZERO, piece);
        writer.write(&mut observer.log.borrow_mut(), &mut file);
    }
    observer.end();
    writer.write(&mut observer.log.borrow_mut(), &mut file);
    let mut log = Log::default();
    Follower::default().feed(&file, &mut log).unwrap();
    log
}

fn of_process(pieces: impl IntoIterator<Item = Piece>) -> Log {
    reopened(Address::Command(Launch::default()), pieces)
}

fn over_http(pieces: impl IntoIterator<Item = Piece>) -> Log {
    reopened(Address::Url(Endpoint { url: URL.to_owned(), ..Endpoint::default() }), pieces)
}

fn data(stream: Stream, text: &str) -> Piece {
    Piece::Data(stream, text.into())
}

fn post(number: u64, request: HttpRequest, body: &str) -> Piece {
    Piece::Request(number, Box::new(request), body.to_owned().into())
}

fn head(number: u64, media_type: &str) -> Piece {
    let mut head = HttpHead { status: 200, ..HttpHead::default() };
    head.headers.set("content-type", media_type);
    Piece::Head(number, Box::new(head))
}

fn rows(log: &Log) -> Vec<(Kind, Vec<Flaw>)> {
    log.frames_from(FrameId(0)).map(|(_, it)| (it.kind, it.flaws.into())).collect()
}

#[test]
fn every_byte_of_a_process_is_in_the_file() {
    let mut random = fastrand::Rng::with_seed(3);
    let parts = [
        PING.as_bytes(),
        PONG.as_bytes(),
        b"{",
        b"\n",
        b"\r\n",
        b"\xff",
        b"\\x41",
        b"Traceback (most recent call last):\n",
        b"  at x\n",
    ];
    for _ in 0..50 {
        let sent: Vec<u8> = (0..30).flat_map(|_| random.choice(parts).unwrap()).copied().collect();
        let streams = [Stream::Stdin, Stream::Stdout, Stream::Stderr];
        let cut = chunks(&sent, &mut random);
        let log = of_process(
            cut.iter().flat_map(|bytes| streams.map(|it| Piece::Data(it, bytes.to_vec()))),
        );
        for wanted in [(Direction::Out, false), (Direction::In, false), (Direction::In, true)] {
            let frames = log.frames_from(FrameId(0)).map(|(_, it)| it);
            let own = frames.filter(|it| (it.direction, it.kind == Kind::Stderr) == wanted);
            assert_eq!(own.flat_map(|it| it.raw).copied().collect::<Vec<_>>(), sent);
        }
    }
}

#[test]
fn a_loss_is_nobodys_fault_however_large() {
    let lost = || Piece::Lost { frames: usize::MAX, bytes: 1 };
    let after_gaps =
        [Kind::Gap, Kind::Note, Kind::Gap, Kind::Note, Kind::Result].map(|it| (it, vec![]));
    let log = of_process([
        data(Stream::Stdout, &PONG[..9]),
        lost(),
        lost(),
        Piece::Resumed { stream: Stream::Stdout, is_mid_message: true },
        data(Stream::Stdout, &format!("the end}}\n{PONG}")),
    ]);
    assert_eq!(rows(&log), after_gaps);

    let stream = Stream::Response(0);
    let log = over_http([
        post(0, HttpRequest::new("POST", URL), PING),
        head(0, "text/event-stream"),
        data(stream, "data: {"),
        lost(),
        lost(),
        Piece::Resumed { stream, is_mid_message: true },
        data(stream, &format!("the end}}\n\ndata: {PONG}\n")),
        Piece::End(0, Ending::Complete),
    ]);
    assert_eq!(rows(&log)[1..], after_gaps);
}

#[test]
fn an_answer_that_was_logged_before_it_was_sent_is_only_a_log() {
    let logged = PONG.replace(',', ",\n");
    let log = of_process([
        data(Stream::Stdin, PING),
        data(Stream::Stdout, &logged),
        data(Stream::Stdout, PONG),
    ]);
    assert_eq!(rows(&log)[1], (Kind::Stray, vec![Flaw::NotJsonRpc]));
    assert_eq!(log.get(FrameId(0)).unwrap().partner, Some(FrameId(4)));
}

#[test]
fn one_id_twice_in_a_session_pairs_by_exchange() {
    let request = || HttpRequest::new("POST", URL).with("mcp-session-id", "one");
    let answer = |number| {
        let body = data(Stream::Response(number), PONG);
        [head(number, "application/json"), body, Piece::End(number, Ending::Complete)]
    };
    let log = over_http(
        [post(0, request(), PING), post(1, request(), PING)]
            .into_iter()
            .chain(answer(0))
            .chain(answer(1)),
    );
    let partners = log.frames_from(FrameId(0)).map(|(_, it)| it.partner.unwrap().0);
    assert_eq!(partners.collect::<Vec<_>>(), [2, 3, 0, 1]);
}

#[test]
fn a_batch_with_no_session_is_judged_by_the_revision_that_its_header_names() {
    let (batch, request) = (format!("[{PING}]"), HttpRequest::new("POST", URL));
    let newer = request.clone().with("mcp-protocol-version", "2025-06-18");
    let log = over_http([post(0, request, &batch), post(1, newer, &batch)]);
    assert_eq!(rows(&log), [(Kind::Request, vec![]), (Kind::Request, vec![Flaw::BatchNotAllowed])]);
}
