//! Undoes the content codings of a body's copy. The host gets the body as it came.

use std::io::{self, Cursor};

use futures_channel::mpsc::{UnboundedSender, unbounded};
use futures_util::{FutureExt, StreamExt};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use crate::native::host::http::body::{Body, decoding};
use crate::wire::limits;

/// From one chunk. A few bytes can stand for gigabytes.
const MOST_BYTES: usize = 2 * limits::MESSAGE_BYTES;

pub struct Inflater {
    codings: Vec<String>,
    coded: UnboundedSender<Vec<u8>>,
    decoded: Body,
}

impl Inflater {
    pub fn new(codings: Vec<String>) -> Self {
        let (coded, chunks) = unbounded();
        let chunks = chunks.map(|chunk| io::Result::Ok(Cursor::new(chunk)));
        Self { decoded: decoding(Box::pin(StreamReader::new(chunks)), &codings), coded, codings }
    }

    /// Gives `emit` all that can be decoded so far.
    pub fn feed(&mut self, bytes: Vec<u8>, mut emit: impl FnMut(&[u8])) -> Result<(), String> {
        _ = self.coded.unbounded_send(bytes);
        let mut total = 0;
        while total < MOST_BYTES {
            let length = match self.decoded.fill_buf().now_or_never() {
                None | Some(Ok([])) => return Ok(()),
                Some(Ok(chunk)) => {
                    emit(chunk);
                    chunk.len()
                }
                Some(Err(error)) => {
                    let codings = self.codings.join(", ");
                    return Err(format!(
                        "The response says Content-Encoding: {codings}, but is not that: {error}."
                    ));
                }
            };
            self.decoded.consume(length);
            total += length;
        }
        Err("The rest of the response is too large for Loupe to decode.".to_owned())
    }
}
