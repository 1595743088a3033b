//! Reading configuration files.

use serde::{Deserialize, Serialize};

use crate::config::entry::Imported;
use crate::config::import;

/// A file's bytes.
#[derive(Serialize, Deserialize)]
pub struct Job(pub Vec<u8>);

pub type Output = Result<Imported, String>;

pub fn run(Job(bytes): Job) -> Output {
    import::read(&bytes).map_err(|error| error.to_string())
}
