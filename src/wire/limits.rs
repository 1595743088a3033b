//! The bounds that keep a faulty server from exhausting Loupe. `docs/limits.md` explains them.

/// The longest message, line or HTTP body.
pub const MESSAGE_BYTES: usize = 64 << 20;
/// How much of an oversized message the log keeps.
pub const OVERSIZED_SAMPLE_BYTES: usize = 4 << 10;
/// The deepest nesting in a message. Below serde_json's own limit, so accepted text always parses.
pub const NESTING: usize = 120;
/// The most pages of one list.
pub const PAGES: usize = 1_000;
/// The most bytes in all the pages of one list.
pub const LIST_BYTES: usize = 64 << 20;
/// The memory that one log may hold.
pub const LOG_BYTES: usize = 400 << 20;
/// The most redirects of one request.
pub const REDIRECTS: u8 = 5;
/// The most times that one call may come back asking for input.
pub const INPUT_ROUNDS: usize = 16;
/// The most requests from a server that may wait for an answer at once.
pub const SERVER_REQUESTS: usize = 32;
/// The largest tests file.
pub const TESTS_FILE_BYTES: usize = 16 << 20;
