//! The one delay of a replay.

use std::time::Duration;

use crate::wire::envelope::Envelope;

/// The official TypeScript client drops progress that it reads together with the answer.
const AFTER_PROGRESS: Duration = Duration::from_millis(50);

/// Follows the messages of one stream.
#[derive(Default)]
pub struct Pace {
    has_sent_progress: bool,
}

impl Pace {
    /// How long to wait before this message is sent.
    pub fn pause_before(&mut self, message: &str) -> Option<Duration> {
        match Envelope::scan(message)?.method {
            Some(method) => {
                self.has_sent_progress |= method == "notifications/progress";
                None
            }
            None => std::mem::take(&mut self.has_sent_progress).then_some(AFTER_PROGRESS),
        }
    }
}
