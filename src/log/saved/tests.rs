mod recordings;

use super::*;
use crate::log::frame::{Exchange, Frame, FrameId};
use crate::log::sample;
use crate::wire::seam::{HttpHead, HttpRequest};

const FORMAT_1: &str = include_str!("../../../tests/fixtures/logs/format-1.jsonl");

fn written(log: &Log) -> String {
    let (mut export, mut file) = (Export::new(log), Vec::new());
    while !export.learn(log) {}
    while !export.write(log, &mut file) {}
    String::from_utf8(file).unwrap()
}

fn read(file: &[u8]) -> Option<Result<Log, String>> {
    let log = Reader::new(file)?.and_then(|mut reader| {
        std::iter::repeat_with(|| reader.step()).find_map(Result::transpose).unwrap()
    });
    Some(log.map_err(|error| error.to_string()))
}

fn opened(file: &str) -> Log {
    read(file.as_bytes()).unwrap().unwrap()
}

fn assert_same(one: &Log, other: &Log) {
    let [ours, theirs] = [one, other].map(|log| {
        let frames = log.frames_from(FrameId(0));
        frames.map(|(id, frame)| (id, frame, log.exchange(id))).collect::<Vec<_>>()
    });
    assert_eq!(ours, theirs);
}

#[test]
fn format_1_is_written_and_read() {
    assert_eq!(written(&sample::log()), FORMAT_1);
    assert_same(&opened(FORMAT_1), &sample::log());
}

#[test]
fn a_file_that_an_editor_saved_again_reads_the_same() {
    let pretty = |line| format!("{:#}\n", serde_json::from_str::<serde_json::Value>(line).unwrap());
    for file in [
        format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n")),
        format!("\n{}", FORMAT_1.replace('\n', "\n\n").trim_end()),
        FORMAT_1.lines().map(pretty).collect(),
    ] {
        assert_same(&opened(&file), &sample::log());
    }
}

#[test]
fn deleted_lines_show_as_a_gap_and_a_lost_end_as_a_note() {
    let lines: Vec<_> = FORMAT_1.lines().collect();
    let log = opened(&[lines[0], lines[1], lines[4]].join("\n"));
    let kinds: Vec<_> = log.frames_from(FrameId(0)).map(|(id, it)| (id.0, it.kind)).collect();
    assert_eq!(kinds, [(0, Kind::Request), (1, Kind::Gap), (3, Kind::Error), (4, Kind::Note)]);
    assert_eq!(log.get(FrameId(4)).unwrap().text(), "The file ends early. Frames missing: 14.");
}

#[test]
fn other_newer_and_damaged_files_are_told_apart() {
    let refusal = |file: &str| read(file.as_bytes()).unwrap().err().unwrap();
    for other in ["", "[mcp_servers.a]", r#"{"mcpServers":{}}"#, r#"{"format":1,"tools":[]}"#] {
        assert!(read(other.as_bytes()).is_none(), "{other}");
    }
    assert!(refusal(r#"{"loupe":"log","format":3}"#).contains("format 3, from a newer Loupe"));
    assert!(refusal(&FORMAT_1.replace("\"stderr\"", "\"stdwat\"")).contains("at line 7 "));
    assert!(refusal(&FORMAT_1[..FORMAT_1.len() - 9]).contains("at line 10 "));
    assert!(refusal(&FORMAT_1.replace("\"frame\":5", "\"frame\":2")).contains("frame 2 is out"));
    assert!(refusal(&FORMAT_1.replace(":17,", ":4294967295,")).contains("out of order"));
}

#[test]
fn no_credential_is_written_wherever_it_recurs() {
    let mut log = Log::default();
    log.secrets.add_given("A", "from-the-env-1");
    let long_url = format!("https://h/{}?x=from-the-env-1", "p".repeat(227));
    let mut push = |subject: &str, body: &str| {
        let body = body.as_bytes();
        log.push(Frame { subject, raw: body, body, ..Frame::default() })
    };
    push("", "before they are named: issued-22 bearer-33 query-44 session-55 argument-66");
    push(&long_url, "from-the-env-1");
    push("", r#"{"arguments":{"password":"argument-66","pin":"77"}}"#);
    let opener = push("", r#"{"access_token":"issued-22","token_type":"Bearer"}"#);
    let request = HttpRequest::new("GET", "https://h/?api_key=query-44");
    let request = request.with("Authorization", "Bearer bearer-33");
    let mut head = HttpHead::default();
    head.headers.set("mcp-session-id", "session-55");
    let failure = Some("https://h/?api_key=query-44 broke".to_owned());
    log.set_exchange(opener, Exchange { request, head: Some(head), failure });

    let file = written(&log);
    for part in ["from-the", "-22", "-33", "-44", "-55", "-66", "77"] {
        assert!(!file.contains(part), "{part} in {file}");
    }
    let text = opened(&file).get(opener).unwrap().text().into_owned();
    assert_eq!(text, r#"{"access_token":"[redacted]","token_type":"Bearer"}"#);
}

#[test]
fn any_bytes_come_back_over_many_steps() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut log = Log::default();
    for _ in 0..4_000 {
        let raw: Vec<u8> = (0..random.usize(..30))
            .filter_map(|_| random.choice(*b"\\x41\"\r\n\0\xe6\x96\x87\xff"))
            .collect();
        let start = random.usize(..=raw.len());
        let within = &raw[start..random.usize(start..=raw.len())];
        let body = if random.bool() { within } else { b"apart" };
        log.push(Frame { raw: &raw, body, ..Frame::default() });
    }
    assert_same(&opened(&written(&log)), &log);
}

#[test]
fn a_mangled_file_is_read_or_refused() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut outcomes = [0; 2];
    for _ in 0..1_000 {
        let mut file = FORMAT_1.as_bytes().to_vec();
        let at = random.usize(40..file.len());
        file[at] = random.choice(*b"09\"\\x{\xff").unwrap();
        let Some(log) = read(&file) else { continue };
        outcomes[usize::from(log.is_ok())] += 1;
        if let Ok(log) = log {
            assert_same(&opened(&written(&log)), &log);
        }
    }
    assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
}
