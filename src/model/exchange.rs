//! One request to a model, and its streamed reply. None of it is in the log, which is the server's.

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{Either, select};

use super::error::message_in;
use super::{Api, Endpoint, ModelError, Prompt, Reply, anthropic, openai};
use crate::log::store::SharedLog;
use crate::secrets::MaskLevel;
use crate::wire::host::{Io, Runtime};
use crate::wire::json::Json;
use crate::wire::seam::{Command, Ending, Event, HttpHead, RouteCause, StreamId};
use crate::wire::sse::{Block, Blocks, SseEvent};

/// A local model may take this long over a large prompt.
const SILENCE: Duration = Duration::from_secs(180);
const LONGEST: Duration = Duration::from_secs(30 * 60);
/// Each token comes in some hundreds of bytes.
const STREAM_BYTES: usize = 64 << 20;
const ERROR_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Model {
    pub endpoint: Endpoint,
    /// How long the endpoint may send nothing.
    pub silence: Duration,
    pub runtime: Rc<dyn Runtime>,
    /// Each request has its own, so that dropping the request ends it.
    io: Rc<dyn Fn() -> Box<dyn Io>>,
    /// Of the server. Its secrets are what the model must not get.
    log: SharedLog,
}

impl Model {
    pub fn new(
        endpoint: Endpoint,
        runtime: Rc<dyn Runtime>,
        io: Rc<dyn Fn() -> Box<dyn Io>>,
        log: SharedLog,
    ) -> Self {
        endpoint.add_secrets_to(&mut log.borrow_mut().secrets);
        Self { endpoint, silence: SILENCE, runtime, io, log }
    }

    /// As it is sent.
    pub fn body(&self, prompt: &Prompt) -> String {
        let body = match self.endpoint.api {
            Api::OpenAi => openai::body(&self.endpoint, prompt),
            Api::Anthropic => anthropic::body(&self.endpoint, prompt),
        };
        self.log.borrow().secrets.mask(&body.to_string(), MaskLevel::Credentials)
    }

    /// A sentence without the key, which endpoints like to quote.
    pub fn explain(&self, error: &ModelError) -> String {
        self.log.borrow().secrets.mask_excerpt(&error.to_string())
    }

    /// `hear` sees the reply as it grows.
    pub async fn reply(
        &self,
        prompt: &Prompt,
        mut hear: impl FnMut(&Reply),
    ) -> Result<Reply, ModelError> {
        let (io, began) = ((self.io)(), self.runtime.now());
        let (request, body) = (self.endpoint.request(io.route()), self.body(prompt).into_bytes());
        io.send(Command::Http { stream: StreamId(1), request, body });
        let head = match self.next(&*io).await? {
            Event::Head { head, .. } => head,
            Event::End { ending: Ending::Failed(error), .. } => {
                return Err(ModelError::Route(error));
            }
            _ => return Err(ModelError::Cut),
        };
        if !head.is_success() || head.headers.media_type() != "text/event-stream" {
            return Err(self.refusal(&*io, &head).await);
        }
        let mut reader = Reader::new(self.endpoint.api);
        while !reader.has_ended {
            match self.next(&*io).await {
                Ok(Event::Data { bytes, .. }) => {
                    let fed = reader.feed(&bytes);
                    hear(&reader.reply);
                    fed?;
                }
                // All that can still be missing is the count of tokens.
                _ if reader.reply.stop.is_some() => break,
                Ok(Event::End { ending: Ending::Failed(error), .. })
                    if error.cause == RouteCause::BridgeUnavailable =>
                {
                    return Err(ModelError::Route(error));
                }
                Ok(_) => break,
                Err(error) => return Err(error),
            }
            if self.runtime.now() > began + LONGEST {
                return Err(ModelError::Endless(LONGEST));
            }
        }
        let mut reply = reader.finish()?;
        reply.give_ids(&prompt.messages);
        Ok(Reply { elapsed: self.runtime.now().saturating_sub(began), ..reply })
    }

    async fn next(&self, io: &dyn Io) -> Result<Event, ModelError> {
        match select(pin!(poll_fn(|cx| io.poll_event(cx))), self.runtime.sleep(self.silence)).await
        {
            Either::Left((event, _)) => Ok(event),
            Either::Right(_) => Err(ModelError::Silent(self.silence)),
        }
    }

    async fn refusal(&self, io: &dyn Io, head: &HttpHead) -> ModelError {
        let mut body = Vec::new();
        while body.len() < ERROR_BYTES
            && let Ok(Event::Data { bytes, .. }) = self.next(io).await
        {
            body.extend(bytes);
        }
        ModelError::of_response(head, &body, self.endpoint.has_key())
    }
}

/// Puts a reply together from the bytes of its stream.
pub(super) struct Reader {
    api: Api,
    blocks: Blocks,
    bytes: usize,
    reply: Reply,
    has_ended: bool,
}

impl Reader {
    pub fn new(api: Api) -> Self {
        Self { api, blocks: Blocks::default(), bytes: 0, reply: Reply::default(), has_ended: false }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        self.bytes += bytes.len();
        if self.bytes > STREAM_BYTES {
            return Err(ModelError::Unreadable(format!("it is over {} MiB", STREAM_BYTES >> 20)));
        }
        for Block::Whole(block) | Block::Oversized(block) in self.blocks.feed(bytes) {
            if !self.has_ended {
                self.take(String::from_utf8_lossy(&SseEvent::parse(&block).data).trim())?;
            }
        }
        Ok(())
    }

    fn take(&mut self, data: &str) -> Result<(), ModelError> {
        if data.is_empty() || data == "[DONE]" {
            self.has_ended = !data.is_empty();
            return Ok(());
        }
        let unreadable = |error| ModelError::Unreadable(format!("an event is not JSON: {error}"));
        let event = Json::parse(data).map_err(unreadable)?.to_value();
        if let Some(said) = message_in(&event) {
            return Err(ModelError::Failed(said));
        }
        self.has_ended = event["type"] == "message_stop";
        match self.api {
            Api::OpenAi => openai::take(&event, &mut self.reply),
            Api::Anthropic => anthropic::take(&event, &mut self.reply),
        }
    }

    /// A gateway may end the stream in due form when its own source breaks off. So a reply is
    /// whole only if it says why it ends.
    pub fn finish(self) -> Result<Reply, ModelError> {
        if self.reply.stop.is_some() { Ok(self.reply) } else { Err(ModelError::Cut) }
    }
}
