//! What keeps a recording from passing, though no rule has a finding for it.

use std::collections::BTreeSet;

use super::calls::Ending;
use super::{Extent, Seen};
use crate::audit::finding::Subject;
use crate::audit::phrases::counted;
use crate::content::text::clipped;
use crate::log::frame::{FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::ItemKind;

const CAUSE_BYTES: usize = 300;
/// How far into a recording the cause of a failed start is looked for.
const FIRST_FRAMES: usize = 2_000;

/// What the recording should hold for any rule to pass, and does not.
pub fn holes(seen: &Seen, log: &Log, skipped: usize) -> Vec<String> {
    let mut holes = Vec::new();
    if seen.answers == 0 {
        let cause = cause_of_silence(log).map(|it| format!(" {it}")).unwrap_or_default();
        holes.push(format!("The recording holds no answer from the server.{cause}"));
    } else if seen.sessions.all.iter().all(|session| session.server.is_none()) {
        holes.push("The recording holds no handshake that succeeded.".to_owned());
    } else if seen.calls.all.is_empty() && !has_listed(seen) {
        holes.push(
            "The host neither listed nor called anything. It may only have been probing."
                .to_owned(),
        );
    }
    match (seen.last_gap, log.dropped() as usize) {
        (None, _) => {}
        (_, 0) => holes.push("The file ends early, so some frames are missing.".to_owned()),
        (_, count) => {
            holes.push(format!("The recording has gaps: it lacks {}.", counted(count, "frame")))
        }
    }
    let unreadable = seen.calls.all.iter().filter(|it| it.ending == Ending::Unreadable).count();
    if skipped + unreadable > 0 {
        let count = counted(skipped + unreadable, "answer");
        holes.push(format!("{count} could not be judged, being too large or unreadable."));
    }
    if seen.batches > 0 {
        holes.push(format!(
            "The requests in {} were not judged.",
            counted(seen.batches, "batched message")
        ));
    }
    let names = seen.sessions.all.iter().filter_map(|it| it.server.as_ref()?.name());
    if let count @ 2.. = BTreeSet::from_iter(names).len() {
        holes.push(format!("The recording is of {count} servers, whose findings are mixed here."));
    }
    holes
}

fn has_listed(seen: &Seen) -> bool {
    seen.sessions.all.iter().flat_map(|it| &it.lists).any(|list| list.extent != Extent::NeverAsked)
}

/// The server did not start, or was not reached.
pub fn cause_of_silence(log: &Log) -> Option<String> {
    let cause =
        log.frames_from(FrameId(0)).take(FIRST_FRAMES).find_map(|(id, frame)| {
            match frame.kind {
                Kind::Exit if frame.failed => Some(frame.text().into_owned()),
                _ => log.exchange(id)?.failure.clone(),
            }
        })?;
    Some(clipped(&cause, CAUSE_BYTES))
}

/// `words` are the server's own.
pub fn broken(subject: &Subject, words: &str) -> String {
    format!("A request for {subject} failed: {words}.")
}

/// Those that show without judging any answer.
pub fn failures(seen: &Seen) -> Vec<String> {
    let mut sentences = Vec::new();
    let at = |what: &str, FrameId(frame)| format!("{what}, in frame {frame}.");
    for (kind, frame) in ItemKind::ALL.into_iter().zip(seen.refused_lists) {
        let what = format!("The server declares {}s, and refused to list them", kind.noun());
        sentences.extend(frame.map(|it| at(&what, it)));
    }
    sentences.extend(seen.crash.map(|it| at("The server exited by itself", it)));
    sentences
        .extend(seen.server_error.map(|it| at("A request got an HTTP status of 500 or more", it)));
    sentences
        .extend(seen.time_out.map(|it| at("The host gave up on a request that timed out", it)));
    sentences
}
