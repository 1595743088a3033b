//! A response's body, with its content codings undone.
//!
//! reqwest can do this with the same decoders, but it hides `Content-Encoding`, stops after a
//! gzip's first member, and takes only one coding.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use futures_util::stream::try_unfold;
use reqwest::Response;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, BufReader};
use tokio_util::io::StreamReader;

use super::super::CHUNK_BYTES;

pub type Body = Pin<Box<dyn AsyncBufRead>>;

/// `codings` are in the order in which they were applied.
pub async fn decoded(response: Response, codings: &[String]) -> io::Result<Body> {
    let chunks = try_unfold(response, async |mut response| {
        let chunk = response.chunk().await.map_err(io::Error::other)?;
        io::Result::Ok(chunk.map(|chunk| (chunk, response)))
    });
    let mut body: Body = Box::pin(StreamReader::new(chunks));
    // A 202 may name a coding, and have no body.
    if body.fill_buf().await?.is_empty() {
        return Ok(body);
    }
    Ok(decoding(body, codings))
}

pub fn decoding(mut body: Body, codings: &[String]) -> Body {
    for coding in codings.iter().rev() {
        body = match coding.as_str() {
            "gzip" => {
                let mut decoder = GzipDecoder::new(body);
                decoder.multiple_members(true);
                buffered(decoder)
            }
            "zstd" => {
                let mut decoder = ZstdDecoder::new(body);
                decoder.multiple_members(true);
                buffered(decoder)
            }
            "br" => buffered(BrotliDecoder::new(body)),
            _ => buffered(ZlibDecoder::new(body)),
        };
    }
    body
}

fn buffered(decoder: impl AsyncRead + 'static) -> Body {
    Box::pin(BufReader::with_capacity(CHUNK_BYTES, decoder))
}
