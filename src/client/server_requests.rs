//! The server's requests: messages of their own in the handshake era, and part of a result
//! since 2026-07-28. One answerer gets both.

use futures_util::future::{LocalBoxFuture, abortable};
use serde_json::{Map, Value};

use super::{Client, Error, RequestOutcome, ServerRequest};
use crate::log::frame::FrameId;
use crate::protocol::rpc_error::{RpcError, code};
use crate::wire::limits;

pub trait Answerer {
    /// The client capabilities that it stands for.
    fn capabilities(&self) -> Value;
    /// The future is dropped when the request is withdrawn.
    fn answer(&self, request: ServerRequest) -> LocalBoxFuture<'static, Result<Value, RpcError>>;
}

impl Client {
    pub(super) fn answer_request(&self, request: ServerRequest) {
        let frame = request.frame;
        let (answer, handle) = abortable(match request.method.as_str() {
            "tasks/get" | "tasks/result" | "tasks/cancel" => self.report_task(&request),
            "elicitation/create" | "sampling/createMessage"
                if request.params.member("task").is_some() =>
            {
                Box::pin(std::future::ready(self.ask_as_task(request)))
            }
            _ => self.ask(request),
        });
        self.0.state.borrow_mut().answering.insert(frame, handle);
        let client = self.clone();
        self.0.runtime.spawn(Box::pin(async move {
            if let Ok(answer) = answer.await {
                client.0.state.borrow_mut().answering.remove(&frame);
                client.act(|session| session.respond(frame, answer));
            }
        }));
    }

    /// The `inputResponses` for some `inputRequests`.
    pub(super) async fn answer_each(
        &self,
        requests: &Map<String, Value>,
        outcome: &RequestOutcome,
    ) -> Result<Value, Error> {
        if requests.len() > limits::SERVER_REQUESTS {
            let most = limits::SERVER_REQUESTS;
            return Err(Error::Limit(format!("The server asked over {most} questions at once.")));
        }
        let mut answers = Map::new();
        for (key, request) in requests {
            let method = request["method"].as_str().unwrap_or_default();
            let params = request.get("params").cloned().unwrap_or(Map::new().into()).into();
            let frame = outcome.response.unwrap_or(FrameId(0));
            // A round has no way to say that a request was refused, so the call ends there.
            let answer = self.ask(ServerRequest { method: method.to_owned(), params, frame }).await;
            let answer = answer.map_err(|error| {
                let reason = error.message();
                Error::Usage(format!("The server's question {method:?} got no answer: {reason}"))
            })?;
            answers.insert(key.clone(), answer);
        }
        Ok(answers.into())
    }

    pub(super) fn ask(
        &self,
        request: ServerRequest,
    ) -> LocalBoxFuture<'static, Result<Value, RpcError>> {
        let known = ["elicitation/create", "sampling/createMessage", "roots/list"];
        let answerer = self.0.state.borrow().answerer.clone();
        match answerer {
            Some(answerer) if known.contains(&request.method.as_str()) => answerer.answer(request),
            _ => {
                let error = RpcError::new(code::METHOD_NOT_FOUND, "This client does not offer it");
                Box::pin(std::future::ready(Err(error)))
            }
        }
    }
}
