//! The browser's side of the seam: fetch, the bridge's socket, storage and the worker.

pub mod certificates;
pub mod host;
pub mod key;
pub mod popup;
pub mod probe;
pub mod storage;
pub mod tab_lock;
pub mod worker;
