//! Reads a recording or an exported log, for the commands that take one.

use std::path::Path;

use super::failure::Failure;
use crate::log::saved::Reader;
use crate::log::store::Log;
use crate::native::recordings;
use crate::native::server_args::read_past;
use crate::wire::limits;

/// A file takes more room than its frames do in memory.
const MOST_BYTES: usize = 2 * limits::LOG_BYTES;

/// A name that is no file here may be that of one of the user's recordings.
pub fn read(path: &Path) -> Result<Log, Failure> {
    let kept = path.to_str().filter(|_| !path.exists()).and_then(recordings::path_of);
    let path = kept.as_deref().unwrap_or(path);
    let too_large = || {
        let most = MOST_BYTES >> 20;
        Failure::about(path, format!("it is larger than {most} MiB, the limit for a recording"))
    };
    match path.metadata() {
        Ok(found) if found.is_dir() => return Err(Failure::about(path, "it is a folder")),
        Ok(found) if found.len() > MOST_BYTES as u64 => return Err(too_large()),
        _ => {}
    }
    let bytes = read_past(path, MOST_BYTES).map_err(|error| Failure::about(path, error))?;
    // A pipe has no size to ask for.
    if bytes.len() > MOST_BYTES {
        return Err(too_large());
    }
    parse(&bytes).map_err(|why| Failure::about(path, why))
}

fn parse(bytes: &[u8]) -> Result<Log, String> {
    if bytes.trim_ascii().is_empty() {
        return Err("it is empty".to_owned());
    }
    let Some(reader) = Reader::new(bytes) else {
        return Err("it is not a recording. `mcp-loupe record` makes one, and so does exporting \
                    the page's log"
            .to_owned());
    };
    let mut reader = reader.map_err(|error| error.to_string())?;
    loop {
        if let Some(log) = reader.step().map_err(|error| error.to_string())? {
            return Ok(log);
        }
    }
}
