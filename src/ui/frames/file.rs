//! Opening an exported log.

use std::cell::RefCell;
use std::rc::Rc;

use super::slices::in_slices;
use crate::log::saved::Reader;
use crate::log::store::SharedLog;

/// `None` if the file is not a saved log at all.
pub async fn open_saved(bytes: &[u8]) -> Option<Result<SharedLog, String>> {
    let log = match Reader::new(bytes)? {
        Ok(mut reader) => in_slices(&mut || reader.step().transpose()).await,
        Err(error) => Err(error),
    };
    Some(log.map(|log| Rc::new(RefCell::new(log))).map_err(|error| error.to_string()))
}
