//! What only someone needs who records the conversations of others, and may not see all of them.

use super::Recorder;
use crate::log::frame::Direction;
use crate::protocol::revision::Revision;

impl Recorder {
    /// For a conversation whose handshake was elsewhere.
    pub fn assume(&self, revision: Revision) {
        self.0.allows_batches.set(revision.traits().batches);
    }

    /// From now on, a response to no known request is nobody's fault.
    pub fn miss_messages(&self) {
        self.0.has_missed_messages.set(true);
    }

    /// Whether the server has asked with this id, and has no answer yet.
    pub fn server_awaits(&self, id: &str) -> bool {
        self.sent(Direction::In).open(id).is_some()
    }
}
