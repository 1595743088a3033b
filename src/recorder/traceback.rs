//! Which lines of stderr continue a traceback, so that it is one frame.

use crate::secrets::without_colours;

/// Recursion can make one of any length.
const MOST_LINES: usize = 1_000;
const LONGEST_LINE: usize = 4_000;
/// A logger that indents its records may write one straight after a traceback.
const LEVELS: [&str; 5] = ["DEBUG ", "INFO ", "WARNING ", "ERROR ", "CRITICAL "];

#[derive(Default)]
pub struct Traceback {
    /// So far; none outside a traceback.
    lines: usize,
    /// Python names the exception last, and without indentation.
    awaits_exception: bool,
}

impl Traceback {
    /// Whether this line belongs with the one before it.
    pub fn continues(&mut self, line: &[u8]) -> bool {
        if line.len() > LONGEST_LINE {
            *self = Self::default();
            return false;
        }
        let plain = without_colours(line);
        let line = String::from_utf8_lossy(&plain);
        let text = line.trim();
        let is_indented = line.starts_with([' ', '\t', '│', '╰']) || text.is_empty();
        let is_python = text.contains("Traceback (most recent call last)");
        let begins = is_python || is_indented && text.starts_with("at ");
        let is_record = LEVELS.iter().any(|level| text.starts_with(level));
        let goes_on = is_indented && !is_record || text == "}" || text.starts_with("Caused by:");
        let is_last = self.awaits_exception && !is_indented && !is_python;
        if self.lines < MOST_LINES && (begins || self.lines > 0 && goes_on) {
            self.lines += 1;
            self.awaits_exception |= is_python;
            return true;
        }
        *self = Self::default();
        is_last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_traceback_joins_the_line_before_it_and_nothing_after_it() {
        for text in [
            "-ERROR it failed\n+Traceback (most recent call last):\n+  File \"a.py\"\n+    f()\n+KeyError: 1\n-next",
            "-Error: no\n+    at f (a.js:1)\n+\x1b[90m    at g\x1b[39m {\n+  code: 1\n+}\n-next\n-  indented",
            "-[1] ERROR no\n+    ╭─ Traceback (most recent call last) ─╮\n+    │ a.py │\n+    KeyError\n-    INFO next",
        ] {
            let mut traceback = Traceback::default();
            for line in text.lines() {
                assert_eq!(
                    traceback.continues(&line.as_bytes()[1..]),
                    line.starts_with('+'),
                    "{line}"
                );
            }
        }
    }
}
