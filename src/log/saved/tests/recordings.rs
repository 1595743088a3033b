use super::*;
use crate::log::frame::Direction;
use crate::secrets::Secrets;
use crate::wire::flaw::Flaw;
use crate::wire::lines::tests::chunks;

const FORMAT_2: &str = include_str!("../../../../tests/fixtures/logs/format-2.jsonl");

fn push(log: &mut Log, direction: Direction, kind: Kind, raw: &[u8], partner: Option<u32>) {
    let (time, body, partner) =
        (Duration::from_secs(7), raw.trim_ascii_end(), partner.map(FrameId));
    let id = log.push(Frame { time, direction, kind, raw, body, partner, ..Frame::default() });
    partner.inspect(|request| log.pair(*request, id));
}

fn exchange(status: Option<u16>, failure: Option<&str>) -> Exchange {
    let head = status.map(|status| HttpHead { status, ..HttpHead::default() });
    let request = HttpRequest::new("POST", "http://127.0.0.1:1/mcp");
    Exchange { request, head, failure: failure.map(str::to_owned) }
}

/// Each step after the first changes a frame of an earlier one.
const STEPS: &[fn(&mut Log)] = &[
    |log| {
        push(
            log,
            Direction::Out,
            Kind::Request,
            br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#,
            None,
        );
        log.set_exchange(FrameId(0), exchange(None, None));
    },
    |log| log.set_exchange(FrameId(0), exchange(Some(200), None)),
    |log| {
        push(log, Direction::In, Kind::Result, br#"{"jsonrpc":"2.0","id":1,"result":{}}"#, Some(0))
    },
    |log| assert!(log.append(FrameId(1), b"\n")),
    |log| log.set_exchange(FrameId(0), exchange(Some(200), Some("It broke off."))),
    |log| {
        push(log, Direction::In, Kind::Stray, b"{\n", None);
        log.mark(FrameId(2), Flaw::NotJsonRpc);
    },
    |log| {
        log.unmark(FrameId(2), Flaw::NotJsonRpc);
        log.mark(FrameId(2), Flaw::SeveralLines);
        push(log, Direction::In, Kind::Stderr, b"Traceback:\n", None);
    },
    |log| assert!(log.add_stderr_line(b"  caf\xe9\r\n", 6)),
    |log| {
        log.pair(FrameId(2), FrameId(3));
        log.push_gap(Duration::from_secs(8), 3);
    },
    |log| push(log, Direction::In, Kind::Exit, b"exited with code 0", None),
];

/// The file, written after each step that `writes` picks, and the log that it stands for.
fn recorded(mut writes: impl FnMut() -> bool) -> (String, Log) {
    let (mut log, mut whole) = (Log::journaled(FrameId(0)), Log::default());
    let mut writer = RecordingWriter::new(Secrets::default());
    let mut file = writer.heading(Duration::from_secs(6), "node");
    for step in STEPS {
        step(&mut log);
        step(&mut whole);
        if writes() {
            writer.write(&mut log, &mut file);
        }
    }
    writer.write(&mut log, &mut file);
    (String::from_utf8(file).unwrap(), whole)
}

fn followed<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> (Log, Result<(), String>) {
    let (mut follower, mut log) = (Follower::default(), Log::default());
    let outcome = chunks.into_iter().try_for_each(|chunk| follower.feed(chunk, &mut log));
    (log, outcome.map_err(|error| error.to_string()))
}

#[test]
fn format_2_is_written_and_read() {
    let (file, log) = recorded(|| true);
    assert_eq!(file, FORMAT_2);
    assert_same(&opened(FORMAT_2), &log);
    assert_same(&opened(&format!("\u{feff}{}", FORMAT_2.replace('\n', "\r\n\r\n"))), &log);
    assert_same(&opened(&written(&opened(FORMAT_2))), &log);
}

#[test]
fn when_the_writer_gets_its_turn_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (file, log) = recorded(|| random.bool());
        assert_same(&opened(&file), &log);
    }
}

#[test]
fn where_chunks_end_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut outcomes = [0; 2];
    for round in 0..600 {
        let mut file = format!("\u{feff}{}", [FORMAT_1, FORMAT_2][round % 2]).into_bytes();
        if round > 100 {
            let at = random.usize(..file.len());
            file[at] = random.choice(*b"09\"\\x{\n\xff").unwrap();
        }
        let (whole, cut) = (followed([&file[..]]), followed(chunks(&file, &mut random)));
        assert_eq!(whole.1, cut.1);
        assert_same(&whole.0, &cut.0);
        outcomes[usize::from(whole.1.is_ok())] += 1;
        if round <= 100 {
            assert_same(&cut.0, &read(&file).unwrap().unwrap());
        }
    }
    assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
}

#[test]
fn a_recording_that_is_cut_anywhere_opens_up_to_its_last_whole_line() {
    let (file, _) = recorded(|| false);
    for end in file.find('\n').unwrap() + 1..file.len() {
        let log = opened(&file[..end]);
        // A line that lacks only its newline is whole.
        let last_newline = file[..=end].rfind('\n').unwrap();
        let mut whole = opened(&file[..=last_newline]);
        if last_newline + 1 < end {
            let (_, note) = log.frames_from(FrameId(0)).last().unwrap();
            whole.note(note.time, "The file ends early, in the middle of a line.");
        }
        assert_same(&log, &whole);
        let mut partners = log.frames_from(FrameId(0)).filter_map(|(_, frame)| frame.partner);
        assert!(partners.all(|id| log.get(id).is_some()));
    }
}

#[test]
fn damage_in_the_middle_is_refused_with_its_line() {
    let refusal =
        |from, to| read(FORMAT_2.replacen(from, to, 1).as_bytes()).unwrap().err().unwrap();
    assert!(refusal("\"result\",", "\"result,").contains("at line 4 "));
    let unknown = refusal("several-lines", "new-flaw");
    assert!(unknown.contains("`new-flaw`") && unknown.contains("at line 9 "), "{unknown}");
    assert!(followed([&b"{}\n"[..]]).1.unwrap_err().contains("neither a recording"));
}

#[test]
fn a_long_recording_forgets_its_frames_and_can_still_amend_them() {
    let (mut log, mut writer) =
        (Log::journaled(FrameId(0)), RecordingWriter::new(Secrets::default()));
    let mut file = writer.heading(Duration::ZERO, "node");
    STEPS[0](&mut log);
    for _ in 0..4 {
        log.note(Duration::ZERO, &" ".repeat(600_000));
        writer.write(&mut log, &mut file);
    }
    assert_eq!(log.get(FrameId(0)), None);
    STEPS[2](&mut log);
    STEPS[4](&mut log);
    writer.write(&mut log, &mut file);

    let log = read(&file).unwrap().unwrap();
    assert_eq!(log.get(FrameId(0)).unwrap().partner, Some(FrameId(5)));
    assert_eq!(log.exchange(FrameId(0)), Some(&exchange(Some(200), Some("It broke off."))));
}
