//! A parts depot that runs inside the page, for a visitor with no server. To the engine it is a
//! process that speaks 2025-11-25 on stdio. Its flawed twin is there to be audited.

mod depot;
mod documents;
mod methods;
mod pipe;
mod tools;

use std::rc::Rc;

use crate::config::target::{Address, ProtocolChoice, Target};
use crate::protocol::revision::Era;
use crate::wire::host::{Io, Runtime};
use crate::wire::seam::Launch;

pub fn io(runtime: Rc<dyn Runtime>, flawed: bool) -> Box<dyn Io> {
    Box::new(pipe::InProcess::new(runtime, flawed))
}

pub fn target() -> Target {
    let launch = Launch { argv: vec!["loupe:demo".to_owned()], ..Launch::default() };
    Target { protocol: ProtocolChoice::Era(Era::Legacy), ..Address::Command(launch).into() }
}
