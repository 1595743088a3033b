//! The page.

mod format;
mod widgets;
