//! What must hold for any input to the parsers. Each function is one target in `.fuzz/`, and
//! panics when it does not.

use serde_json::Value;

use crate::audit::baseline::diff;
use crate::audit::baseline::snapshot::Snapshot;
use crate::audit::plan::Controls;
use crate::audit::report::{self, Format, Style};
use crate::config::target::Target;
use crate::config::{command_line, export, import, words};
use crate::log::filter::Filter;
use crate::log::frame::FrameId;
use crate::log::saved::{Export, Reader};
use crate::log::store::Log;
use crate::wire::codec::{ToBridge, ToPage};
use crate::wire::envelope::{self, Envelope};
use crate::wire::json::{self, Json};
use crate::wire::lines::{Line, Lines};
use crate::wire::sse::{Block, Blocks, SseEvent};

const LOG: &[u8] = include_bytes!("../../tests/fixtures/logs/format-1.jsonl");
const SNAPSHOT: &[u8] = include_bytes!("../../tests/fixtures/snapshots/format-1.json");

/// Where chunks end changes nothing, and below the limit no byte is lost.
pub fn framing(data: &[u8]) {
    let [size, limit, stream @ ..] = data else { return };
    let (size, whole) = (usize::from(*size) + 1, stream.len() + 1);
    for cut in [cut_lines, cut_events] {
        let limit = usize::from(*limit);
        assert_eq!(cut(stream, size, limit), cut(stream, whole, limit));
        let kept = cut(stream, size, whole).into_iter().flat_map(|(_, bytes)| bytes);
        assert_eq!(kept.collect::<Vec<_>>(), stream);
    }
    for (_, block) in cut_events(stream, whole, whole) {
        let event = SseEvent::parse(&block);
        assert!(event.data.len() <= block.len() && !event.data.contains(&b'\r'));
    }
}

/// Each piece of a stream, and whether it was over the limit.
type Pieces = Vec<(bool, Vec<u8>)>;

fn cut_lines(stream: &[u8], size: usize, limit: usize) -> Pieces {
    let (mut lines, mut pieces) = (Lines::with_limit(limit), Pieces::new());
    for chunk in stream.chunks(size) {
        lines.feed(chunk, |line| match line {
            Line::Whole(bytes) => pieces.push((false, bytes.to_vec())),
            Line::Oversized(bytes) => pieces.push((true, bytes.to_vec())),
        });
    }
    pieces.push((false, lines.take_rest()));
    pieces
}

fn cut_events(stream: &[u8], size: usize, limit: usize) -> Pieces {
    let mut blocks = Blocks::with_limit(limit);
    let piece = |block| match block {
        Block::Whole(bytes) => (false, bytes),
        Block::Oversized(bytes) => (true, bytes),
    };
    let mut pieces: Pieces =
        stream.chunks(size).flat_map(|it| blocks.feed(it)).map(piece).collect();
    pieces.push((false, blocks.take_rest()));
    pieces
}

/// The quick scan agrees with a full parse, and JSON that was accepted keeps its kind.
pub fn envelope(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    _ = envelope::id_in_prefix(&text);
    let glued = Envelope::scan_glued(&text).map(|(_, message)| message);
    let batch = Envelope::scan_batch(&text).into_iter().flatten();
    for message in Envelope::scan(&text).into_iter().chain(glued).chain(batch) {
        _ = (message.subject(), message.is_failure());
        if json::is_too_deep(message.text) {
            continue;
        }
        let whole = Json::parse(message.text).unwrap().to_value();
        assert!(whole.is_object());
        assert_eq!(message.method.as_deref(), whole["method"].as_str());
        let id = message.id.map(|id| Json::parse(id).unwrap().to_value());
        assert_eq!(id.as_ref(), whole.get("id"));
    }
    if let Ok(json) = Json::parse(&text) {
        assert_eq!(json.to_value().is_null(), json.text() == "null");
    }
}

