//! How long to wait before trying again.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(500);
/// Short, because the user is probably restarting the server.
const USUAL: Duration = Duration::from_secs(4);
/// After some two minutes, it is probably gone for the day.
const LONGEST: Duration = Duration::from_secs(30);
const USUAL_ATTEMPTS: u32 = 30;

/// `failures` is how many attempts in a row have failed before the latest.
pub fn back_off(failures: u32) -> Duration {
    if failures < USUAL_ATTEMPTS { (FIRST * (1 << failures.min(3))).min(USUAL) } else { LONGEST }
}
