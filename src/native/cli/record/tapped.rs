//! Copies an HTTP exchange into the queue while its response passes.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame};
use url::Url;

use super::endpoint::EndpointRewriter;
use super::queue::{Ending, Piece, Queue, Stream, Tap};
use crate::native::host::http::failure;
use crate::wire::seam::{HttpHead, HttpRequest, RouteError};

/// Dropped before the end, it says that the host left.
pub struct Witness {
    /// `None` after the end, and for a request that the queue had no room for.
    queue: Option<Arc<Queue>>,
    number: u64,
    tap: Tap,
}

impl Witness {
    pub fn of_request(queue: &Arc<Queue>, number: u64, request: HttpRequest, body: Bytes) -> Self {
        let queue = queue.offer_request(number, request, body).then(|| queue.clone());
        Self { queue, number, tap: Tap::new(Stream::Response(number)) }
    }

    pub fn head(&self, head: HttpHead) {
        if let Some(queue) = &self.queue {
            queue.send(Piece::Head(self.number, Box::new(head)));
        }
    }

    pub fn fail(&mut self, error: RouteError) {
        self.end(Ending::Failed(error));
    }

    fn end(&mut self, ending: Ending) {
        if let Some(queue) = self.queue.take() {
            self.tap.end(&queue);
            queue.send(Piece::End(self.number, ending));
        }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.end(Ending::HostLeft);
    }
}

pub struct Tapped {
    body: reqwest::Body,
    url: Url,
    witness: Witness,
    rewriter: Option<EndpointRewriter>,
    /// Of a body whose length is known. hyper does not ask for more after that.
    left: Option<u64>,
    /// What to give hyper next, and last.
    last: Option<Option<reqwest::Error>>,
}

impl Tapped {
    pub fn new(
        body: reqwest::Body,
        url: Url,
        witness: Witness,
        rewriter: Option<EndpointRewriter>,
    ) -> Self {
        let mut tapped =
            Self { left: body.size_hint().exact(), body, url, witness, rewriter, last: None };
        tapped.count(0);
        tapped
    }

    fn count(&mut self, bytes: usize) {
        self.left = self.left.map(|left| left.saturating_sub(bytes as u64));
        if self.left == Some(0) {
            self.witness.end(Ending::Complete);
        }
    }

    fn pass(&mut self, bytes: Bytes) -> Bytes {
        if let Some(queue) = &self.witness.queue {
            self.witness.tap.copy(queue, &bytes);
        }
        self.count(bytes.len());
        match self.rewriter.as_mut().filter(|it| !it.is_done()) {
            Some(rewriter) => rewriter.feed(&bytes).into(),
            None => bytes,
        }
    }
}

impl Body for Tapped {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let this = self.get_mut();
        if let Some(last) = &mut this.last {
            return Poll::Ready(last.take().map(Err));
        }
        match ready!(Pin::new(&mut this.body).poll_frame(cx)) {
            Some(Ok(frame)) => Poll::Ready(Some(Ok(frame.map_data(|bytes| this.pass(bytes))))),
            Some(Err(error)) => {
                this.witness.fail(failure::of_body(&error, &this.url, &[]));
                this.last = Some(Some(error));
                // At an error hyper drops what it has not flushed, so it gets a turn for that.
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            None => {
                this.witness.end(Ending::Complete);
                this.last = Some(None);
                let held = this.rewriter.take().map(EndpointRewriter::into_held);
                Poll::Ready(held.filter(|it| !it.is_empty()).map(|it| Ok(Frame::data(it.into()))))
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.left == Some(0) && self.rewriter.is_none()
    }
}
