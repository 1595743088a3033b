//! What a process wrote on stderr while a request was failing, which is often the cause.

use std::time::Duration;

use leptos::prelude::*;

use crate::client::RequestOutcome;
use crate::log::frame::{Direction, FrameId, Kind};
use crate::log::store::Log;
use crate::secrets::without_colours;
use crate::ui::content::TextView;
use crate::ui::state::Connection;

/// The two pipes are read apart, so a traceback may come after its answer.
const TRAILING: Duration = Duration::from_millis(300);
const MOST_READ: usize = 5_000;
const MOST_SHOWN: usize = 30;

pub fn during(connection: Connection, outcome: &RequestOutcome) -> Option<AnyView> {
    let (request, elapsed) = (outcome.request?, outcome.elapsed);
    let text = Memo::new(move |_| {
        connection.log_version.track();
        written(&connection.log().borrow(), request, elapsed)
    });
    let block = |text: String| {
        view! {
            <div class="block stderr">
                <div class="block-head row"><span class="muted">"stderr, while it ran"</span></div>
                <TextView text label="stderr" />
            </div>
        }
    };
    Some((move || text.get().map(block)).into_any())
}

pub fn was_written(connection: Connection, outcome: &RequestOutcome) -> bool {
    let log = connection.log();
    outcome.request.and_then(|request| written(&log.borrow(), request, outcome.elapsed)).is_some()
}

fn written(log: &Log, request: FrameId, elapsed: Duration) -> Option<String> {
    let answered = log.get(request)?.time + elapsed;
    let frames =
        log.frames_from(request).take(MOST_READ).map(|(_, frame)| frame).take_while(|it| {
            let is_next = it.direction == Direction::Out && it.kind == Kind::Request;
            it.time <= answered || it.time <= answered + TRAILING && !is_next
        });
    let lines = Vec::from_iter(frames.filter(|it| it.kind == Kind::Stderr).map(|it| it.body));
    let text = lines[lines.len().saturating_sub(MOST_SHOWN)..].join(&b'\n');
    let text = String::from_utf8_lossy(&without_colours(&text)).into_owned();
    (!text.trim().is_empty()).then_some(text)
}