/// A message that could be read survives being written and read again.
pub fn codec(data: &[u8]) {
    _ = ToBridge::decode(data);
    if let Ok(message) = ToPage::<Target>::decode(data) {
        assert_eq!(ToPage::decode(&message.encode()), Ok(message));
    }
}

/// Space around a filter changes nothing, and a filter can be put to any frame.
pub fn filter(data: &[u8]) {
    thread_local!(static SAMPLE: Log = read_log(LOG).unwrap());
    let passing = |text: &str| {
        let filter = Filter::parse(text).ok()?;
        Some(SAMPLE.with(|log| frames_passing(&filter, log)))
    };
    let text = String::from_utf8_lossy(data);
    assert_eq!(passing(&text), passing(&format!(" \t{text}")));
}

fn frames_passing(filter: &Filter, log: &Log) -> Vec<FrameId> {
    let frames = log.frames_from(FrameId(0));
    frames.filter(|(id, frame)| filter.passes(log, *id, frame)).map(|(id, _)| id).collect()
}

/// Words survive being joined and split, and a server that was imported can be exported.
pub fn config(data: &[u8]) {
    if let Ok(text) = str::from_utf8(data) {
        _ = command_line::parse(text);
        let given: Vec<_> = text.split('\n').map(str::to_owned).collect();
        assert_eq!(words::split(&words::join(&given)), Ok(given));
    }
    _ = crate::config::env_file::read(data);
    for entry in import::read(data, "").unwrap_or_default().entries {
        let Ok(target) = entry.fill(&|_| Some("value".to_owned())) else { continue };
        assert_ne!(command_line::to_text(&target.filled().address), "");
        for client in export::Client::ALL {
            let file = client.file(&[(entry.name.clone(), target.filled())]);
            assert!(import::read(file.as_bytes(), "").is_ok(), "{file}");
        }
    }
}

/// A log that could be opened can be searched, and saved again with the same frames.
pub fn saved_log(data: &[u8]) {
    let Some(log) = read_log(data) else { return };
    for text in ["is:error", "ms>1", "status:200", "level:info", "order"] {
        frames_passing(&Filter::parse(text).unwrap(), &log);
    }
    let (mut writer, mut file) = (Export::new(&log), Vec::new());
    while !writer.learn(&log) {}
    while !writer.write(&log, &mut file) {}
    let outline = |log: &Log| -> Vec<_> {
        log.frames_from(FrameId(0)).map(|(id, it)| (id, it.kind, it.direction)).collect()
    };
    assert_eq!(read_log(&file).as_ref().map(outline), Some(outline(&log)));
}

fn read_log(file: &[u8]) -> Option<Log> {
    let mut reader = Reader::new(file)?.ok()?;
    loop {
        if let Some(log) = reader.step().ok()? {
            return Some(log);
        }
    }
}

/// A snapshot has no changes from itself, and its text acts in no report of changes.
pub fn snapshot(data: &[u8]) {
    thread_local!(static SAMPLE: Snapshot = Snapshot::read(SNAPSHOT).unwrap());
    let Ok(snapshot) = Snapshot::read(data) else { return };
    assert_eq!(Snapshot::read(snapshot.to_text().as_bytes()).as_ref(), Ok(&snapshot));
    if snapshot.incomplete.is_empty() {
        assert_eq!(diff::compare(&snapshot, &snapshot, Controls::Flags).changes, []);
    }
    let comparison = SAMPLE.with(|sample| match data.len() % 2 {
        0 => diff::compare(sample, &snapshot, Controls::Flags),
        _ => diff::compare(&snapshot, sample, Controls::Flags),
    });
    for format in [Format::Text, Format::Json, Format::Markdown, Format::Html, Format::Junit] {
        let text = report::changes(&comparison, format, Style::default());
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text}");
        match format {
            Format::Json => assert!(serde_json::from_str::<Value>(&text).is_ok()),
            Format::Html | Format::Junit => assert!(!text.contains("<script")),
            Format::Text | Format::Markdown => {}
        }
    }
}
