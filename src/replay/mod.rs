//! Answers as a recorded server did. A [`Script`] is what a log shows of the server, and a
//! [`Player`] takes one client through it. Neither does any I/O.

mod attribution;
mod choice;
mod matching;
mod pace;
mod player;
mod refusal;
mod rewrite;
mod script;
#[cfg(test)]
mod tests;

pub use self::pace::Pace;
pub use self::player::{Output, Player, Stream};
pub use self::script::Script;
