//! The client against a server that each test plays by hand.

mod calls;
mod eras;
mod every_byte;
mod http;
mod malformed;
mod recovery;
mod stage;
mod streams;
mod unreadable;
