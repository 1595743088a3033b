//! Reading configuration files.

use serde::{Deserialize, Serialize};

use crate::config::entry::Imported;
use crate::config::import;

/// A file's bytes, and its name if it has one.
#[derive(Serialize, Deserialize)]
pub struct Job(pub Vec<u8>, pub String);

pub type Output = Result<Imported, String>;

pub fn run(Job(bytes, name): Job) -> Output {
    import::read(&bytes, &name).map_err(|error| error.to_string())
}
