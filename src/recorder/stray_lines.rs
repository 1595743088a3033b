//! Reads the lines of stdout that are no message, for a message that is framed wrongly.

use std::collections::HashSet;

use super::messages::Source;
use super::{Consumer, Recorder, Unreadable};
use crate::log::frame::{Direction, FrameId};
use crate::wire::flaw::Flaw;
use crate::wire::limits;
use crate::wire::unreadable::{Found, Nesting, find, find_in_quotes, is_utf16, without_bom};

#[derive(Default)]
pub struct StrayLines {
    /// The line with `Content-Length`, until the blank line that shows it to be a header.
    header: Option<FrameId>,
    follows_header: bool,
    follows_utf16: bool,
    object: Option<Object>,
}

/// The lines since an opening brace.
struct Object {
    frames: [FrameId; 2],
    bytes: Vec<u8>,
    nesting: Nesting,
    expects_value: bool,
}

impl StrayLines {
    /// Takes a line that has been logged in this frame.
    pub fn add(&mut self, recorder: &Recorder, frame: FrameId, raw: &[u8], consume: Consumer) {
        let follows_utf16 = std::mem::replace(&mut self.follows_utf16, is_utf16(raw));
        if self.follows_utf16 {
            return recorder.report(Unreadable::certain(Flaw::Utf16, frame), None, consume);
        }
        // The second byte of its newline.
        if follows_utf16 && raw == b"\0" {
            return recorder.blame(Unreadable::certain(Flaw::Utf16, frame));
        }
        let text = without_bom(raw).trim_ascii();
        if self.object.is_none()
            && let Some(found) = find_in_quotes(text).first()
        {
            let message =
                Unreadable { may_be_log: true, ..Unreadable::certain(Flaw::Wrapped, frame) };
            recorder.report(
                message,
                recorder.request_of(Source::of(Direction::In), found),
                consume,
            );
        }
        let before_header = before_length_header(text);
        let is_header = before_header.is_some_and(<[u8]>::is_empty);
        if self.object.is_some() && (is_header || !self.is_continued_by(text)) {
            self.end(recorder, consume);
        }
        if self.object.is_none() && text.starts_with(b"{") {
            let (bytes, nesting, expects_value) = Default::default();
            self.object = Some(Object { frames: [frame; 2], bytes, nesting, expects_value });
        }
        if let Some(object) = &mut self.object {
            object.frames[1] = frame;
            object.bytes.extend_from_slice(raw);
            raw.iter().for_each(|byte| _ = object.nesting.step(*byte));
            object.expects_value = matches!(text.last(), Some(b'[' | b',' | b':'));
            if object.nesting.is_closed() || object.bytes.len() > limits::MESSAGE_BYTES {
                self.end(recorder, consume);
                // With no newline after a message, the next one's header is on its line.
                self.header = before_header.map(|_| frame);
            }
            return;
        }
        self.follows_header = false;
        match self.header.take() {
            _ if is_header => self.header = Some(frame),
            Some(first) if text.is_empty() => {
                let (flaw, frames) = (Flaw::ContentLength, [first, frame]);
                recorder.blame(Unreadable { flaw, frames, may_be_log: false });
                self.follows_header = true;
            }
            header => self.header = header.filter(|_| starts_with(text, "content-type:")),
        }
    }

    /// Judges the object as far as it has come.
    pub fn end(&mut self, recorder: &Recorder, consume: Consumer) {
        self.header = None;
        let follows_header = std::mem::take(&mut self.follows_header);
        let Some(Object { frames, bytes, .. }) = self.object.take() else { return };
        // Each report goes over all of the lines.
        let mut reported = HashSet::new();
        for found in find(&bytes) {
            let flaw = match found.flaw {
                _ if follows_header && found.is_closed && !found.ends_line => Flaw::ContentLength,
                _ if found.spans_lines => Flaw::SeveralLines,
                Some(flaw) => flaw,
                None => Flaw::NoNewline,
            };
            let may_be_log = !matches!(flaw, Flaw::ContentLength | Flaw::NonFiniteNumber);
            let answers = recorder.request_of(Source::of(Direction::In), &found);
            if reported.insert((flaw, answers)) {
                recorder.report(Unreadable { flaw, frames, may_be_log }, answers, consume);
            }
        }
    }

    pub fn has_open_object(&self) -> bool {
        self.object.is_some()
    }

    /// Whether these bytes, which have no newline, end an answer or a message behind a header.
    pub fn is_completed_by(&self, recorder: &Recorder, rest: &[u8]) -> bool {
        // A newline that was escaped once too often is two letters.
        if ![&b"}"[..], br"}\n"].iter().any(|end| rest.trim_ascii_end().ends_with(end)) {
            return is_utf16(rest);
        }
        let object = self.object.as_ref().filter(|_| self.is_continued_by(rest));
        let bytes = [object.map_or(&[][..], |it| &it.bytes), rest].concat();
        let is_answer = |it: &Found| recorder.request_of(Source::of(Direction::In), it).is_some();
        find(&bytes).iter().any(|it| it.is_closed && (self.follows_header || is_answer(it)))
    }

    /// A log's brace that never closes must not hide the message after it.
    fn is_continued_by(&self, text: &[u8]) -> bool {
        self.object.as_ref().is_some_and(|it| it.expects_value || !text.starts_with(b"{"))
    }
}

/// What is in front of the `Content-Length: 12` with which a line ends.
fn before_length_header(line: &[u8]) -> Option<&[u8]> {
    const NAME: &str = "content-length:";
    let digits = line.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let front = line[..line.len() - digits].trim_ascii_end();
    let (before, name) = front.split_at(front.len().checked_sub(NAME.len())?);
    (digits > 0 && starts_with(name, NAME)).then_some(before)
}

fn starts_with(line: &[u8], name: &str) -> bool {
    line.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
}
